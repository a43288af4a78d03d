package engine_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

// echo is the least that can stand for an API server: it answers at once, and
// keeps no pods. So the CPU and memory of a benchmark are the engine's.
type echo struct {
	*engine.Engine
	tb        testing.TB
	now       simtime.Time
	size      int
	shape     nodespec.Shape
	converter podspec.Converter
	version   uint64
	// nodes holds each Node encoded, and ownBytes how much memory that takes.
	nodes    map[string][]byte
	ownBytes int
	// revision is the tag of the image that new pods get.
	revision int
	// running counts the pods that have been reported Ready and not deleted since.
	running int
}

func newEcho(tb testing.TB, nodes int, p profile.Profile) *echo {
	config := simcluster.Group(nodes, p, 0, func(warning string) { tb.Error(warning) })
	config.PodRange = netip.MustParsePrefix("240.0.0.0/8")
	config.NodeRange = netip.MustParsePrefix("241.0.0.0/8")
	return &echo{
		Engine: engine.New(config), tb: tb, size: nodes, shape: config.Shape,
		now: simtime.From(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)), nodes: map[string][]byte{},
	}
}

func (e *echo) startNodes() {
	for _, in := range []engine.Input{engine.NodeList{}, engine.PodListBegins{}, engine.PodListEnds{}} {
		e.Apply(e.now, in)
	}
	e.run(20 * time.Second)
	if serving := e.Census().Serving; serving != e.size {
		e.tb.Fatalf("%d of %d nodes serve", serving, e.size)
	}
}

func podUID(i int) types.UID { return types.UID(nodespec.UUID(draw.Key(i))) }

// pod has three steady probes and a command that idles.
func (e *echo) pod(i int) *v1.Pod {
	probe := func() *v1.Probe {
		return &v1.Probe{
			ProbeHandler:   v1.ProbeHandler{Exec: &v1.ExecAction{Command: []string{"true"}}},
			TimeoutSeconds: 1, PeriodSeconds: 2, SuccessThreshold: 1, FailureThreshold: 3,
		}
	}
	e.version++
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "bench", Name: fmt.Sprint("pod-", i), UID: podUID(i), ResourceVersion: fmt.Sprint(e.version), Generation: 1},
		Spec: v1.PodSpec{NodeName: e.shape.Name(i % e.size), RestartPolicy: v1.RestartPolicyAlways, Containers: []v1.Container{{
			Name: "app", Image: fmt.Sprint("busybox:", e.revision), ImagePullPolicy: v1.PullIfNotPresent, Command: []string{"sleep", "infinity"},
			StartupProbe: probe(), LivenessProbe: probe(), ReadinessProbe: probe(),
		}}},
		Status: v1.PodStatus{Phase: v1.PodPending},
	}
}

func (e *echo) show(pod *v1.Pod) {
	node := pod.Spec.NodeName
	e.Apply(e.now, engine.PodChanged{Pod: request.Pod{Pod: e.converter.Convert(pod), Node: node, Status: &pod.Status}})
	e.work()
}

func (e *echo) create(i int) { e.show(e.pod(i)) }

func (e *echo) delete(i int) {
	pod := e.pod(i)
	pod.Generation, pod.Status.Phase = 2, v1.PodRunning
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &metav1.Time{}, new(int64(v1.DefaultTerminationGracePeriodSeconds))
	e.running--
	e.show(pod)
}

func (e *echo) run(d time.Duration) {
	end := e.now.Add(d)
	for e.work(); e.Deadline() <= end; e.work() {
		e.now = max(e.now, e.Deadline())
	}
	e.now = end
}

// work is one turn of the loop.
func (e *echo) work() {
	e.Advance(e.now, 128)
	for lane := range request.Lanes {
		for job, ok := e.Next(e.now, lane); ok; job, ok = e.Next(e.now, lane) {
			e.serve(job)
		}
	}
}

func (e *echo) serve(job engine.Job) {
	e.version++
	result := request.Result{Version: e.version}
	var watched engine.Input
	switch r := job.Request.(type) {
	case *request.Register:
		r.Node.UID = podUID(-int(e.version))
		result.Node = e.store(r.Node)
	case *request.NodeStatus:
		var node v1.Node
		if err := node.Unmarshal(e.nodes[r.Name]); err != nil {
			e.tb.Fatal(err)
		}
		if node.Status.Conditions = r.Status.Conditions; r.Status.Images != nil {
			node.Status.Images = r.Status.Images
		}
		result.Node = e.store(&node)
	case *request.PodStatus:
		pod := *r.Pod
		pod.ResourceVersion, pod.Phase = e.version, r.Status.Phase
		watched = engine.PodChanged{Pod: request.Pod{Pod: &pod, Node: e.nodeOf(&pod), Status: r.Status}}
		if r.Status.ContainerStatuses[0].Ready && !pod.Deleted {
			e.running++
		}
	case *request.DeletePod:
		watched = engine.PodDeleted{Node: e.nodeOf(r.Pod), UID: r.Pod.UID}
	}
	if e.Done(e.now, job, result); watched != nil {
		e.Apply(e.now, watched)
	}
}

func (e *echo) nodeOf(pod *podspec.Pod) string {
	i, err := strconv.Atoi(strings.TrimPrefix(pod.Name, "pod-"))
	if err != nil {
		e.tb.Fatal(err)
	}
	return e.shape.Name(i % e.size)
}

func (e *echo) store(node *v1.Node) *nodespec.Node {
	node.ResourceVersion = fmt.Sprint(e.version)
	encoded, err := node.Marshal()
	if err != nil {
		e.tb.Fatal(err)
	}
	encoded = slices.Clone(encoded) // its capacity is then that of the allocation
	e.ownBytes += cap(encoded) - cap(e.nodes[node.Name])
	e.nodes[node.Name] = encoded
	return nodespec.Convert(node, nil)
}

func TestADeleteThatWasCutShortIsFinished(t *testing.T) {
	for _, finalizers := range [][]string{nil, {"example.com/hold"}} {
		e := newEcho(t, 1, profile.Lean())
		e.startNodes()
		pod := e.pod(0)
		pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds, pod.Finalizers = &metav1.Time{}, new(int64), finalizers
		pod.Status.Phase = v1.PodFailed
		e.show(pod)
		if e.run(time.Minute); e.Census().Pods != len(finalizers) {
			t.Errorf("with the finalizers %v, %d pods are left", finalizers, e.Census().Pods)
		}
	}
}
