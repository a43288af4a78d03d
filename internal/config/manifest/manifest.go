// Package manifest finds the pods in Kubernetes manifests, without a cluster.
package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/config/userfile"
	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// maxNotes bounds the notes of one file.
const maxNotes = 200

// File is what a manifest holds, in its order and without API defaults.
type File struct {
	Workloads  []Workload
	ConfigMaps []*v1.ConfigMap
	// Secrets have their stringData merged into Data, as the API server stores them.
	Secrets []*v1.Secret
	// Notes say what was skipped or not understood, each as "file:line: text".
	Notes []string
}

// Workload is a pod, or an object with a pod template.
type Workload struct {
	Kind, Name string
	// Line is where the object starts.
	Line int
	// Pod is the pod, or one made from the template with the object's name and namespace.
	Pod *v1.Pod
}

// Read reads a YAML or JSON file of any number of objects and lists. The path
// "-" is standard input. An unknown field or kind is a note; a value of the
// wrong type in an object that we read is an error. A file without pods is not an error.
func Read(path string) (*File, error) {
	docs, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	var r reader
	for _, doc := range docs {
		if err := r.add(doc, metav1.TypeMeta{}); err != nil {
			return nil, err
		}
	}
	if r.notes > maxNotes {
		r.Notes = append(r.Notes, fmt.Sprintf("and %d more notes", r.notes-maxNotes))
	}
	return &r.File, nil
}

// known has the kinds that we read. Its functions return an empty object.
var known = map[string]struct {
	apiVersion string
	empty      func() metav1.Object
}{
	"Pod":                   {"v1", func() metav1.Object { return &v1.Pod{} }},
	"PodTemplate":           {"v1", func() metav1.Object { return &v1.PodTemplate{} }},
	"ReplicationController": {"v1", func() metav1.Object { return &v1.ReplicationController{} }},
	"ConfigMap":             {"v1", func() metav1.Object { return &v1.ConfigMap{} }},
	"Secret":                {"v1", func() metav1.Object { return &v1.Secret{} }},
	"Deployment":            {"apps/v1", func() metav1.Object { return &appsv1.Deployment{} }},
	"StatefulSet":           {"apps/v1", func() metav1.Object { return &appsv1.StatefulSet{} }},
	"DaemonSet":             {"apps/v1", func() metav1.Object { return &appsv1.DaemonSet{} }},
	"ReplicaSet":            {"apps/v1", func() metav1.Object { return &appsv1.ReplicaSet{} }},
	"Job":                   {"batch/v1", func() metav1.Object { return &batchv1.Job{} }},
	"CronJob":               {"batch/v1", func() metav1.Object { return &batchv1.CronJob{} }},
}

type reader struct {
	File
	notes int
}

func (r *reader) note(e *userfile.Error) {
	if r.notes++; r.notes <= maxNotes {
		r.Notes = append(r.Notes, e.Error())
	}
}

// add reads one object or list. The API server leaves the kind out of the items
// of a PodList and its like, so these inherit it.
func (r *reader) add(n *userfile.Node, inherited metav1.TypeMeta) error {
	kind := cmp.Or(n.Get("kind").Text(), inherited.Kind)
	version := cmp.Or(n.Get("apiVersion").Text(), inherited.APIVersion)
	items := n.Items()
	if itemKind, isList := strings.CutSuffix(kind, "List"); isList && (itemKind == "" || n.Get("items") != nil) {
		if n.Get("items").IsMap() || n.Get("items").Text() != "" {
			return n.Errorf(userfile.Path{"items"}, `not a list; put "- " before each object`)
		}
		if items, inherited = n.Get("items").Items(), (metav1.TypeMeta{}); itemKind != "" {
			inherited = metav1.TypeMeta{Kind: itemKind, APIVersion: version}
		}
		if len(items) == 0 {
			r.note(n.Errorf(nil, "skipped a list with no items"))
			return nil
		}
	}
	for _, item := range items {
		if err := r.add(item, inherited); err != nil {
			return err
		}
	}
	if len(items) > 0 {
		return nil
	}

	k, ok := known[kind]
	switch {
	case kind == "":
		r.note(n.Errorf(nil, "skipped a document with no kind; if it is a pod or a workload, add one, as in kind: Pod"))
		return nil
	// A group with a dot is a custom resource's, which may reuse a name such as Job.
	case !ok || strings.Contains(version, "."):
		r.note(n.Errorf(nil, "skipped %s, of kind %s%s", usertext.Quote(n.Get("metadata").Get("name").Text()), usertext.Quote(kind), r.hint(kind, version)))
		return nil
	case version != "" && version != k.apiVersion:
		r.note(n.Errorf(userfile.Path{"apiVersion"}, "a cluster has no %s in %s; read as %s", kind, usertext.Quote(version), k.apiVersion))
	}
	object := k.empty()
	unknown, err := n.Decode(object)
	if err != nil {
		return err
	}
	for _, e := range unknown {
		r.note(e)
	}
	r.addObject(n, kind, object)
	return nil
}

// hint explains why a kind that looks like one of ours was skipped.
func (r *reader) hint(kind, version string) string {
	if _, ok := known[kind]; ok {
		return " in " + usertext.Quote(version)
	}
	// Node is the one built-in kind that resembles one of ours.
	if r.notes < maxNotes && !strings.Contains(version, ".") && kind != "Node" {
		if name, ok := usertext.Resembles(kind, slices.Sorted(maps.Keys(known))); ok {
			return "; did you mean " + usertext.Quote(name) + "?"
		}
	}
	return ""
}

func (r *reader) addObject(n *userfile.Node, kind string, object metav1.Object) {
	name := cmp.Or(object.GetName(), object.GetGenerateName())
	var pod *v1.Pod
	switch o := object.(type) {
	case *v1.ConfigMap:
		r.ConfigMaps = append(r.ConfigMaps, o)
		return
	case *v1.Secret:
		if o.Data == nil {
			o.Data = map[string][]byte{}
		}
		for key, text := range o.StringData {
			o.Data[key] = []byte(text)
		}
		o.StringData = nil
		r.Secrets = append(r.Secrets, o)
		return
	case *v1.Pod:
		pod = o
	default:
		t := template(object)
		pod = &v1.Pod{ObjectMeta: t.ObjectMeta, Spec: t.Spec}
		pod.Name, pod.Namespace = name, object.GetNamespace()
		for _, key := range slices.Sorted(maps.Keys(object.GetAnnotations())) {
			if _, inTemplate := pod.Annotations[key]; strings.HasPrefix(key, behavior.Prefix) && !inTemplate {
				r.note(n.Errorf(userfile.Path{"metadata", "annotations", key}, "the pods of a %s do not get its annotations; move those under %s to the pod template's metadata", kind, behavior.Prefix))
				break
			}
		}
	}
	if len(pod.Spec.Containers) == 0 {
		r.note(n.Errorf(nil, "skipped %s %s, which has no containers", kind, usertext.Quote(name)))
		return
	}
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	r.Workloads = append(r.Workloads, Workload{Kind: kind, Name: name, Line: n.Line(), Pod: pod})
}

// template returns the object's pod template, which is empty if it has none.
func template(object metav1.Object) v1.PodTemplateSpec {
	switch o := object.(type) {
	case *v1.PodTemplate:
		return o.Template
	case *v1.ReplicationController:
		if o.Spec.Template != nil {
			return *o.Spec.Template
		}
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
	for _, claim := range claims {
		t.Spec.Volumes = slices.DeleteFunc(t.Spec.Volumes, func(v v1.Volume) bool { return v.Name == claim.Name })
		t.Spec.Volumes = append(t.Spec.Volumes, v1.Volume{Name: claim.Name, VolumeSource: v1.VolumeSource{
			PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	return t
}
