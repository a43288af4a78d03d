package fakeruntime

import (
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// pauseProgram is a sandbox's own process. It is simulated only where containers can see it.
var pauseProgram = shell.Compile("pause", nil, nil)

// sandboxUser is the shell.Host of that process.
type sandboxUser int64

// Describe implements shell.Host.
func (uid sandboxUser) Describe() shell.Environment { return shell.Environment{UID: int64(uid)} }

// startProcess starts a program as the instance's command, in the PID namespace that the spec asks for.
// It mirrors PidNamespaceForPod in pkg/kubelet/kuberuntime/util/util.go.
func (c *Container) startProcess(at simtime.Time, program *shell.Program, options shell.StartOptions) {
	p := c.pod
	switch {
	case p.Template.Spec.HostPID:
		options.NodeProcesses = true
	case p.Template.SharesProcesses():
		options.ProcessesOf = p.pause(at)
	case c.Spec.Target != nil:
		// A replay may no longer have the target. The command is then still not process 1.
		options.NodeProcesses = true
		if target := p.Slot(*c.Spec.Target).Current; target != nil {
			options.ProcessesOf = target.process
		}
	}
	c.process = p.processes.Start(at, program, c, options)
}

// pause returns the sandbox's process, which it starts if need be.
func (p *Pod) pause(now simtime.Time) *shell.Container {
	seen := p.see()
	if seen.pause == nil || hasExited(seen.pause) {
		seen.pause = p.processes.Start(now, pauseProgram, sandboxUser(p.Template.SandboxUser()), shell.StartOptions{})
	}
	return seen.pause
}

func hasExited(process *shell.Container) bool {
	_, exited := process.Exit()
	return exited
}

// reapPause stops a sandbox whose process one of the containers has ended.
func (p *Pod) reapPause(now simtime.Time) {
	if p.seen == nil || p.seen.pause == nil || !hasExited(p.seen.pause) {
		return
	}
	p.seen.pause = nil
	// What a replay does to it is long past, and the status shows the sandbox that followed.
	if p.dormant {
		return
	}
	// The runtime reports it together with the exits of the containers.
	reportedAt := min(p.unobserved, now.Add(p.runtime.Profile.Latency.Exit))
	p.StopSandbox(now)
	p.unobserved = reportedAt
}

func (p *Pod) endPause(now simtime.Time) {
	if p.seen != nil && p.seen.pause != nil {
		p.seen.pause.Signal(now, shell.SIGKILL)
		p.seen.pause = nil
	}
}
