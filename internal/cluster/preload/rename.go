package preload

import (
	"regexp"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// Copy returns the objects of one copy, as a client would have to apply them
// to get what preloading makes. The copies are dealt out among so many
// namespaces. Objects that an earlier copy has made already are left out.
func (m *Manifest) Copy(index, namespaces int) (objects []Object) {
	spread := ""
	if namespaces > 1 {
		spread = strconv.Itoa(index % namespaces)
	}
	for _, o := range m.rename(strconv.Itoa(index), spread) {
		if o.Scope == PerCopy || index == 0 || o.Scope == PerNamespace && index < namespaces {
			objects = append(objects, o)
		}
	}
	return objects
}

// renamer makes one copy's objects out of the manifest's.
type renamer struct {
	*Manifest
	// number is the copy's, and spread that of its namespaces, or "" if they keep their names.
	number, spread string
	// labelSets are the labels of all that is copied, pods included.
	labelSets []labels.Set
	// current is the object that is being renamed.
	current Object
}

func (m *Manifest) rename(number, spread string) []Object {
	r := &renamer{Manifest: m, number: number, spread: spread}
	for _, o := range m.objects {
		if o.Scope != PerCopy {
			continue
		}
		r.labelSets = append(r.labelSets, o.GetLabels())
		if path, makesPods := o.podTemplatePath(); makesPods {
			podLabels, _, _ := unstructured.NestedStringMap(o.Object.Object, append(path, "metadata", "labels")...) // Its type has been checked.
			r.labelSets = append(r.labelSets, podLabels)
		}
	}
	renamed := make([]Object, len(m.objects))
	for i, o := range m.objects {
		r.current = o
		o.Unstructured = o.DeepCopy()
		r.object(o)
		renamed[i] = o
	}
	return renamed
}

func (r *renamer) object(o Object) {
	if o.GetKind() == "CustomResourceDefinition" {
		return // A schema describes fields, and refers to nothing.
	}
	r.fields("", o.Object.Object)
	if o.GetKind() == "Namespace" {
		o.SetName(r.namespace(o.GetName()))
	}
	if o.Scope != PerCopy {
		return
	}
	if o.GetName() != "" {
		o.SetName(r.name(o.GetName()))
	} else {
		o.SetGenerateName(r.name(strings.TrimSuffix(o.GetGenerateName(), "-")) + "-")
	}
	r.label(o.Object.Object, "metadata", "labels")
	if path, makesPods := o.podTemplatePath(); makesPods {
		r.label(o.Object.Object, append(path, "metadata", "labels")...)
	}
	if o.GetKind() == "CronJob" && o.BuiltIn() {
		r.label(o.Object.Object, "spec", "jobTemplate", "metadata", "labels")
	}
	// Two volumes with one handle would be one disk.
	if handle := text(o.Object.Object, "spec", "csi", "volumeHandle"); handle != "" && o.GetKind() == "PersistentVolume" {
		child(o.Object.Object, "spec", "csi")["volumeHandle"] = handle + "-" + r.number
	}
}

func (r *renamer) label(object map[string]any, path ...string) {
	child(object, path...)[CopyLabel] = r.number
}

// child returns the map at a path, and makes it if it is missing.
func child(object map[string]any, path ...string) map[string]any {
	for _, key := range path {
		next, isMap := object[key].(map[string]any)
		if !isMap {
			next = map[string]any{}
			object[key] = next
		}
		object = next
	}
	return object
}

var ordinalSuffix = regexp.MustCompile(`^(.+)(-\d+)$`)

func (r *renamer) name(name string) string {
	// A StatefulSet finds a claim that was made for it by the ordinal at the end of its name.
	if parts := ordinalSuffix.FindStringSubmatch(name); parts != nil && r.isClaimOfSet(parts[1]) {
		return parts[1] + "-" + r.number + parts[2]
	}
	return name + "-" + r.number
}

func (r *renamer) isClaimOfSet(stem string) bool {
	for _, o := range r.objects {
		if o.GetKind() != "StatefulSet" {
			continue
		}
		templates, _, _ := unstructured.NestedSlice(o.Object.Object, "spec", "volumeClaimTemplates") // Its type has been checked.
		for _, template := range templates {
			claim, _ := template.(map[string]any)
			if stem == text(claim, "metadata", "name")+"-"+o.GetName() {
				return true
			}
		}
	}
	return false
}

func (r *renamer) namespace(name string) string {
	switch {
	case r.spread == "" || !r.namespaces.Has(name):
		return name
	case name == metav1.NamespaceDefault:
		return "preload-" + r.spread
	}
	return name + "-" + r.spread
}

// fields renames the references in a map, which is the value of the field parent.
func (r *renamer) fields(parent string, object map[string]any) {
	for key, value := range object {
		switch key {
		case "data", "stringData", "binaryData":
			if parent == "" {
				continue // A ConfigMap's keys are no fields.
			}
		case "labels", "annotations", "matchLabels":
			r.wellKnownKeys(value)
			if set, isMap := value.(map[string]any); isMap && key == "labels" && parent == "metadata" && r.current.Scope == PerCopy {
				set[CopyLabel] = r.number
			}
			continue
		}
		object[key] = r.value(parent, key, value, object)
	}
}

func (r *renamer) value(parent, key string, value any, siblings map[string]any) any {
	switch value := value.(type) {
	case map[string]any:
		if !r.selector(key, value) {
			r.fields(key, value)
		}
	case []any:
		for i := range value {
			value[i] = r.value(parent, key, value[i], siblings)
		}
	case string:
		if key == "namespace" || key == "namespaces" {
			return r.namespace(value)
		}
		return r.reference(r.referredKind(parent, key, siblings), value)
	}
	return value
}

// anyKind is the result of referredKind for a field that refers to an object and does not say of what kind.
const anyKind = "*"

// aliases are the fields whose names do not end in the kind that they refer to.
var aliases = map[string]string{
	"claimName": "persistentvolumeclaim", "claimRef": "persistentvolumeclaim", "volumeName": "persistentvolume",
	"subdomain": "service", "resourceNames": anyKind,
	// A pod's own names for its claims are no references.
	"resourceClaims": "",
}

var referenceSuffix = regexp.MustCompile(`(Key)?(Name|Ref|Reference|Selector)?s?$`)

// referredKind goes by Kubernetes' conventions for the names of fields, which
// custom resources keep too. Its result, in lower case, ends in the kind that
// the field would refer to, as "imagepullsecret" does.
func (r *renamer) referredKind(parent, key string, siblings map[string]any) string {
	if key == "name" {
		if kind, stated := siblings["kind"].(string); stated {
			return "=" + strings.ToLower(kind)
		}
		key = parent
	}
	if alias, known := aliases[key]; known {
		return alias
	}
	kind := strings.ToLower(referenceSuffix.ReplaceAllString(key, ""))
	looksLikeReference := strings.HasSuffix(strings.TrimSuffix(key, "s"), "Ref")
	if looksLikeReference && !r.current.BuiltIn() && !r.namesKind(kind) {
		return anyKind
	}
	return kind
}

func (r *renamer) namesKind(hint string) bool {
	for _, o := range r.objects {
		if kindMatches(hint, o.GetKind()) {
			return true
		}
	}
	return kindMatches(hint, "Secret") || kindMatches(hint, "ConfigMap")
}

// kindMatches takes a result of referredKind. One that begins with "=" is the whole kind.
func kindMatches(hint, kind string) bool {
	kind = strings.ToLower(kind)
	if whole, exact := strings.CutPrefix(hint, "="); exact {
		return whole == kind
	}
	return hint == anyKind || strings.HasSuffix(hint, kind)
}

// reference renames a name only if the manifest has such an object.
func (r *renamer) reference(kind, name string) string {
	for _, o := range r.objects {
		if o.Scope == PerCopy && name != "" && o.GetName() == name && kindMatches(kind, o.GetKind()) {
			return r.name(name)
		}
	}
	return name
}

// wellKnownKeys renames the values of the labels and annotations that Kubernetes fills with names.
func (r *renamer) wellKnownKeys(value any) {
	set, _ := value.(map[string]any)
	for key, value := range set {
		if name, isText := value.(string); isText {
			set[key] = r.wellKnownValue(key, name)
		}
	}
}

func (r *renamer) wellKnownValue(key, name string) string {
	switch key {
	case v1.LabelMetadataName:
		return r.namespace(name)
	case discoveryv1.LabelServiceName:
		return r.reference("=service", name)
	case v1.ServiceAccountNameKey:
		return r.reference("=serviceaccount", name)
	case batchv1.JobNameLabel, "job-name":
		return r.reference("=job", name)
	case appsv1.StatefulSetPodNameLabel:
		if parts := ordinalSuffix.FindStringSubmatch(name); parts != nil {
			return r.reference("=statefulset", parts[1]) + parts[2]
		}
	}
	return name
}

// selector narrows a label selector to the copy. It reports whether the field was one.
func (r *renamer) selector(key string, selector map[string]any) bool {
	if key != "selector" && !strings.HasSuffix(strings.TrimSuffix(key, "s"), "Selector") {
		return false
	}
	// A Service's selector is a plain set of labels. Most others have matchLabels and matchExpressions.
	plain := len(selector) > 0 && selector["matchLabels"] == nil && selector["matchExpressions"] == nil
	structured := selector
	if plain {
		structured = map[string]any{"matchLabels": selector}
	}
	selectsOurs := r.selectsOurs(structured)
	if plain && !selectsOurs && !r.current.BuiltIn() {
		return false
	}
	r.wellKnownKeys(structured["matchLabels"])
	requirements, _ := structured["matchExpressions"].([]any)
	for _, requirement := range requirements {
		r.requirement(requirement)
	}
	kind := r.current.GetKind()
	switch {
	case r.current.Scope != PerCopy, key == "nodeSelector", key == "scopeSelector", strings.HasSuffix(key, "amespaceSelector"):
	case len(selector) == 0 && (kind == "Service" || kind == "ReplicationController" || kind == "NetworkPolicy" || !r.current.BuiltIn()):
		// Here an empty selector has a meaning of its own, or covers the namespace on purpose.
	case selectsOurs:
		r.label(structured, "matchLabels")
	case r.current.BuiltIn() && (key == "selector" || key == "labelSelector") && kind != "HorizontalPodAutoscaler":
		// It may select by labels that a controller adds.
		r.label(structured, "matchLabels")
	}
	return true
}

func (r *renamer) requirement(value any) {
	requirement, _ := value.(map[string]any)
	values, _ := requirement["values"].([]any)
	for i := range values {
		if name, isText := values[i].(string); isText {
			values[i] = r.wellKnownValue(text(requirement, "key"), name)
		}
	}
}

func (r *renamer) selectsOurs(value map[string]any) bool {
	var typed metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(value, &typed) != nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(&typed)
	if err != nil {
		return false
	}
	for _, set := range r.labelSets {
		if selector.Matches(set) {
			return true
		}
	}
	return false
}
