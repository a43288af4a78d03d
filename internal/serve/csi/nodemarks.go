package csi

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/csi-translation-lib/plugins"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// What follows is what a kubelet writes on its Node for each CSI driver: the driver's name for it, and its labels.

// zoneKeys has the drivers that have a label of their own for the zone. The scheduler asks for it where an in-tree volume names a zone.
var zoneKeys = map[string]string{
	plugins.AWSEBSDriverName:    plugins.AWSEBSTopologyKey,
	plugins.AzureDiskDriverName: plugins.AzureDiskTopologyKey,
	plugins.CinderDriverName:    plugins.CinderTopologyKey,
	plugins.GCEPDDriverName:     plugins.GCEPDTopologyKey,
	plugins.VSphereDriverName:   "topology.csi.vmware.com/zone",
}

// listDriverOf gives the nodes the labels that a volume may ask for, though no class names its driver.
func (d *Driver) listDriverOf(volume *corev1.PersistentVolume) {
	var driver string
	if source := volume.Spec.CSI; source != nil {
		driver = source.Driver
	} else {
		plugin, _ := csitranslation.New().GetInTreePluginNameFromSpec(volume, nil) // One that has not moved to CSI has no name.
		driver = migrated(plugin)
	}
	if zoneKeys[driver] != "" && d.options.Provisioners.serves(driver) {
		d.listOnNodes(driver)
	}
}

// nodeIDsWith returns the Node's annotation for a CSINode with those entries. It is empty if there is to be none.
// It mirrors updateNodeIDInNode in pkg/volume/csi/nodeinfomanager/nodeinfomanager.go.
func (n *node) nodeIDsWith(entries []storagev1.CSINodeDriver) string {
	var old map[string]string
	_ = json.Unmarshal([]byte(n.nodeIDs), &old) // What cannot be read is replaced.
	ids := map[string]string{}
	for driver, id := range old {
		if !strings.HasPrefix(id, nodespec.NodeIDPrefix) {
			ids[driver] = id
		}
	}
	for _, entry := range entries {
		if isOwnEntry(entry) {
			ids[entry.Name] = entry.NodeID
		}
	}
	switch {
	case maps.Equal(ids, old):
		return n.nodeIDs
	case len(ids) == 0:
		return ""
	default:
		return nodespec.NodeIDs(ids)
	}
}

// missingLabels returns those of the entries' labels that the Node lacks.
// It mirrors updateTopologyLabels in pkg/volume/csi/nodeinfomanager/nodeinfomanager.go.
func (n *node) missingLabels(entries []storagev1.CSINodeDriver) map[string]string {
	missing := map[string]string{}
	zone, zoned := n.Labels[corev1.LabelTopologyZone]
	for _, entry := range entries {
		key := zoneKeys[entry.Name]
		_, has := n.Labels[key]
		if zoned && key != "" && !has && isOwnEntry(entry) {
			missing[key] = zone
		}
	}
	return missing
}

// mark brings a Node in step with the entries of its CSINode. One that a group has made needs no write for the driver's own entry.
func (d *Driver) mark(ctx context.Context, n *node, entries []storagev1.CSINodeDriver) error {
	ids := n.nodeIDsWith(entries)
	labels := n.missingLabels(entries)
	if n.isReal || ids == n.nodeIDs && len(labels) == 0 {
		return nil
	}
	annotations := map[string]any{nodespec.NodeIDAnnotation: ids}
	if ids == "" {
		annotations[nodespec.NodeIDAnnotation] = nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": n.ResourceVersion, "annotations": annotations, "labels": labels}})
	if err != nil {
		return err
	}
	_, err = d.client.CoreV1().Nodes().Patch(ctx, n.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	if apierrors.IsConflict(err) {
		return errNotYet
	}
	return ignoreOutdated(err)
}
