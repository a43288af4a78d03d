package request

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
)

// PublishSlices makes a node's ResourceSlices list the group's devices, but for those that have failed. It writes only what differs.
type PublishSlices struct {
	Node    string
	NodeUID types.UID
	// Faults are those in force.
	Faults fault.Set
}

// Lane implements Request.
func (*PublishSlices) Lane() Lane { return Nodes }
