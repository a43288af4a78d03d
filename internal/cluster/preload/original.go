package preload

import (
	"errors"
	"maps"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/store"
)

// original is the one copy that has converged, and what else is kept of its cluster.
type original struct {
	marks
	// objects is indexed by scope.
	objects [PerCopy + 1][]runtime.Object

	// The rest are models for objects that each cluster needs in numbers of its own.
	nodes []*v1.Node
	lease *coordinationv1.Lease
	// csiNode is nil unless the simulator runs its CSI driver.
	csiNode *storagev1.CSINode
	// attachments is indexed by the name of a volume.
	attachments map[string]*storagev1.VolumeAttachment
	// address is nil if the API server keeps no IPAddress objects.
	address       *networkingv1.IPAddress
	serviceRanges []*networkingv1.ServiceCIDR
	nodePorts     *v1.RangeAllocation
}

// nodePortsKey is where the API server notes which node ports are taken.
const nodePortsKey = "/ranges/servicenodeports"

// original sorts what the last look has found.
func (s *stage) original() (*original, error) {
	o := &original{marks: s.marks, attachments: map[string]*storagev1.VolumeAttachment{}}
	namespaces := sets.New[string]()
	for _, namespace := range only[*v1.Namespace](s.view()) {
		if _, applied := s.applied[namespace.UID]; applied {
			namespaces.Insert(namespace.Name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.entries)) {
		object := s.entries[key].object
		if o.keepModel(key, object) {
			continue
		}
		if scope, ours := s.scopeOf(object, namespaces); ours {
			o.objects[scope] = append(o.objects[scope], object)
		}
	}
	if slices.ContainsFunc(o.nodes, func(node *v1.Node) bool { return node.Spec.PodCIDR != "" }) {
		return nil, errors.New("preloaded nodes cannot be given pod CIDRs by the controller manager; leave out its --allocate-node-cidrs")
	}
	recountQuotas(o.objects[PerCopy])
	return o, nil
}

// keepModel reports whether an object is of a kind that is never simply copied.
func (o *original) keepModel(key string, object runtime.Object) bool {
	switch object := object.(type) {
	case *v1.Node:
		o.nodes = append(o.nodes, object)
	case *coordinationv1.Lease:
		if object.Namespace != v1.NamespaceNodeLease {
			return false
		}
		o.lease = object
	case *storagev1.CSINode:
		if len(object.Spec.Drivers) > 0 {
			o.csiNode = object
		}
	case *storagev1.VolumeAttachment:
		o.attachments[ptr.Deref(object.Spec.Source.PersistentVolumeName, "")] = object
	case *networkingv1.IPAddress:
		o.address = object
	case *networkingv1.ServiceCIDR:
		o.serviceRanges = append(o.serviceRanges, object)
		return false
	case *v1.RangeAllocation:
		if key == nodePortsKey {
			o.nodePorts = object
		}
	case *v1.Event:
		// Events are gone after an hour, so a settled cluster has none.
	default:
		return false
	}
	return true
}

// scopeOf reports whether an object came of the manifest, and if so how often it is made.
func (s *stage) scopeOf(object runtime.Object, namespaces sets.Set[string]) (scope Scope, ours bool) {
	identity := object.(metav1.Object)
	if scope, applied := s.applied[identity.GetUID()]; applied {
		return scope, true
	}
	// A long name is cut before its random end, and a volume is named after a UID.
	names := identity.GetName() + identity.GetGenerateName()
	for _, owner := range identity.GetOwnerReferences() {
		names += owner.Name
	}
	switch object := object.(type) {
	case *v1.PersistentVolume:
		names += ptr.Deref(object.Spec.ClaimRef, v1.ObjectReference{}).Name
	case *storagev1.StorageClass, *storagev1.CSIDriver, *resourcev1.DeviceClass:
		return Once, true
	}
	if strings.Contains(names, s.marks.copy) || identity.GetLabels()[CopyLabel] == s.marks.copy {
		return PerCopy, true
	}
	kind := object.GetObjectKind().GroupVersionKind().GroupKind()
	return PerNamespace, namespaces.Has(identity.GetNamespace()) && scopeOf(kind, identity.GetName()) == PerNamespace
}

// size is that of the whole cluster.
func (l *Load) size(o *original) (size localcluster.Size, err error) {
	codec, err := store.NewCodec()
	if err != nil {
		return size, err
	}
	add := func(object runtime.Object, count int) {
		entry, encodeErr := codec.Encode(object)
		err = errors.Join(err, encodeErr)
		size.Objects += int64(count)
		size.Bytes += int64(count) * int64(len(entry.Value))
	}
	for scope, count := range [...]int{Once: 1, PerNamespace: l.Namespaces, PerCopy: l.Copies} {
		for _, object := range o.objects[scope] {
			add(object, count)
		}
	}
	if len(o.nodes) > 0 {
		add(o.nodes[0], l.nodes())
		add(o.lease, l.nodes())
	}
	if o.csiNode != nil {
		add(o.csiNode, l.nodes())
	}
	for _, g := range l.groups {
		for _, slice := range resourceSlices(&g.Shape, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: g.Shape.Name(0)}}) {
			add(slice, g.Nodes)
		}
	}
	for _, attachment := range o.attachments {
		add(attachment, l.Copies)
	}
	for _, service := range only[*v1.Service](o.objects[PerCopy]) {
		if o.address != nil {
			add(o.address, len(clusterIPsOf(service))*l.Copies)
		}
	}
	return size, err
}
