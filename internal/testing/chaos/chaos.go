// Package chaos does random things to random pods and their nodes on the
// simulated clock, and holds each write against the kubelet's invariants. It is for tests.
package chaos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/randompod"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// Run is one seed's cluster.
type Run struct {
	*simcluster.Cluster
	Random randompod.Source
	t      testing.TB
	start  simtime.Time
	// history is what was done and seen, to be shown with a failure.
	history []entry
	// lossy makes requests and replies go missing.
	lossy bool
	// lostPower holds the nodes that were ever rebooted or shut down.
	lostPower map[string]bool
	refusedAt map[types.UID]simtime.Time
	// crashes has the instance that was last asked to end with each exit code.
	crashes    map[crash]fault.PodFault
	crashCount int32
}

type entry struct {
	at simtime.Time
	// about is a pod's name, a node's, or empty.
	about  string
	text   string
	status *v1.PodStatus
}

// New starts a run. One seed in three has the lean profile.
func New(t testing.TB, seed uint64, nodes int) *Run {
	p := profile.Faithful()
	if seed%3 == 2 {
		p = profile.Lean()
	}
	r := &Run{Random: randompod.New(seed), t: t, lostPower: map[string]bool{}, refusedAt: map[types.UID]simtime.Time{}, crashes: map[crash]fault.PodFault{}}
	r.Cluster = simcluster.New(simcluster.Config{Group: simcluster.Group(nodes, p, int64(seed), func(warning string) { t.Fatal(warning) })})
	r.start = r.Now()
	r.Latency = func() time.Duration {
		return time.Duration(r.Random.Int64N(int64(randompod.Pick(r.Random, time.Duration(2), 2, 20, 300) * time.Millisecond)))
	}
	r.Request = func(request.Request) simcluster.Fate {
		if r.lossy {
			return randompod.Pick(r.Random, simcluster.Answered, simcluster.Lost, simcluster.Unanswered)
		}
		return simcluster.Answered
	}
	r.Pod = func(before, after *v1.Pod) {
		if after == nil {
			r.note(before.Name, "gone")
			return
		}
		r.history = append(r.history, entry{at: r.Now(), about: after.Name, status: &after.Status})
		if before != nil {
			if broken := cmp.Or(breach(before, after), r.strayCrash(after)); broken != "" {
				r.Fail(after, broken)
			}
		}
	}
	r.Refused = func(pod *v1.Pod, err error) {
		// After a reboot a real kubelet too runs containers again that the API server takes to have ended for good.
		if !r.lostPower[pod.Spec.NodeName] || !strings.Contains(err.Error(), "may not be transitioned to non-terminated state") {
			r.Fail(pod, fmt.Sprintf("the API server refuses %s: %v", scenario.Summary(&pod.Status), err))
		}
		r.refusedAt[pod.UID] = r.Now()
	}
	r.Run(5 * time.Second)
	return r
}

func (r *Run) note(about, format string, args ...any) {
	r.history = append(r.history, entry{at: r.Now(), about: about, text: fmt.Sprintf(format, args...)})
}

// Fail ends the test with the story of a pod.
func (r *Run) Fail(pod *v1.Pod, problem string) {
	r.t.Fatalf("pod %s at %.2f: %s\n%s%s", pod.Name, r.Now().Sub(r.start).Seconds(), problem, r.story(pod.Name, pod.Spec.NodeName), manifest(pod))
}

// FailNode ends the test with the story of a node.
func (r *Run) FailNode(name, problem string) {
	r.t.Fatalf("node %s: %s\n%s", name, problem, r.story(name))
}

func (r *Run) story(of ...string) string {
	var story strings.Builder
	for _, e := range r.history {
		if e.about != "" && !slices.Contains(of, e.about) {
			continue
		}
		if e.status != nil {
			e.text = scenario.Summary(e.status)
		}
		fmt.Fprintf(&story, "%8.2f %s\n", e.at.Sub(r.start).Seconds(), e.text)
	}
	return story.String()
}

// Unheard reports whether the API server keeps refusing a pod's status.
func (r *Run) Unheard(pod *v1.Pod) bool { return r.Now().Sub(r.refusedAt[pod.UID]) < 15*time.Second }

// Pause lets a random time pass, mostly a short one.
func (r *Run) Pause() {
	r.Run(time.Duration(r.Random.Int64N(int64(randompod.Pick(r.Random, 10*time.Millisecond, time.Second, 3*time.Second, 20*time.Second)))))
}

// DisturbPod makes, changes or deletes one of up to so many pods. Their names come round again.
func (r *Run) DisturbPod(pods int) {
	s := r.Random
	name := fmt.Sprint("pod-", s.IntN(pods))
	var err error
	switch pod, kind := r.Find(randompod.Namespace, name), s.IntN(12); {
	case pod == nil && len(r.Nodes()) > 0:
		r.note(name, "> create")
		err = r.CreatePod(s.Pod(name, randompod.Pick(s, r.Nodes()...).Name))
	case pod == nil:
	case kind < 2:
		r.note(name, "> delete")
		r.DeletePod(pod, randompod.Pick(s, nil, nil, new(int64(0)), new(int64(2))))
	case kind == 2:
		r.note(name, "> evict")
		r.EvictPod(pod)
	case kind == 3:
		r.note("", "> write the ConfigMap")
		r.SetObject(podspec.ConfigMap, randompod.Namespace, randompod.ConfigMap, &podspec.Object{Data: map[string][]byte{"A": []byte(name)}})
	case pod.DeletionTimestamp != nil:
		err = r.PatchPod(pod, noFinalizers)
	default:
		patch := s.Patch(pod)
		r.note(name, "> patch %s", patch)
		err = r.PatchPod(pod, patch)
	}
	if err != nil {
		r.t.Fatal(err)
	}
}

var noFinalizers = []byte(`{"metadata":{"finalizers":null}}`)

// DisturbNode gives a node a fault, or heals it.
func (r *Run) DisturbNode() {
	if len(r.Nodes()) == 0 {
		return
	}
	s := r.Random
	node := randompod.Pick(s, r.Nodes()...)
	faults, _ := fault.Parse(node.Annotations[fault.Annotation])
	f := fault.Fault{Kind: randompod.Pick(s, fault.Kinds()...), ID: fmt.Sprint(len(r.history))}
	if s.OneIn(2) {
		f.Until = r.Now().Std().Add(time.Duration(s.IntN(90)) * time.Second)
	}
	r.lostPower[node.Name] = r.lostPower[node.Name] || f.Kind == fault.Reboot || f.Kind == fault.Shutdown
	if faults = faults.With(f); s.OneIn(2) {
		faults = nil
	}
	r.note(node.Name, "> faults: %s", faults)
	r.SetFaults(node.Name, faults...)
}

// DisturbSimulator kills or starts the process, expires its watches, or starts or ends a time of lost messages.
func (r *Run) DisturbSimulator() {
	switch kind := r.Random.IntN(3); {
	case r.Engine() == nil:
		r.note("", "> start the simulator")
		r.StartProcess()
	case r.lossy || kind == 0:
		r.lossy = !r.lossy
		r.note("", "> lose messages: %v", r.lossy)
	case kind == 1:
		r.note("", "> expire the watches")
		r.Relist()
	default:
		r.note("", "> kill the simulator")
		r.KillProcess()
	}
}

// Heal ends all disturbances.
func (r *Run) Heal() {
	r.note("", "> heal everything")
	if r.lossy = false; r.Engine() == nil {
		r.StartProcess()
	}
	for _, node := range r.Nodes() {
		r.SetFaults(node.Name)
	}
}

// DeleteAll deletes every pod, and checks that it goes and that the simulator keeps nothing of it.
func (r *Run) DeleteAll() {
	r.note("", "> delete all pods")
	for _, pod := range r.Pods() {
		r.DeletePod(pod, nil)
	}
	// A start, with its hooks and pulls, is not cut short.
	const patience = 10 * time.Minute
	waits := func(pod *v1.Pod) bool {
		return *pod.DeletionGracePeriodSeconds > 0 || !podspec.Terminal(pod.Status.Phase)
	}
	for end := r.Now().Add(patience); slices.ContainsFunc(r.Pods(), waits) && r.Now() < end; {
		r.Run(10 * time.Second)
	}
	for _, pod := range r.Pods() {
		if waits(pod) {
			r.Fail(pod, "it was deleted, and its kubelet has not finished it")
		}
		if err := r.PatchPod(pod, noFinalizers); err != nil {
			r.t.Fatal(err)
		}
	}
	for end := r.Now().Add(patience); r.Now() < end; r.Run(10 * time.Second) {
		if c := r.Engine().Census(); c.Pods+c.QueuedEvents+c.QueuedStatuses == 0 {
			return
		}
	}
	r.t.Fatalf("with no pod left, the simulator counts %+v", r.Engine().Census().Counts)
}

func manifest(pod *v1.Pod) []byte {
	text, _ := json.Marshal(struct {
		Annotations map[string]string
		Spec        v1.PodSpec
	}{pod.Annotations, pod.Spec}) // a spec always encodes
	return text
}
