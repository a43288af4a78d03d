package twin

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// ownerLabel is given to the pods of a stand-in whose own labels cannot select just them.
const ownerLabel = "twin.kubeletsim.dev/owner"

// family is an owner, and what it owns.
type family struct {
	// uid and version are those of the first reference to the owner.
	uid     types.UID
	version string
	// pods are those that name the owner, whether or not as their controller.
	pods []member
	// labels are those that all pods have. They include the added ones.
	labels map[string]string
	// added are given to each pod that lacks them.
	added map[string]string
	// children are the ReplicaSets or Jobs that it owns.
	children []key
	// model is the pod or child from which a stand-in is made.
	model key
	history
}

// member is a pod, as its owner sees it.
type member struct {
	name, node string
	created    int64
	// active is false for a pod that has ended or is ending, and controlled if the owner is not its controller.
	active, controlled bool
	// revision and generation are the labels by which a StatefulSet or DaemonSet knows its template.
	revision, generation string
}

func (f *family) active() (count int32) {
	for _, pod := range f.pods {
		if pod.active && pod.controlled {
			count++
		}
	}
	return count
}

// newest prefers an active pod. The family must have pods.
func (f *family) newest() member {
	return slices.MaxFunc(f.pods, func(a, b member) int {
		return cmp.Or(compareFlags(a.active, b.active), cmp.Compare(a.created, b.created))
	})
}

// compareFlags puts false before true.
func compareFlags(a, b bool) int {
	rank := map[bool]int{true: 1}
	return rank[a] - rank[b]
}

func (f *family) addLabel(name, value string) {
	f.added = with(f.added, name, value)
	f.labels = with(f.labels, name, value)
}

func (t *Twin) family(owner key) *family { return ensure(t.families, owner) }

// ownerKey takes a custom kind for a namespaced one until the dump shows otherwise.
func (t *Twin) ownerKey(namespace string, ref *metav1.OwnerReference) key {
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
	if custom := t.custom[kind]; clusterKinds[kind] || custom != nil && custom.clusterScoped {
		namespace = ""
	}
	return key{kind, namespace, ref.Name}
}

func (t *Twin) indexOwners(k key, o object) {
	for _, ref := range o.GetOwnerReferences() {
		owner := t.ownerKey(k.namespace, &ref)
		f := t.family(owner)
		f.uid = cmp.Or(f.uid, ref.UID)
		if isCustom(owner.Group) {
			t.indexCustom(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind), k.namespace != "")
			f.version = cmp.Or(f.version, ref.APIVersion)
		}
		if pod, isPod := o.(*corev1.Pod); isPod {
			f.addPod(pod, ref.Controller != nil && *ref.Controller)
		}
		if k.GroupKind == replicaSetKind && owner.GroupKind == deploymentKind || k.GroupKind == jobKind && owner.GroupKind == cronJobKind {
			f.children = append(f.children, k)
		}
	}
}

func (f *family) addPod(pod *corev1.Pod, controlled bool) {
	if len(f.pods) == 0 {
		f.labels = maps.Clone(pod.Labels)
	}
	maps.DeleteFunc(f.labels, func(name, value string) bool {
		own, has := pod.Labels[name]
		return !has || own != value
	})
	f.pods = append(f.pods, member{
		name: pod.Name, node: pod.Spec.NodeName, created: pod.CreationTimestamp.Unix(),
		active: pod.DeletionTimestamp == nil && !podspec.Terminal(pod.Status.Phase), controlled: controlled,
		revision: pod.Labels[appsv1.ControllerRevisionHashLabelKey], generation: pod.Labels[templateGenerationLabel],
	})
}

// podOwnerKinds are the workloads whose stand-ins are made from one of their pods.
var podOwnerKinds = []schema.GroupKind{replicaSetKind, controllerKind, statefulSetKind, daemonSetKind, jobKind}

// planOwners chooses a model for each workload that is missing.
func (t *Twin) planOwners() {
	for _, k := range sortedKeys(t.families) {
		f := t.families[k]
		switch custom := t.custom[k.GroupKind]; {
		case custom != nil && custom.clusterScoped && k.namespace != "":
			whole := t.family(key{k.GroupKind, "", k.name})
			whole.uid = cmp.Or(whole.uid, f.uid)
			whole.version = cmp.Or(whole.version, f.version)
			whole.pods = append(whole.pods, f.pods...)
			delete(t.families, k)
		case t.has(k):
		case k.GroupKind == cronJobKind && len(f.children) > 0:
			f.model = f.children[0]
		case k.GroupKind == nodeKind && len(f.pods) > 0:
			ensure(t.nodes.byName, k.name)
		case slices.Contains(podOwnerKinds, k.GroupKind) && len(f.pods) > 0:
			f.model = key{podKind, k.namespace, f.newest().name}
			t.planSelector(k, f)
		}
	}
}

// planSelector keeps a stand-in from adopting a stranger's pod, which it would then delete as one too many.
func (t *Twin) planSelector(k key, f *family) {
	// These differ from pod to pod, even if the pods in the dump happen to agree.
	for _, name := range []string{
		appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, appsv1.ControllerRevisionHashLabelKey, templateGenerationLabel,
		corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
	} {
		delete(f.labels, name)
	}
	selector := labels.SelectorFromValidatedSet(f.labels)
	if len(f.labels) == 0 || slices.ContainsFunc(t.barePods[k.namespace], func(bare map[string]string) bool { return selector.Matches(labels.Set(bare)) }) {
		f.addLabel(ownerLabel, string(derivedUID(k)))
	}
}

// uidOf returns the UID that an object has in the twin: its own, else the one that others know it by.
func (t *Twin) uidOf(k key) types.UID {
	if uid := t.uids[k]; uid != "" {
		return uid
	}
	if f := t.families[k]; f != nil && f.uid != "" {
		return f.uid
	}
	return derivedUID(k)
}

func derivedUID(k key) types.UID {
	return types.UID(nodespec.UUID(draw.Key(0).Of(k.GroupKind.String()).Of(k.namespace).Of(k.name)))
}

func (t *Twin) controllerRef(owner key, apiVersion string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{
		APIVersion: apiVersion, Kind: owner.Kind, Name: owner.name, UID: t.uidOf(owner), Controller: new(true), BlockOwnerDeletion: new(true),
	}}
}

// adaptMetadata leaves the garbage collector nothing to collect.
func (t *Twin) adaptMetadata(k key, o object) {
	o.SetUID(t.uidOf(k))
	if created := o.GetCreationTimestamp(); created.IsZero() {
		o.SetCreationTimestamp(t.now)
	}
	if o.GetDeletionTimestamp() != nil && k.GroupKind != podKind {
		o.SetDeletionTimestamp(nil)
		o.SetDeletionGracePeriodSeconds(nil)
		t.Report.add(changed, k, "no longer being deleted")
	}
	// Nobody is there to remove an operator's finalizers, so a drain would never end.
	if o.GetDeletionTimestamp() == nil && len(o.GetFinalizers()) > 0 {
		o.SetFinalizers(slices.DeleteFunc(o.GetFinalizers(), func(name string) bool {
			domain, _, _ := strings.Cut(name, "/")
			return !slices.Contains([]string{"kubernetes.io", "batch.kubernetes.io", "resource.kubernetes.io"}, domain)
		}))
	}
	var kept []metav1.OwnerReference
	for _, ref := range o.GetOwnerReferences() {
		owner := t.ownerKey(k.namespace, &ref)
		if !t.provide(owner) {
			t.Report.add(changed, k, "no longer owned by an object that the twin lacks")
			continue
		}
		ref.UID = t.uidOf(owner)
		kept = append(kept, ref)
	}
	o.SetOwnerReferences(kept)
}

// provide reports whether the twin will have an owner, and stands in for one that needs no model.
func (t *Twin) provide(owner key) bool {
	switch {
	case t.has(owner), isCustom(owner.Group):
	case owner.GroupKind == nodeKind:
		return t.nodes.byName[owner.name] != nil
	case owner.GroupKind == namespaceKind:
		need(t, owner, newNamespace)
	case owner.GroupKind == configMapKind:
		t.needConfigMap(owner.namespace, owner.name, nil)
	case owner.GroupKind == secretKind:
		t.needSecret(owner.namespace, owner.name, nil)
	default:
		return t.family(owner).model != key{}
	}
	return true
}
