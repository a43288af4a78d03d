package apiclient

import (
	"context"
	"net/http"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// readAsKubelet makes, in the wire profile, a GET whose answer only a real kubelet needs.
func (c *Client) readAsKubelet(ctx context.Context, conn *connection, path string) (err error) {
	if c.config.Wire {
		_, err = conn.send(ctx, rawRequest{method: http.MethodGet, path: path})
	}
	return err
}

// startUp makes the requests with which a kubelet's parts begin. They do not wait for its Node to be registered.
func (k *wireKubelet) startUp(ctx context.Context) {
	c, first := k.client, true
	_ = k.try(ctx, "its CSINode", func(ctx context.Context) error {
		// That is how it tells whether the server is up.
		_, err := c.writes.patient.StorageV1().CSINodes().Get(ctx, k.node, metav1.GetOptions{ResourceVersion: "0"})
		return err
	})
	c.roster.start(func() {
		// A kubelet removes the slices of drivers that it does not know. Here they are the user's, so it is a dry run.
		_ = k.try(ctx, "its ResourceSlices", func(ctx context.Context) error {
			return c.writes.patient.ResourceV1().ResourceSlices().DeleteCollection(ctx,
				metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}, metav1.ListOptions{FieldSelector: onNode(k.node)})
		})
	})
	backOff := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 5, Jitter: 0.1, Steps: 10, Cap: longestPause}
	for ; ; first = false {
		err := k.try(ctx, "its CSINode", k.ensureCSINode)
		if err == nil {
			return
		}
		if first && isGone(err) {
			c.roster.start(func() { _ = k.try(ctx, "its Lease", k.tryLeaseTooEarly) })
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backOff.Step()):
		}
	}
}

// tryLeaseTooEarly is the first round of the Lease's controller, which finds no Node to own one.
func (k *wireKubelet) tryLeaseTooEarly(ctx context.Context) error {
	c := k.client
	if err := c.readAsKubelet(ctx, c.heartbeats, leasesPath+"/"+k.node); !isGone(err) {
		return err
	}
	return c.readAsKubelet(ctx, c.heartbeats, nodePath(k.node))
}

// ensureCSINode makes the node's CSINode, with no drivers.
func (k *wireKubelet) ensureCSINode(ctx context.Context) error {
	api := k.client.writes.patient
	node, err := api.CoreV1().Nodes().Get(ctx, k.node, metav1.GetOptions{})
	if err != nil {
		return err
	}
	csiNodes := api.StorageV1().CSINodes()
	if _, err = csiNodes.Get(ctx, k.node, metav1.GetOptions{}); isGone(err) {
		_, err = csiNodes.Create(ctx, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: k.node, OwnerReferences: ownedBy(node.Name, node.UID)}}, metav1.CreateOptions{})
	}
	return err
}
