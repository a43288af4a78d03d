package fakeruntime

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// smallThing is the size up to which an object or a program is not worth an entry among the things that pods share.
const smallThing = 4 << 10

// reckon draws what the pod's processes have done and kept from the budgets.
// A replay is left alone: to hold it would change the past.
func (p *Pod) reckon(now simtime.Time) {
	p.exposeClaims()
	p.listServer()
	if !p.dormant && p.processes.Settle(now, &p.runtime.Budget) {
		p.review(now)
	}
}

func (p *Pod) review(now simtime.Time) {
	r := p.runtime
	r.Budget.Review(now, (*holder)(p))
	if p.seen != nil && len(p.seen.diskParts) > 0 {
		r.Budget.Review(now, r.disk)
	}
	p.reviewClaims(now)
}

// Close gives back all that the pod has of its node's and its group's. Nothing may follow.
func (p *Pod) Close() {
	p.unlistServer()
	p.forgetSecondIP()
	p.Unmount()
	p.runtime.Budget.Forget((*holder)(p))
	delete(p.runtime.disturbed, p)
}

// Charge counts work that the kubelet has done for the pod's processes.
func (p *Pod) Charge(work int) {
	if work > 0 {
		p.processes.Charge(work)
	}
}

// Held returns for how long the pod has been held back in all, for lack of budget, and until when it last was or now is.
func (p *Pod) Held() (total time.Duration, until simtime.Time) { return p.processes.Held() }

// Hurry lets a pod that is held back go on at once.
func (p *Pod) Hurry(now simtime.Time) { p.processes.Release(now) }

// TakeLosses returns, in words, what the pod has lost to the memory budget since the last call.
func (p *Pod) TakeLosses() (losses []string) {
	if p.seen != nil {
		losses = p.seen.losses
		p.seen.losses = nil
	}
	return losses
}

// holder is a Pod as budget.Holder.
type holder Pod

func (c *Container) ownLog() *shell.Log {
	switch {
	case c.process != nil:
		return c.process.OwnOutput()
	case c.Exit != nil:
		return c.Exit.Log
	}
	return nil
}

func (c *Container) logMemory() int { return c.ownLog().Memory() }

// programs yields those that the container runs, and that its template does not keep in any case.
func (c *Container) programs(yield func(*shell.Program) bool) {
	if c.process == nil {
		return
	}
	for program := range c.process.Programs() {
		if program != c.Spec.Program && program.Memory() > smallThing && !yield(program) {
			return
		}
	}
}

func (c *Container) processMemory() (memory int) {
	if c.process == nil {
		return 0
	}
	for program := range c.programs {
		memory += c.pod.runtime.Budget.Part(program)
	}
	return memory + c.process.Memory()
}

// files yields the pod's volumes and its containers' own files, in a fixed order. Some are nil.
func (h *holder) files(yield func(*shell.Volume) bool) {
	for i := range h.Template.Volumes {
		// A claim has a budget of its own.
		v := &h.Template.Volumes[i]
		if (*Pod)(h).contentOf(v) == nil && !yield((*Pod)(h).volume(v.Name)) {
			return
		}
	}
	for c := range (*Pod)(h).instances {
		if c.process != nil && !yield(c.process.Files()) {
			return
		}
	}
}

func (h *holder) objectMemory(o *podspec.Object) int { return h.runtime.Budget.Part(o) }

// isLarge reports whether an object counts towards the budgets.
func isLarge(o *podspec.Object) bool { return o != nil && o.Memory(smallThing) > smallThing }

// share tells the budget which of the things that pods share this one now keeps.
func (h *holder) share() {
	budget := &h.runtime.Budget
	var kept []any
	for _, o := range h.Objects {
		if isLarge(o) {
			budget.Use(o, func() int { return o.Memory(math.MaxInt) })
			kept = append(kept, o)
		}
	}
	for c := range (*Pod)(h).instances {
		for program := range c.programs {
			budget.Use(program, program.Memory)
			kept = append(kept, program)
		}
	}
	(*Pod)(h).leaveShared()
	if kept != nil {
		(*Pod)(h).see().shared = kept
	}
}

func (p *Pod) leaveShared() {
	if p.seen == nil {
		return
	}
	for _, thing := range p.seen.shared {
		p.runtime.Budget.Leave(thing)
	}
	p.seen.shared = nil
}

// footprint is a pod's memory, by what it takes to free it.
type footprint struct{ logs, files, sessions, objects, processes int }

func (f footprint) total() int { return f.logs + f.files + f.sessions + f.objects + f.processes }

func (h *holder) footprint() (f footprint) {
	for c := range (*Pod)(h).instances {
		f.logs += c.logMemory()
		f.processes += c.processMemory()
	}
	for v := range h.files {
		f.files += v.Memory()
	}
	if h.seen != nil && len(h.seen.shared) > 0 {
		for _, o := range h.Objects {
			f.objects += h.objectMemory(o)
		}
	}
	f.sessions = h.processes.SessionMemory()
	return f
}

// Memory implements budget.Holder.
func (h *holder) Memory() int {
	h.share()
	if h.seen != nil {
		h.seen.projected = 0
	}
	return h.footprint().total()
}

// Shed implements budget.Holder. Of the kinds that matter, it takes from the one whose loss matters least.
func (h *holder) Shed(now simtime.Time) {
	p, f := (*Pod)(h), h.footprint()
	matters := f.total() / 5
	var loss string
	switch {
	case f.logs >= matters:
		// That is no news for an event: a kubelet rotates logs too, and readers are told of the gap.
		for _, c := range largest((*Pod)(h).instances, (*Container).logMemory) {
			c.ownLog().Shed()
		}
	case f.files >= matters:
		for _, v := range largest(h.files, (*shell.Volume).Memory) {
			v.Shed()
		}
		loss = "some of its files are now unknown"
	case f.sessions >= matters:
		p.processes.ShedSession()
		loss = "an exec session that was not being read is ended"
	case f.objects >= matters:
		h.shedObjects()
		loss = "the content of some of its ConfigMaps and Secrets is now unknown"
	default:
		loss = h.shedProcesses(now)
	}
	if loss != "" && !slices.Contains(p.see().losses, loss) {
		p.seen.losses = append(p.seen.losses, loss)
	}
	p.wake(now)
}

func (h *holder) shedObjects() {
	p := (*Pod)(h)
	for _, o := range largest(slices.Values(h.Objects), h.objectMemory) {
		ref := slices.Index(h.Objects, o)
		h.Objects[ref] = podspec.Assumed
		for i := range h.Template.Volumes {
			v := &h.Template.Volumes[i]
			if volume := p.volume(v.Name); volume != nil && slices.Contains(v.Refs, ref) {
				p.project(volume, v, p.Scope())
			}
		}
	}
}

func (h *holder) shedProcesses(now simtime.Time) (loss string) {
	for _, c := range largest((*Pod)(h).instances, (*Container).processMemory) {
		switch {
		case c.process.ShedClients():
			loss = "the exec sessions of a container are ended"
		case !c.process.Doze(c):
			c.process.GiveUp(now, c)
			loss = "the commands that keep the most are no longer simulated, and run on as unknown programs"
		}
	}
	return loss
}

// largest returns the fewest things that weigh an eighth of all, heaviest first. None weighs nothing.
func largest[T comparable](things iter.Seq[T], weigh func(T) int) []T {
	weights := map[T]int{}
	var list []T
	for thing := range things {
		if weight := weigh(thing); weight > 0 && weights[thing] == 0 {
			weights[thing] = weight
			list = append(list, thing)
		}
	}
	slices.SortStableFunc(list, func(a, b T) int { return weights[b] - weights[a] })
	total := 0
	for _, weight := range weights {
		total += weight
	}
	taken := 0
	for i, thing := range list {
		taken += weights[thing]
		if taken >= total/8 {
			return list[:i+1]
		}
	}
	return nil
}

// wake asks for a step of the pod, which something other than its own kubelet has changed.
func (p *Pod) wake(now simtime.Time) {
	if wake := p.runtime.Wake; wake != nil {
		wake(now, p.runtime.NodeName, p.Spec.UID)
	}
}
