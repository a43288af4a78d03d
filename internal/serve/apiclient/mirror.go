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

// Selection is what one of a node's watches is on.
type Selection struct {
	// API is the client of the resource's group, from Client.Watching.
	API                                 rest.Interface
	Resource, Namespace, Fields, Labels string
	// Optional is true of a resource that an older server lacks.
	Optional bool
}

// Feed is a reflector's store that keeps nothing. Each function may be nil.
type Feed[T runtime.Object] struct {
	Listed           func([]T)
	Changed, Deleted func(T)
}

// store keeps the methods that the reflector calls out of a Feed's own.
type store[T runtime.Object] Feed[T]

func pass[T any](to func(T), value T) error {
	if to != nil {
		to(value)
	}
	return nil
}

func (f store[T]) Add(object any) error    { return pass(f.Changed, object.(T)) }
func (f store[T]) Update(object any) error { return pass(f.Changed, object.(T)) }
func (f store[T]) Delete(object any) error { return pass(f.Deleted, object.(T)) }
func (f store[T]) Resync() error           { return nil }

func (f store[T]) Replace(objects []any, _ string) error {
	list := make([]T, len(objects))
	for i, object := range objects {
		list[i] = object.(T)
	}
	return pass(f.Listed, list)
}

// openAtOnce bounds the watches that are being opened. A server takes only so many on one
// socket, and net/http dials for each request that finds all sockets full.
const openAtOnce = 16

// Mirror follows a few objects with client-go's reflector, and so with the very requests of a
// kubelet's informer. It returns when ctx ends, or if the server does not have the resource.
func Mirror[T runtime.Object](ctx context.Context, c *Client, s Selection, to Feed[T]) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	api := cache.NewFilteredListWatchFromClient(s.API, s.Resource, s.Namespace, func(o *metav1.ListOptions) {
		o.FieldSelector = s.Fields
		o.LabelSelector = s.Labels
	})
	cache.NewReflectorWithOptions(&cache.ListWatch{
		// A watch that fails for good is followed by a list, so the failures of those are enough to report.
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			list, err := whenOpening(ctx, c, func() (runtime.Object, error) { return api.ListWithContext(ctx, o) })
			switch {
			case err == nil || ctx.Err() != nil:
			case s.Optional && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)):
				stop() // an older server lacks it, and its Node authorizer says so first
			case s.Namespace != "" && apierrors.IsForbidden(err):
				// The Node authorizer has not yet seen the pod that refers to the object, or has seen it go.
			default:
				c.failures.unavailable(ctx, err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			return whenOpening(ctx, c, func() (watch.Interface, error) { return api.WatchWithContext(ctx, o) })
		},
	}, reflect.New(reflect.TypeFor[T]().Elem()).Interface(), store[T](to), cache.ReflectorOptions{Name: s.Resource, Logger: new(logr.Discard())}).RunWithContext(ctx)
}

func whenOpening[T any](ctx context.Context, c *Client, open func() (T, error)) (none T, _ error) {
	if err := c.opening.Acquire(ctx, 1); err != nil {
		return none, err
	}
	defer c.opening.Release(1)
	return open()
}
