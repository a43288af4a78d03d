package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// CheckQuantities must pass before an object is decoded, since the decoder would take minutes over some.
func (o Object) CheckQuantities() error {
	var first error
	o.walk(visitor{leaf: func(path *field.Path, value any, t reflect.Type) {
		text, isText := value.(string)
		if first != nil || !isText || t != reflect.TypeFor[resource.Quantity]() {
			return
		}
		if _, err := usertext.Quantity(strings.TrimSpace(text)); err != nil {
			first = fmt.Errorf("%s: %w", path, err)
		}
	}})
	return first
}

// faults says where an object that the decoder has refused goes wrong, and gives the cure. The decoder speaks of Go's types.
func (o Object) faults() []string {
	var faults []string
	o.walk(visitor{
		leaf: func(path *field.Path, value any, t reflect.Type) {
			encoded, _ := json.Marshal(value) // It has been decoded from JSON.
			if json.Unmarshal(encoded, reflect.New(t).Interface()) != nil {
				// The value is left out, since it may be a secret.
				faults = append(faults, fmt.Sprintf("%s: found %s; write %s", path, describeValue(value), describeType(t)))
			}
		},
		unknown: func(path *field.Path, name string, known map[string]reflect.Type) {
			cure := usertext.Suggest(name, slices.Sorted(maps.Keys(known)))
			faults = append(faults, fmt.Sprintf("unknown field %q; %s", path, cure))
		},
	})
	slices.Sort(faults)
	return faults
}

func describeValue(value any) string {
	switch value.(type) {
	case string:
		return "text"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return "a number"
}

func describeType(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[[]byte]():
		return "it in base64"
	case reflect.TypeFor[resource.Quantity]():
		return "a quantity such as 16Gi"
	case reflect.TypeFor[intstr.IntOrString]():
		return "a whole number or a name"
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime]():
		return "a time such as 2026-01-02T15:04:05Z"
	}
	switch t.Kind() {
	case reflect.String:
		return "text, in quotes"
	case reflect.Bool:
		return "true or false, without quotes"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a map"
	}
	return fmt.Sprintf("a whole number that fits an %s, without quotes", t.Kind())
}

// visitor is shown an object's values beside the Go types that they are decoded into.
type visitor struct {
	// leaf gets each value that is decoded whole, or that does not have its type's shape.
	leaf func(path *field.Path, value any, t reflect.Type)
	// unknown, if set, gets each field that its struct does not have.
	unknown func(path *field.Path, name string, known map[string]reflect.Type)
}

// walk visits nothing of an object that is not built in.
func (o Object) walk(v visitor) {
	if empty, err := scheme.Scheme.New(o.GroupVersionKind()); err == nil {
		v.walk(nil, o.Object, reflect.TypeOf(empty))
	}
}

func (v visitor) walk(path *field.Path, value any, t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	entries, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case isList && t.Kind() == reflect.Slice:
		for i, item := range items {
			v.walk(path.Index(i), item, t.Elem())
		}
	case isMap && t.Kind() == reflect.Map:
		for key, entry := range entries {
			v.walk(path.Key(key), entry, t.Elem())
		}
	case isMap && t.Kind() == reflect.Struct && !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		known := fieldsOf(t)
		for name, entry := range entries {
			if known[name] != nil {
				v.walk(path.Child(name), entry, known[name])
			} else if v.unknown != nil {
				v.unknown(path.Child(name), name, known)
			}
		}
	default:
		v.leaf(path, value, t)
	}
}

// knownFields holds the results of fieldsOf.
var knownFields sync.Map

// fieldsOf returns a struct's fields by their names in JSON.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	if known, ok := knownFields.Load(t); ok {
		return known.(map[string]reflect.Type)
	}
	known := map[string]reflect.Type{}
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" {
			known[name] = f.Type
		} else if f.Anonymous {
			maps.Copy(known, fieldsOf(f.Type))
		}
	}
	knownFields.Store(t, known)
	return known
}
