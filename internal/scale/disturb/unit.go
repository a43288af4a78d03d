package disturb

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// unit is one copy of the test's objects, as the watches show it.
type unit struct {
	number  int
	objects view
	// altered is the disturbance that it has had and that has yet to be undone, if any.
	altered *testfile.Disturbance
	trial   *trial
}

func newUnit(number int) *unit { return &unit{number: number, objects: view{}} }

// view holds objects by kind and name. The objects are never changed.
type view map[string]map[string]*unstructured.Unstructured

func (v view) put(kind string, o *unstructured.Unstructured) {
	if v[kind] == nil {
		v[kind] = map[string]*unstructured.Unstructured{}
	}
	v[kind][o.GetName()] = o
}

func (v view) clone() view {
	clone := view{}
	for kind, objects := range v {
		clone[kind] = maps.Clone(objects)
	}
	return clone
}

func (v view) sorted(kind string) (objects []*unstructured.Unstructured) {
	for _, name := range slices.Sorted(maps.Keys(v[kind])) {
		objects = append(objects, v[kind][name])
	}
	return objects
}

// same returns the present state of an object, or nil if it is gone or another has its name.
func (v view) same(o *unstructured.Unstructured) *unstructured.Unstructured {
	now := v[o.GetKind()][o.GetName()]
	if now == nil || now.GetUID() != o.GetUID() {
		return nil
	}
	return now
}

// fieldsOf gives CEL a null for an object that is not there.
func fieldsOf(o *unstructured.Unstructured) any {
	if o == nil {
		return nil
	}
	return o.Object
}

// variables returns what a condition sees of the view alone.
func (v view) variables(mainKind string, kinds []string, target *unstructured.Unstructured) testfile.Variables {
	objects := map[string]any{}
	for _, kind := range kinds {
		list := []any{}
		for _, o := range v.sorted(kind) {
			list = append(list, o.Object)
		}
		objects[kind] = list
	}
	variables := testfile.Variables{"objects": objects, "pods": objects[podKind], "object": nil, "target": nil}
	if main := v.sorted(mainKind); len(main) > 0 {
		variables["object"] = main[0].Object
	}
	if target != nil {
		variables["target"] = fieldsOf(v.same(target))
	}
	return variables
}

// uids returns those of the view's pods.
func (v view) uids() (uids []types.UID) {
	for _, o := range v.sorted(podKind) {
		uids = append(uids, o.GetUID())
	}
	return uids
}
