package localcluster

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
)

// stopGrace is how long a component has between SIGTERM and SIGKILL.
const stopGrace = 10 * time.Second

// DeathError reports a component that ended without being asked to.
type DeathError struct {
	Component Component
	// How is the exit status or the signal, in words.
	How string
	// LogFile is the path of its log, and LogTail the last lines there.
	LogFile, LogTail string
}

func (e *DeathError) Error() string {
	return fmt.Sprintf("%s died (%s). %s", e.Component, e.How, describeLog(e.LogFile, e.LogTail))
}

// process is one run of a component.
type process struct {
	*child.Process
	component Component
	logFile   string
	logOffset int64 // where this run's output begins
	// standby is nil unless the process waits, or has waited, for this to be closed.
	standby io.Closer
}

func (c *Cluster) startProcess(component Component, onStandby bool) (*process, error) {
	p := &process{component: component, logFile: c.LogFile(component)}
	earlier, err := os.Stat(p.logFile)
	if err == nil {
		p.logOffset = earlier.Size()
	}
	argv := c.commandLine(component)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = slices.Concat(childEnvironment(os.Environ()), c.standInEnvironment(component), c.config.Env, c.config.Overrides[component].Env)
	cmd.ExtraFiles = []*os.File{c.folder.lock} // The folder stays locked for as long as the child lives.
	if onStandby {
		cmd.Env = append(cmd.Env, standbyVariable+"=1")
		p.standby, err = cmd.StdinPipe()
		if err != nil {
			return nil, err
		}
	}
	p.Process, err = child.StartLogged(cmd, p.logFile)
	if err != nil {
		return nil, err
	}
	go func() {
		if death := p.death(); death != nil {
			c.report(blameDisk(c.folder.dir, death))
		}
	}()
	return p, nil
}

// alive may be called on a nil process, which was never started.
func (p *process) alive() bool { return p != nil && p.Err() == nil }

// death waits for the end of the process, and returns a *DeathError unless that was asked for.
func (p *process) death() error {
	how, unasked := p.Died()
	if !unasked {
		return nil
	}
	return &DeathError{Component: p.component, How: how, LogFile: p.logFile, LogTail: p.logTail()}
}

func (p *process) logTail() string { return logTail(p.logFile, p.logOffset) }
