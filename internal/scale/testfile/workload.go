package testfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

const (
	// RunLabel holds the run's ID on each of its namespaces.
	RunLabel = "kubeletsim.dev/scale-run"
	// repeatAnnotation makes so many of an object in each unit.
	repeatAnnotation = "scale.kubeletsim.dev/repeat"
	mostRepeats      = 100_000
	// surge is the room that a unit needs for pods beyond its own, on average.
	surge = 0.5
)

// Params are what a run adds to a test.
type Params struct {
	Load, Replicas, Namespaces int
	// Group is that of the simulated nodes, of which there are Nodes.
	Nodes int
	Group string
	// Template, if set, takes the place of the file's pods.
	Template *Template
	// RunID is unique to the run. Its namespaces are named after it.
	RunID string
	// Confine keeps pods to the group's nodes, and lets them past their taint.
	Confine bool
}

// Workload is a test at one load.
type Workload struct {
	Test   *Test
	Params Params
	// Objects are those of one unit, of which there are Copies, dealt out among so many Namespaces.
	Objects            []manifest.Object
	Copies, Namespaces int
	// Kind is that of the file's first object.
	Kind string
	// Replicas is the value of that variable.
	Replicas int
	// Pods is how many the nodes must have room for, and MostOnANode how many one of them must, if the test decides that.
	Pods, MostOnANode int
}

// Workload fills in the test's objects.
func (t *Test) Workload(p Params) (*Workload, error) {
	w := &Workload{Test: t, Params: p, Copies: p.Load, Replicas: p.Replicas, Kind: t.objects[slices.IndexFunc(t.objects, isOfUnit)].GetKind()}
	if t.FailsNodes {
		// The scheduler spreads the pods of one Deployment over the nodes, but not those of many.
		w.Copies = p.Replicas
		w.Replicas = p.Nodes
	}
	w.Namespaces = min(p.Namespaces, w.Copies)
	if t.OwnNamespace {
		w.Namespaces = w.Copies
	}
	if t.SameNodes && p.Replicas > p.Nodes {
		return nil, fmt.Errorf("a DaemonSet cannot have %d pods on %d nodes; give fewer --replicas or more --nodes", p.Replicas, p.Nodes)
	}
	if t.SameNodes {
		w.MostOnANode = w.Copies
	}
	for _, o := range t.objects {
		err := w.add(o)
		if err != nil {
			return nil, err
		}
	}
	w.addSurroundings()
	pods := 0
	for _, o := range w.Objects {
		pods += w.podsOf(o)
	}
	if pods > 0 {
		w.Pods = int(min(math.Ceil(float64(w.Copies)*(float64(pods)+surge)), math.MaxInt32))
	}
	return w, nil
}

// NodeName returns that of one of the group's nodes.
func (w *Workload) NodeName(i int) string { return (&nodespec.Shape{Group: w.Params.Group}).Name(i) }

func (w *Workload) add(source manifest.Object) error {
	var nodes []string
	for i := range min(w.Replicas, w.Params.Nodes) {
		nodes = append(nodes, w.NodeName(i))
	}
	if isDefinition(source) {
		w.Objects = append(w.Objects, source)
		return nil
	}
	fields, err := Fill(source.Object, Variables{"replicas": w.Replicas, "nodes": nodes})
	if err != nil {
		return source.Errorf("%v", err)
	}
	o := manifest.Object{Unstructured: &unstructured.Unstructured{Object: fields}, Place: source.Place}
	if o.GetKind() == "Namespace" || o.GetNamespace() != "" {
		return o.Errorf("a run makes its own namespaces; name none")
	}
	// Preloading takes it off again where the kind has none.
	o.SetNamespace(w.Params.RunID)
	repeat, repeated, _ := unstructured.NestedFieldNoCopy(fields, "metadata", "annotations", repeatAnnotation)
	unstructured.RemoveNestedField(fields, "metadata", "annotations", repeatAnnotation)
	err = w.fitPod(o)
	if err != nil {
		return err
	}
	if !repeated {
		w.Objects = append(w.Objects, o)
		return nil
	}
	count, err := strconv.Atoi(fmt.Sprint(repeat))
	if err != nil || count < 1 || count > mostRepeats {
		return o.Errorf("%s is %v; give a number from 1 to %d", repeatAnnotation, repeat, mostRepeats)
	}
	for i := range count {
		one := manifest.Object{Unstructured: o.DeepCopy(), Place: o.Place}
		one.SetName(fmt.Sprint(o.GetName(), "-", i))
		w.Objects = append(w.Objects, one)
	}
	return nil
}

// addSurroundings adds the namespace, and what the template's pods need in it.
func (w *Workload) addSurroundings() {
	made := func(kind, name string) manifest.Object {
		o := manifest.Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": kind}}, Place: w.Objects[0].Place}
		o.SetName(name)
		return o
	}
	namespace := made("Namespace", w.Params.RunID)
	namespace.SetLabels(map[string]string{RunLabel: w.Params.RunID})
	more := []manifest.Object{namespace}
	if template := w.Params.Template; template != nil {
		more = append(more, template.companions...)
		if account := cmp.Or(template.Spec.ServiceAccountName, "default"); account != "default" {
			more = append(more, made("ServiceAccount", account))
		}
	}
	for i, o := range more {
		if i > 0 {
			o.Unstructured = o.DeepCopy()
			o.SetNamespace(w.Params.RunID)
		}
		w.Objects = append(w.Objects, o)
	}
}

func (w *Workload) podsOf(o manifest.Object) int {
	path, makesPods := podPath(o)
	switch {
	case !makesPods:
		return 0
	case len(path) == 0:
		return 1
	case o.GetKind() == "DaemonSet" && w.Test.SameNodes:
		return w.Replicas
	case o.GetKind() == "DaemonSet":
		return w.Params.Nodes
	}
	replicas, _, _ := unstructured.NestedInt64(o.Object, "spec", "replicas") // Preloading checks the types.
	parallelism, _, _ := unstructured.NestedInt64(o.Object, "spec", "parallelism")
	return int(max(replicas, parallelism, 1))
}
