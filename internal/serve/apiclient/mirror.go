package apiclient

import (
	"context"
	"reflect"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// selection is what one of a node's watches is on.
type selection struct{ resource, namespace, fields, labels string }

// feed is a reflector's store that keeps nothing. Each function may be nil.
type feed[T runtime.Object] struct {
	listed           func([]T)
	changed, deleted func(T)
}

func pass[T any](to func(T), value T) error {
	if to != nil {
		to(value)
	}
	return nil
}

func (f feed[T]) Add(object any) error    { return pass(f.changed, object.(T)) }
func (f feed[T]) Update(object any) error { return pass(f.changed, object.(T)) }
func (f feed[T]) Delete(object any) error { return pass(f.deleted, object.(T)) }
func (f feed[T]) Resync() error           { return nil }

func (f feed[T]) Replace(objects []any, _ string) error {
	list := make([]T, len(objects))
	for i, object := range objects {
		list[i] = object.(T)
	}
	return pass(f.listed, list)
}

// openAtOnce bounds the watches that are being opened. A server takes only so many on one
// socket, and net/http dials for each request that finds all sockets full.
const openAtOnce = 16

// mirror follows a few objects with client-go's reflector, and so with the very requests of a
// kubelet's informer. It returns when ctx ends, or if the server does not have the resource.
func mirror[T runtime.Object](ctx context.Context, c *Client, group rest.Interface, s selection, to feed[T]) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	api := cache.NewFilteredListWatchFromClient(group, s.resource, s.namespace, func(o *metav1.ListOptions) {
		o.FieldSelector, o.LabelSelector = s.fields, s.labels
	})
	cache.NewReflectorWithOptions(&cache.ListWatch{
		// A watch that fails for good is followed by a list, so the failures of those are enough to report.
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			list, err := whenOpening(ctx, c, func() (runtime.Object, error) { return api.ListWithContext(ctx, o) })
			switch {
			case err == nil || ctx.Err() != nil:
			case s.resource == certificateRequests && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)):
				stop() // an older server lacks them, and its Node authorizer says so first
			case s.namespace != "" && apierrors.IsForbidden(err):
				// The Node authorizer has not yet seen the pod that refers to the object, or has seen it go.
			default:
				c.failures.unavailable(c.roster.log, err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			return whenOpening(ctx, c, func() (watch.Interface, error) { return api.WatchWithContext(ctx, o) })
		},
	}, reflect.New(reflect.TypeFor[T]().Elem()).Interface(), to, cache.ReflectorOptions{Name: s.resource, Logger: new(logr.Discard())}).RunWithContext(ctx)
}

func whenOpening[T any](ctx context.Context, c *Client, open func() (T, error)) (none T, _ error) {
	select {
	case c.opening <- struct{}{}:
		defer func() { <-c.opening }()
		return open()
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
