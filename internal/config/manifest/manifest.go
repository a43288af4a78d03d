// Package manifest reads Kubernetes manifests as kubectl and the API server do, without a cluster.
package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// maxNotes bounds the notes of one file, and its refusals.
const maxNotes = 200

// File is what a manifest holds, in its order and without API defaults.
type File struct {
	Workloads  []Workload
	ConfigMaps []*v1.ConfigMap
	// Secrets have their stringData merged into Data, as the API server stores them.
	Secrets []*v1.Secret
	// Notes say what was skipped or will have no effect, each as "file:line: text".
	Notes []string
}

// Workload is a pod, or an object with a pod template.
type Workload struct {
	Kind, Name string
	// Line is where the object's document starts.
	Line int
	// Pod is the pod, or one made from the template with the object's name and namespace.
	Pod *v1.Pod
	// Object is the whole object. Embedding is nil unless that is a custom resource.
	Object    runtime.Object
	Embedding *Embedding
}

// Read finds the pods in a file that Each can read, with documents of up to 16 MiB.
// A file without pods is not an error. Like kubectl, it goes on after an object that a
// cluster would refuse: the File, which is never nil, has the others, and the error names those.
func Read(path string) (*File, error) { return readWith(&reader{}, path) }

func readWith(r *reader, path string) (*File, error) {
	var refused []error
	err := each(path, 16<<20, func(o Object) error {
		err := r.add(o)
		if err != nil && len(refused) < maxNotes {
			refused = append(refused, err)
			return nil
		}
		return err
	})
	if r.notes > maxNotes {
		r.Notes = append(r.Notes, fmt.Sprintf("and %d more notes", r.notes-maxNotes))
	}
	return &r.File, errors.Join(append(refused, err)...)
}

// versions has the kinds that Read takes, each with the one version in which a cluster serves it.
var versions = map[string]string{
	"Pod": "v1", "PodTemplate": "v1", "ReplicationController": "v1", "ConfigMap": "v1", "Secret": "v1",
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "ReplicaSet": "apps/v1",
	"Job": "batch/v1", "CronJob": "batch/v1",
}

type reader struct {
	File
	notes int
	// custom is true if custom resources are searched for pod templates.
	custom bool
}

func (r *reader) note(note error) {
	r.notes++
	if r.notes <= maxNotes {
		r.Notes = append(r.Notes, note.Error())
	}
}

func (r *reader) add(o Object) error {
	if err := checkKind(o); err != nil {
		return err
	}
	if !o.BuiltIn() {
		found, err := r.addCustom(o)
		if !found {
			r.note(o.Errorf("skipped, since kubeletsim does not know this kind in %s", o.GetAPIVersion()))
		}
		return err
	}
	object, err := o.Typed()
	if err != nil {
		return err
	}
	if versions[o.GetKind()] == "" {
		r.note(o.Errorf("skipped, since it has no pod"))
		return nil
	}
	switch object := object.(type) {
	case *v1.ConfigMap:
		r.ConfigMaps = append(r.ConfigMaps, object)
	case *v1.Secret:
		r.Secrets = append(r.Secrets, stored(object))
	case *v1.Pod:
		return r.addWorkload(o, object, object)
	default:
		return r.addWorkload(o, object, r.podOf(o, template(object)))
	}
	return nil
}

// checkKind refuses one of our kinds that is misspelt, or is in a version that no cluster serves.
func checkKind(o Object) error {
	kind, version := o.GetKind(), o.GetAPIVersion()
	// A group with a dot is a custom resource's, which may reuse a name such as Job.
	if strings.Contains(version, ".") {
		return nil
	}
	if served := versions[kind]; served != "" && served != version {
		return o.Errorf("a cluster has no %s in %s; write apiVersion: %s", kind, usertext.Quote(version), served)
	}
	if o.BuiltIn() {
		return nil
	}
	if like, ok := usertext.Resembles(kind, slices.Sorted(maps.Keys(versions))); ok {
		return o.Errorf("a cluster has no such kind; did you mean %q?", like)
	}
	return nil
}

func stored(secret *v1.Secret) *v1.Secret {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, text := range secret.StringData {
		secret.Data[key] = []byte(text)
	}
	secret.StringData = nil
	return secret
}

// podOf makes a pod from a workload's template.
func (r *reader) podOf(workload Object, t v1.PodTemplateSpec) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: t.ObjectMeta, Spec: t.Spec}
	pod.Name = workload.name()
	pod.Namespace = workload.GetNamespace()
	for key := range workload.GetAnnotations() {
		if _, inTemplate := pod.Annotations[key]; strings.HasPrefix(key, behavior.Prefix) && !inTemplate {
			r.note(workload.Errorf("its pods do not get its annotations; move those under %s to the pod template's metadata", behavior.Prefix))
			break
		}
	}
	return pod
}

func (r *reader) addWorkload(o Object, whole runtime.Object, pod *v1.Pod) error {
	if len(pod.Spec.Containers) == 0 {
		return o.Errorf("it has no containers; a cluster needs at least one")
	}
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	r.Workloads = append(r.Workloads, Workload{Kind: o.GetKind(), Name: o.name(), Line: o.Place.Line, Pod: pod, Object: whole})
	return nil
}

// template returns the object's pod template, which is empty if it has none.
func template(object runtime.Object) v1.PodTemplateSpec {
	switch o := object.(type) {
	case *v1.PodTemplate:
		return o.Template
	case *v1.ReplicationController:
		return ptr.Deref(o.Spec.Template, v1.PodTemplateSpec{})
	case *appsv1.Deployment:
		return o.Spec.Template
	case *appsv1.StatefulSet:
		return withClaims(o.Spec.Template, o.Spec.VolumeClaimTemplates)
	case *appsv1.DaemonSet:
		return o.Spec.Template
	case *appsv1.ReplicaSet:
		return o.Spec.Template
	case *batchv1.Job:
		return o.Spec.Template
	case *batchv1.CronJob:
		return o.Spec.JobTemplate.Spec.Template
	}
	return v1.PodTemplateSpec{}
}

// withClaims adds the volumes that the StatefulSet controller would.
func withClaims(t v1.PodTemplateSpec, claims []v1.PersistentVolumeClaim) v1.PodTemplateSpec {
	t.Spec.Volumes = slices.Clone(t.Spec.Volumes) // The set keeps its own.
	for _, claim := range claims {
		t.Spec.Volumes = slices.DeleteFunc(t.Spec.Volumes, func(v v1.Volume) bool { return v.Name == claim.Name })
		t.Spec.Volumes = append(t.Spec.Volumes, v1.Volume{Name: claim.Name, VolumeSource: v1.VolumeSource{
			PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	return t
}
