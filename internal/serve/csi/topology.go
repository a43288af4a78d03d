package csi

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// IsZonal reports whether the volume that a class makes for those access modes lies in one zone.
// Only the driver's own classes that bind at once, and say nothing of topology, have disks that every node reaches.
func IsZonal(class *storagev1.StorageClass, modes []corev1.PersistentVolumeAccessMode) bool {
	return !apiclient.IsShare(modes) && (bindsLate(class) || len(class.AllowedTopologies) > 0 || class.Provisioner != DriverName)
}

// Allowed returns all nodes in whose reach a class may make a volume. It is nil if that is any.
func Allowed(class *storagev1.StorageClass) *corev1.VolumeNodeAffinity {
	if len(class.AllowedTopologies) == 0 {
		return nil
	}
	selector := &corev1.NodeSelector{}
	for _, topology := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, label := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, oneOf(label.Key, label.Values...))
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return &corev1.VolumeNodeAffinity{Required: selector}
}

// Beside returns the affinity of a zonal volume that a class makes for a node with those labels. It is nil if the node is in no zone.
func Beside(class *storagev1.StorageClass, nodeLabels map[string]string) *corev1.VolumeNodeAffinity {
	found, _ := segmentOf(class, nodeLabels)
	return affinityTo(found)
}

func oneOf(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// segmentOf returns where a node is: its zone, and its values of the labels by which the class allows it.
func segmentOf(class *storagev1.StorageClass, nodeLabels map[string]string) (segment labels.Set, allowed bool) {
	segment = labels.Set{}
	if zone, has := nodeLabels[corev1.LabelTopologyZone]; has {
		segment[corev1.LabelTopologyZone] = zone
	}
	excludes := func(label corev1.TopologySelectorLabelRequirement) bool {
		value, has := nodeLabels[label.Key]
		return !has || !slices.Contains(label.Values, value)
	}
	for _, topology := range class.AllowedTopologies {
		if slices.ContainsFunc(topology.MatchLabelExpressions, excludes) {
			continue
		}
		for _, label := range topology.MatchLabelExpressions {
			segment[label.Key] = nodeLabels[label.Key]
		}
		return segment, true
	}
	return segment, len(class.AllowedTopologies) == 0
}

func affinityTo(segment labels.Set) *corev1.VolumeNodeAffinity {
	if len(segment) == 0 {
		return nil
	}
	var term corev1.NodeSelectorTerm
	for _, key := range slices.Sorted(maps.Keys(segment)) {
		term.MatchExpressions = append(term.MatchExpressions, oneOf(key, segment[key]))
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
}

// chooseAffinity says where a claim's volume is to lie. selected is nil if its class binds at once.
func (d *Driver) chooseAffinity(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, selected *node) (*corev1.VolumeNodeAffinity, error) {
	if !IsZonal(class, claim.Spec.AccessModes) {
		return Allowed(class), nil
	}
	if selected != nil {
		segment, allowed := segmentOf(class, selected.Labels)
		if !allowed {
			return nil, refusef("error generating accessibility requirements: selected node '%q' topology '%s' is not in allowed topologies", selected.Name, segment)
		}
		return affinityTo(segment), nil
	}
	segments := d.segmentsFor(class)
	if len(segments) == 0 {
		// There is no node to go by, as when an autoscaler has yet to make the first.
		return Allowed(class), nil
	}
	return affinityTo(segments[turnOf(claim.Name)%uint64(len(segments))]), nil
}

// segmentsFor returns the places that a class allows and that have a simulated node, in a fixed order.
func (d *Driver) segmentsFor(class *storagev1.StorageClass) (segments []labels.Set) {
	found := map[string]labels.Set{}
	for _, object := range d.nodes.GetStore().List() {
		n := object.(*node)
		segment, allowed := segmentOf(class, n.Labels)
		if allowed && n.owner != "" {
			found[segment.String()] = segment
		}
	}
	for _, key := range slices.Sorted(maps.Keys(found)) {
		segments = append(segments, found[key])
	}
	return segments
}

// turnOf deals claims out over the zones as the external provisioner does. Those of a StatefulSet are
// named TEMPLATE-SET-ORDINAL. Its pods take the zones in turn, and all claims of one pod get the same.
func turnOf(claim string) uint64 {
	words := strings.Split(claim, "-")
	last := len(words) - 1
	ordinal, err := strconv.ParseUint(words[last], 10, 32)
	if err != nil || last == 0 {
		return draw.Key(0).Of(claim).Uint64()
	}
	return draw.Key(0).Of(words[last-1]).Uint64()/2 + ordinal
}
