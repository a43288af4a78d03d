package fakeruntime

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// ID names one instance of a container. The zero ID names none.
type ID [32]byte

const idPrefix = "containerd://"

func (id ID) String() string {
	if id == (ID{}) {
		return ""
	}
	return idPrefix + hex.EncodeToString(id[:])
}

// Bare returns the ID as the runtime's own messages have it.
func (id ID) Bare() string { return strings.TrimPrefix(id.String(), idPrefix) }

// ParseID is the inverse of String. It returns the zero ID for another runtime's.
func ParseID(text string) (id ID) {
	if raw, err := hex.DecodeString(strings.TrimPrefix(text, idPrefix)); err == nil && len(raw) == len(id) {
		id = ID(raw)
	}
	return id
}

// Termination is how an instance ended. It is immutable.
type Termination struct {
	ID                    ID
	StartedAt, FinishedAt simtime.Time
	Code                  int32
	// Witnessed is false if it ended before the simulator started.
	Witnessed       bool
	Reason, Message string
	// Log is nil if it printed nothing, or was not witnessed.
	Log *shell.Log
}

// NeverStarted is the StartedAt of a container that runc could not start, which shows as the epoch.
const NeverStarted simtime.Time = 1

// Container is one instance of a container.
type Container struct {
	ID ID
	// Spec has the image that it was made from, and the resources that it has now.
	Spec      *podspec.Container
	StartedAt simtime.Time
	// Exit is nil while it runs.
	Exit *Termination
	// Attempt is its restart count.
	Attempt int32

	sandbox  uint16
	exitSeen bool
	// stopping is set once SIGTERM has been sent, from when no annotation or rule decides the exit code.
	stopping bool
	pod      *Pod
	process  *shell.Container
	scripted scriptedEnd
	// doubt is nil unless a restart of the simulator has lost something that the instance may depend on.
	doubt *doubt
}

// scriptedEnd is an end that an annotation or a rule asks for, not the program.
type scriptedEnd struct {
	at simtime.Time
	// ifIdle is set if it waits for a command that may be on its way to an end of its own.
	ifIdle bool
	// outlasts is set if the instance runs until then even if its process does not.
	outlasts bool
	// replaced is set if the process is not the container's command.
	replaced bool
	// signalHeld is set while a hang keeps SIGTERM from the process.
	signalHeld bool
}

const (
	killedCode     = 137
	startErrorCode = 128
)

var oomKilled = Termination{Code: killedCode, Reason: "OOMKilled"}

// healthy is the program that takes the place of a command whose run time is set.
var healthy = shell.Compile("unknown", nil, nil)

// Observed returns the exit that the kubelet knows of, or nil if it takes the container to be running.
func (c *Container) Observed() *Termination {
	if !c.exitSeen {
		return nil
	}
	return c.Exit
}

// ReportedAt returns when the runtime has dealt with the container's exit.
func (c *Container) ReportedAt() simtime.Time {
	return c.Exit.FinishedAt.Add(c.pod.runtime.Profile.Latency.Exit)
}

// Active reports whether the container belongs to the pod's newest sandbox.
func (c *Container) Active() bool { return c.sandbox == c.pod.sandboxes }

func (p *Pod) key(spec *podspec.Container, attempt int32) draw.Key {
	return p.Key().Of(spec.Name).N(uint64(attempt))
}

// Plan returns what annotations and rules ask of this instance.
func (c *Container) Plan() behavior.Plan {
	if c.Spec.Behavior == nil {
		return behavior.Plan{}
	}
	return c.Spec.Behavior.Draw(c.pod.key(c.Spec, c.Attempt))
}

// StartLatency returns how long the next instance of a container takes to start.
func (p *Pod) StartLatency(spec *podspec.Container) time.Duration {
	plan := spec.Behavior.Draw(p.key(spec, p.Slot(spec.Index).created))
	return plan.StartLatency.Or(p.runtime.Profile.Latency.StartContainer)
}

// Start makes and starts a new instance. If runc could not start it, it has
// exited already, and the second result is the runtime's message.
func (p *Pod) Start(now simtime.Time, spec *podspec.Container) (*Container, string) {
	slot := p.slot(spec.Index)
	c := p.newContainer(spec, slot.created, now)
	slot.Previous, slot.Current = slot.Current, c
	slot.created++
	p.changed(now)
	p.makeSubPaths(now, c)

	problem := c.setUpProblem()
	if problem == "" {
		problem = c.launch(now)
	}
	if problem == "" {
		p.reap(now)
		return c, ""
	}
	message := runcFailed + problem
	c.StartedAt = NeverStarted
	c.process = nil
	c.end(now, Termination{Code: startErrorCode, Reason: "StartError", Message: message})
	c.exitSeen = true
	return c, message
}

// launch runs the instance's command, or returns why runc cannot.
func (c *Container) launch(now simtime.Time) (problem string) {
	program := c.program()
	cause := program.StartError()
	if cause == "" {
		c.writeMemo(program)
		c.inheritDoubt()
		c.run(program)
		c.review(now)
		exit, _ := c.process.Exit()
		cause = exit.StartError
	}
	if cause == "" {
		return ""
	}
	return cannotStart + cause
}

func (p *Pod) newContainer(spec *podspec.Container, attempt int32, startedAt simtime.Time) *Container {
	return &Container{
		ID: newID(p.key(spec, attempt).Of(string(p.Spec.UID))), Spec: spec, StartedAt: startedAt, Attempt: attempt,
		sandbox: p.sandboxes, pod: p, scripted: scriptedEnd{at: simtime.Never},
	}
}

func newID(key draw.Key) (id ID) {
	for i := 0; i < len(id); i += 8 {
		binary.BigEndian.PutUint64(id[i:], key.N(uint64(i)).Uint64())
	}
	return id
}

func (c *Container) program() *shell.Program {
	switch {
	case c.Plan().RunTime.Set:
		return healthy
	case c.Spec.Program != nil:
		return c.Spec.Program
	default:
		program := c.Spec.Compile(c.environment(c.pod.Scope()))
		c.pod.Charge(program.Work())
		return program
	}
}

func (c *Container) purpose() Purpose { return PurposeOf(c.pod.Spec, c.Spec, c.pod.runtime.FromKWOK) }

// runTime returns for how long an unknown program works in this container.
func (c *Container) runTime() time.Duration {
	if c.scripted.outlasts {
		return simtime.Forever
	}
	return c.Plan().RunTime.Or(c.purpose().RunTime(c.pod.runtime.Profile.RunTime))
}

func (c *Container) startOptions(program *shell.Program) shell.StartOptions {
	runTime := c.runTime()
	// Its ports and probes speak of unknown programs. A script that has none is no server for having lost a value.
	if c.doubt != nil && c.doubt.Lenient && !c.isServer() && program.Origin() == shell.FromCommand && len(program.NotUnderstood()) == 0 {
		runTime = min(runTime, c.pod.runtime.Profile.RunTime)
	}
	return shell.StartOptions{
		UnknownRunTime: runTime, ServersStay: c.purpose() == Works,
		Stdin: c.Spec.Stdin, TTY: c.Spec.TTY, Key: c.pod.key(c.Spec, c.Attempt),
	}
}

func (c *Container) run(program *shell.Program) {
	c.scripted.replaced = program == healthy
	c.scheduleEnd(program.Origin() == shell.FromCommand)
	if narrate := c.pod.runtime.Narrate; narrate != nil {
		program = program.Narrated(func(reading string) { narrate(c.Spec.Name, reading) })
	}
	c.startProcess(c.StartedAt, program, c.startOptions(program))
}

// Stop sends SIGTERM, or the stop signal of the spec.
func (c *Container) Stop(now simtime.Time) {
	c.pod.Advance(now)
	endIsSet := c.stopping && c.scripted.at != simtime.Never
	if c.Exit != nil || endIsSet {
		return
	}
	c.stopping = true
	c.terminate(now)
	c.pod.reap(now)
}

// terminate hands SIGTERM to the process, unless a fault or a setting stands in the way.
func (c *Container) terminate(now simtime.Time) {
	c.scripted = scriptedEnd{at: simtime.Never}
	switch stopTime := c.Plan().StopTime; {
	case c.Hung(now):
		c.scripted.signalHeld = true
	case stopTime.Set, c.process == nil:
		c.scripted.at = now.Add(stopTime.Value)
	default:
		c.process.Signal(now, c.stopSignal())
	}
}

// Kill sends SIGKILL.
func (c *Container) Kill(now simtime.Time) {
	c.pod.Advance(now)
	if c.Exit == nil {
		c.end(now, Termination{Code: killedCode})
	}
}

// reap turns the end of the process, or a scripted end, into the container's exit.
func (c *Container) reap(now simtime.Time) {
	if c.signalDue() <= now {
		c.terminate(now)
	}
	exit, ended := c.review(now)
	if ended && c.scripted.outlasts && exit.At < c.scripted.at {
		c.outlast(now)
		ended = false
	}
	if !ended && c.crash(now) {
		return
	}
	if at := c.scripted.at; at <= now && (!ended || at < exit.At) {
		if c.scripted.ifIdle && (ended || c.pod.processes.Deadline() != simtime.Never) {
			c.scripted.at = now.Add(c.pod.runtime.Profile.RunTime)
		} else {
			exit, ended = shell.Exit{At: at}, true
		}
	}
	if !ended {
		return
	}
	if !c.stopping {
		plan := c.Plan()
		exit.Code = plan.ExitCode.Or(exit.Code)
		exit.OOMKilled = exit.OOMKilled || plan.OOMKill
	}
	if exit.OOMKilled {
		c.end(exit.At, oomKilled)
	} else {
		c.end(exit.At, Termination{Code: exit.Code})
	}
}

func (c *Container) end(at simtime.Time, t Termination) {
	// Until this process took over, the status showed the container running.
	at = max(at, c.pod.runtime.TakenOver)
	t.ID, t.StartedAt, t.FinishedAt = c.ID, c.StartedAt, at
	t.Witnessed = true
	switch {
	case t.Reason != "":
	case t.Code == 0:
		t.Reason = "Completed"
	default:
		t.Reason = "Error"
	}
	if c.process != nil {
		c.process.Signal(at, shell.SIGKILL)
		exit, _ := c.process.Exit()
		t.Message, t.Log = exit.Message, c.process.Output()
		if t.Message == "" && t.Code != 0 && c.Spec.TerminationMessagePolicy == v1.TerminationMessageFallbackToLogsOnError {
			t.Message = tail(c.process.Log())
		}
	}
	c.retire(at)
	c.Exit = &t
	c.process = nil
	c.doubt = nil
	c.pod.changed(c.ReportedAt())
}

// tail returns the end of a log, cut as the kubelet cuts a termination message.
// It mirrors readLastStringFromContainerLogs in pkg/kubelet/kuberuntime/kuberuntime_container.go.
func tail(log []shell.LogLine) string {
	const maxLines, maxBytes = 80, 2048
	var text strings.Builder
	for _, line := range log[max(0, len(log)-maxLines):] {
		text.WriteString(line.Text)
	}
	return strings.Clone(text.String()[max(0, text.Len()-maxBytes):])
}
