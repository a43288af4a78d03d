package podspec

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

// Assumes reports whether an annotation or a rule takes the object behind Refs[ref] to exist while it does not.
func (t *Template) Assumes(ref int) bool {
	r := t.Refs[ref]
	return (r.Kind == ConfigMap || r.Kind == Secret) && t.behaviors.Assumes(r.Kind.String(), r.Name)
}

// Completed returns the object that a pod is to see for what a look-up of Refs[ref] has found. Some charts
// bring an empty Secret for a Job to fill, so the keys that the pod cannot do without are assumed too.
func (t *Template) Completed(ref int, found *Object) *Object {
	switch {
	case found == nil || !t.Assumes(ref):
		return found
	case found.Missing:
		return Assumed
	case found.Unknown || found.Problem != "":
		return found
	}
	data := map[string][]byte{}
	for _, key := range t.requiredKeys(t.Refs[ref]) {
		_, isText := found.Data[key]
		_, isBinary := found.Binary[key]
		if !isText && !isBinary {
			data[key] = []byte(shell.UnknownValue)
		}
	}
	if len(data) == 0 {
		return found
	}
	maps.Copy(data, found.Data)
	completed := *found
	completed.Data = data
	return &completed
}

// requiredKeys returns those of a ConfigMap or Secret that volumes or variables name, and not as optional.
func (t *Template) requiredKeys(object Ref) (keys []string) {
	add := func(kind RefKind, name string, optional *bool, items ...v1.KeyToPath) {
		if kind != object.Kind || name != object.Name || ptr.Deref(optional, false) {
			return
		}
		for _, item := range items {
			keys = append(keys, item.Key)
		}
	}
	for i := range t.Volumes {
		for _, source := range t.Volumes[i].Projections {
			if from := source.ConfigMap; from != nil {
				add(ConfigMap, from.Name, from.Optional, from.Items...)
			}
			if from := source.Secret; from != nil {
				add(Secret, from.Name, from.Optional, from.Items...)
			}
		}
	}
	for i := range t.Containers {
		for _, variable := range t.Containers[i].Env {
			source := ptr.Deref(variable.ValueFrom, v1.EnvVarSource{})
			if from := source.ConfigMapKeyRef; from != nil {
				add(ConfigMap, from.Name, from.Optional, v1.KeyToPath{Key: from.Key})
			}
			if from := source.SecretKeyRef; from != nil {
				add(Secret, from.Name, from.Optional, v1.KeyToPath{Key: from.Key})
			}
		}
	}
	return keys
}
