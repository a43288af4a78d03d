package csi

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// isOwnEntry tells the entries that the driver has written from those that a CSINode came with.
func isOwnEntry(entry storagev1.CSINodeDriver) bool {
	return strings.HasPrefix(entry.NodeID, nodespec.NodeIDPrefix)
}

// entry returns a driver as the node lists it.
func (n *node) entry(driver string) storagev1.CSINodeDriver {
	entry := storagev1.CSINodeDriver{Name: driver, NodeID: nodespec.NodeIDPrefix + n.Name}
	if _, zoned := n.Labels[corev1.LabelTopologyZone]; zoned {
		entry.TopologyKeys = []string{corev1.LabelTopologyZone}
		if key := zoneKeys[driver]; key != "" {
			entry.TopologyKeys = append(entry.TopologyKeys, key)
			slices.Sort(entry.TopologyKeys)
		}
	}
	if n.maxVolumes > 0 {
		entry.Allocatable = &storagev1.VolumeNodeResources{Count: new(n.maxVolumes)}
	}
	return entry
}

// Register gives a simulated Node the same drivers as model has, and returns its CSINode.
func Register(api *corev1.Node, model *storagev1.CSINode) *storagev1.CSINode {
	n := newNode(api)
	csiNode := &storagev1.CSINode{TypeMeta: model.TypeMeta, ObjectMeta: apiclient.CSINodeMeta(n.Name, n.UID)}
	for _, entry := range model.Spec.Drivers {
		csiNode.Spec.Drivers = append(csiNode.Spec.Drivers, n.entry(entry.Name))
	}
	metav1.SetMetaDataAnnotation(&api.ObjectMeta, nodespec.NodeIDAnnotation, n.nodeIDsWith(csiNode.Spec.Drivers))
	maps.Copy(api.Labels, n.missingLabels(csiNode.Spec.Drivers))
	return csiNode
}

// watchCSINodes passes over updates. As with a kubelet, a limit that somebody has edited stays until the driver registers again.
func (d *Driver) watchCSINodes() error {
	cameOrWent := func(object any) {
		name, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(object) // A CSINode has a name.
		if n, known := cached[*node](d.nodes, name); known {
			d.queueRegistration(n)
		}
	}
	_, err := d.csiNodes.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: cameOrWent, DeleteFunc: cameOrWent})
	return errors.Join(err, d.csiNodes.SetTransform(compact))
}

// runCSINodes follows the CSINodes, if it may. Until it has listed them, nothing is registered.
func (d *Driver) runCSINodes(ctx context.Context) {
	_, err := d.client.StorageV1().CSINodes().List(ctx, metav1.ListOptions{Limit: 1})
	if apierrors.IsForbidden(err) {
		klog.FromContext(ctx).Info("Not allowed to keep CSINodes, so no node has a limit of attachments", "refusal", err.Error())
		return
	}
	listed := make(chan struct{})
	go func() {
		defer close(listed)
		if cache.WaitForCacheSync(ctx.Done(), d.csiNodes.HasSynced) {
			d.registerAll()
		}
	}()
	d.csiNodes.RunWithContext(ctx)
	<-listed
}

// listOnNodes adds a driver to every simulated Node.
func (d *Driver) listOnNodes(driver string) {
	_, known := d.listed.LoadOrStore(driver, true)
	if !known {
		d.registerAll()
	}
}

func (d *Driver) registerAll() {
	for _, object := range d.nodes.GetStore().List() {
		d.queueRegistration(object.(*node))
	}
}

func (d *Driver) queueRegistration(n *node) {
	queue := d.background
	if n.maxVolumes > 0 {
		// The scheduler knows of no limit until it is done.
		queue = d.queue
	}
	queue.Add(task{register, n.Name})
}

// register brings a Node's CSINode in step with it, and the Node with that.
// It mirrors InstallCSIDriver in pkg/volume/csi/nodeinfomanager/nodeinfomanager.go.
func (d *Driver) register(ctx context.Context, name string) error {
	n, known := cached[*node](d.nodes, name)
	if !known || !d.csiNodes.HasSynced() {
		return nil
	}
	old, exists := cached[*storagev1.CSINode](d.csiNodes, name)
	if !exists {
		if n.owner == "" {
			return nil
		}
		// Its echo brings the next step.
		fresh := &storagev1.CSINode{ObjectMeta: apiclient.CSINodeMeta(n.Name, n.UID), Spec: storagev1.CSINodeSpec{Drivers: d.entriesFor(n, nil)}}
		_, err := d.client.StorageV1().CSINodes().Create(ctx, fresh, metav1.CreateOptions{})
		return ignoreExisting(err)
	}
	entries := d.entriesFor(n, old.Spec.Drivers)
	err := d.updateCSINode(ctx, n, old, entries)
	if err != nil {
		return err
	}
	return d.mark(ctx, n, entries)
}

// updateCSINode gives a CSINode those entries, and a simulated Node's the marks of its kubelet.
// It mirrors installDriverToCSINode in pkg/volume/csi/nodeinfomanager/nodeinfomanager.go.
func (d *Driver) updateCSINode(ctx context.Context, n *node, old *storagev1.CSINode, entries []storagev1.CSINodeDriver) error {
	api := d.client.StorageV1().CSINodes()
	next := old.DeepCopy()
	next.Spec.Drivers = entries
	if n.owner != "" {
		next.OwnerReferences = apiclient.OwnedBy(n.Name, n.UID)
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, corev1.MigratedPluginsAnnotationKey, nodespec.MigratedPlugins)
	}
	if equality.Semantic.DeepEqual(old, next) {
		return nil
	}
	_, err := api.Update(ctx, next, metav1.UpdateOptions{})
	if apierrors.IsInvalid(err) {
		// Most of an entry cannot be changed, so it has to go and come again.
		next.Spec.Drivers = slices.DeleteFunc(next.Spec.Drivers, isOwnEntry)
		_, err = api.Update(ctx, next, metav1.UpdateOptions{})
		if err == nil {
			return errNotYet
		}
	}
	if apierrors.IsConflict(err) {
		return errNotYet
	}
	return ignoreOutdated(err)
}

// entriesFor returns the drivers that a node is to list. Those that it came with stay as they are.
// A simulated one loses none, since another simulator in the cluster may serve more of them.
func (d *Driver) entriesFor(n *node, old []storagev1.CSINodeDriver) []storagev1.CSINodeDriver {
	entries := slices.Clone(old)
	if n.owner == "" {
		return slices.DeleteFunc(entries, isOwnEntry)
	}
	for i, entry := range entries {
		if isOwnEntry(entry) {
			entries[i] = n.entry(entry.Name)
		}
	}
	for name := range d.listed.Range {
		if !slices.ContainsFunc(entries, func(entry storagev1.CSINodeDriver) bool { return entry.Name == name }) {
			entries = append(entries, n.entry(name.(string)))
		}
	}
	slices.SortFunc(entries[len(old):], func(a, b storagev1.CSINodeDriver) int { return strings.Compare(a.Name, b.Name) })
	return entries
}
