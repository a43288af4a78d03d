package testfile

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
)

// Template is a pod of the user's, for any test.
type Template struct {
	v1.PodTemplateSpec
	// companions are its file's ConfigMaps and Secrets.
	companions []manifest.Object
}

// ReadTemplate reads a manifest with one pod or workload. The notes are for the user.
func ReadTemplate(path string) (t *Template, notes []string, err error) {
	file, err := manifest.Read(path)
	if err != nil {
		return nil, nil, err
	}
	if len(file.Workloads) != 1 {
		return nil, nil, fmt.Errorf("%s has %d pods and workloads; give a file with one", path, len(file.Workloads))
	}
	pod := file.Workloads[0].Pod
	if pod.Spec.NodeName != "" {
		return nil, nil, fmt.Errorf("%s sets nodeName, and the test's pods must go to its own nodes; remove it", path)
	}
	t = &Template{PodTemplateSpec: v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}}
	var companions []runtime.Object
	for _, m := range file.ConfigMaps {
		companions = append(companions, &v1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Name: m.Name}, Data: m.Data, BinaryData: m.BinaryData,
		})
	}
	for _, s := range file.Secrets {
		companions = append(companions, &v1.Secret{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: s.Name}, Type: s.Type, Data: s.Data,
		})
	}
	for _, companion := range companions {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(companion)
		if err != nil {
			return nil, nil, err
		}
		t.companions = append(t.companions, manifest.Object{Unstructured: &unstructured.Unstructured{Object: fields}, Place: manifest.Place{File: path, Line: 1}})
	}
	return t, file.Notes, nil
}

func namesClaim(v v1.Volume) bool { return v.PersistentVolumeClaim != nil }

// HasClaims reports whether a volume of the template is a claim, of either kind.
func (t *Template) HasClaims() bool {
	return slices.ContainsFunc(t.Spec.Volumes, func(v v1.Volume) bool { return namesClaim(v) || v.Ephemeral != nil })
}

// podPath returns where an object has its pods' metadata and spec. A custom resource is taken to have them where a Deployment does.
func podPath(o manifest.Object) (path []string, makesPods bool) {
	if o.GetKind() == "Pod" {
		return nil, true
	}
	for _, path := range [][]string{{"spec", "template"}, {"spec", "jobTemplate", "spec", "template"}} {
		_, found, _ := unstructured.NestedFieldNoCopy(o.Object, append(path, "spec", "containers")...)
		if found {
			return path, true
		}
	}
	return nil, false
}

// fitPod gives an object the user's template, and keeps its pods to the test's nodes.
func (w *Workload) fitPod(o manifest.Object) error {
	path, makesPods := podPath(o)
	if !makesPods || w.Params.Template == nil && !w.Params.Confine {
		return nil
	}
	found, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	fields, _ := found.(map[string]any) // It has a spec.
	var pod v1.PodTemplateSpec
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &pod)
	if err != nil {
		return o.Errorf("%v", err)
	}
	if w.Params.Template != nil {
		err = w.Params.Template.replace(&pod, o)
		if err != nil {
			return err
		}
	}
	if w.Params.Confine {
		pod.Spec.NodeSelector = overlay(pod.Spec.NodeSelector, map[string]string{nodespec.GroupLabel: w.Params.Group})
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, v1.Toleration{Key: nodespec.TaintKey, Operator: v1.TolerationOpExists})
	}
	changed, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&pod)
	maps.Copy(fields, changed)
	return err
}

func overlay(under, over map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// replace keeps of the file's pod what the test depends on: its labels, its kind of restart policy, its nodes and its claims.
func (t *Template) replace(pod *v1.PodTemplateSpec, owner manifest.Object) error {
	file := pod.Spec
	pod.Labels = overlay(t.Labels, pod.Labels)
	pod.Annotations = overlay(t.Annotations, pod.Annotations)
	pod.Spec = *t.Spec.DeepCopy()
	if file.RestartPolicy != v1.RestartPolicyNever || pod.Spec.RestartPolicy != v1.RestartPolicyOnFailure {
		pod.Spec.RestartPolicy = file.RestartPolicy
	}
	if file.Affinity != nil && file.Affinity.NodeAffinity != nil {
		narrowNodes(&pod.Spec, file.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	isSet := owner.GetKind() == "StatefulSet"
	switch {
	case isSet && t.HasClaims():
		return claimsForEachPod(&pod.Spec, owner)
	case isSet && len(file.Containers) > 0 && len(file.Volumes) == 0 && len(pod.Spec.Containers) > 0:
		// With no volumes of its own, all that the file's pod mounts are the set's claims.
		pod.Spec.Containers[0].VolumeMounts = append(pod.Spec.Containers[0].VolumeMounts, file.Containers[0].VolumeMounts...)
	case slices.ContainsFunc(t.Spec.Volumes, namesClaim):
		return fmt.Errorf("--template names a claim, and a %s cannot give each pod its own; use statefulsets or claims, or an ephemeral volume", owner.GetKind())
	}
	return nil
}

// narrowNodes demands the first term of a selector, besides whatever the pod demands.
func narrowNodes(pod *v1.PodSpec, selector *v1.NodeSelector) {
	if selector == nil || len(selector.NodeSelectorTerms) == 0 {
		return
	}
	required := ensure(&ensure(&ensure(&pod.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution)
	if len(required.NodeSelectorTerms) == 0 {
		required.NodeSelectorTerms = make([]v1.NodeSelectorTerm, 1)
	}
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
		term.MatchExpressions = append(term.MatchExpressions, selector.NodeSelectorTerms[0].MatchExpressions...)
	}
}

func ensure[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

// claimsForEachPod turns each claim that the pod names into a claim template of its StatefulSet.
func claimsForEachPod(pod *v1.PodSpec, set manifest.Object) error {
	var templates []any
	for _, volume := range pod.Volumes {
		if !namesClaim(volume) {
			continue
		}
		template, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: volume.Name},
			Spec: v1.PersistentVolumeClaimSpec{
				StorageClassName: new(csi.ClassName), AccessModes: []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce},
				Resources: v1.VolumeResourceRequirements{Requests: v1.ResourceList{v1.ResourceStorage: resource.MustParse("1Gi")}},
			},
		})
		if err != nil {
			return err
		}
		templates = append(templates, template)
	}
	pod.Volumes = slices.DeleteFunc(pod.Volumes, namesClaim)
	return unstructured.SetNestedSlice(set.Object, templates, "spec", "volumeClaimTemplates")
}
