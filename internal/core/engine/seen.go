package engine

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// PodSeen is PodChanged from a watch of all pods, for a pod that is not converted yet. Only the engine
// knows whether its Node is ours at this point of the inputs, and it does no work for the pods of others.
type PodSeen struct {
	Node   string
	UID    types.UID
	Status *v1.PodStatus
	// Convert passes the pod on, unless it cannot be read.
	Convert func(then func(request.Pod))
}

func (in PodSeen) apply(e *Engine, now simtime.Time) {
	changed := func(pod request.Pod) { PodChanged{Pod: pod}.apply(e, now) }
	if e.nodes[in.Node] != nil {
		in.Convert(changed)
	} else {
		changed(request.Pod{Pod: &podspec.Pod{UID: in.UID}, Node: in.Node, Status: in.Status})
	}
}
