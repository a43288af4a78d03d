package kubelet

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// ServedPod is a pod as the kubelet's API sees it.
type ServedPod pod

// ErrNoContainer is for a name that the pod's spec does not have.
var ErrNoContainer = errors.New("no such container")

var errRuntimeDown = errors.New("rpc error: code = Unavailable desc = " + runtimeDown)

// PodNamed returns the pod that the API server has under a name, or nil.
func (n *Node) PodNamed(namespace, name string) *ServedPod {
	for _, p := range n.pods {
		if p.api.Name == name && p.api.Namespace == namespace && p.existence == inAPI {
			return (*ServedPod)(p)
		}
	}
	return nil
}

// Knows reports whether the kubelet has heard of a pod.
func (n *Node) Knows(uid types.UID) bool {
	p := n.byUID[uid]
	return p != nil && (p.worker != nil || p.queueing != notQueued)
}

// RunningPods returns the pods whose sandbox runs, with no more than a runtime knows: their names, and their running containers.
// It mirrors GetRunningPods in pkg/kubelet/kubelet_getters.go.
func (n *Node) RunningPods() ([]v1.Pod, error) {
	if n.faults.runtimeDown {
		return nil, errRuntimeDown
	}
	pods := []v1.Pod{}
	for _, p := range n.pods {
		if p.runtime.Sandbox != fakeruntime.SandboxReady {
			continue
		}
		running := v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.api.Namespace, Name: p.api.Name, UID: p.api.UID}}
		for i := range p.runtime.Template.Containers {
			if c := p.runtime.Slot(i).Current; c != nil && c.Exit == nil {
				running.Spec.Containers = append(running.Spec.Containers, v1.Container{Name: c.Spec.Name, Image: c.Spec.Image})
			}
		}
		pods = append(pods, running)
	}
	return pods, nil
}

// UID returns the pod's.
func (p *ServedPod) UID() types.UID { return p.api.UID }

func (p *ServedPod) index(container string) int {
	return slices.IndexFunc(p.api.Template.Containers, func(c podspec.Container) bool { return c.Name == container })
}

// LogSource returns the instance whose log a client gets. It goes by the status, not by the runtime.
// It mirrors validateContainerLogStatus in pkg/kubelet/kubelet_pods.go.
func (p *ServedPod) LogSource(container string, previous bool) (*fakeruntime.Container, error) {
	i, status := p.index(container), p.seed
	if p.worker != nil {
		status = p.worker.Status()
	}
	subject := fmt.Sprintf("container %q in pod %q", container, p.api.Name)
	switch {
	case i < 0:
		return nil, ErrNoContainer
	case i >= len(status.Containers):
		return nil, errors.New(subject + " is not available")
	case p.node.faults.runtimeDown:
		return nil, errRuntimeDown
	}
	c := &status.Containers[i]
	ran := func(t *fakeruntime.Termination) bool { return t != nil && t.ID != fakeruntime.ID{} }
	switch {
	case previous && !ran(c.Last):
		return nil, errors.New("previous terminated " + subject + " not found")
	case previous:
		return c.Last.LogSource(), nil
	case c.Running():
		return c.Instance, nil
	case ran(c.Terminated):
		return c.Terminated.LogSource(), nil
	case ran(c.Last):
		return c.Last.LogSource(), nil
	case c.Terminated != nil || c.Last != nil:
		return nil, errors.New(subject + " is terminated")
	}
	why := c.Waiting.Reason
	switch why {
	case "ErrImagePull":
		why = "image can't be pulled"
	case "ImagePullBackOff":
		why = "trying and failing to pull image"
	}
	return nil, errors.New(subject + " is waiting to start: " + why)
}

// Running returns the container's running instance, or nil.
func (p *ServedPod) Running(container string) (*fakeruntime.Container, error) {
	if p.node.faults.runtimeDown {
		return nil, errRuntimeDown
	}
	if i := p.index(container); i >= 0 {
		if c := p.runtime.Slot(i).Current; c != nil && c.Live() {
			return c, nil
		}
	}
	return nil, nil
}

// Act lets f do something to the pod's processes. The node's Step must follow.
func (p *ServedPod) Act(now simtime.Time, f func()) {
	if n := p.node; p.existence != dropped {
		n.now = now
		(*pod)(p).guard(func() {
			f()
			p.runtime.Advance(now)
			n.timers.Set((*pod)(p), now)
		})
	}
}

// Endpoint returns where the Node says that its kubelet is.
func (n *Node) Endpoint() netip.AddrPort {
	return netip.AddrPortFrom(n.runtime.NodeIP, n.group.Shape.KubeletPort())
}
