package testfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

const (
	// RunLabel is on the namespaces of a run, with its ID.
	RunLabel = "kubeletsim.dev/scale-run"
	// repeatAnnotation has an object made so many times in each copy.
	repeatAnnotation = "scale.kubeletsim.dev/repeat"
)

// Params are what the command line says about a load.
type Params struct {
	Load, Replicas, Namespaces, Nodes int
	// Group is that of the nodes.
	Group string
	// Template, if set, takes the place of the file's pods.
	Template *Template
	// RunID starts the names of the namespaces.
	RunID string
	// Confine keeps the pods to the group's nodes, and has them tolerate those.
	Confine bool
}

// Workload is a test at one load.
type Workload struct {
	*Rules
	Params Params
	// FailsNodes is the test's.
	FailsNodes bool
	// Objects are those of one copy.
	Objects            []manifest.Object
	Copies, Namespaces int
	// Pods is how many the nodes need room for, with the surges of disturbances.
	Pods int
	// Nodes and PodsPerNode are 0 unless the load dictates them.
	Nodes, PodsPerNode int
	// AdoptNodes, if set, selects the Nodes that disturbances make, which the simulator must run too.
	AdoptNodes string
	// HasClaims is true if its pods have volumes to attach.
	HasClaims bool
	// Resync is the period at which the controller goes through the load unasked, or 0.
	Resync time.Duration
}

// FollowBinder gives a load with claims the resync of the controller manager's volume binder, unless the test names one.
// The argument is the user's --pvclaimbinder-sync-period, or empty.
func (w *Workload) FollowBinder(argument string) {
	const byDefault = 15 * time.Second
	period, err := time.ParseDuration(argument)
	if err != nil {
		period = byDefault
	}
	if w.HasClaims && w.Resync == 0 && period > 0 && period <= longestResyncSeconds*time.Second {
		w.Resync = period
	}
}

// Workload returns what stands in the cluster at a load.
func (t *Test) Workload(params Params) (*Workload, error) {
	rules, err := t.rules()
	if err != nil {
		return nil, err
	}
	w := &Workload{Rules: rules, Params: params, FailsNodes: t.FailsNodes, AdoptNodes: t.spec.AdoptNodes}
	w.HasClaims = t.Storage || params.Template != nil && params.Template.HasClaims()
	w.Resync = time.Duration(t.spec.ResyncSeconds) * time.Second
	err = errors.Join(w.validate(t.spec.Validations), w.measure(t.spec.Size))
	if err != nil {
		return nil, fmt.Errorf("test %s: %w", t.Name, err)
	}

	namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	namespace.SetName(params.RunID)
	namespace.SetLabels(map[string]string{RunLabel: params.RunID})
	w.Objects = []manifest.Object{{Unstructured: namespace, Place: t.header.Place}}
	for _, o := range t.objects {
		err = w.add(o)
		if err != nil {
			return nil, o.Errorf("%v", err)
		}
	}
	if params.Template == nil {
		return w, nil
	}
	companions, err := params.Template.companions()
	for _, o := range companions {
		o.SetNamespace(params.RunID)
		w.Objects = append(w.Objects, manifest.Object{Unstructured: o, Place: manifest.Place{File: params.Template.path}})
	}
	return w, err
}

// Variables returns those that every expression has.
func (w *Workload) Variables() Variables {
	p := w.Params
	return Variables{
		"load": p.Load, "replicas": p.Replicas, "nodeCount": cmp.Or(w.Nodes, p.Nodes), "namespaceCount": p.Namespaces, "index": 0,
		"group": p.Group, "run": p.RunID,
	}
}

func (w *Workload) validate(validations []validationSpec) error {
	for i, v := range validations {
		rule, err := w.sizes.compileOnce(fmt.Sprintf("validations[%d].rule", i), v.Rule, cel.BoolType)
		if err != nil {
			return err
		}
		holds, err := rule.Holds(w.Variables())
		if err != nil {
			return err
		}
		if !holds {
			return errors.New(usertext.Printable(cmp.Or(v.Message, "the flags do not meet the rule "+v.Rule)))
		}
	}
	return nil
}

// measure evaluates what the load comes to.
func (w *Workload) measure(size sizeSpec) error {
	// The last is half a pod more for each copy, on average.
	const defaultPods = "load * replicas + (load + 1) / 2"
	for _, field := range []struct {
		name, text string
		into       *int
		least      int64
	}{
		{"nodes", size.Nodes, &w.Nodes, 1},
		{"podsPerNode", size.PodsPerNode, &w.PodsPerNode, 1},
		{"copies", cmp.Or(size.Copies, "load"), &w.Copies, 1},
		{"namespaces", cmp.Or(size.Namespaces, "namespaceCount"), &w.Namespaces, 1},
		{"pods", cmp.Or(size.Pods, defaultPods), &w.Pods, 0},
	} {
		e, err := w.sizes.compileOnce("size."+field.name, field.text, cel.IntType)
		if err != nil {
			return err
		}
		if e == nil {
			continue
		}
		number, err := evaluateAs[int64](e, w.Variables(), "a whole number")
		if err != nil {
			return err
		}
		if number < field.least {
			return fmt.Errorf("size.%s comes to %d; it must be at least %d", field.name, number, field.least)
		}
		*field.into = int(number)
	}
	w.Namespaces = min(w.Namespaces, w.Copies)
	return nil
}

// add fills in one of the file's objects, as often as it asks to be made.
func (w *Workload) add(o manifest.Object) error {
	const mostRepeats = 100_000
	count := 1
	annotations := o.GetAnnotations()
	text, repeats := annotations[repeatAnnotation]
	if repeats {
		filled, err := w.sizes.fill(text, w.Variables())
		if err != nil {
			return err
		}
		count, err = strconv.Atoi(fmt.Sprint(filled))
		if err != nil || count < 0 || count > mostRepeats {
			return fmt.Errorf("%s comes to %v; it must be a whole number of at most %d", repeatAnnotation, filled, mostRepeats)
		}
	}
	variables := w.Variables()
	for index := range count {
		variables["index"] = index
		filled, err := w.sizes.fill(o.Object, variables)
		if err != nil {
			return err
		}
		object := &unstructured.Unstructured{Object: filled.(map[string]any)}
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", repeatAnnotation)
		// Preloading takes the namespace off the kinds that have none.
		object.SetNamespace(w.Params.RunID)
		err = w.dress(object)
		if err != nil {
			return err
		}
		w.Objects = append(w.Objects, manifest.Object{Unstructured: object, Place: o.Place})
	}
	return nil
}

// Body returns a request's patch or new object. The pods of a new object are made as those of the load are.
func (w *Workload) Body(request Request, variables Variables) (map[string]any, error) {
	filled, err := w.moves.fill(request.with, variables)
	if err != nil {
		return nil, err
	}
	body, isMap := filled.(map[string]any)
	if !isMap {
		return nil, errors.New("its 'with' is no map; give the fields of the patch, or the whole new object")
	}
	if request.Verb != Create {
		return body, nil
	}
	object := &unstructured.Unstructured{Object: body}
	if object.GetUID() == "" {
		return body, w.dress(object)
	}
	// It is one that was watched, and is made again. So its pods are dressed already.
	metadata := body["metadata"].(map[string]any)
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return key != "name" && key != "labels" && key != "annotations" })
	delete(body, "status")
	return body, nil
}
