package twin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/kubeletsim/kubeletsim/internal/cluster/dump"
	"github.com/kubeletsim/kubeletsim/internal/cluster/store"
	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

var (
	podKind            = schema.ParseGroupKind("Pod")
	nodeKind           = schema.ParseGroupKind("Node")
	namespaceKind      = schema.ParseGroupKind("Namespace")
	serviceKind        = schema.ParseGroupKind("Service")
	configMapKind      = schema.ParseGroupKind("ConfigMap")
	secretKind         = schema.ParseGroupKind("Secret")
	serviceAccountKind = schema.ParseGroupKind("ServiceAccount")
	claimKind          = schema.ParseGroupKind("PersistentVolumeClaim")
	volumeKind         = schema.ParseGroupKind("PersistentVolume")
	controllerKind     = schema.ParseGroupKind("ReplicationController")
	deploymentKind     = schema.ParseGroupKind("Deployment.apps")
	replicaSetKind     = schema.ParseGroupKind("ReplicaSet.apps")
	statefulSetKind    = schema.ParseGroupKind("StatefulSet.apps")
	daemonSetKind      = schema.ParseGroupKind("DaemonSet.apps")
	revisionKind       = schema.ParseGroupKind("ControllerRevision.apps")
	jobKind            = schema.ParseGroupKind("Job.batch")
	cronJobKind        = schema.ParseGroupKind("CronJob.batch")
	priorityClassKind  = schema.ParseGroupKind("PriorityClass.scheduling.k8s.io")
	runtimeClassKind   = schema.ParseGroupKind("RuntimeClass.node.k8s.io")
	storageClassKind   = schema.ParseGroupKind("StorageClass.storage.k8s.io")
	driverKind         = schema.ParseGroupKind("CSIDriver.storage.k8s.io")
	definitionKind     = schema.ParseGroupKind("CustomResourceDefinition.apiextensions.k8s.io")
)

// These are all the built-in kinds that a twin takes. One that a later
// Kubernetes adds is left out, until somebody has made sure that it can neither
// block the cluster nor make it dial an address.
var (
	namespacedKinds = kindsOf(`Pod Service ConfigMap Secret ServiceAccount PersistentVolumeClaim ReplicationController PodTemplate
		LimitRange ResourceQuota Deployment.apps ReplicaSet.apps StatefulSet.apps DaemonSet.apps ControllerRevision.apps
		Job.batch CronJob.batch HorizontalPodAutoscaler.autoscaling PodDisruptionBudget.policy
		Role.rbac.authorization.k8s.io RoleBinding.rbac.authorization.k8s.io Ingress.networking.k8s.io NetworkPolicy.networking.k8s.io
		ResourceClaim.resource.k8s.io ResourceClaimTemplate.resource.k8s.io`)
	clusterKinds = kindsOf(`Node Namespace PersistentVolume StorageClass.storage.k8s.io CSIDriver.storage.k8s.io CSINode.storage.k8s.io
		VolumeAttributesClass.storage.k8s.io PriorityClass.scheduling.k8s.io RuntimeClass.node.k8s.io IngressClass.networking.k8s.io
		ClusterRole.rbac.authorization.k8s.io ClusterRoleBinding.rbac.authorization.k8s.io ClusterTrustBundle.certificates.k8s.io
		DeviceClass.resource.k8s.io ResourceSlice.resource.k8s.io CustomResourceDefinition.apiextensions.k8s.io`)
	// remadeKinds are left out, since the twin's own components make them.
	remadeKinds = kindsOf(`Endpoints EndpointSlice.discovery.k8s.io Lease.coordination.k8s.io IPAddress.networking.k8s.io
		ServiceCIDR.networking.k8s.io VolumeAttachment.storage.k8s.io
		FlowSchema.flowcontrol.apiserver.k8s.io PriorityLevelConfiguration.flowcontrol.apiserver.k8s.io`)
)

func kindsOf(names string) map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for name := range strings.FieldsSeq(names) {
		kinds[schema.ParseGroupKind(name)] = true
	}
	return kinds
}

const aggregatorGroup = "apiregistration.k8s.io"

// isCustom reports whether a definition can serve a group.
func isCustom(group string) bool {
	return strings.Contains(group, ".") && !legacyscheme.Scheme.IsGroupRegistered(group) && !strings.HasSuffix(group, "metrics.k8s.io") &&
		group != aggregatorGroup && group != extensionsv1.GroupName
}

const remade = "the twin makes its own"

// whyNotKind returns why a twin has no objects of a kind, or "".
func whyNotKind(kind schema.GroupVersionKind) string {
	switch groupKind := kind.GroupKind(); {
	case isCustom(kind.Group):
		return ""
	case kind.Group == "admissionregistration.k8s.io" || kind.Group == aggregatorGroup:
		return "they could block the twin, or make it dial out"
	case remadeKinds[groupKind]:
		return remade
	case !namespacedKinds[groupKind] && !clusterKinds[groupKind]:
		return "of no use to a twin"
	case !legacyscheme.Scheme.Recognizes(kind) && kind != extensionsv1.SchemeGroupVersion.WithKind(definitionKind.Kind):
		return "this Kubernetes does not have their API version"
	default:
		return ""
	}
}

// take checks, indexes and spools one object.
func (t *Twin) take(dumped dump.Object) error {
	kind := dumped.GroupVersionKind()
	loose := &unstructured.Unstructured{}
	if err := kjson.Unmarshal(dumped.JSON, &loose.Object); err != nil {
		return err
	}
	loose.SetGroupVersionKind(kind)
	loose.SetManagedFields(nil)
	if namespacedKinds[kind.GroupKind()] {
		loose.SetNamespace(cmp.Or(loose.GetNamespace(), metav1.NamespaceDefault))
	} else if clusterKinds[kind.GroupKind()] {
		loose.SetNamespace("")
	}
	k := key{kind.GroupKind(), loose.GetNamespace(), loose.GetName()}
	if why := whyNotKind(kind); why != "" {
		t.Report.add(leftOut, k, why)
		return nil
	}
	// Commands such as "kubectl get all" and "kubectl get pods" overlap.
	if t.has(k) {
		return nil
	}
	value, err := t.encode(loose)
	var o object
	if err == nil {
		o, _, err = t.decodeStored(value)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w; mend or remove that object", usertext.Excerpt(k.Kind, 100), usertext.Quote(k.String()), explain(err, dumped))
	}
	if why := whyNot(k, o); why != "" {
		t.Report.add(leftOut, k, why)
		return nil
	}
	t.Size.Objects++
	t.Size.Bytes += int64(len(value))
	t.index(k, o)
	if isCustom(kind.Group) {
		t.indexCustom(kind, k.namespace != "")
	}
	return t.spool.add(value)
}

// explain returns the cause of a failure to encode. Unlike the codec, JSON's decoder names the field that is wrong.
func explain(err error, dumped dump.Object) error {
	cause := errors.Unwrap(err)
	typed, unknown := legacyscheme.Scheme.New(dumped.GroupVersionKind())
	// A quantity that has been refused must not be decoded.
	if unknown != nil || errors.Is(err, errQuantity) {
		return err
	}
	return cmp.Or(kjson.Unmarshal(dumped.JSON, typed), cause, err)
}

var errQuantity = errors.New("a bad quantity")

// encode returns an object as etcd would hold it. A custom resource's definition may be yet to come.
func (t *Twin) encode(loose *unstructured.Unstructured) ([]byte, error) {
	if !isCustom(loose.GroupVersionKind().Group) {
		if err := (manifest.Object{Unstructured: loose}).CheckQuantities(); err != nil {
			return nil, fmt.Errorf("%w in %w", errQuantity, err)
		}
		// No Lease can have such a name, so the Node would be lost.
		if problems := validation.IsDNS1123Subdomain(loose.GetName()); problems != nil && loose.GetKind() == nodeKind.Kind {
			return nil, errors.New("its name must be of lower-case letters, digits, hyphens and dots")
		}
		entry, err := t.codec.Encode(loose)
		return entry.Value, err
	}
	// Its metadata is checked as that of any other kind is.
	carrier := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": loose.Object["metadata"]}}
	if _, err := t.codec.Encode(carrier); err != nil {
		return nil, err
	}
	return json.Marshal(loose.Object)
}

// decodeStored returns an object in its storage version, with the defaults that the API server would give it.
func (t *Twin) decodeStored(value []byte) (object, key, error) {
	decoded, err := t.codec.Decode(value)
	if err != nil {
		return nil, key{}, err
	}
	legacyscheme.Scheme.Default(decoded)
	kind, err := store.KindOf(decoded)
	o := decoded.(object)
	return o, key{kind.GroupKind(), o.GetNamespace(), o.GetName()}, err
}

// whyNot returns why a twin does without an object, or "".
func whyNot(k key, o object) string {
	// Nothing validates what is written to etcd, and a controller relies on these.
	workload := func(hasSelector bool, spec *corev1.PodSpec) string {
		if !hasSelector || len(spec.Containers) == 0 {
			return "they have no selector or no containers"
		}
		return ""
	}
	switch o := o.(type) {
	case *corev1.Pod:
		if len(o.Spec.Containers) == 0 {
			return "they have no containers"
		}
	case *corev1.ReplicationController:
		return workload(len(o.Spec.Selector) > 0, &cmp.Or(o.Spec.Template, &corev1.PodTemplateSpec{}).Spec)
	case *appsv1.Deployment:
		return workload(o.Spec.Selector != nil, &o.Spec.Template.Spec)
	case *appsv1.ReplicaSet:
		return workload(o.Spec.Selector != nil, &o.Spec.Template.Spec)
	case *appsv1.StatefulSet:
		return workload(o.Spec.Selector != nil, &o.Spec.Template.Spec)
	case *appsv1.DaemonSet:
		return workload(o.Spec.Selector != nil, &o.Spec.Template.Spec)
	case *batchv1.Job:
		return workload(o.Spec.Selector != nil, &o.Spec.Template.Spec)
	case *extensionsv1.CustomResourceDefinition:
		if !isCustom(o.Spec.Group) || !slices.ContainsFunc(o.Spec.Versions, func(v extensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage }) {
			return "they have a built-in group or no storage version"
		}
	case *rbacv1.ClusterRoleBinding:
		return whyNotBinding(o, o.Subjects)
	case *rbacv1.RoleBinding:
		return whyNotBinding(o, o.Subjects)
	}
	if isBootstrapped(o) || k.GroupKind == configMapKind && k.name == podspec.RootCA || slices.Contains(ownObjects, k) ||
		k.Kind == "ClusterTrustBundle" && strings.HasPrefix(k.name, "kubernetes.io:") {
		return remade
	}
	return ""
}

// ownObjects describe one cluster's API server.
var ownObjects = []key{
	{serviceKind, metav1.NamespaceDefault, "kubernetes"},
	{configMapKind, metav1.NamespaceSystem, "extension-apiserver-authentication"},
}

func isBootstrapped(o object) bool {
	return o.GetLabels()["kubernetes.io/bootstrapping"] == "rbac-defaults"
}

func whyNotBinding(o object, subjects []rbacv1.Subject) string {
	switch {
	case isBootstrapped(o):
		return remade
	case slices.ContainsFunc(subjects, func(s rbacv1.Subject) bool { return s.Name == "system:anonymous" || s.Name == "system:unauthenticated" }):
		return "they would open the twin to anybody on this machine"
	default:
		return ""
	}
}

// ensure returns a map's entry, which it adds if need be.
func ensure[K comparable, V any](m map[K]*V, k K) *V {
	if m[k] == nil {
		m[k] = new(V)
	}
	return m[k]
}

// with returns a copy of a map, with one more entry.
func with(m map[string]string, name, value string) map[string]string {
	copied := map[string]string{}
	maps.Copy(copied, m)
	copied[name] = value
	return copied
}

// sortedKeys gives stand-ins, and so the report, the same order in each run.
func sortedKeys[V any](m map[key]V) []key {
	return slices.SortedFunc(maps.Keys(m), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.Group, b.Group))
	})
}
