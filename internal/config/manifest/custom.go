package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Embedding is where a custom resource has a pod template. No schema is at hand, so templates are known by their shape.
type Embedding struct {
	Path string
	// Named is true if its field is called a template. Otherwise it may be something else of that shape, such as a policy's pattern.
	Named bool
	// OfJob is true if it stands in the spec of a Job.
	OfJob bool
}

// ReadAll is Read, and also finds the pod templates in custom resources.
func ReadAll(path string) (*File, error) { return readWith(&reader{custom: true}, path) }

// embedded is a template as a custom resource has it.
type embedded struct {
	path *field.Path
	// key names the template's field in around. metadata is nil if there is only a pod's spec.
	key                    string
	around, metadata, spec map[string]any
}

// findTemplates visits the templates in and below the value of around[key].
func findTemplates(path *field.Path, around map[string]any, key string, value any, visit func(embedded)) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			findTemplates(path.Index(i), around, key, item, visit)
		}
	case map[string]any:
		spec, _ := value["spec"].(map[string]any)
		metadata, _ := value["metadata"].(map[string]any)
		switch {
		case hasContainers(spec):
			visit(embedded{path, key, around, metadata, spec})
		case hasContainers(value):
			visit(embedded{path, key, around, nil, value})
		default:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				findTemplates(path.Child(name), value, name, value[name], visit)
			}
		}
	}
}

func hasContainers(spec map[string]any) bool {
	containers, _ := spec["containers"].([]any)
	return len(containers) > 0
}

// addCustom reports whether the object has anything in the shape of a template.
func (r *reader) addCustom(o Object) (found bool, first error) {
	if !r.custom || o.GetKind() == "CustomResourceDefinition" {
		return false, nil
	}
	for _, name := range slices.Sorted(maps.Keys(o.Object)) {
		if name == "metadata" || name == "status" {
			continue
		}
		findTemplates(field.NewPath(name), o.Object, name, o.Object[name], func(e embedded) {
			found = true
			err := r.addEmbedded(o, e)
			first = cmp.Or(first, err)
		})
	}
	return found, first
}

func (r *reader) addEmbedded(o Object, e embedded) error {
	where := e.embedding()
	template, faults := e.decode()
	if template == nil && where.Named {
		return o.Errorf("in %s: %s", where.Path, faults)
	}
	if template == nil {
		r.note(o.Errorf("%s is skipped, since it is no pod: %s", where.Path, faults))
		return nil
	}
	if slices.ContainsFunc(template.Spec.Containers, func(c v1.Container) bool { return c.Image == "" }) {
		r.note(o.Errorf("%s is skipped, since it leaves a container's image to the operator", where.Path))
		return nil
	}
	if faults != "" {
		r.note(o.Errorf("in %s, this is left out: %s", where.Path, faults))
	}
	e.complete(&template.Spec, where)
	for _, name := range addMountedVolumes(&template.Spec) {
		r.note(o.Errorf("%s mounts the volume %q, and has none of that name; the operator is taken to add it", where.Path, name))
	}
	err := r.addWorkload(o, o.Unstructured, r.podOf(o, *template))
	if err == nil {
		r.Workloads[len(r.Workloads)-1].Embedding = &where
	}
	return err
}

func (e embedded) embedding() Embedding {
	where := Embedding{Path: e.path.String(), Named: strings.Contains(strings.ToLower(e.key), "template")}
	hasField := func(name string) bool { return e.around[name] != nil }
	where.OfJob = strings.Contains(strings.ToLower(where.Path), "job") || slices.ContainsFunc([]string{"completions", "parallelism", "backoffLimit"}, hasField)
	return where
}

// decode returns nil if a value has the wrong type. It passes over fields that a pod lacks, which an operator may have added, and names them in faults.
func (e embedded) decode() (_ *v1.PodTemplateSpec, faults string) {
	object := Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": e.spec}}}
	if e.metadata != nil {
		object.Object["metadata"] = e.metadata
	}
	err := object.CheckQuantities()
	if err != nil {
		return nil, err.Error()
	}
	faults = strings.Join(object.faults(), ". ")
	var pod v1.Pod
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pod)
	if err != nil {
		return nil, cmp.Or(faults, err.Error())
	}
	return &v1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, faults
}

// complete fills in what operators commonly do.
func (e embedded) complete(spec *v1.PodSpec, where Embedding) {
	for i := range spec.Containers {
		spec.Containers[i].Name = cmp.Or(spec.Containers[i].Name, fmt.Sprint("container-", i))
	}
	beside, _ := e.around["restartPolicy"].(string)
	switch policy := v1.RestartPolicy(beside); {
	case spec.RestartPolicy != "":
	case policy == v1.RestartPolicyNever, policy == v1.RestartPolicyOnFailure:
		spec.RestartPolicy = policy
	case where.OfJob:
		spec.RestartPolicy = v1.RestartPolicyOnFailure
	}
}

// addMountedVolumes adds an empty volume for each mount that has none, and returns their names.
func addMountedVolumes(spec *v1.PodSpec) (added []string) {
	has := map[string]bool{}
	for _, volume := range spec.Volumes {
		has[volume.Name] = true
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, mount := range container.VolumeMounts {
			if !has[mount.Name] {
				has[mount.Name] = true
				added = append(added, mount.Name)
				spec.Volumes = append(spec.Volumes, v1.Volume{Name: mount.Name, VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}})
			}
		}
	}
	return added
}
