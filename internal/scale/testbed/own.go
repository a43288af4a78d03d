package testbed

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// ownController is one run of the user's own controller.
type ownController struct {
	cost.Process
	step *localStep
	cmd  *exec.Cmd
	// running is nil until it is started.
	running *program
}

// ownProgram returns the path of the controller's program, or a name to look for in $PATH.
func ownProgram(own *testfile.Controller) string {
	program := own.Command[0]
	if filepath.IsAbs(program) || !strings.Contains(program, "/") {
		return program
	}
	whole, err := filepath.Abs(filepath.Join(own.Dir, program))
	if err != nil {
		return program
	}
	return whole
}

func (s *localStep) newOwnController(kubeconfig string) (*ownController, error) {
	pairs := []string{"{kubeconfig}", kubeconfig}
	for _, placeholder := range []string{"{port}", "{pprof-port}"} {
		address, err := localcluster.FreeAddress(s.lifetime)
		if err != nil {
			return nil, err
		}
		_, port, _ := net.SplitHostPort(address) // It is one.
		pairs = append(pairs, placeholder, port)
	}
	fill := strings.NewReplacer(pairs...).Replace
	var args []string
	for _, arg := range s.Own.Command[1:] {
		args = append(args, fill(arg))
	}
	c := &ownController{step: s, cmd: exec.Command(ownProgram(s.Own), args...)}
	c.cmd.Dir = s.Own.Dir
	// With these set, a controller would take the cluster that this command runs in for the test's.
	environment := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "KUBERNETES_") })
	c.cmd.Env = slices.Concat(environment, s.Budget.Env(), []string{"KUBECONFIG=" + kubeconfig})
	c.Process = cost.Process{PID: c.pid, Metrics: endpointAt(fill(s.Own.Metrics)), Pprof: endpointAt(fill(s.Own.Pprof))}
	return c, nil
}

func (c *ownController) pid() int {
	if c.running == nil || c.running.Err() != nil {
		return 0
	}
	return c.running.PID()
}

// start returns when it answers at the addresses that it is said to have.
func (c *ownController) start(ctx context.Context) (err error) {
	c.running, err = c.step.startProgram(scalereport.Controller, c.cmd, c.step.died)
	if err == nil && c.Metrics.URL != "" {
		err = c.running.awaitAnswer(ctx, c.Metrics, "/metrics", time.Minute)
	}
	if err == nil && c.Pprof.URL != "" {
		err = c.running.awaitAnswer(ctx, c.Pprof, "/debug/pprof/", time.Minute)
	}
	return err
}

// stop may be called on nil.
func (c *ownController) stop() {
	if c != nil && c.running != nil {
		c.running.Kill()
	}
}

// joinRehearsal runs the controller in the cluster in which the load's original converges.
func (s *localStep) joinRehearsal(ctx context.Context, rehearsal *localcluster.Cluster) error {
	applier, err := preload.NewApplier(rehearsal.RESTConfig())
	if err != nil {
		return err
	}
	for _, definition := range s.Own.CRDs {
		_, err = applier.Apply(ctx, preload.Object{Object: definition, Scope: preload.Once})
		if err != nil {
			return err
		}
	}
	s.own.stop()
	s.own, err = s.newOwnController(rehearsal.Kubeconfig())
	if err != nil {
		return err
	}
	err = s.own.start(ctx)
	if err != nil {
		return err
	}
	// The rehearsal cannot tell when a custom resource has converged, so the controller must be ready to act at once.
	_, err = s.own.AwaitLull(ctx, 0, time.Second, time.Minute)
	if s.own.running.Err() != nil {
		err = errors.Join(err, s.own.running.death())
	}
	return err
}
