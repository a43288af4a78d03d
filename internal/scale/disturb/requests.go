package disturb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// write is a request with its expressions evaluated.
type write struct {
	testfile.Request
	resource string
	// object is the one that is patched, deleted or created.
	object *unstructured.Unstructured
	patch  map[string]any
}

// carryOut makes a trial's requests, one after another.
func (d *Driver) carryOut(ctx context.Context, tr *trial) error {
	for _, request := range tr.move.Requests {
		var w write
		var err error
		// A Job may be between two pods, so a target that is missing is waited for.
		waitErr := d.await(ctx, "waiting for an object to disturb", func(time.Time) bool {
			w, err = d.prepare(tr, request)
			return err == nil || request.Verb == testfile.Create
		})
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("the test cannot make %s in copy %d: %w", tr.move.Name, tr.unit.index, err)
		}
		if waitErr != nil {
			return waitErr
		}
		result, err := d.call(ctx, w)
		if err != nil {
			return err
		}
		d.locked(func(time.Time) { tr.take(w, result) })
	}
	d.locked(func(now time.Time) {
		tr.unit.previous = tr.target
		d.tracker.answered(now, tr)
	})
	return nil
}

// take notes how the watches will show a write.
func (tr *trial) take(w write, result *unstructured.Unstructured) {
	if tr.target == nil {
		tr.target = result.Object
	}
	if w.Verb == testfile.Delete {
		tr.echoes = append(tr.echoes, echo{resource: w.resource, name: result.GetName(), deleted: result.GetUID()})
	} else {
		tr.echoes = append(tr.echoes, echo{resource: w.resource, version: result.GetResourceVersion()})
	}
}

// prepare evaluates a request. The caller holds the lock.
func (d *Driver) prepare(tr *trial, request testfile.Request) (w write, err error) {
	variables := d.tracker.variables(tr)
	w = write{Request: request, resource: request.Resource, object: &unstructured.Unstructured{}}
	if request.Verb == testfile.Create {
		w.object.Object, err = d.Workload.Body(request, variables)
		if err == nil {
			err = d.place(w.object, tr.unit)
		}
		return w, err
	}
	w.object.Object, err = request.Target.Object(variables)
	if err != nil {
		return w, err
	}
	for resource, objects := range tr.unit.objects {
		if known := objects[w.object.GetName()]; known != nil && known.GetUID() == w.object.GetUID() {
			w.resource = resource
		}
	}
	if w.resource == "" {
		return w, errors.New("its target is not among the copy's watched objects")
	}
	if request.Verb == testfile.Patch {
		w.patch, err = d.Workload.Body(request, variables)
	}
	return w, err
}

// place makes a new object part of a copy.
func (d *Driver) place(object *unstructured.Unstructured, u *unit) error {
	run := d.Workload.Params.RunID
	switch {
	case object.GetKind() == "Namespace" || object.GetKind() == "Node":
	case d.Workload.Namespaces > 1:
		object.SetNamespace(fmt.Sprint(run, "-", u.index%d.Workload.Namespaces))
	default:
		object.SetNamespace(run)
	}
	index := strconv.Itoa(u.index)
	err := errors.Join(
		unstructured.SetNestedField(object.Object, index, "metadata", "labels", preload.CopyLabel),
		unstructured.SetNestedField(object.Object, run, "metadata", "labels", testfile.RunLabel))
	if _, makesPods, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template", "spec"); makesPods {
		err = errors.Join(err, unstructured.SetNestedField(object.Object, index, "spec", "template", "metadata", "labels", preload.CopyLabel))
	}
	return err
}

// call times a write. It tries again unless the request itself is at fault.
func (d *Driver) call(ctx context.Context, w write) (*unstructured.Unstructured, error) {
	resource := d.objects.Resource(d.Workload.Watch[w.resource]).Namespace(w.object.GetNamespace())
	for began := time.Now(); ; {
		result, err := w.send(ctx, resource)
		switch {
		case err == nil:
			d.locked(func(now time.Time) {
				if window := d.tracker.window; window != nil {
					window.calls = append(window.calls, Sample{Duration: now.Sub(began)})
				}
			})
			return result, nil
		case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err), apierrors.IsUnauthorized(err), apierrors.IsNotFound(err):
			return nil, fmt.Errorf("the API server refuses the test's load: %w", err)
		case ctx.Err() == nil && time.Since(began) > d.Stall:
			return nil, &Unanswered{err}
		}
		err = cost.Sleep(ctx, time.Second)
		if err != nil {
			return nil, err
		}
	}
}

// send can be repeated, since an earlier try may have got through.
func (w write) send(ctx context.Context, resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
	name := w.object.GetName()
	switch w.Verb {
	case testfile.Create:
		made, err := resource.Create(ctx, w.object, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			return resource.Get(ctx, name, metav1.GetOptions{})
		}
		return made, err
	case testfile.Delete:
		options := metav1.NewPreconditionDeleteOptions(string(w.object.GetUID()))
		options.PropagationPolicy = new(metav1.DeletePropagationBackground)
		err := resource.Delete(ctx, name, *options)
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			err = nil
		}
		return w.object, err
	default:
		patch, err := json.Marshal(w.patch)
		if err != nil {
			return nil, err
		}
		// As with kubectl patch, the lists of a built-in kind are merged by their keys.
		kind := types.MergePatchType
		if scheme.Scheme.Recognizes(w.object.GroupVersionKind()) {
			kind = types.StrategicMergePatchType
		}
		var subresources []string
		if w.Subresource != "" {
			subresources = []string{w.Subresource}
		}
		return resource.Patch(ctx, name, kind, patch, metav1.PatchOptions{}, subresources...)
	}
}
