package podworker

import (
	"encoding/binary"
	"fmt"
	"time"

	"k8s.io/kubernetes/pkg/probe"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/prober"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/probes"
)

// probeWorker ties one probe to its container. It is the probe's prober.Target.
type probeWorker struct {
	probes.Worker
	pod   *Worker
	index int32
	kind  behavior.ProbeKind
}

// inheritedAfter is how much older than its kubelet a container must be to keep its standing.
const inheritedAfter = 10 * time.Second

var probeNames = [...]string{behavior.Startup: "Startup", behavior.Liveness: "Liveness", behavior.Readiness: "Readiness"}

func instanceOf(c *fakeruntime.Container) uint64 {
	if c == nil {
		return 0
	}
	return binary.BigEndian.Uint64(c.ID[:]) | 1
}

// startProbes starts the pod's probe workers, once. Their ticks count from
// here, which is before the sandbox exists.
// It mirrors AddPod in pkg/kubelet/prober/prober_manager.go.
func (w *Worker) startProbes() {
	age := w.now.Sub(w.host.Loops().Started)
	w.addProbes(func(period time.Duration) bool { return w.profile().KubeletLimits && age < period })
}

func (w *Worker) addProbes(spread func(period time.Duration) bool) {
	if w.probes != nil || !w.allocated.HasProbes {
		return
	}
	var workers []probeWorker
	for i := range w.allocated.Containers {
		c := &w.allocated.Containers[i]
		for kind, spec := range c.Probes {
			if spec == nil {
				continue
			}
			config := probes.Config{Kind: behavior.ProbeKind(kind), Spec: spec.Probe, FirstTick: w.now}
			if period := simtime.Seconds(int64(spec.PeriodSeconds)); spread(period) {
				config.FirstTick = w.now.Add(w.rt.Key().Of(c.Name).Of(probeNames[kind]).Between(0, period))
			}
			workers = append(workers, probeWorker{Worker: probes.New(config), pod: w, index: int32(i), kind: config.Kind})
		}
	}
	w.probes = append(make([]probeWorker, 0, len(workers)), workers...)
}

// resumeProbes gives each probe the result that the status shows.
func (w *Worker) resumeProbes() {
	w.addProbes(func(time.Duration) bool { return true })
	for i := range w.probes {
		p := &w.probes[i]
		result := probe.Success
		switch c := p.container(); {
		case !c.Running(), p.kind == behavior.Readiness && !c.Ready:
			result = probe.Failure
		case p.kind == behavior.Startup && !c.Started:
			result = probe.Unknown
		}
		p.Resume(instanceOf(p.container().Instance), result)
	}
}

func (w *Worker) stopProbes(which func(*probeWorker) bool) {
	for i := range w.probes {
		if p := &w.probes[i]; which(p) {
			p.Stop(w.now)
		}
	}
}

// guardsRegular reports whether the probe is one that can kill a regular container.
// It mirrors StopLivenessAndStartup in pkg/kubelet/prober/prober_manager.go.
func (p *probeWorker) guardsRegular() bool {
	return p.kind != behavior.Readiness && p.spec().Kind == podspec.Regular
}

func (w *Worker) wakeProbes() {
	for i := range w.probes {
		w.probes[i].Wake(w.now)
	}
}

// stepProbes reports whether any probe did something.
func (w *Worker) stepProbes() (moved bool) {
	if w.rt.Dormant() {
		return false
	}
	for i := range w.probes {
		p := &w.probes[i]
		before := p.Deadline()
		p.Step(w.now, p)
		moved = moved || before <= w.now || p.Deadline() != before
	}
	return moved
}

// probeWorker returns a container's probe, or nil if it has none that runs.
func (w *Worker) probeWorker(index int, kind behavior.ProbeKind) *probeWorker {
	for i := range w.probes {
		if p := &w.probes[i]; int(p.index) == index && p.kind == kind && !p.Stopped() {
			return p
		}
	}
	return nil
}

func (w *Worker) probeResult(c *fakeruntime.Container, kind behavior.ProbeKind) probe.Result {
	if p := w.probeWorker(c.Spec.Index, kind); p != nil {
		return p.Result(instanceOf(c))
	}
	return ""
}

func (w *Worker) inherited(c *fakeruntime.Container) bool {
	return c.StartedAt < w.host.Loops().Started.Add(-inheritedAfter)
}

// setProbed fills in started and ready. It also wakes the readiness probe of a
// container that is not ready, which is why a healthy one is ready almost at once.
// It mirrors UpdatePodStatus in pkg/kubelet/prober/prober_manager.go.
func (w *Worker) setProbed(c *podstatus.Container, spec *podspec.Container) {
	// Nothing takes an init container's readiness back, so it outlasts the container's removal by one status.
	c.Ready = spec.Kind == podspec.Init && (c.Ready || c.Terminated != nil && c.Terminated.Code == 0)
	if !c.Running() || spec.Kind == podspec.Ephemeral {
		c.Started = false
		return
	}
	if result := w.probeResult(c.Instance, behavior.Startup); result != "" {
		c.Started = result == probe.Success
	} else {
		c.Started = c.Started || w.probeWorker(spec.Index, behavior.Startup) == nil
	}
	if !c.Started || spec.Kind == podspec.Init {
		return
	}
	readiness, result := w.probeWorker(spec.Index, behavior.Readiness), w.probeResult(c.Instance, behavior.Readiness)
	c.Ready = readiness == nil || result == probe.Success
	// A probe that is declared and has no worker yet belongs to a kubelet that has just started.
	awaitsWorker := readiness == nil && spec.Probes[behavior.Readiness] != nil
	if c.Ready && !awaitsWorker {
		return
	}
	if readiness != nil {
		readiness.Trigger(w.now)
	}
	if w.inherited(c.Instance) {
		c.Ready = result == "" && w.status.Conditions[podstatus.Ready].State == podstatus.True
	}
}

func (p *probeWorker) spec() *podspec.Container        { return &p.pod.allocated.Containers[p.index] }
func (p *probeWorker) container() *podstatus.Container { return &p.pod.status.Containers[p.index] }

// Status implements prober.Target.
func (p *probeWorker) Status() prober.Status {
	w := p.pod
	if podspec.Terminal(w.status.Phase) {
		return prober.Status{PodEnded: true}
	}
	c, spec := p.container(), p.spec()
	s := prober.Status{Instance: instanceOf(c.Instance), Running: c.Running(), Started: c.Started, Sidecar: spec.Kind == podspec.Sidecar}
	if s.Running {
		s.StartedAt = c.Instance.StartedAt.Truncate()
		s.Inherited = w.inherited(c.Instance)
	}
	s.Ended = c.Terminated != nil && !spec.RestartsAfter(c.Terminated.Code) && !w.restartingAll()
	return s
}

// Probe implements prober.Target.
func (p *probeWorker) Probe(now simtime.Time) prober.Attempt {
	c := p.container().Instance
	excuse := c.ProbeExcuse(now, p.kind)
	attempt := prober.Probe(now, p.pod.rt, c, p.kind)
	if excuse == nil {
		return attempt
	}
	return excusedAttempt{attempt, excuse}
}

// excusedAttempt passes if it fails only for what a restart of the simulator has lost.
type excusedAttempt struct {
	prober.Attempt
	excuse func(passed bool) bool
}

// Poll implements prober.Attempt.
func (a excusedAttempt) Poll(now simtime.Time) (prober.Outcome, bool) {
	outcome, done := a.Attempt.Poll(now)
	if !done {
		return outcome, false
	}
	passed := outcome.Result == probe.Success || outcome.Result == probe.Warning
	if a.excuse(passed) {
		return prober.Outcome{Result: probe.Success, Until: outcome.Until}, true
	}
	return outcome, true
}

// Report implements prober.Target.
// It mirrors probe in pkg/kubelet/prober/prober.go.
func (p *probeWorker) Report(o prober.Outcome) {
	switch name := probeNames[p.kind]; {
	case o.Err != nil:
		p.pod.warn(p.spec(), "Unhealthy", fmt.Sprintf("%s probe errored and resulted in %s state: %s", name, o.Result, o.Err))
	case o.Result == probe.Warning:
		p.pod.warn(p.spec(), "ProbeWarning", name+" probe warning: "+o.Output)
	case o.Result == probe.Failure:
		p.pod.warn(p.spec(), "Unhealthy", name+" probe failed: "+o.Output)
	}
}

// Changed implements prober.Target. Readiness and startup results go straight
// into the status, even while the worker is busy, and then cause a sync.
// It mirrors SetContainerReadiness in pkg/kubelet/status/status_manager.go.
// It mirrors SetContainerStartup in pkg/kubelet/status/status_manager.go.
func (p *probeWorker) Changed(instance uint64, result probe.Result) {
	w, passed := p.pod, result == probe.Success
	if p.kind == behavior.Liveness {
		if !passed {
			w.askForSync()
		}
		return
	}
	w.askForSync()
	if instanceOf(p.container().Instance) != instance {
		return
	}
	status := w.status.Clone()
	if c := &status.Containers[p.index]; p.kind == behavior.Startup {
		c.Started = passed
		if passed {
			w.raceStatusManager()
		}
	} else if c.Ready != passed {
		c.Ready = passed
		status.SetReadiness(w.pod.Rare().Gates)
	}
	w.publish(status, false)
}

// raceStatusManager decides who is first after a probe's result: the status manager, which sends it,
// or the sync, which adds that the container is ready. Each is a goroutine that has just been woken,
// so each wins as often as the other. If the sync does, one write has both.
func (w *Worker) raceStatusManager() {
	spread := w.latency().Wake
	if spread > 0 {
		lag := w.rt.Key().Of("wake").N(uint64(w.syncs)).Between(0, 2*spread) - spread
		w.freshAt = max(w.freshAt, w.now.Add(lag))
	}
}
