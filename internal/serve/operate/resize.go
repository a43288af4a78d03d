package operate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// Resized names the Nodes that a resize has made and removed, and those that it has left alone since others have their names.
type Resized struct{ Added, Removed, Foreign []string }

// Resize has a group's running simulator make or remove Nodes, and returns when the new ones are Ready
// and the surplus is gone. It gives up when nothing has happened for as long as patience.
func (c Cluster) Resize(ctx context.Context, group string, to nodespec.Resize, patience time.Duration) (Resized, error) {
	err := c.Preflight(ctx, []rbac.Grant{listNodes, patchNodes, listPods})
	if err != nil {
		return Resized{}, err
	}
	all, _, err := c.nodes(ctx, metav1.ListOptions{})
	if err != nil {
		return Resized{}, err
	}
	own := slices.DeleteFunc(slices.Clone(all), func(n *node) bool { return !Simulated(n) || n.Owner.Group != group })
	if len(own) == 0 {
		return Resized{}, noSuchGroup(group, all)
	}
	own = slices.DeleteFunc(own, func(n *node) bool { return !made(n) })
	if len(own) == 0 {
		return Resized{}, fmt.Errorf("group %s has only Nodes that it adopted; make or delete those with kubectl, or start a group with 'run --nodes N'", usertext.Quote(group))
	}
	change := planResize(group, to.Nodes, all, own)
	if !to.RemoveNodesWithPods {
		err = c.refuseOccupied(ctx, change.Removed)
		if err != nil {
			return Resized{}, err
		}
	}

	to.ID = strings.ToLower(rand.Text()[:8])
	// The first Node is the last to be removed.
	carrier, err := c.mark(ctx, own[0], func(*node) *marks { return resizeMarks("true", to.String()) })
	if err != nil {
		return Resized{}, err
	}
	defer c.withdraw(ctx, carrier)
	err = c.awaitAnswer(ctx, carrier, patience)
	if err != nil {
		return Resized{}, err
	}
	return change, c.awaitSize(ctx, group, change, patience)
}

func planResize(group string, size int, all, own []*node) (change Resized) {
	shape := nodespec.Shape{Group: group}
	existing := map[string]*node{}
	for _, n := range all {
		existing[n.Name] = n
	}
	for index := range size {
		switch name := shape.Name(index); {
		case existing[name] == nil:
			change.Added = append(change.Added, name)
		case !Simulated(existing[name]) || existing[name].Owner.Group != group:
			change.Foreign = append(change.Foreign, name)
		}
	}
	for _, n := range own {
		index, _ := shape.Index(n.Name)
		if index >= size {
			change.Removed = append(change.Removed, n.Name)
		}
	}
	return change
}

// refuseOccupied holds a resize to the rule of a start. The simulator looks at each Node again just before it goes.
func (c Cluster) refuseOccupied(ctx context.Context, surplus []string) error {
	if len(surplus) == 0 {
		return nil
	}
	occupied := map[string]bool{}
	err := c.eachBoundPod(ctx, func(pod *v1.Pod) {
		if !podspec.OfDaemonSet(pod) && pod.DeletionTimestamp == nil {
			occupied[pod.Spec.NodeName] = true
		}
	})
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Clone(surplus), func(name string) bool { return !occupied[name] })
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("refusing to remove Nodes that hold pods: %s. Nothing was changed. "+
		"Move the pods with 'kubectl drain', or give --remove-nodes-with-pods to delete them with their Nodes", Some(names))
}

func resizeMarks(label, annotation string) *marks {
	return &marks{labels: map[string]string{nodespec.ResizeKey: label}, annotations: map[string]string{nodespec.ResizeKey: annotation}}
}

// withdraw takes a request off its Node, so that a simulator that was only frozen does not follow it much later.
func (c Cluster) withdraw(ctx context.Context, carrier *node) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	// A failure does no harm: no process follows a request twice, or one from before its start.
	_, _ = c.mark(ctx, carrier, func(n *node) *marks {
		if n.Resize == nil || n.Resize.ID != carrier.Resize.ID {
			return nil
		}
		return resizeMarks("", "")
	})
}

// errStalled is the end of a wait in which nothing has happened for too long.
var errStalled = errors.New("nothing has happened for too long")

// awaitNone lists Nodes until left counts none to wait for.
func (c Cluster) awaitNone(ctx context.Context, options metav1.ListOptions, patience time.Duration, left func([]*node) int) error {
	last := -1
	var changed time.Time
	for {
		began := time.Now()
		nodes, _, err := c.nodes(ctx, options)
		if err != nil {
			return err
		}
		switch count := left(nodes); {
		case count == 0:
			return nil
		case count != last:
			last = count
			changed = time.Now()
		case time.Since(changed) > patience:
			return errStalled
		}
		// Lists of a large group must not starve its registrations.
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(max(100*time.Millisecond, 3*time.Since(began))):
		}
	}
}

func (c Cluster) awaitAnswer(ctx context.Context, carrier *node, patience time.Duration) error {
	// A Node that is gone was part of the surplus, so the request has been followed.
	latest := carrier.Resize
	err := c.awaitNone(ctx, named(carrier.Name), patience, func(nodes []*node) int {
		if len(nodes) == 0 {
			return 0
		}
		latest = nodes[0].Resize
		if latest == nil || latest.ID != carrier.Resize.ID || latest.Answered {
			return 0
		}
		return 1
	})
	switch group := usertext.Quote(carrier.Owner.Group); {
	case errors.Is(err, errStalled):
		return fmt.Errorf("no simulator has answered for group %s, so the request is withdrawn. Start it with 'kubeletsim run --nodes N', or give a longer --timeout if it is busy", group)
	case err != nil:
		return err
	case latest == nil || latest.ID != carrier.Resize.ID:
		return fmt.Errorf("somebody else has resized group %s at the same time; 'status' shows its size", group)
	case latest.Refusal != "":
		return fmt.Errorf("the simulator of group %s refuses: %s", group, usertext.Printable(latest.Refusal))
	}
	return nil
}

func (c Cluster) awaitSize(ctx context.Context, group string, change Resized, patience time.Duration) error {
	var unready, staying []string
	err := c.awaitNone(ctx, metav1.ListOptions{LabelSelector: nodespec.GroupLabel + "=" + group}, patience, func(nodes []*node) int {
		ready := map[string]bool{}
		for _, n := range nodes {
			ready[n.Name] = n.IsReady()
		}
		unready = slices.DeleteFunc(slices.Clone(change.Added), func(name string) bool { return ready[name] })
		staying = slices.DeleteFunc(slices.Clone(change.Removed), func(name string) bool {
			_, exists := ready[name]
			return !exists
		})
		return len(unready) + len(staying)
	})
	switch {
	case !errors.Is(err, errStalled):
		return err
	case len(unready) > 0:
		return fmt.Errorf("the group is resized, but not Ready: %s. If they boot slowly, give a longer --timeout. Else check that all its shards run; the simulator's log says what the API server refuses", Some(unready))
	}
	return fmt.Errorf("the group is resized, but still has %s. A Node is kept if it has just got a pod; else check that all shards run, and that no finalizer holds it", Some(staying))
}
