package engine

import (
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// lookForKindnetNode takes a version of a Node that may be a real one.
func (e *Engine) lookForKindnetNode(now simtime.Time, api *nodespec.Node) {
	if api.SuggestsKindnet && (api.Real || api.Owner.Group == "" && !api.Selected) {
		e.foundKindnet(now)
	}
}

// lookForKindnetPod takes a pod of the group's. It finds kindnet where no real Node shows it, since its DaemonSet lands on every node.
func (e *Engine) lookForKindnetPod(now simtime.Time, pod *podspec.Pod) {
	if pod.OfDaemonSet && len(e.group.RealNodes) > 0 && nodespec.IsKindnet(&pod.Template.Spec) {
		e.foundKindnet(now)
	}
}

// foundKindnet has the group's Nodes list their addresses as external ones. See nodespec.IsKindnet for why.
func (e *Engine) foundKindnet(now simtime.Time) {
	if e.group.BesideKindnet || e.config.Shape.AddressType != "" {
		return
	}
	e.group.BesideKindnet = true
	e.Warn("The cluster seems to run kindnet, which would crash on a route to a simulated InternalIP, so the nodes list their addresses as ExternalIP")
	for _, n := range e.sorted() {
		n.ChooseAddressType(now)
		e.Touch(now, n.name)
	}
}
