// Package simplay plays scenarios against the core, on the simulated clock.
package simplay

import (
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

const node = "sim-0"

type player struct {
	*simcluster.Cluster
	namespace string
	faults    fault.Set
}

// Play plays a scenario on a new node. It fails if a step cannot be taken, or if the simulator warns of anything.
func Play(s scenario.Scenario, seed int64) (scenario.Run, error) {
	var warnings error
	warn := func(warning string) { warnings = errors.Join(warnings, errors.New(warning)) }
	group := simcluster.Group(1, profile.Faithful(), seed, warn)
	if s.Devices {
		AddDevices(&group)
	}
	p := &player{Cluster: simcluster.New(simcluster.Config{Group: group})}
	// The node is then Ready, and old enough not to delay its first probes.
	p.Run(15 * time.Second)
	run, err := p.play(scenario.Warmup(), "warm-up")
	if err != nil {
		return run, err
	}
	if run.Stuck != "" {
		return run, errors.New("the node cannot run the scenarios' images")
	}
	// Each seed meets the kubelet's loops in another phase.
	p.Run(time.Duration(seed) * 337 * time.Millisecond)
	run, err = p.play(s, scenario.NamespacePrefix+"test")
	return run, errors.Join(err, warnings)
}

func (p *player) play(s scenario.Scenario, namespace string) (run scenario.Run, _ error) {
	p.namespace = namespace
	for _, object := range s.Objects {
		if err := p.create(object); err != nil {
			return run, err
		}
		if object.Pod != nil && !p.await(scenario.Step{Until: "ready"}, object.Pod.Name) {
			return scenario.Run{Stuck: "ready neighbour " + object.Pod.Name}, nil
		}
	}

	start := p.Now()
	p.Pod = func(before, after *v1.Pod) {
		if after == nil && before.Namespace == namespace && before.Name == scenario.PodName {
			run.NoteGone(p.Now().Sub(start))
		} else if after != nil && after.Namespace == namespace && after.Name == scenario.PodName {
			run.NoteStatus(p.Now().Sub(start), &after.Status)
		}
	}
	var events []*v1.Event
	p.Event = func(e *v1.Event) {
		if e.Namespace != namespace {
			return
		}
		if i := slices.IndexFunc(events, func(old *v1.Event) bool { return old.Name == e.Name }); i >= 0 {
			events[i] = e
		} else {
			events = append(events, e)
		}
	}
	if err := p.CreatePod(s.Pod(namespace, node)); err != nil {
		return run, err
	}
	p.reserveClaims(s)
	for _, step := range s.Steps {
		if step.Sleep != 0 {
			p.Run(step.Sleep.Duration())
		} else if step.Until == "" {
			run.NoteStep(p.Now().Sub(start), step)
			if err := p.act(step); err != nil {
				return run, err
			}
		} else if !p.await(step, scenario.PodName) {
			run.Stuck = string(step.Until)
			break
		}
	}
	p.Pod = nil
	p.Run(time.Second)
	for _, e := range events {
		run.NoteEvent(e)
	}
	return run, nil
}

// await looks as often as the recorder did.
func (p *player) await(step scenario.Step, name string) bool {
	for end := p.Now().Add(step.Timeout()); p.Now() < end; p.Run(50 * time.Millisecond) {
		if pod := p.Find(p.namespace, name); step.Until.Holds(pod, pod == nil) {
			return true
		}
	}
	return false
}

func (p *player) act(step scenario.Step) error {
	pod := p.Find(p.namespace, scenario.PodName)
	switch {
	case step.Delete != nil:
		p.DeletePod(pod, step.Delete.GracePeriodSeconds)
	case step.Evict != nil:
		p.EvictPod(pod)
	case step.Patch != nil:
		return p.PatchPod(pod, step.Patch)
	case step.Create != nil:
		return p.create(*step.Create)
	case step.Node == scenario.Heal:
		p.faults = nil
		p.SetFaults(node)
	default:
		return p.control(step.Node)
	}
	return nil
}

func (p *player) control(action scenario.NodeAction) error {
	p.faults = p.faults.Without(fault.Stop)
	if action != scenario.Start {
		p.faults = p.faults.With(fault.Fault{Kind: fault.Kind(action), ID: fmt.Sprint(p.Now())})
	}
	p.SetFaults(node, p.faults...)
	if !p.RunUntil(time.Second, func() bool { return p.Acknowledged(node) }) {
		return fmt.Errorf("the node did not %s", action)
	}
	return nil
}

func (p *player) create(o scenario.Object) error {
	switch {
	case o.ConfigMap != nil:
		p.SetObject(podspec.ConfigMap, p.namespace, o.ConfigMap.Name, podspec.ConfigMapObject(o.ConfigMap))
	case o.Secret != nil:
		secret := podspec.ConfigMapObject(&v1.ConfigMap{Data: o.Secret.StringData, BinaryData: o.Secret.Data})
		p.SetObject(podspec.Secret, p.namespace, o.Secret.Name, secret)
	case o.ResourceClaim != nil:
		p.SetObject(podspec.ResourceClaim, p.namespace, o.ResourceClaim.Name, ClaimObject(o.ResourceClaim))
	case o.Claim != nil:
		_, volume := scenario.Bind(o.Claim, p.namespace)
		disk := &podspec.Disk{Name: volume.Name, Mode: v1.PersistentVolumeFilesystem, HostPath: volume.Spec.HostPath}
		p.SetObject(podspec.VolumeClaim, p.namespace, o.Claim.Name, &podspec.Object{Disk: disk})
	default:
		neighbour := o.Pod.DeepCopy()
		neighbour.Namespace, neighbour.Spec.NodeName = p.namespace, node
		return p.CreatePod(neighbour)
	}
	return nil
}
