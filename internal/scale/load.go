package scale

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// mostInFlux bounds the pods that are being made at once. A larger burst would be no
// faster, and would leave queues of events behind that the step would then measure.
const mostInFlux = 200

func (r *run) blueprint(index int) blueprint { return blueprint{r.Options, r.Cluster, index} }

// resize brings the load to a number of objects, and waits until all have converged. It is not judged.
func (r *run) resize(ctx context.Context, size int) error {
	has := len(r.tracker.objects)
	if size < has {
		if err := r.shrink(ctx, size); err != nil {
			return err
		}
	}
	for has < size {
		var made []*trial
		err := r.await(ctx, fmt.Sprintf("made %d of %d", has, size), func(now time.Time) bool {
			for t := &r.tracker; len(t.objects) < size && t.pending*r.Replicas < mostInFlux; {
				o := &object{index: len(t.objects)}
				t.objects, made = append(t.objects, o), append(made, t.begin(now, o, settle))
			}
			return made != nil
		})
		if err == nil {
			err = inParallel(ctx, len(made), func(ctx context.Context, i int) error { return r.create(ctx, made[i]) })
		}
		if has += len(made); err != nil {
			return err
		}
	}
	return r.converge(ctx)
}

func (r *run) create(ctx context.Context, tr *trial) error {
	b := r.blueprint(tr.object.index)
	post := func(kind resource, object runtime.Object) error {
		return r.call(ctx, func() error {
			err := kind.group(r.client).Post().Namespace(b.meta().Namespace).Resource(kind.name).Body(object).Do(ctx).Error()
			if apierrors.IsAlreadyExists(err) { // an earlier try got through
				return nil
			}
			return err
		})
	}
	err := post(r.Test.kind, r.Test.build(b))
	for i := 0; i < r.Replicas && r.Test.barePods() && err == nil; i++ {
		pod := b.barePod(i)
		if err = post(pods, pod); err == nil {
			err = r.setGate(ctx, pod.Namespace, pod.Name, v1.ConditionTrue)
		}
	}
	if err == nil {
		r.locked(func(now time.Time) { r.tracker.answered(now, tr, 0) })
	}
	return err
}

// shrink deletes the objects from an index on, with what belongs to them.
func (r *run) shrink(ctx context.Context, size int) error {
	r.locked(func(time.Time) { r.tracker.truncate(size) })
	surplus := fmt.Sprintf("%s=%s,%s>%d", runLabel, r.ID, indexLabel, size-1)
	options := &metav1.DeleteOptions{GracePeriodSeconds: new(int64), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	// A controller that has not yet heard makes its pods again, so this goes on until a round leaves none.
	for least, movedAt := -1, time.Now(); ; {
		for _, kind := range append([]resource{r.Test.kind}, r.Test.dependents...) {
			err := inParallel(ctx, r.Namespaces, func(ctx context.Context, i int) error {
				return r.call(ctx, func() error {
					return kind.group(r.client).Delete().Namespace(r.namespace(i)).Resource(kind.name).Param("labelSelector", surplus).Body(options).Do(ctx).Error()
				})
			})
			if err != nil {
				return err
			}
		}
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
		left := 0
		switch r.locked(func(time.Time) { left = r.tracker.strays() }); {
		case left == 0:
			return nil
		case left < least || least < 0:
			least, movedAt = left, time.Now()
		case time.Since(movedAt) > r.Stall:
			return fmt.Errorf("%d pods of a larger step do not go away; see whether a finalizer holds them", left)
		}
	}
}

// disturb carries out a trial's request.
func (r *run) disturb(ctx context.Context, tr *trial) (err error) {
	meta, generation := r.blueprint(tr.object.index).meta(), int64(0)
	patch := func(format string, args ...any) error {
		return r.call(ctx, func() error {
			kind := r.Test.kind
			object, err := kind.group(r.client).Patch(types.MergePatchType).Namespace(meta.Namespace).Resource(kind.name).Name(meta.Name).
				Body(fmt.Appendf(nil, format, args...)).Do(ctx).Get()
			if m, ok := object.(metav1.Object); ok {
				generation = m.GetGeneration()
			}
			return err
		})
	}
	switch tr.disturbance {
	case rescale:
		err = patch(`{"spec":{%q:%d}}`, r.Test.replicasField, tr.replicas)
	case roll:
		err = patch(`{"spec":{"template":{"metadata":{"annotations":{%q:"%d"}}}}}`, rollAnnotation, r.rolls.Add(1))
	case deletePod:
		err = r.call(ctx, func() error {
			return ignoreNotFound(r.client.CoreV1().Pods(meta.Namespace).Delete(ctx, tr.victim.name, metav1.DeleteOptions{}))
		})
	case flipReadiness:
		status := v1.ConditionTrue
		if tr.replicas < r.Replicas {
			status = v1.ConditionFalse
		}
		err = r.setGate(ctx, meta.Namespace, tr.victim.name, status)
	case settle:
	}
	if err == nil {
		r.locked(func(now time.Time) { r.tracker.answered(now, tr, generation) })
	}
	return err
}

func (r *run) setGate(ctx context.Context, namespace, name string, status v1.ConditionStatus) error {
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":%q,"status":%q}]}}`, readinessGate, status)
	return r.call(ctx, func() error {
		_, err := r.client.CoreV1().Pods(namespace).Patch(ctx, name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		return err
	})
}

// unanswered is the error of a request that an overloaded API server never carried out.
type unanswered struct{ error }

// call times a mutating request. It tries again unless the request itself is at fault.
func (r *run) call(ctx context.Context, do func() error) error {
	for began := time.Now(); ; {
		err := do()
		switch {
		case err == nil:
			r.locked(func(now time.Time) {
				if w := r.tracker.window; w != nil {
					w.calls = append(w.calls, sample{Duration: now.Sub(began)})
				}
			})
			return nil
		case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err), apierrors.IsUnauthorized(err), apierrors.IsNotFound(err):
			return fmt.Errorf("the API server refuses the test's load: %w", err)
		case ctx.Err() == nil && time.Since(began) > r.Stall:
			return unanswered{err}
		}
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// inParallel calls do for 0 to n-1.
func inParallel(ctx context.Context, n int, do func(context.Context, int) error) error {
	calls, going := errgroup.WithContext(ctx)
	calls.SetLimit(16)
	for i := 0; i < n && going.Err() == nil; i++ {
		calls.Go(func() error { return do(going, i) })
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
