package operate

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// Asked is a request for a fault that has been written to its Nodes.
type Asked struct {
	Nodes []AskedNode
	answers
}

// AskedNode is what a request does to one node.
type AskedNode struct {
	Name string
	// Changed is false if the node already was as the request says.
	Changed bool
	// Faults are those in force from now on.
	Faults fault.Set
}

// Ask writes a request to the annotations of its targets. It refuses before
// the first write unless all of them are simulated.
func (c Cluster) Ask(ctx context.Context, targets Targets, action fault.Action, duration time.Duration) (*Asked, error) {
	if err := c.Preflight(ctx, []rbac.Grant{listNodes, {Verb: "watch", Resource: "nodes"}, patchNodes}); err != nil {
		return nil, err
	}
	request := fault.Request{Action: action, For: duration, Devices: targets.Devices, ID: strings.ToLower(rand.Text()[:8])}
	nodes, version, err := c.nodes(ctx, targets.listOptions())
	if err != nil {
		return nil, err
	}
	if nodes, err = targets.choose(nodes, request); err != nil {
		return nil, err
	}
	a := &Asked{Nodes: make([]AskedNode, len(nodes)), answers: newAnswers(c.Typed().CoreV1().Nodes(), targets.listOptions(), version)}
	indices := make([]int, len(nodes))
	for i := range indices {
		indices[i] = i
	}
	var reached atomic.Int64
	err = inParallel(ctx, indices, func(ctx context.Context, i int) (err error) {
		nodes[i], err = c.mark(ctx, nodes[i], func(n *node) *marks {
			now, before := time.Now(), asked(n)
			after := request.Apply(before, now)
			a.Nodes[i] = AskedNode{Name: n.Name, Faults: after.InForce(now)}
			a.Nodes[i].Changed = request.Affects(before, now) || a.Nodes[i].Faults.String() != before.InForce(now).String()
			if after.String() == n.Fault {
				return nil
			}
			return &marks{annotations: map[string]string{fault.Annotation: after.String()}}
		})
		if err == nil {
			reached.Add(1)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%w. The request reached %d of %s; 'status' shows which", err, reached.Load(), Count(len(nodes), "node"))
	}
	for _, n := range nodes {
		if n.Fault != n.FaultSeen {
			a.waiting[n.UID] = written{name: n.Name, group: n.Owner.Group, version: n.ResourceVersion, fault: n.Fault}
		}
	}
	return a, nil
}
