package kubelet

import (
	"fmt"
	"slices"
	"time"

	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// remount is the work of a new kubelet's volume manager on the pods that it finds ending. It mounts the volumes of
// every pod again, but only the sync of a pod that should run registers the pod's ConfigMaps and Secrets. So these
// mounts fail, unless another pod has registered the same objects.
type remount struct {
	at      simtime.Time
	backOff time.Duration
	// pods is nil before the first attempt.
	pods []*pod
}

const firstRemountBackOff, maxRemountBackOff = 500 * time.Millisecond, 2*time.Minute + 2*time.Second

func (r *remount) deadline() simtime.Time {
	if r == nil {
		return simtime.Never
	}
	return r.at
}

// stepRemount makes the attempt that is due.
// It mirrors findAndAddNewPods in pkg/kubelet/volumemanager/populator/desired_state_of_world_populator.go.
func (n *Node) stepRemount() {
	r := n.kubelet.remount
	if r.deadline() > n.now || !n.syncing() {
		return
	}
	if r.pods == nil {
		r.pods = slices.Clone(n.pods)
	}
	r.pods = slices.DeleteFunc(r.pods, func(p *pod) bool {
		if p.existence == dropped || p.worker == nil || p.runtime.Sandbox == fakeruntime.NoSandbox {
			return true
		}
		// The first attempt was begun before any of them had stopped.
		return !p.worker.Ending() || p.worker.Finished() || r.backOff > 0 && p.worker.Stopped()
	})
	for _, p := range r.pods {
		p.mountUnregistered()
	}
	r.backOff = min(max(2*r.backOff, firstRemountBackOff), maxRemountBackOff)
	r.at = n.now.Add(r.backOff)
	if len(r.pods) == 0 {
		n.kubelet.remount = nil
	}
}

func (p *pod) mountUnregistered() {
	t := p.allocated
	for _, v := range t.Volumes {
		var problems []error
		for _, i := range v.Refs {
			if ref := t.Refs[i]; (ref.Kind == podspec.ConfigMap || ref.Kind == podspec.Secret) && !p.node.isRegistered(p.api.Namespace, ref) {
				problems = append(problems, fmt.Errorf("object %q/%q not registered", p.api.Namespace, ref.Name))
			}
		}
		if problems != nil {
			p.Record(event.Event{Warning: true, Reason: "FailedMount", Message: fmt.Sprintf(
				"MountVolume.SetUp failed for volume %q : %v", p.api.VolumeName(v.Name), utilerrors.NewAggregate(problems))})
		}
	}
}

// isRegistered reports whether a pod that should run refers to an object.
// It mirrors RegisterPod in pkg/kubelet/util/manager/cache_based_manager.go.
func (n *Node) isRegistered(namespace string, object podspec.Ref) bool {
	same := func(ref podspec.Ref) bool { return ref.Kind == object.Kind && ref.Name == object.Name }
	return slices.ContainsFunc(n.pods, func(p *pod) bool {
		return p.worker != nil && !p.worker.Ending() && p.api.Namespace == namespace && slices.ContainsFunc(p.allocated.Refs, same)
	})
}
