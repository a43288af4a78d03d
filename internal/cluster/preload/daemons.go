package preload

import (
	"slices"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/kubernetes/pkg/controller/daemon"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
)

// needsAllNodes reports whether more than a DaemonSet's pods, status and
// endpoints would depend on the number of nodes. The rehearsal then has them all.
func (m *Manifest) needsAllNodes() bool {
	var typed []runtime.Object
	for _, o := range m.objects {
		if o.BuiltIn() {
			object, _ := o.Typed() // NewManifest has checked it.
			typed = append(typed, object)
		}
	}
	for _, set := range only[*appsv1.DaemonSet](typed) {
		ownClaims := slices.ContainsFunc(set.Spec.Template.Spec.Volumes, func(v v1.Volume) bool { return v.Ephemeral != nil })
		budgeted := slices.ContainsFunc(only[*policyv1.PodDisruptionBudget](typed), func(budget *policyv1.PodDisruptionBudget) bool {
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			return err == nil && selector.Matches(labels.Set(set.Spec.Template.Labels))
		})
		if ownClaims || budgeted || m.hasKind("ResourceQuota") {
			return true
		}
	}
	return false
}

// extendDaemonSets gives each DaemonSet of the original its pods on the nodes that the rehearsal did not have.
func (o *original) extendDaemonSets(nodes fleet) {
	names := uniqueNames{}
	for _, object := range o.objects[PerCopy] {
		names.take(object.(metav1.Object).GetName())
	}
	rehearsed := sets.New[string]()
	for _, n := range o.nodes {
		rehearsed.Insert(n.Name)
	}
	for _, set := range only[*appsv1.DaemonSet](o.objects[PerCopy]) {
		pods := only[*v1.Pod](o.objects[PerCopy])
		index := slices.IndexFunc(pods, func(pod *v1.Pod) bool { return metav1.IsControlledBy(pod, set) })
		if index < 0 {
			continue // The rehearsal has nodes of every sort, so it has none to run on.
		}
		model := pods[index]
		var added []*v1.Pod
		for _, n := range nodes {
			if wanted, _ := daemon.NodeShouldRunDaemonPod(logr.Discard(), n.Node, set); !wanted || rehearsed.Has(n.Name) {
				continue
			}
			pod := model.DeepCopy()
			pod.Name = names.generate(pod.GenerateName)
			pod.UID = uuid.NewUUID()
			pod.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(pod.Spec.Affinity, n.Name)
			if pod.Spec.NodeName != "" {
				pod.Spec.NodeName = n.Name
			}
			added = append(added, pod)
			o.objects[PerCopy] = append(o.objects[PerCopy], pod)
		}
		// The added pods are in the state of the others.
		s := &set.Status
		before := s.DesiredNumberScheduled
		for _, count := range []*int32{
			&s.DesiredNumberScheduled, &s.CurrentNumberScheduled, &s.UpdatedNumberScheduled, &s.NumberReady, &s.NumberAvailable, &s.NumberUnavailable,
		} {
			if *count == before {
				*count += int32(len(added))
			}
		}
		o.extendSlices(model, added, names)
		o.extendEndpoints(model, added)
	}
}

func refersTo(reference *v1.ObjectReference, pod *v1.Pod) bool {
	return reference != nil && reference.UID == pod.UID
}

func referenceTo(pod *v1.Pod) *v1.ObjectReference {
	return &v1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}

// extendSlices lists the added pods wherever the model is listed. Their addresses come with each copy.
func (o *original) extendSlices(model *v1.Pod, added []*v1.Pod, names uniqueNames) {
	// This is the default of the controller manager's --max-endpoints-per-slice.
	const perSlice = 100
	for _, slice := range only[*discoveryv1.EndpointSlice](o.objects[PerCopy]) {
		index := slices.IndexFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return refersTo(e.TargetRef, model) })
		if index < 0 {
			continue
		}
		endpoint := slice.Endpoints[index]
		for _, pod := range added {
			if len(slice.Endpoints) >= perSlice {
				slice = slice.DeepCopy()
				slice.Name = names.generate(slice.GenerateName)
				slice.UID = uuid.NewUUID()
				slice.Endpoints = nil
				o.objects[PerCopy] = append(o.objects[PerCopy], slice)
			}
			endpoint.TargetRef = referenceTo(pod)
			slice.Endpoints = append(slice.Endpoints, *endpoint.DeepCopy())
		}
	}
}

// extendEndpoints is extendSlices for the older API, which lists only so many addresses.
func (o *original) extendEndpoints(model *v1.Pod, added []*v1.Pod) {
	const capacity = 1000
	for _, endpoints := range only[*v1.Endpoints](o.objects[PerCopy]) { //nolint:staticcheck // The controller still makes them.
		for _, list := range addressLists(endpoints) {
			index := slices.IndexFunc(*list, func(a v1.EndpointAddress) bool { return refersTo(a.TargetRef, model) })
			if index < 0 {
				continue
			}
			address := (*list)[index]
			for _, pod := range added {
				if len(*list) >= capacity {
					metav1.SetMetaDataAnnotation(&endpoints.ObjectMeta, v1.EndpointsOverCapacity, "truncated")
					break
				}
				address.TargetRef = referenceTo(pod)
				*list = append(*list, *address.DeepCopy())
			}
		}
	}
}
