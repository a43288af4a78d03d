package nodestatus_test

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const (
	ms    = time.Millisecond
	cycle = 10400 * ms // at its longest
)

var starting = []string{
	"event Starting", "event NodeHasSufficientMemory", "event NodeHasNoDiskPressure", "event NodeHasSufficientPID", "event NodeAllocatableEnforced",
}

func gaps(times []simtime.Time) (out []time.Duration) {
	for i := 1; i < len(times); i++ {
		out = append(out, times[i].Sub(times[i-1]))
	}
	return out
}

// spans checks that the values stay in a range, and reach its lowest and highest quarters.
func spans(t *testing.T, what string, values []time.Duration, low, high time.Duration) {
	t.Helper()
	least, most, quarter := slices.Min(values), slices.Max(values), (high-low)/4
	if least < low || most > high || least > low+quarter || most < high-quarter {
		t.Errorf("%s: from %v to %v, want from %v to %v", what, least, most, low, high)
	}
}

func TestStart(t *testing.T) {
	h := newHost(t, 1)
	h.expect(99*ms, starting...)
	h.expect(1*ms, "register NotReady(CSINode is not yet initialized)")
	h.expect(450*ms, "report Ready", "event NodeReady")
	h.expect(2 * time.Minute)
	if h.leases[0] != start.Add(100*ms) {
		t.Errorf("the first Lease came after %v, not with the Node", h.leases[0].Sub(start))
	}
}

func TestRegistrationBacksOff(t *testing.T) {
	h := newHost(t, 1)
	h.answer.Outcome = request.Unavailable
	h.expect(time.Hour, starting...)
	want := 200 * ms
	for i, gap := range gaps(h.requests) {
		if gap < want || gap > want*14/10 {
			t.Fatalf("wait %d is %v, want %v and up to 40%% more", i, gap, want)
		}
		want = min(2*want, 7*time.Second)
	}
	if len(h.requests) < 360 || len(h.leases) > 0 {
		t.Errorf("%d attempts in an hour, and %d Leases without a Node", len(h.requests), len(h.leases))
	}
	h.answer.Outcome = request.OK
	h.expect(11*time.Second, "register NotReady(CSINode is not yet initialized)", "report Ready", "event NodeReady")
}

func TestIdleSchedule(t *testing.T) {
	var leases, first, later []time.Duration
	for seed := range uint64(40) {
		h := newHost(t, seed)
		h.run(20 * time.Minute)
		reports := gaps(h.requests[1:])
		leases, first, later = append(leases, gaps(h.leases)...), append(first, reports[0]), append(later, reports[1:]...)
		ready := h.stored.Status.Conditions[nodespec.Ready]
		if since, beat := simtime.From(ready.LastTransitionTime.Time), simtime.From(ready.LastHeartbeatTime.Time); since != start ||
			beat != h.requests[len(h.requests)-1].Truncate() {
			t.Fatalf("seed %d: an idle report left %+v", seed, ready)
		}
	}
	spans(t, "Lease renewals", leases, 10*time.Second, cycle)
	spans(t, "the report after a change", first, 150*time.Second, 450*time.Second+cycle)
	spans(t, "later reports", later, 5*time.Minute, 5*time.Minute+cycle)
}

func TestOutage(t *testing.T) {
	h := readyHost(t, 1)
	h.answer = request.Result{Outcome: request.Unavailable}
	h.expect(10 * time.Minute)
	if longest := slices.Max(gaps(h.leases)); longest > cycle || len(h.leases) > 100 {
		t.Errorf("%d tries to renew, up to %v apart", len(h.leases), longest)
	}
	h.edit(func(n *v1.Node) { // as the node controller does
		for i := range n.Status.Conditions {
			n.Status.Conditions[i].Status, n.Status.Conditions[i].Reason = v1.ConditionUnknown, "NodeStatusUnknown"
		}
	})
	h.answer = request.Result{}
	h.expect(cycle, "report Ready",
		"event NodeHasSufficientMemory", "event NodeHasNoDiskPressure", "event NodeHasSufficientPID", "event NodeReady")
}

func TestRetryAfterIsObeyed(t *testing.T) {
	h := readyHost(t, 1)
	h.answer, h.leases = request.Result{Outcome: request.Unavailable, RetryAfter: 20 * time.Second}, nil
	h.run(15 * time.Minute)
	if shortest := slices.Min(append(gaps(h.leases), gaps(h.requests)...)); shortest < 20*time.Second {
		t.Errorf("tried again after %v", shortest)
	}
}

func TestChangesWaitForTheCycle(t *testing.T) {
	h := readyHost(t, 1)
	h.facts.Pressure[nodespec.DiskPressure], h.facts.InUse = true, []v1.UniqueVolumeName{"disk"}
	h.Changed(h.now)
	h.expect(9 * time.Second)
	h.expect(2*time.Second, "report DiskPressure Ready inUse=[disk]", "event NodeHasDiskPressure")

	h.facts.Pressure[nodespec.DiskPressure], h.facts.InUse, h.facts.NotReady = false, nil, "node is shutting down"
	h.ReportNow(h.now)
	h.expect(0, "report NotReady(node is shutting down)", "event NodeHasNoDiskPressure", "event NodeNotReady")

	h.edit(func(n *v1.Node) { n.Spec.Unschedulable = true })
	h.expect(cycle, "event NodeNotSchedulable")
	h.edit(func(n *v1.Node) { n.Spec.Unschedulable = false })
	h.expect(cycle, "event NodeSchedulable")
}

func TestNothingIsLostDuringAReport(t *testing.T) {
	pull := func(h *host) {
		h.images = append(h.images, v1.ContainerImage{Names: []string{"image"}})
		h.ImagesChanged(h.now)
	}
	t.Run("an image", func(t *testing.T) {
		h := readyHost(t, 1)
		pull(h)
		h.during = func() { pull(h) }
		h.expect(28 * time.Second)
		h.expect(time.Minute, "report Ready images=1", "report Ready images=2")
	})
	t.Run("the images of one that fails", func(t *testing.T) {
		h := readyHost(t, 1)
		pull(h)
		h.answer.Outcome = request.Unavailable
		h.expect(time.Minute)
		h.answer.Outcome = request.OK
		h.expect(cycle, "report Ready images=1")
	})
	t.Run("a call of ReportNow", func(t *testing.T) {
		h := newHost(t, 1)
		h.run(200 * ms)
		h.log, h.during = nil, func() { h.facts.NotReady = "down"; h.ReportNow(h.now) }
		h.expect(time.Second, "report Ready", "event NodeReady", "report NotReady(down)", "event NodeNotReady")
	})
	t.Run("a cordon", func(t *testing.T) {
		h := newHost(t, 1)
		h.run(200 * ms)
		h.log, h.during = nil, func() { h.edit(func(n *v1.Node) { n.Spec.Unschedulable = true }) }
		h.expect(time.Second+cycle, "report Ready", "event NodeReady", "event NodeNotSchedulable")
	})
	t.Run("the events of one whose answer is lost", func(t *testing.T) {
		h := newHost(t, 1)
		h.run(200 * ms)
		h.log, h.answer.Outcome, h.effective = nil, request.Unavailable, true
		h.expect(400*ms, "report Ready", "event NodeReady")
	})
}

func TestRestarts(t *testing.T) {
	h := readyHost(t, 1)
	h.restart(true)
	h.leases = nil
	if h.expect(0); len(h.leases) != 1 {
		t.Error("a new simulator did not renew the Lease at once")
	}
	h.expect(5*time.Minute+cycle, "report Ready")

	h.restart(false)
	h.expect(time.Second, append(starting, "report Ready")...)
	h.facts.BootID = "second"
	h.restart(false)
	h.expect(time.Second, append(starting, "report Ready", "event Rebooted")...)
}

func TestAllocatableFollowsCapacity(t *testing.T) {
	const gpu = "example.com/gpu"
	h := readyHost(t, 1)
	h.edit(func(n *v1.Node) { n.Status.Capacity[gpu] = resource.MustParse("4") })
	h.expect(cycle, "report Ready")
	if got := h.stored.Status.Allocatable[gpu]; got.Value() != 4 {
		t.Errorf("%s is allocatable", &got)
	}
	h.edit(func(n *v1.Node) { delete(n.Status.Capacity, gpu) })
	h.expect(time.Minute, "report Ready")
	if _, listed := h.stored.Status.Allocatable[gpu]; listed {
		t.Error("a withdrawn resource is still allocatable")
	}
}

func TestAdoptedNodeKeepsWhatItHas(t *testing.T) {
	h := newHost(t, 1)
	claimed := map[string]string{nodespec.OwnerAnnotation: h.config.Owner.String()}
	h.stored = &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "sim-0", UID: "uid", Annotations: claimed}, Status: v1.NodeStatus{
		Capacity:    v1.ResourceList{v1.ResourceCPU: resource.MustParse("4")},
		Allocatable: v1.ResourceList{v1.ResourceCPU: resource.MustParse("3")},
		Conditions:  []v1.NodeCondition{{Type: "Foreign", Status: v1.ConditionTrue}},
		Addresses:   []v1.NodeAddress{{Type: v1.NodeExternalIP, Address: "192.0.2.1"}, {Type: v1.NodeExternalIP, Address: "192.0.2.2"}},
	}}
	h.edit(func(*v1.Node) {})
	h.run(2 * time.Minute)
	s := h.stored.Status
	if len(h.requests) != 1 || !h.node.IsReady() || len(s.Conditions) != 5 || len(s.Addresses) != 4 || h.node.InternalIP != h.config.Machine.InternalIP ||
		s.Allocatable.Cpu().Value() != 3 || s.Capacity.Cpu().Value() != 4 || s.Allocatable.Pods().Value() != 110 {
		t.Errorf("after %d reports: %+v", len(h.requests), s)
	}
}
