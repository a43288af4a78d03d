package engine_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/testing/chaos"
)

var seeds = flag.Uint64("seeds", 100, "how many seeds the simulation test tries")

// seedsToTry leaves most of them to "make test".
func seedsToTry() uint64 {
	if testing.Short() {
		return *seeds / 5
	}
	return *seeds
}

// TestSimulation mixes every fault of a node, of a pod, of the simulator and of the
// network with random pods. Once they end, the API must come to show the truth.
func TestSimulation(t *testing.T) {
	for seed := range seedsToTry() {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			run := chaos.New(t, seed, 2)
			for range 90 {
				switch run.Random.IntN(8) {
				case 0:
					run.DisturbNode()
				case 1:
					run.DisturbSimulator()
				case 2, 3:
					run.FaultPod()
				default:
					run.DisturbPod(12)
				}
				run.Pause()
			}
			run.Heal()
			run.Run(2 * time.Minute)

			for _, node := range run.Nodes() {
				if n := run.Engine().Node(node.Name); n == nil || !n.Serving() || !run.Acknowledged(node.Name) {
					run.FailNode(node.Name, fmt.Sprintf("it does not serve: %v %v", node.Annotations, node.Status.Conditions))
				}
			}
			expectTruth(run)
			run.ExpectFaultsAnswered()
			run.DeleteAll()
		})
	}
}

// expectTruth gives each pod some time, since one that keeps restarting is always a moment ahead of its status.
func expectTruth(run *chaos.Run) {
	for _, pod := range run.Pods() {
		for end := run.Now().Add(3 * time.Minute); pod != nil; pod = run.Find(pod.Namespace, pod.Name) {
			lie := untruth(pod, run.Engine().Node(pod.Spec.NodeName).Runtime(pod.UID))
			if lie == "" || run.Unheard(pod) {
				break
			}
			if run.Now() > end {
				run.Fail(pod, lie)
			}
			run.Run(50 * time.Millisecond)
		}
	}
	holders := map[string]string{}
	for _, pod := range run.Pods() {
		rt := run.Engine().Node(pod.Spec.NodeName).Runtime(pod.UID)
		if rt.Sandbox != fakeruntime.SandboxReady || pod.Spec.HostNetwork {
			continue
		}
		if other := holders[rt.IP.String()]; other != "" {
			run.Fail(pod, "it has the address of "+other)
		}
		holders[rt.IP.String()] = pod.Name
	}
}

func untruth(pod *v1.Pod, rt *fakeruntime.Pod) string {
	switch {
	case rt == nil:
		return "its node does not know it"
	case pod.Status.StartTime == nil:
		return "it has no status"
	case podspec.Terminal(pod.Status.Phase) && rt.Sandbox == fakeruntime.SandboxReady:
		return "it has ended, and its sandbox runs"
	case rt.Sandbox == fakeruntime.SandboxReady && pod.Status.PodIP != rt.IP.String():
		return "its address is " + rt.IP.String()
	}
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
	for i, spec := range rt.Template.Containers {
		var shown v1.ContainerStatus
		if j := slices.IndexFunc(statuses, func(s v1.ContainerStatus) bool { return s.Name == spec.Name }); j >= 0 {
			shown = statuses[j]
		}
		c := rt.Slot(i).Current
		if runs := c != nil && c.Exit == nil; runs != (shown.State.Running != nil) || runs && shown.ContainerID != c.ID.String() {
			return fmt.Sprintf("whether %s runs is %v, or it is another instance", spec.Name, runs)
		}
	}
	conditions := map[v1.PodConditionType]v1.ConditionStatus{}
	for _, c := range pod.Status.Conditions {
		conditions[c.Type] = c.Status
	}
	if len(pod.Spec.ReadinessGates) == 0 && conditions[v1.PodReady] != conditions[v1.ContainersReady] {
		return "Ready does not follow ContainersReady"
	}
	return ""
}

// TestRestartIsUnseen runs each seed twice. A pod that is not written to around
// some moment must not be written to if the simulator restarts at that moment.
func TestRestartIsUnseen(t *testing.T) {
	for seed := range seedsToTry() / 2 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			play := func(restart bool) (*chaos.Run, map[string]string) {
				run := chaos.New(t, seed, 1)
				for range 40 {
					run.DisturbPod(20)
					if run.Random.OneIn(4) {
						run.FaultPod()
					}
					run.Pause()
				}
				run.Run(2 * time.Minute)
				before := map[string]string{}
				for _, pod := range run.Pods() {
					before[pod.Name] = pod.ResourceVersion
				}
				// Longer than any back-off, whose phase a restart does not keep.
				if run.Run(8 * time.Minute); restart {
					run.StartProcess()
				}
				run.Run(2 * time.Minute)
				return run, before
			}
			undisturbed, before := play(false)
			restarted, _ := play(true)
			for _, pod := range undisturbed.Pods() {
				if other := restarted.Find(pod.Namespace, pod.Name); pod.ResourceVersion == before[pod.Name] && other.ResourceVersion != pod.ResourceVersion {
					restarted.Fail(other, "it had settled, and was written to after a restart two minutes ago")
				}
			}
		})
	}
}
