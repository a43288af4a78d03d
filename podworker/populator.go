package podworker

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// A kubelet's populator asks ten times a second for a claim that it cannot use. Here
// the wait doubles, so that pods whose claims never come leave room for others' look-ups.
const firstPopulatorWait, longestPopulatorWait = 250 * time.Millisecond, 4 * time.Second

// populator is the schedule of the looks at such claims. Its zero value has none.
type populator struct {
	at   simtime.Time
	wait time.Duration
}

func (p *populator) deadline() simtime.Time {
	if p.wait == 0 {
		return simtime.Never
	}
	return p.at
}

func (p *populator) backOff(now simtime.Time) {
	p.wait = min(max(2*p.wait, firstPopulatorWait), longestPopulatorWait)
	p.at = now.Add(p.wait)
}

// unusableClaims returns the refs of the pod's claims that were missing or not bound at the last look.
func (w *Worker) unusableClaims() (refs []int) {
	for i := range w.rt.Template.Volumes {
		v := &w.rt.Template.Volumes[i]
		if claim := w.claimOf(v); claim != nil && claim.Problem != "" {
			refs = append(refs, v.Refs[0])
		}
	}
	return refs
}

// populate looks at those claims again, while the sync that failed for them backs off. One
// that has been bound meanwhile so reaches volumesInUse without waiting for the next sync.
// It mirrors processPodVolumes in pkg/kubelet/volumemanager/populator/desired_state_of_world_populator.go.
func (w *Worker) populate() {
	p := &w.note().populator
	refs := w.unusableClaims()
	if len(refs) == 0 || w.state != syncing {
		*p = populator{}
		return
	}
	if w.lookUps == 0 {
		w.request(refs)
	}
	p.backOff(w.now)
}
