package wire

import (
	"context"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// startUp makes the requests with which a kubelet's parts begin. They do not wait for its Node to be registered.
func (k *kubelet) startUp(ctx context.Context) {
	_ = k.try(ctx, "its CSINode", func(ctx context.Context) error {
		// That is how it tells whether the server is up.
		_, err := k.client.Typed().StorageV1().CSINodes().Get(ctx, k.node, metav1.GetOptions{ResourceVersion: "0"})
		return err
	})
	k.shard.Go(func() {
		// A kubelet removes the slices of drivers that it does not know. Here they are the user's, so it is a dry run.
		_ = k.try(ctx, "its ResourceSlices", func(ctx context.Context) error {
			return k.client.Typed().ResourceV1().ResourceSlices().DeleteCollection(ctx,
				metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}, metav1.ListOptions{FieldSelector: apiclient.OnNode(k.node)})
		})
	})
	backOff := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 5, Jitter: 0.1, Steps: 10, Cap: longestPause}
	first := true
	// It fails only when ctx ends.
	_ = backOff.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		err := k.try(ctx, "its CSINode", k.ensureCSINode)
		if first && apiclient.IsGone(err) {
			k.shard.Go(func() { _ = k.try(ctx, "its Lease", k.tryLeaseTooEarly) })
		}
		first = false
		return err == nil, nil
	})
}

// tryLeaseTooEarly is the first round of the Lease's controller, which finds no Node to own one.
// A kubelet's controller begins each round in this way until there is a Node. A running controller here would add nothing
// to this one round: the second is 10 s later, and the core makes the Lease as soon as it has registered the Node.
// The first answer about the CSINode is what tells whether the Node was still missing when the kubelet started.
func (k *kubelet) tryLeaseTooEarly(ctx context.Context) error {
	err := k.client.Touch(ctx, request.Leases, apiclient.LeasePath(k.node))
	if !apiclient.IsGone(err) {
		return err
	}
	return readLeaseOwner(ctx, k.client, k.node)
}

// readLeaseOwner reads a Node, as a kubelet does before it makes the Lease.
func readLeaseOwner(ctx context.Context, client *apiclient.Client, node string) error {
	return client.Touch(ctx, request.Leases, "/api/v1/nodes/"+node)
}

// ensureCSINode makes the node's CSINode, with no drivers.
func (k *kubelet) ensureCSINode(ctx context.Context) error {
	api := k.client.Typed()
	node, err := api.CoreV1().Nodes().Get(ctx, k.node, metav1.GetOptions{})
	if err != nil {
		return err
	}
	csiNodes := api.StorageV1().CSINodes()
	_, err = csiNodes.Get(ctx, k.node, metav1.GetOptions{})
	if apiclient.IsGone(err) {
		_, err = csiNodes.Create(ctx, &storagev1.CSINode{ObjectMeta: apiclient.CSINodeMeta(node.Name, node.UID)}, metav1.CreateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		return nil // The simulated CSI driver was quicker.
	}
	return err
}
