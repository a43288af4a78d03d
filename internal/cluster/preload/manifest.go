package preload

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
)

// CopyLabel holds the number of its copy on each copied object, and in its selectors.
const CopyLabel = "kubeletsim.dev/copy"

// Scope says how often an object of a manifest is made.
type Scope int

// The scopes, in the order in which their objects are made.
const (
	// Once is for definitions and classes, which keep their names.
	Once Scope = iota
	// PerNamespace is for Namespaces and what each has by a fixed name.
	PerNamespace
	// PerCopy is for all else.
	PerCopy
)

var (
	// sharedKinds configure the cluster itself, so that all copies use the same one.
	sharedKinds = sets.New(
		"CustomResourceDefinition.apiextensions.k8s.io", "APIService.apiregistration.k8s.io",
		"StorageClass.storage.k8s.io", "VolumeAttributesClass.storage.k8s.io", "CSIDriver.storage.k8s.io",
		"PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io", "DeviceClass.resource.k8s.io",
		"IngressClass.networking.k8s.io", "ServiceCIDR.networking.k8s.io",
	)
	sharedGroups = sets.New("admissionregistration.k8s.io", "flowcontrol.apiserver.k8s.io")
	// clusterKinds are the other built-in kinds that have no namespace.
	clusterKinds = sets.New(
		"Namespace", "PersistentVolume", "ClusterRole.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io",
		"CertificateSigningRequest.certificates.k8s.io", "ClusterTrustBundle.certificates.k8s.io",
		"ResourceSlice.resource.k8s.io", "DeviceTaintRule.resource.k8s.io",
	)
	// refusedKinds are named after an address or a node, so a copy could not have a name of its own.
	refusedKinds = sets.New("Node", "CSINode.storage.k8s.io", "VolumeAttachment.storage.k8s.io", "IPAddress.networking.k8s.io")
)

const (
	rootCAName     = "kube-root-ca.crt"
	defaultAccount = "default"
)

func scopeOf(kind schema.GroupKind, name string) Scope {
	switch text := kind.String(); {
	case sharedKinds.Has(text), sharedGroups.Has(kind.Group):
		return Once
	case text == "Namespace", text == "ServiceAccount" && name == defaultAccount, text == "ConfigMap" && name == rootCAName:
		return PerNamespace
	}
	return PerCopy
}

// Manifest is the objects of one copy, as the user wrote them.
type Manifest struct {
	// objects are in the order of making. Each has a namespace unless its kind has none.
	objects []Object
	// namespaces are all those that it has objects in, or makes.
	namespaces sets.Set[string]
}

// Object is one object of a manifest.
type Object struct {
	manifest.Object
	Scope Scope
}

// ReadManifest reads a YAML or JSON file. The path "-" is standard input.
func ReadManifest(path string) (*Manifest, error) {
	var objects []manifest.Object
	err := manifest.Each(path, func(o manifest.Object) error {
		objects = append(objects, o)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return NewManifest(objects)
}

// NewManifest checks what it can without a cluster. It does not change the objects.
func NewManifest(objects []manifest.Object) (*Manifest, error) {
	if len(objects) == 0 {
		return nil, errors.New("the manifest holds no object; give it those of one copy, such as a Deployment")
	}
	withoutNamespace := clusterKinds.Union(clusterScopedCustomKinds(objects))
	m := &Manifest{namespaces: sets.New[string]()}
	for _, o := range objects {
		if err := check(o); err != nil {
			return nil, err
		}
		o.Unstructured = o.DeepCopy()
		for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"} {
			unstructured.RemoveNestedField(o.Object, "metadata", field)
		}
		kind := o.GroupVersionKind().GroupKind()
		scope := scopeOf(kind, o.GetName())
		if scope == Once || withoutNamespace.Has(kind.String()) {
			o.SetNamespace("")
		} else {
			o.SetNamespace(cmp.Or(o.GetNamespace(), metav1.NamespaceDefault))
			m.namespaces.Insert(o.GetNamespace())
		}
		if kind.String() == "Namespace" {
			m.namespaces.Insert(o.GetName())
		}
		m.objects = append(m.objects, Object{o, scope})
	}
	m.addNamespaces()
	slices.SortStableFunc(m.objects, func(a, b Object) int { return cmp.Compare(a.turn(), b.turn()) })
	return m, nil
}

func check(o manifest.Object) error {
	if o.GetName() == "" && o.GetGenerateName() == "" {
		return o.Errorf("it has no name; add metadata.name")
	}
	if refusedKinds.Has(o.GroupVersionKind().GroupKind().String()) {
		return o.Errorf("objects of this kind cannot be copied, and the cluster makes its own; take it out, and describe nodes with --nodes or --config")
	}
	if !o.BuiltIn() {
		return nil
	}
	_, err := o.Typed()
	return err
}

func clusterScopedCustomKinds(objects []manifest.Object) sets.Set[string] {
	kinds := sets.New[string]()
	for _, o := range objects {
		if o.GetKind() == "CustomResourceDefinition" && text(o.Object, "spec", "scope") == "Cluster" {
			kinds.Insert(definedKind(o))
		}
	}
	return kinds
}

// checkDefined fails for a custom resource that a new cluster would not know.
func (m *Manifest) checkDefined() error {
	known := sharedKinds.Clone()
	for _, o := range m.objects {
		if o.GetKind() == "CustomResourceDefinition" {
			known.Insert(definedKind(o.Object))
		}
	}
	for _, o := range m.objects {
		if !o.BuiltIn() && !known.Has(o.GroupVersionKind().GroupKind().String()) {
			return o.Errorf("a new cluster has no such kind in %s; add its CustomResourceDefinition to the manifest, or correct its apiVersion and kind", o.GetAPIVersion())
		}
	}
	return nil
}

func definedKind(definition manifest.Object) string {
	return text(definition.Object, "spec", "names", "kind") + "." + text(definition.Object, "spec", "group")
}

// addNamespaces makes the Namespaces that the manifest uses and lacks.
func (m *Manifest) addNamespaces() {
	for _, name := range sets.List(m.namespaces) {
		if m.has("Namespace", "", name) {
			continue
		}
		namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
		namespace.SetName(name)
		m.objects = append(m.objects, Object{manifest.Object{Unstructured: namespace, Place: m.objects[0].Place}, PerNamespace})
	}
}

func (m *Manifest) has(kind, namespace, name string) bool {
	return slices.ContainsFunc(m.objects, func(o Object) bool {
		return o.GetKind() == kind && o.GetNamespace() == namespace && o.GetName() == name
	})
}

func (m *Manifest) hasKind(kind string) bool {
	return slices.ContainsFunc(m.objects, func(o Object) bool { return o.GetKind() == kind && o.BuiltIn() })
}

// turn orders objects so that each finds what it needs. Webhooks and
// APIServices come last, since nothing answers for them until their pods are ready.
func (o Object) turn() int {
	_, makesPods := o.podTemplatePath()
	switch {
	case strings.HasSuffix(o.GetKind(), "WebhookConfiguration"), o.GetKind() == "APIService":
		return 6
	case o.GetKind() == "Namespace":
		return 0
	case o.Scope != PerCopy:
		return 1
	case len(o.GetOwnerReferences()) > 0:
		return 5
	case makesPods:
		return 4
	}
	return 2
}

// podTemplatePath returns where a built-in workload has its pods' metadata and spec.
func (o Object) podTemplatePath() (path []string, makesPods bool) {
	if !o.BuiltIn() {
		return nil, false
	}
	switch o.GetKind() {
	case "Pod":
		return nil, true
	case "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job":
		return []string{"spec", "template"}, true
	case "CronJob":
		return []string{"spec", "jobTemplate", "spec", "template"}, true
	}
	return nil, false
}

// pods returns about how many pods one copy has, among so many nodes. It errs on the high side.
func (m *Manifest) pods(nodes int) (count int64) {
	for _, o := range m.objects {
		number := func(path ...string) int64 {
			value, found, _ := unstructured.NestedInt64(o.Object.Object, path...) // Its type has been checked.
			if !found {
				return 1
			}
			return max(value, 0)
		}
		if !o.BuiltIn() {
			continue
		}
		switch o.GetKind() {
		case "Pod":
			count++
		case "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet":
			count += number("spec", "replicas")
		case "HorizontalPodAutoscaler":
			count += max(number("spec", "minReplicas")-1, 0)
		case "DaemonSet":
			count += int64(nodes)
		case "Job":
			count += number("spec", "parallelism")
		case "CronJob":
			count += number("spec", "jobTemplate", "spec", "parallelism")
		}
	}
	return count
}

// text returns the string at a path, or "" if there is none.
func text(object map[string]any, path ...string) string {
	value, _, _ := unstructured.NestedString(object, path...)
	return value
}
