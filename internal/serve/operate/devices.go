package operate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/serve/dra"
)

// withDevices returns the nodes that have the devices that are to fail. A node that was named must have them.
func (t Targets) withDevices(nodes []*node) ([]*node, error) {
	lacks := func(n *node) bool { return !n.HasDevices(t.Devices.Of) }
	having := slices.DeleteFunc(slices.Clone(nodes), lacks)
	if len(having) == len(nodes) || len(having) > 0 && len(t.Names) == 0 {
		return having, nil
	}
	lacking := slices.DeleteFunc(nodes, func(n *node) bool { return !lacks(n) })
	what, cure := "devices", "Give the group some with --devices or --device-plugins"
	if t.Devices.Of != "" {
		what = "devices of " + usertext.Quote(t.Devices.Of)
	}
	if kinds := lacking[0].DeviceKinds(); len(kinds) > 0 {
		cure = fmt.Sprintf("%s has %s", lacking[0].Name, usertext.Excerpt(strings.Join(kinds, ", "), 300))
	}
	return nil, fmt.Errorf("there are no %s on %s. No node was changed. %s", what, Some(namesOf(lacking)), cure)
}

// removeSlices deletes the ResourceSlices of one group's nodes, if they have any. It must come before
// the Nodes go, since only they tell a second attempt of the slices.
func (c Cluster) removeSlices(ctx context.Context, nodes []*node) error {
	if !slices.ContainsFunc(nodes, hasDrivers) {
		return nil
	}
	return dra.RemoveAll(ctx, c.Typed(), nodes[0].Owner.Group)
}

// recoverDevices gives a Node that is being released its unhealthy devices back. Its next group would take the lower amount for the machine's own.
func (c Cluster) recoverDevices(ctx context.Context, n *node) error {
	recovered := n.Recovered()
	if len(recovered) == 0 {
		return nil
	}
	body, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": n.UID}, "status": map[string]any{"allocatable": recovered}})
	if err == nil {
		_, err = c.Typed().CoreV1().Nodes().PatchStatus(ctx, n.Name, body)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("healing the devices of Node %s: %w", n.Name, err)
	}
	return nil
}

func hasDrivers(n *node) bool { return len(n.Drivers()) > 0 }
