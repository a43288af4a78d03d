package kubeletsim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// These kinds are for pods; see InjectPods.
const (
	// Crash ends the container once, with the Fault's ExitCode. Its restart policy decides the rest.
	Crash FaultKind = "crash"
	// OOM does the same as OOMKilled.
	OOM FaultKind = "oom"
	// Unready fails the container's readiness probe, also after its restarts.
	Unready FaultKind = "unready"
	// Hang lets all of the container's probes time out, and has it ignore SIGTERM. A restart of the container ends it.
	Hang FaultKind = "hang"
)

// Pods selects pods of one namespace: those with Names, or else those that match LabelSelector, which if empty is all.
type Pods struct {
	// Namespace is "default" if it is empty.
	Namespace string
	Names     []string
	// LabelSelector is in the syntax of kubectl's --selector.
	LabelSelector string
	// Count or Percent, if set, picks so many of the selected pods, from those that would change. Seed decides which.
	Count   int
	Percent float64
	Seed    int64
}

func (p Pods) check() error {
	_, err := labels.Parse(p.LabelSelector)
	switch {
	case err != nil:
		return fmt.Errorf("the LabelSelector is not valid: %w", err)
	case len(p.Names) > 0 && (p.LabelSelector != "" || p.Count != 0 || p.Percent != 0):
		return errors.New("give the pods' Names, or a LabelSelector, Count or Percent, but not both")
	case p.Count != 0 && p.Percent != 0:
		return errors.New("give a Count or a Percent, but not both")
	case p.Count < 0, p.Percent < 0, p.Percent > 100, math.IsNaN(p.Percent):
		return errors.New("give a Count of 1 or more, or a Percent from 0 to 100")
	default:
		return nil
	}
}

func (f Fault) checkForPods() error {
	kind, code := fault.Kind(f.Kind), ptr.Deref(f.ExitCode, 0)
	switch {
	case !kind.OfPods():
		return fmt.Errorf("%.40q is no fault of a pod; use one of %v, or Inject for nodes", f.Kind, fault.PodKinds())
	case f.For < 0, f.For > 0 && kind.Ends():
		return fmt.Errorf("%s cannot last %v; For is a duration such as 30s, and only for unready and hang", f.Kind, f.For)
	case f.Devices != 0 || f.Of != "":
		return fmt.Errorf("%s strikes no devices; leave Devices and Of out", f.Kind)
	case f.ExitCode != nil && f.Kind != Crash, code < 0, code > math.MaxUint8:
		return fmt.Errorf("%s cannot have the exit code %d; ExitCode is from 0 to 255, and only for crash", f.Kind, code)
	default:
		return nil
	}
}

// InjectPods makes one container of each pod fail, and returns the pods' names once the fault is in force.
// The fault is kept on each pod, so it outlasts the Simulator.
//
// A pod that is named must be on one of the group's nodes, its container must run unless the fault
// is Unready, and it must have the probe that the fault is to fail. Otherwise no pod is changed.
// Of pods that are selected, such ones are left out.
func (s *Simulator) InjectPods(ctx context.Context, f Fault, pods Pods) ([]string, error) {
	err := f.checkForPods()
	if err != nil {
		return nil, err
	}
	code := int32(ptr.Deref(f.ExitCode, fault.DefaultExitCode))
	return s.askPods(ctx, fault.PodRequest{Action: fault.Action(f.Kind), Container: f.Container, ExitCode: code, For: f.For}, pods)
}

// HealPods ends the faults of those pods. Their probes then pass again, each in its own time.
func (s *Simulator) HealPods(ctx context.Context, pods Pods) error {
	_, err := s.askPods(ctx, fault.PodRequest{Action: fault.Heal}, pods)
	return err
}

func (s *Simulator) askPods(ctx context.Context, r fault.PodRequest, pods Pods) (names []string, err error) {
	err = pods.check()
	if err != nil {
		return nil, err
	}
	targets := operate.PodTargets{Namespace: cmp.Or(pods.Namespace, metav1.NamespaceDefault), Targets: operate.Targets{
		Names: pods.Names, Selector: pods.LabelSelector, Count: pods.Count, Percent: pods.Percent, Seed: draw.Key(pods.Seed), Group: s.group.Name,
	}}
	err = s.whileRunning(ctx, func(ctx context.Context) error {
		asked, err := operate.Cluster{Client: s.group.Client}.AskPods(ctx, targets, r)
		if err != nil {
			return err
		}
		for _, p := range asked.Pods {
			names = append(names, p.Name)
		}
		return asked.Wait(ctx)
	})
	return names, err
}
