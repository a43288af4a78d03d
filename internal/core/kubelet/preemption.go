package kubelet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/podworker"
)

// preemption makes room for a critical pod, by killing its victims one by one.
type preemption struct {
	victims []*pod
	// killing is true once the first victim has been told to stop.
	killing bool
	// giveUpAt is when the kubelet stops waiting for that.
	giveUpAt simtime.Time
}

// needs is what is still missing of each resource.
type needs []podspec.Amount

// less returns what is still needed once those pods are gone.
// It mirrors subtract in pkg/kubelet/preemption/preemption.go.
func (need needs) less(pods ...*pod) (left needs) {
	for _, a := range need {
		for _, p := range pods {
			a.Value -= p.demand(a.Name)
		}
		if a.Value > 0 {
			left = append(left, a)
		}
	}
	return left
}

func (p *pod) demand(name v1.ResourceName) int64 {
	amount, _ := podspec.Find(p.allocated.Demand, name)
	return amount
}

// distance is how far one pod falls short of meeting the needs alone.
// It mirrors distance in pkg/kubelet/preemption/preemption.go.
func (need needs) distance(p *pod) (sum float64) {
	for _, a := range need {
		share := float64(max(0, a.Value-p.demand(a.Name))) / float64(a.Value)
		sum += share * share
	}
	return sum
}

// pick takes the closest and then the smallest pods until the needs are met. The candidates must be enough.
// It mirrors getPodsToPreemptByDistance in pkg/kubelet/preemption/preemption.go.
func (need needs) pick(candidates []*pod) (picked []*pod) {
	candidates = slices.Clone(candidates)
	for len(need) > 0 {
		best := slices.MinFunc(candidates, func(a, b *pod) int {
			return cmp.Or(cmp.Compare(need.distance(a), need.distance(b)),
				cmp.Compare(a.demand(v1.ResourceMemory), b.demand(v1.ResourceMemory)),
				cmp.Compare(a.demand(v1.ResourceCPU), b.demand(v1.ResourceCPU)))
		})
		picked = append(picked, best)
		need = need.less(best)
		candidates = slices.DeleteFunc(candidates, func(p *pod) bool { return p == best })
	}
	return picked
}

// planPreemption takes as few Guaranteed pods as it can, then as few Burstable ones.
// It mirrors getPodsToPreempt in pkg/kubelet/preemption/preemption.go.
func planPreemption(pods []*pod, t *podspec.Template, short []shortage) (*preemption, refusal) {
	var need needs
	for _, s := range short {
		need = append(need, podspec.Amount{Name: s.name, Value: s.requested - (s.capacity - s.used)})
	}
	byClass := map[v1.PodQOSClass][]*pod{}
	for _, p := range pods {
		if p.active() && (!p.allocated.Critical() || p.allocated.Priority() < t.Priority()) {
			byClass[p.allocated.QOS] = append(byClass[p.allocated.QOS], p)
		}
	}
	bestEffort, burstable, guaranteed := byClass[v1.PodQOSBestEffort], byClass[v1.PodQOSBurstable], byClass[v1.PodQOSGuaranteed]
	if left := need.less(bestEffort...).less(burstable...).less(guaranteed...); len(left) > 0 {
		message := "Unexpected error while attempting to recover from admission failure: preemption: " +
			"error finding a set of pods to preempt: no set of running pods found to reclaim resources: ["
		for _, a := range left {
			message += fmt.Sprintf("(res: %v, q: %d), ", a.Name, a.Value)
		}
		return nil, refusal{"UnexpectedAdmissionError", message + "]"}
	}
	guaranteed = need.less(bestEffort...).less(burstable...).pick(guaranteed)
	burstable = need.less(bestEffort...).less(guaranteed...).pick(burstable)
	bestEffort = need.less(burstable...).less(guaranteed...).pick(bestEffort)
	return &preemption{victims: slices.Concat(bestEffort, burstable, guaranteed), giveUpAt: simtime.Never}, refusal{}
}

// step kills the next victim, or waits for it. It reports whether all victims are dealt with.
// It mirrors evictPodsToFreeRequests in pkg/kubelet/preemption/preemption.go.
func (plan *preemption) step(now simtime.Time) bool {
	const message = "Preempted in order to admit critical pod"
	for len(plan.victims) > 0 {
		switch p := plan.victims[0]; {
		case p.existence == dropped || p.worker.Stopped():
		case !plan.killing:
			p.Record(event.Event{Warning: true, Reason: "Preempting", Message: message})
			plan.killing = true
			plan.giveUpAt = p.kill(podworker.Kill{
				Reason: "Preempting", Message: message, Disruption: "Pod was preempted by Kubelet to accommodate a critical pod.",
			})
			return false
		case now < plan.giveUpAt:
			return false
		default:
			p.Record(event.Event{
				Warning: true, Reason: "ExceededGracePeriod", Message: "Container runtime did not kill the pod within specified grace period.",
			})
		}
		*plan = preemption{victims: plan.victims[1:], giveUpAt: simtime.Never}
	}
	return true
}

// kill stops a pod for the kubelet's own reasons. It returns when the kubelet stops waiting for that.
// It mirrors killPodNow in pkg/kubelet/pod_workers.go.
func (p *pod) kill(k podworker.Kill) simtime.Time {
	n := p.node
	p.worker.Kill(k)
	n.timers.Set(p, n.now)
	grace := min(simtime.Seconds(cmp.Or(k.GraceSeconds, p.allocated.GraceSeconds())), 24*time.Hour)
	return n.now.Add(max(grace*3/2, 10*time.Second))
}
