package fakeruntime

import (
	"strconv"

	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
)

// oomScore is the adjustment that one instance started with. A resize does not change it.
type oomScore struct {
	attempt int32
	value   int64
}

func (d *onDemand) KernelFile(name string) string {
	c, p := (*Container)(d), d.pod
	// What the resources were before the simulator restarted is lost if the pod may have been resized.
	pastIsLost := p.Spec.Generation > 1 && c.StartedAt < p.runtime.TakenOver
	isProcessOne := !p.Template.Spec.HostPID && !p.Template.SharesProcesses() && c.Spec.Target == nil
	switch {
	case p.runtime.Windows:
		return ""
	case name == "/proc/self/status", name == "/proc/1/status" && isProcessOne:
		return podenv.ProcessStatus(p.Template, c.Spec)
	case name == "/proc/self/oom_score_adj", name == "/proc/1/oom_score_adj" && isProcessOne:
		if pastIsLost {
			return ""
		}
		return strconv.FormatInt(c.oomScore(), 10) + "\n"
	}
	value := podenv.CgroupFile(c.Spec, name)
	if value == "" || pastIsLost && p.dormant {
		return ""
	}
	return value + "\n"
}

func (c *Container) oomScore() int64 {
	p := c.pod
	if p.seen != nil {
		kept, found := p.seen.oomScores[c.Spec.Index]
		if found && kept.attempt == c.Attempt {
			return kept.value
		}
	}
	return podenv.OOMScoreAdjust(p.Template, c.Spec, p.runtime.MemoryCapacity)
}

// keepOOMScores precedes a resize.
func (p *Pod) keepOOMScores() {
	scores := map[int]oomScore{}
	for i, slot := range p.slots {
		if c := slot.Current; c != nil && c.Exit == nil {
			scores[i] = oomScore{attempt: c.Attempt, value: c.oomScore()}
		}
	}
	if len(scores) > 0 {
		p.see().oomScores = scores
	}
}
