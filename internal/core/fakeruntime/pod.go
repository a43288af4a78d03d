package fakeruntime

import (
	"net/netip"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// SandboxState is the state of a pod's newest sandbox.
type SandboxState uint8

// The states of a sandbox.
const (
	NoSandbox SandboxState = iota
	SandboxReady
	SandboxStopped
)

// Pod is all that the runtime has of one pod.
//
// A kubelet learns of an exit only when it next looks. So a Container has two
// answers: Exit, which is the truth, and Observed, which is what the last call
// of Observe found.
type Pod struct {
	runtime *Runtime
	// Spec and Template are what the kubelet last synced, and Objects what it
	// last read of Template.Refs. The downward API and volumes show them.
	Spec     *podspec.Pod
	Template *podspec.Template
	Objects  []*podspec.Object

	// IP is the sandbox's address. It stays when the sandbox is stopped, as it
	// does in a kubelet's cache, but not beyond that kubelet's end.
	IP      netip.Addr
	Sandbox SandboxState
	holdsIP bool
	// dormant is set from the restoring of the containers until they have been revived.
	dormant bool
	// restored is set if an earlier process of the simulator ran the pod, and
	// gaps if its scripts may then have written more than they did in the replay.
	restored, gaps bool
	// claimsExposed is set once its claims have been told that an unknown program has run.
	claimsExposed bool
	// sandboxes counts the sandboxes so far.
	sandboxes uint16

	slots     []Slot
	processes shell.Sandbox
	// seen is nil until a process looks at something that is the pod's own.
	seen       *seen
	unobserved simtime.Time
	// replay is nil unless Revive has begun and not finished.
	replay *replay
}

// Slot holds the newest two instances of one container.
type Slot struct {
	Current, Previous *Container
	// created counts the instances so far, as the log directory does on a real node.
	created int32
}

// Init prepares a zero Pod.
func (p *Pod) Init(r *Runtime, spec *podspec.Pod) {
	*p = Pod{runtime: r, Spec: spec, Template: spec.Template, unobserved: simtime.Never}
}

// Sync takes the version of the pod that the kubelet acts on from now.
func (p *Pod) Sync(now simtime.Time, spec *podspec.Pod, t *podspec.Template) {
	changed, relabelled := t != p.Template, t.ReadsMetadata && spec.Metadata != p.Spec.Metadata
	if changed || relabelled {
		p.keepEnvironments(func(c *podspec.Container) bool {
			return c.ReadsResources() || relabelled && len(c.Env) > 0 || c.HasSubPath()
		})
	}
	for i := 0; changed && i < len(p.slots); i++ {
		if c := p.slots[i].Current; c != nil {
			c.settle(now)
		}
	}
	if changed && !t.SameResources(p.Template) {
		p.keepOOMScores()
	}
	p.Spec, p.Template = spec, t
	for i := 0; changed && i < len(p.slots); i++ {
		if c := p.slots[i].Current; c != nil {
			c.retune(now, &t.Containers[i])
		}
	}
}

// Runtime returns the runtime that the pod is in.
func (p *Pod) Runtime() *Runtime { return p.runtime }

// Key is the root of the pod's random draws. It leaves out the UID, which no seed can repeat.
func (p *Pod) Key() draw.Key { return p.runtime.Seed.Of(p.Spec.Namespace).Of(p.Spec.Name) }

// Slot returns the instances of the container with that index.
func (p *Pod) Slot(index int) Slot {
	if index >= len(p.slots) {
		return Slot{}
	}
	return p.slots[index]
}

func (p *Pod) slot(index int) *Slot {
	if missing := max(index+1, len(p.Template.Containers)) - len(p.slots); missing > 0 {
		p.slots = append(p.slots, make([]Slot, missing)...)
	}
	return &p.slots[index]
}

// Scope returns what the pod's environment and volumes are made from.
func (p *Pod) Scope() *podenv.Scope {
	r := p.runtime
	return &podenv.Scope{
		Pod: p.Spec, Template: p.Template, Objects: p.Objects,
		NodeName: r.NodeName, NodeIP: r.NodeIP, PodIP: p.IP, Allocatable: r.Allocatable, EmptyDirs: (*emptyDirs)(p),
		SecondNodeIP: r.Second.NodeIP, SecondPodIP: ptr.Deref(p.SecondIP(), netip.Addr{}),
	}
}

// SetObject stores what a look-up of Template.Refs[ref] found, or with nil keeps what there is.
func (p *Pod) SetObject(now simtime.Time, ref int, o *podspec.Object) {
	if o != nil && o != p.Object(ref) {
		kind := p.Template.Refs[ref].Kind
		projected := kind != podspec.Token && kind != podspec.Services
		if p.Object(ref) != nil {
			p.keepEnvironments(func(c *podspec.Container) bool { return slices.Contains(c.EnvRefs, ref) || projected && c.HasSubPath() })
		}
		if missing := ref + 1 - len(p.Objects); missing > 0 {
			p.Objects = append(p.Objects, make([]*podspec.Object, missing)...)
		}
		p.Objects[ref] = o
		if projected {
			p.Reproject(now)
		}
		if isLarge(o) {
			p.review(now)
		}
	}
	p.answered(now, ref, o == nil)
}

// Object returns what was last read of Template.Refs[ref], or nil.
func (p *Pod) Object(ref int) *podspec.Object {
	if ref >= len(p.Objects) {
		return nil
	}
	return p.Objects[ref]
}

// RunSandbox makes a new sandbox, with a new address.
// It mirrors createPodSandbox in pkg/kubelet/kuberuntime/kuberuntime_sandbox.go.
func (p *Pod) RunSandbox(now simtime.Time) error {
	if err := p.sandboxProblem(); err != nil {
		return err
	}
	if p.Template.Spec.HostNetwork {
		p.IP = p.runtime.NodeIP
	} else if err := p.takeAddresses(); err != nil {
		return err
	}
	p.Sandbox = SandboxReady
	p.sandboxes++
	p.changed(now)
	return nil
}

// HostMoves precedes a change of the node's addresses. The containers that run keep their variables.
func (p *Pod) HostMoves() {
	p.keepEnvironments(func(*podspec.Container) bool { return true })
}

// StopSandbox kills whatever still runs, and frees the address.
func (p *Pod) StopSandbox(now simtime.Time) {
	p.finishReplay(now)
	for _, slot := range p.slots {
		if slot.Current != nil {
			slot.Current.Kill(now)
		}
	}
	p.endPause(now)
	p.closeAccount()
	p.unlistServer()
	if p.holdsIP {
		p.runtime.Addresses.Release(p.IP)
	}
	p.holdsIP = false
	p.releaseSecondIP()
	if p.Sandbox == SandboxReady {
		p.Sandbox = SandboxStopped
		p.changed(now)
	}
}

// ForgetStoppedAddress follows the end of a kubelet. The runtime tells the next one only the address of a sandbox that runs.
// It mirrors GetPodStatus in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (p *Pod) ForgetStoppedAddress() {
	if p.Sandbox == SandboxReady {
		return
	}
	p.IP = netip.Addr{}
	p.forgetSecondIP()
}

// LostPower is the reason of a container that PowerOff ended.
const LostPower = "Unknown"

// PowerOff ends everything as a reboot does. The runtime finds the containers
// dead when it is next up, and cannot say why.
func (p *Pod) PowerOff(now simtime.Time) {
	p.finishReplay(now)
	p.Advance(now)
	for _, slot := range p.slots {
		if c := slot.Current; c != nil && c.Exit == nil {
			c.end(now, Termination{Code: 255, Reason: LostPower})
		}
	}
	p.StopSandbox(now)
	p.ForgetStoppedAddress()
	for _, v := range p.Template.Volumes {
		if v.EmptyDir == nil || inMemory(v.EmptyDir) {
			p.dropVolume(v.Name)
		}
	}
}

// Discard drops everything without running any more of it.
func (p *Pod) Discard() {
	for _, slot := range p.slots {
		if slot.Current != nil {
			slot.Current.retire(0)
		}
	}
	p.slots = nil
	p.replay = nil
	p.StopSandbox(0)
	p.Close()
	p.Init(p.runtime, p.Spec)
}

// Remove deletes all instances of a container that has exited.
func (p *Pod) Remove(index int) {
	slot := p.slot(index)
	slot.Current, slot.Previous = nil, nil
}

// Deadline returns when Advance is next needed.
func (p *Pod) Deadline() simtime.Time {
	if p.replay != nil {
		return simtime.Never
	}
	next := p.processes.Deadline()
	for _, slot := range p.slots {
		if c := slot.Current; c != nil && c.Exit == nil {
			next = min(next, c.scripted.at, c.foreseenEnd(), c.signalDue())
		}
	}
	return next
}

// Advance runs the pod's processes up to now.
func (p *Pod) Advance(now simtime.Time) {
	if p.replay != nil {
		return // Revive alone moves a replay on.
	}
	if p.processes.Deadline() <= now {
		p.processes.Advance(now)
	}
	p.reap(now)
}

// reap must follow everything that lets a process run.
func (p *Pod) reap(now simtime.Time) {
	if p.replay != nil {
		return
	}
	for _, slot := range p.slots {
		if c := slot.Current; c != nil && c.Exit == nil {
			c.reap(now)
		}
	}
	p.reapPause(now)
	p.reckon(now)
}

// Version changes whenever the result of a probe may have.
func (p *Pod) Version() uint32 {
	version := p.processes.Version()
	if d := p.disturbance(); d != nil {
		version += d.version
	}
	return version
}

func (p *Pod) changed(at simtime.Time) { p.unobserved = min(p.unobserved, at) }

// Unobserved returns when the oldest change that Observe has not seen can
// first be seen, or simtime.Never.
func (p *Pod) Unobserved() simtime.Time { return p.unobserved }

// Observe is the PLEG's look at the pod. It reports whether anything was new.
// It mirrors relistPod in pkg/kubelet/pleg/generic.go.
func (p *Pod) Observe(now simtime.Time) bool {
	if p.unobserved > now {
		return false
	}
	p.unobserved = simtime.Never
	for _, slot := range p.slots {
		for _, c := range [...]*Container{slot.Previous, slot.Current} {
			if c == nil || c.Exit == nil || c.exitSeen {
				continue
			}
			c.exitSeen = c.ReportedAt() <= now
			if !c.exitSeen {
				p.changed(c.ReportedAt())
			}
		}
	}
	return true
}
