package twin

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// standInValue is each value of a ConfigMap or Secret that the dump lacks.
const standInValue = "stand-in"

// need returns the stand-in for an object, which the caller may add to. If the dump has the object, that has no effect.
func need[T object](t *Twin, k key, empty func() T) T {
	if t.has(k) || k.name == "" {
		return empty()
	}
	if t.needs[k] == nil {
		t.needs[k] = empty()
	}
	return t.needs[k].(T)
}

// writeNeeds goes on until no stand-in needs another, such as its namespace.
func (t *Twin) writeNeeds() {
	for len(t.needs) > 0 {
		for _, k := range sortedKeys(t.needs) {
			o := t.needs[k]
			delete(t.needs, k)
			t.uids[k] = o.GetUID()
			if !madeByCluster(k) {
				t.emitStandIn(k, o)
			}
		}
	}
}

// madeByCluster reports whether every cluster makes an object for itself.
func madeByCluster(k key) bool {
	switch k.GroupKind {
	case namespaceKind:
		return slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}, k.name)
	case serviceAccountKind:
		return k.name == "default"
	case priorityClassKind:
		return strings.HasPrefix(k.name, "system-")
	default:
		return k.GroupKind == configMapKind && k.name == podspec.RootCA || slices.Contains(ownObjects, k)
	}
}

func newNamespace() *corev1.Namespace {
	namespace := &corev1.Namespace{}
	adaptNamespace(namespace)
	return namespace
}

func adaptNamespace(namespace *corev1.Namespace) {
	namespace.Spec.Finalizers = []corev1.FinalizerName{corev1.FinalizerKubernetes}
	namespace.Status = corev1.NamespaceStatus{Phase: corev1.NamespaceActive}
}

// adaptSecret has a ServiceAccount's token made anew, by the twin's key.
func adaptSecret(secret *corev1.Secret) {
	if secret.Type == corev1.SecretTypeServiceAccountToken {
		secret.Data = nil
	}
}

func isOptional(optional *bool) bool { return optional != nil && *optional }

func (t *Twin) needConfigMap(namespace, name string, optional *bool, items ...corev1.KeyToPath) {
	if isOptional(optional) {
		return
	}
	configMap := need(t, key{configMapKind, namespace, name}, func() *corev1.ConfigMap { return &corev1.ConfigMap{Data: map[string]string{}} })
	for _, item := range items {
		configMap.Data[item.Key] = standInValue
	}
}

func (t *Twin) needSecret(namespace, name string, optional *bool, items ...corev1.KeyToPath) {
	if isOptional(optional) {
		return
	}
	secret := need(t, key{secretKind, namespace, name}, func() *corev1.Secret { return &corev1.Secret{Data: map[string][]byte{}} })
	for _, item := range items {
		secret.Data[item.Key] = []byte(standInValue)
	}
}

// needReferences stands in for all that a new pod could not be admitted or started without, but for its claims.
func (t *Twin) needReferences(namespace string, spec *corev1.PodSpec) {
	need(t, key{serviceAccountKind, namespace, spec.ServiceAccountName}, func() *corev1.ServiceAccount { return &corev1.ServiceAccount{} })
	// A pod shows what its classes gave it, and a template does not.
	priority := need(t, key{priorityClassKind, "", spec.PriorityClassName}, func() *schedulingv1.PriorityClass { return &schedulingv1.PriorityClass{} })
	if spec.Priority != nil {
		priority.Value = *spec.Priority
		priority.PreemptionPolicy = spec.PreemptionPolicy
	}
	if name := spec.RuntimeClassName; name != nil {
		class := need(t, key{runtimeClassKind, "", *name}, func() *nodev1.RuntimeClass { return &nodev1.RuntimeClass{Handler: "runc"} })
		if spec.Overhead != nil {
			class.Overhead = &nodev1.Overhead{PodFixed: spec.Overhead}
		}
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			t.needEnvironment(namespace, &containers[i])
		}
	}
	for i := range spec.Volumes {
		t.needProjections(namespace, &spec.Volumes[i])
	}
}

func (t *Twin) needEnvironment(namespace string, container *corev1.Container) {
	for _, from := range container.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			t.needConfigMap(namespace, ref.Name, ref.Optional)
		}
		if ref := from.SecretRef; ref != nil {
			t.needSecret(namespace, ref.Name, ref.Optional)
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			continue
		}
		if ref := variable.ValueFrom.ConfigMapKeyRef; ref != nil {
			t.needConfigMap(namespace, ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key})
		}
		if ref := variable.ValueFrom.SecretKeyRef; ref != nil {
			t.needSecret(namespace, ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key})
		}
	}
}

func (t *Twin) needProjections(namespace string, volume *corev1.Volume) {
	switch {
	case volume.ConfigMap != nil:
		t.needConfigMap(namespace, volume.ConfigMap.Name, volume.ConfigMap.Optional, volume.ConfigMap.Items...)
	case volume.Secret != nil:
		t.needSecret(namespace, volume.Secret.SecretName, volume.Secret.Optional, volume.Secret.Items...)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if ref := source.ConfigMap; ref != nil {
				t.needConfigMap(namespace, ref.Name, ref.Optional, ref.Items...)
			}
			if ref := source.Secret; ref != nil {
				t.needSecret(namespace, ref.Name, ref.Optional, ref.Items...)
			}
		}
	}
}
