package engine

import "github.com/kubeletsim/kubeletsim/internal/core/simtime"

// SlicesChanged says that one of a node's ResourceSlices has been made, changed or deleted.
type SlicesChanged struct{ Node string }

func (in SlicesChanged) apply(e *Engine, now simtime.Time) {
	if n := e.nodes[in.Node]; n != nil {
		n.SlicesChanged()
		e.Touch(now, in.Node)
	}
}
