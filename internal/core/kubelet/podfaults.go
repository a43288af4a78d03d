package kubelet

import (
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// A pod's faults follow its annotation, level-triggered, as a node's do. They happen
// to its containers, so they need no kubelet, and no fault of the node holds them up.

// podFaults is what a node has to do about them.
type podFaults struct {
	// marks are the simulator's own writes to pods that may be due. Each pod has at most one.
	marks    []*podMark
	failures int
	// sent is the mark that is in flight.
	sent *podMark
	// churnAt is when the next pod is drawn, or 0.
	churnAt simtime.Time
	churns  uint64
}

// podMark is a reminder to bring a pod's annotations up to date. What to write is worked out when it is sent.
type podMark struct {
	pod *pod
	at  simtime.Time
	// churn is a fault to ask for, of the version of the pod that it was drawn for.
	churn        string
	churnVersion uint64
	retuning     fakeruntime.Retuning
}

func (f *podFaults) deadline(now simtime.Time) simtime.Time {
	next := future(f.churnAt, now)
	for _, m := range f.marks {
		next = min(next, future(m.at, now))
	}
	return next
}

// reportPatience is how long the answer to a crash waits for the status that shows it.
const reportPatience = 5 * time.Second

// applyFaults puts the faults of the pod's newest version in force.
func (p *pod) applyFaults() {
	n, state := p.node, p.api.Rare().Faults
	if state == nil {
		if p.runtime.SetFaults(nil) {
			n.timers.Set(p, n.now)
		}
		return
	}
	var faults []fakeruntime.Fault
	for _, f := range state.Faults {
		endsAt := simtime.Never
		if !f.Until.IsZero() {
			endsAt = n.now.Add(max(0, f.Until.Sub(n.group.Wall.Stamp(n.now))))
		}
		faults = append(faults, fakeruntime.Fault{PodFault: f, EndsAt: endsAt, Misaimed: p.misaimed(f, state)})
	}
	if p.runtime.SetFaults(faults) {
		n.timers.Set(p, n.now)
	}
}

// followFaults applies the pod's faults, and sees to the answer.
func (p *pod) followFaults() {
	p.applyFaults()
	n, state := p.node, p.api.Rare().Faults
	switch {
	case state == nil:
	case state.Completed != "", p.aimedAnew() != "":
		p.markAt(n.now)
	case state.Accepted == state.Seen:
	case state.Unreported && n.Connected() && n.syncing() && !p.held():
		// Whoever waits for the answer, and then for the pod to be ready, must not find the status from before the crash.
		p.markAt(n.now.Add(reportPatience))
	default:
		p.markAt(n.now)
	}
}

// misaimed reports whether a fault names another instance than the one that runs, only because the
// pod's status was behind. It must be called before the runtime is given the faults of that state.
func (p *pod) misaimed(f fault.PodFault, state *fault.PodState) bool {
	running := p.runtime.RunningInstance(f.Container)
	if running == "" || running == f.Instance {
		return false
	}
	awaited := slices.Contains(state.Awaited, f)
	for _, known := range p.runtime.Faults() {
		if known.String() == f.String() {
			// One that the runtime has had may have struck, unless its instance is yet to come.
			return known.Misaimed || awaited && fault.Later(f.Instance, running)
		}
	}
	return awaited
}

// aimedAnew returns the pod's annotation with each misaimed fault bound to the instance that runs, or "" if there is none.
func (p *pod) aimedAnew() string {
	var set fault.PodSet
	changed := false
	for _, f := range p.runtime.Faults() {
		running := p.runtime.RunningInstance(f.Container)
		if f.Misaimed && running != "" {
			f.Instance = running
			changed = true
		}
		set = append(set, f.PodFault)
	}
	if !changed {
		return ""
	}
	return set.String()
}

// noteRetuning follows a step in which running containers may have taken new settings.
func (p *pod) noteRetuning() {
	retuning := p.runtime.TakeRetuning()
	if retuning != fakeruntime.Unchanged {
		m := p.markAt(p.node.now)
		m.retuning = max(m.retuning, retuning)
	}
}

// markAt returns the pod's mark, which is then due no later than at.
func (p *pod) markAt(at simtime.Time) *podMark {
	f := &p.node.podFaults
	for _, m := range f.marks {
		if m.pod == p {
			m.at = min(m.at, at)
			return m
		}
	}
	m := &podMark{pod: p, at: at}
	f.marks = append(f.marks, m)
	return m
}

// duePodMark returns the index of the first mark that may be sent, or -1.
func (n *Node) duePodMark() int {
	if !n.claimed {
		return -1
	}
	return slices.IndexFunc(n.podFaults.marks, func(m *podMark) bool { return m.at <= n.now })
}

// nextPodMark returns nil if the mark that is due has nothing left to say.
func (n *Node) nextPodMark() request.Request {
	f, i := &n.podFaults, n.duePodMark()
	m := f.marks[i]
	f.marks = slices.Delete(f.marks, i, i+1)
	if m.pod.existence != inAPI {
		return nil
	}
	// The instance that a misaimed fault names may have come to run since.
	m.pod.applyFaults()
	r := m.request()
	if len(r.Annotations) == 0 {
		return nil
	}
	f.sent = m
	return r
}

func (m *podMark) request() *request.MarkPod {
	p, state := m.pod, m.pod.api.Rare().Faults
	r := &request.MarkPod{Pod: p.api, Annotations: map[string]string{}}
	// What replaces the user's annotation names the version that it was made from, so that it undoes nothing.
	switch aimed := p.aimedAnew(); {
	case aimed != "":
		r.IfVersion = p.api.ResourceVersion
		r.Annotations[fault.Annotation] = aimed
	case state != nil && state.Completed != "":
		r.IfVersion = p.api.ResourceVersion
		r.Annotations[fault.Annotation] = state.Completed
	case state != nil && state.Accepted != state.Seen:
		r.Annotations[fault.SeenAnnotation] = state.Accepted
	case m.churn != "":
		r.IfVersion = m.churnVersion
		r.Annotations[fault.Annotation] = m.churn
	}
	if m.retuning == fakeruntime.Retimed {
		r.Annotations[behavior.ChangedAnnotation] = behavior.FormatChanges(p.runtime.Changes(&p.node.group.Wall))
	}
	// A twin's pod cannot both stay as its status says and show what was done to it.
	if p.api.Rare().HeldAtBoot != "" && (m.retuning != fakeruntime.Unchanged || len(p.runtime.Faults()) > 0) {
		r.Annotations[podspec.HoldAnnotation] = ""
	}
	return r
}

func (n *Node) podMarkDone(result request.Result) {
	f := &n.podFaults
	m := f.sent
	f.sent = nil
	if result.Outcome == request.OK || result.Outcome == request.Gone {
		f.failures = 0
		return
	}
	again := m.pod.markAt(n.retryAt(f.failures, markDoublings, result))
	again.retuning = max(again.retuning, m.retuning)
	f.failures++
}
