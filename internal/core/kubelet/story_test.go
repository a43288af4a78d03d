package kubelet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

// story is a test about several pods on one node.
type story struct {
	*simcluster.Cluster
	Gomega
	// events holds "OBJECT REASON: MESSAGE", ended the pods that reached a terminal phase, both in order.
	events, ended []string
	// writes counts each pod's statuses, and requests those of each lane.
	writes   map[string]int
	requests [request.Lanes]int
}

func newStory(t *testing.T, p profile.Profile) *story {
	t.Parallel()
	s := &story{Cluster: newCluster(t, 1, p, 0), Gomega: NewWithT(t), writes: map[string]int{}}
	s.Event = func(e *v1.Event) {
		s.events = append(s.events, fmt.Sprintf("%s %s: %s", e.InvolvedObject.Name, e.Reason, e.Message))
	}
	s.Pod = func(before, after *v1.Pod) {
		if before != nil && after != nil && before.Status.Phase != after.Status.Phase && after.Status.Phase != v1.PodRunning && after.Status.Phase != v1.PodPending {
			s.ended = append(s.ended, after.Name)
		}
	}
	s.Request = func(r request.Request) simcluster.Fate {
		if status, ok := r.(*request.PodStatus); ok {
			s.writes[status.Pod.Name]++
		}
		s.requests[r.Lane()]++
		return simcluster.Answered
	}
	return s
}

const (
	pause    = `containers: [{name: app, image: registry.k8s.io/pause:3.10.2}]`
	stubborn = `containers: [{name: app, image: busybox, command: [sleep, "100000"]}]`
)

// start makes a pod from the YAML of its spec, and gives it time to run. Annotations are keys and values in turn.
func (s *story) start(name, spec string, annotations ...string) {
	pod := &v1.Pod{}
	s.Expect(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &pod.Spec)).To(Succeed())
	pod.Namespace, pod.Name, pod.Spec.NodeName, pod.Annotations = v1.NamespaceDefault, name, node, map[string]string{}
	for i := 0; i < len(annotations); i += 2 {
		pod.Annotations["kubeletsim.dev/"+annotations[i]] = annotations[i+1]
	}
	s.Expect(s.CreatePod(pod)).To(Succeed())
	s.Run(3 * time.Second)
}

// asking returns the spec of a pod that is slow to stop, with resources.
func asking(resources string) string {
	return strings.Replace(stubborn, "}]", ", resources: {"+resources+"}}]", 1)
}

func (s *story) pod(name string) *v1.Pod { return s.Find(v1.NamespaceDefault, name) }

// verdict returns "PHASE REASON: MESSAGE".
func (s *story) verdict(name string) string {
	status := &s.pod(name).Status
	return fmt.Sprintf("%s %s: %s", status.Phase, status.Reason, status.Message)
}

// condition returns "STATUS REASON: MESSAGE", or "".
func (s *story) condition(name string, kind v1.PodConditionType) string {
	for _, c := range s.pod(name).Status.Conditions {
		if c.Type == kind {
			return fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message)
		}
	}
	return ""
}

func (s *story) ready(name string) bool {
	return strings.HasPrefix(s.condition(name, v1.PodReady), "True")
}

func (s *story) node() *nodespec.Node { return nodespec.Convert(s.Node(node), nil) }

// inflict replaces the node's faults, and returns once they are in force.
func (s *story) inflict(kinds ...fault.Kind) {
	var faults []fault.Fault
	for _, kind := range kinds {
		faults = append(faults, fault.Fault{Kind: kind})
	}
	s.SetFaults(node, faults...)
	s.Expect(s.RunUntil(time.Second, func() bool { return s.Acknowledged(node) })).To(BeTrue())
}

func (s *story) forget() {
	s.events, s.writes, s.requests = nil, map[string]int{}, [request.Lanes]int{}
}
