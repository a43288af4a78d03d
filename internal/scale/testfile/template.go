package testfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
)

// Template is a user's pod, which takes the place of a test's own.
type Template struct {
	v1.PodTemplateSpec
	ConfigMaps []*v1.ConfigMap
	Secrets    []*v1.Secret

	path string
}

// ReadTemplate takes the one pod of a manifest. The notes say what it has skipped.
func ReadTemplate(path string) (_ *Template, notes []string, _ error) {
	file, err := manifest.Read(path)
	if err != nil {
		return nil, file.Notes, err
	}
	if len(file.Workloads) != 1 {
		return nil, file.Notes, fmt.Errorf("%s has %d pods and workloads; give a file with one", path, len(file.Workloads))
	}
	pod := file.Workloads[0].Pod
	if pod.Spec.NodeName != "" {
		return nil, file.Notes, fmt.Errorf("%s sets nodeName, and the test's pods must go to its own nodes; remove it", path)
	}
	template := v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
	return &Template{PodTemplateSpec: template, ConfigMaps: file.ConfigMaps, Secrets: file.Secrets, path: path}, file.Notes, nil
}

func namesClaim(v v1.Volume) bool { return v.PersistentVolumeClaim != nil }

// HasClaims reports whether a volume of the template is a claim, of either kind.
func (t *Template) HasClaims() bool {
	return slices.ContainsFunc(t.Spec.Volumes, func(v v1.Volume) bool { return namesClaim(v) || v.Ephemeral != nil })
}

// companions returns what the pod refers to.
func (t *Template) companions() (objects []*unstructured.Unstructured, err error) {
	add := func(kind, name string, typed any) {
		fields, conversion := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		err = cmp.Or(err, conversion)
		object := &unstructured.Unstructured{Object: fields}
		object.SetAPIVersion("v1")
		object.SetKind(kind)
		object.SetName(name)
		objects = append(objects, object)
	}
	if account := t.Spec.ServiceAccountName; account != "" {
		add("ServiceAccount", account, &v1.ServiceAccount{})
	}
	for _, m := range t.ConfigMaps {
		add("ConfigMap", m.Name, &v1.ConfigMap{Data: m.Data, BinaryData: m.BinaryData})
	}
	for _, s := range t.Secrets {
		add("Secret", s.Name, &v1.Secret{Type: s.Type, Data: s.Data})
	}
	return objects, err
}

// podPaths has where each built-in kind keeps the metadata and spec of its pods.
var podPaths = map[string][]string{
	"Pod": {}, "ReplicationController": {"spec", "template"},
	"Deployment.apps": {"spec", "template"}, "ReplicaSet.apps": {"spec", "template"}, "StatefulSet.apps": {"spec", "template"}, "DaemonSet.apps": {"spec", "template"},
	"Job.batch": {"spec", "template"}, "CronJob.batch": {"spec", "jobTemplate", "spec", "template"},
}

// dress gives an object's pods the user's template, and keeps them to the test's nodes.
func (w *Workload) dress(object *unstructured.Unstructured) error {
	path, makesPods := podPaths[object.GroupVersionKind().GroupKind().String()]
	if !makesPods || w.Params.Template == nil && !w.Params.Confine {
		return nil
	}
	fields, _, err := unstructured.NestedMap(object.Object, path...)
	if err != nil {
		return err
	}
	var pod v1.PodTemplateSpec
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &pod)
	if err != nil {
		return err
	}
	if t := w.Params.Template; t != nil {
		t.replace(&pod)
		err = t.placeClaims(object, &pod)
		if err != nil {
			return err
		}
	}
	if w.Params.Confine {
		pod.Spec.NodeSelector = merged(pod.Spec.NodeSelector, map[string]string{nodespec.GroupLabel: w.Params.Group})
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, v1.Toleration{Key: nodespec.TaintKey, Operator: v1.TolerationOpExists})
	}
	dressed, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&pod)
	for _, part := range []string{"metadata", "spec"} {
		err = cmp.Or(err, unstructured.SetNestedField(object.Object, dressed[part], slices.Concat(path, []string{part})...))
	}
	return err
}

func merged(under, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// replace keeps of the test's own pod only what the test stands on: its labels, its
// readiness gates, the nodes that it is for, and the restart policy that its controller demands.
func (t *Template) replace(pod *v1.PodTemplateSpec) {
	own := pod.Spec
	pod.Labels = merged(t.Labels, pod.Labels)
	pod.Annotations = merged(t.Annotations, pod.Annotations)
	pod.Spec = *t.Spec.DeepCopy()
	pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, own.ReadinessGates...)
	if own.RestartPolicy != v1.RestartPolicyNever || pod.Spec.RestartPolicy != v1.RestartPolicyOnFailure {
		pod.Spec.RestartPolicy = own.RestartPolicy
	}
	if own.Affinity != nil && own.Affinity.NodeAffinity != nil {
		pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &v1.Affinity{})
		pod.Spec.Affinity.NodeAffinity = own.Affinity.NodeAffinity
	}
}

// placeClaims gives each pod of a StatefulSet a claim of its own for each that the template names.
// If it names none, the pod mounts those of the test.
func (t *Template) placeClaims(object *unstructured.Unstructured, pod *v1.PodTemplateSpec) error {
	if object.GetKind() != "StatefulSet" {
		if slices.ContainsFunc(pod.Spec.Volumes, namesClaim) {
			return fmt.Errorf("the --template %s names a claim, and a %s cannot give each pod its own; use statefulsets or claims, or an ephemeral volume", t.path, object.GetKind())
		}
		return nil
	}
	if !t.HasClaims() {
		var set appsv1.StatefulSet
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &set)
		for _, claim := range set.Spec.VolumeClaimTemplates {
			first := &pod.Spec.Containers[0]
			first.VolumeMounts = append(first.VolumeMounts, v1.VolumeMount{Name: claim.Name, MountPath: "/" + claim.Name})
		}
		return err
	}
	var claims []any
	for _, volume := range pod.Spec.Volumes {
		if !namesClaim(volume) {
			continue
		}
		claim, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: volume.Name},
			Spec: v1.PersistentVolumeClaimSpec{
				StorageClassName: new(csi.ClassName), AccessModes: []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce},
				Resources: v1.VolumeResourceRequirements{Requests: v1.ResourceList{v1.ResourceStorage: resource.MustParse("1Gi")}},
			},
		})
		if err != nil {
			return err
		}
		claims = append(claims, claim)
	}
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, namesClaim)
	return unstructured.SetNestedSlice(object.Object, claims, "spec", "volumeClaimTemplates")
}
