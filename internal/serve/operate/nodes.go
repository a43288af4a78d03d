package operate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

type node = nodespec.Node

var (
	listNodes  = rbac.Grant{Verb: "list", Resource: "nodes"}
	patchNodes = rbac.Grant{Verb: "patch", Resource: "nodes", Subresource: "status"}
	listPods   = rbac.Grant{Verb: "list", Resource: "pods"}
)

// nodes returns a list, sorted by name, and its version.
func (c Cluster) nodes(ctx context.Context, options metav1.ListOptions) (nodes []*node, version string, err error) {
	version, err = Each(ctx, c.Typed().CoreV1().Nodes().List, options, func(n *v1.Node) { nodes = append(nodes, nodespec.Convert(n, nil)) })
	if err != nil {
		return nil, "", fmt.Errorf("listing the Nodes: %w", err)
	}
	slices.SortFunc(nodes, func(a, b *node) int { return compareNames(a.Name, b.Name) })
	return nodes, version, nil
}

// compareNames puts sim-2 before sim-10.
func compareNames(a, b string) int {
	const digits = "0123456789"
	if stem := strings.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)); stem != 0 {
		return stem
	}
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

// Simulated reports whether a Node is some group's.
func Simulated(n *node) bool { return n.Owner.Group != "" && !n.Real }

// made reports whether a Node's group made it, and did not adopt it.
func made(n *node) bool {
	_, named := (&nodespec.Shape{Group: n.Owner.Group}).Index(n.Name)
	return named && n.Made != ""
}

func namesOf(nodes []*node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

// marks are changes to a Node's metadata. An empty value removes its key.
type marks struct{ labels, annotations map[string]string }

func (m marks) patch(version uint64) ([]byte, error) {
	metadata := map[string]any{"resourceVersion": strconv.FormatUint(version, 10)}
	for field, changes := range map[string]map[string]string{"labels": m.labels, "annotations": m.annotations} {
		values := map[string]*string{}
		for key, value := range changes {
			if values[key] = nil; value != "" {
				values[key] = &value
			}
		}
		metadata[field] = values
	}
	return json.Marshal(map[string]any{"metadata": metadata})
}

// errLost says that a Node has been deleted, or has left its group, since it was listed.
var errLost = errors.New("it has just been deleted or has left its group")

// mark writes what change makes of a Node's latest version, and returns the result.
// The write names that version, so it undoes nobody else's and reaches no stranger's Node.
func (c Cluster) mark(ctx context.Context, listed *node, change func(*node) *marks) (*node, error) {
	api := c.Typed().CoreV1().Nodes()
	for n := listed; Simulated(n) && n.UID == listed.UID && n.Owner.Group == listed.Owner.Group; {
		m := change(n)
		if m == nil {
			return n, nil
		}
		body, err := m.patch(n.ResourceVersion)
		if err != nil {
			return nil, err
		}
		// The status subresource takes metadata too, and needs only a grant that every simulator has.
		latest, err := api.Patch(ctx, n.Name, types.MergePatchType, body, metav1.PatchOptions{}, "status")
		if err == nil {
			return nodespec.Convert(latest, nil), nil
		}
		if apierrors.IsConflict(err) {
			var list []*node
			if list, _, err = c.nodes(ctx, named(n.Name)); len(list) > 0 {
				n = list[0]
				continue
			}
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("writing to Node %s: %w", n.Name, err)
		}
		break
	}
	return nil, fmt.Errorf("cannot write to Node %s: %w", listed.Name, errLost)
}

func named(name string) metav1.ListOptions {
	return metav1.SingleObject(metav1.ObjectMeta{Name: name})
}
