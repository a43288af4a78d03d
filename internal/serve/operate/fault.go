package operate

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// Asked is a request for a fault that has been written to its Nodes.
type Asked struct {
	Nodes []AskedNode

	cluster Cluster
	// options and version are those of the list that the Nodes came from.
	options metav1.ListOptions
	version string
	// waiting holds each Node that has not acknowledged the request, as it was written.
	waiting map[string]*node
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
	request := fault.Request{Action: action, For: duration, ID: strings.ToLower(rand.Text()[:8])}
	a := &Asked{cluster: c, options: targets.listOptions(), waiting: map[string]*node{}}
	nodes, version, err := c.nodes(ctx, a.options)
	if err != nil {
		return nil, err
	}
	if nodes, err = targets.choose(nodes, request); err != nil {
		return nil, err
	}
	a.version, a.Nodes = version, make([]AskedNode, len(nodes))
	indices := make([]int, len(nodes))
	for i := range indices {
		indices[i] = i
	}
	var written atomic.Int64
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
			written.Add(1)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%w. The request reached %d of %s; 'status' shows which", err, written.Load(), Count(len(nodes), "node"))
	}
	for _, n := range nodes {
		if n.Fault != n.FaultSeen {
			a.waiting[n.Name] = n
		}
	}
	return a, nil
}

// Wait returns when every node has put the request in force or has been deleted.
// If ctx ends first, the error says who has not answered, and Wait may be called again.
func (a *Asked) Wait(ctx context.Context) error {
	var trouble error
	for len(a.waiting) > 0 && ctx.Err() == nil {
		var err error
		if a.version == "" {
			err = a.list(ctx)
		} else {
			err = a.watch(ctx)
		}
		if ctx.Err() == nil {
			trouble = err
		}
		if err != nil {
			select {
			case <-ctx.Done():
			case <-time.After(500 * time.Millisecond):
			}
		}
	}
	if len(a.waiting) == 0 {
		return nil
	}
	if trouble != nil {
		return fmt.Errorf("cannot tell whether the request is in force: %w", trouble)
	}
	return &Unanswered{a.unanswered(), context.Cause(ctx)}
}

// Unanswered is the error of a request that some nodes have not acknowledged.
type Unanswered struct {
	who   string
	cause error
}

func (u *Unanswered) Error() string { return "no simulator has answered for " + u.who }

// Unwrap returns why the wait ended.
func (u *Unanswered) Unwrap() error { return u.cause }

func (a *Asked) unanswered() string {
	groups := map[string]bool{}
	for _, n := range a.waiting {
		groups[usertext.Quote(n.Owner.Group)] = true
	}
	return fmt.Sprintf("%s (group %s)", Some(slices.SortedFunc(maps.Keys(a.waiting), compareNames)), Some(slices.Sorted(maps.Keys(groups))))
}

// heard takes a version of a Node. If somebody has asked for more since, the answer to that counts too.
func (a *Asked) heard(n *node, deleted bool) {
	written := a.waiting[n.Name]
	if written != nil && n.ResourceVersion > written.ResourceVersion && (deleted || n.UID != written.UID || n.FaultSeen == n.Fault || n.FaultSeen == written.Fault) {
		delete(a.waiting, n.Name)
	}
}

func (a *Asked) list(ctx context.Context) error {
	nodes, version, err := a.cluster.nodes(ctx, a.options)
	if err != nil {
		return err
	}
	a.version = version
	listed := map[string]bool{}
	for _, n := range nodes {
		listed[n.Name] = true
		a.heard(n, false)
	}
	maps.DeleteFunc(a.waiting, func(name string, _ *node) bool { return !listed[name] })
	return nil
}

// watch leaves the next turn to list.
func (a *Asked) watch(ctx context.Context) error {
	options := a.options
	options.ResourceVersion, a.version = a.version, ""
	w, err := a.cluster.Typed().CoreV1().Nodes().Watch(ctx, options)
	if err != nil {
		return err
	}
	defer w.Stop()
	for e := range w.ResultChan() {
		n, ok := e.Object.(*v1.Node)
		if !ok {
			break
		}
		if a.heard(nodespec.Convert(n, nil), e.Type == watch.Deleted); len(a.waiting) == 0 {
			break
		}
	}
	return nil
}
