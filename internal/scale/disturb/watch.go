package disturb

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// source is one watch, and what is done with its news. seen is called with the lock held.
type source struct {
	name    string
	list    *cache.ListWatch
	example runtime.Object
	seen    func(now time.Time, object any, gone bool)
}

// watch feeds the tracker until ctx ends. It returns once the watches are open.
func (d *Driver) watch(ctx context.Context, indexes []int) error {
	ctx = logr.NewContext(ctx, logr.Discard())
	sources := []source{d.pulls()}
	for resource := range d.Workload.Watch {
		sources = append(sources, d.copies(resource, indexes))
	}
	if d.Workload.FailsNodes {
		sources = append(sources, d.nodes())
	}
	for _, s := range sources {
		err := d.open(ctx, s)
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) copies(resource string, indexes []int) source {
	selector := preload.CopyLabel
	if len(indexes) < d.Workload.Copies {
		selector += " in (" + strings.Trim(strings.ReplaceAll(fmt.Sprint(indexes), " ", ","), "[]") + ")"
	}
	api := d.objects.Resource(d.Workload.Watch[resource])
	list := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = selector
			return api.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return api.Watch(ctx, options)
		},
	}
	return source{resource, list, &unstructured.Unstructured{}, func(now time.Time, object any, gone bool) {
		in := object.(*unstructured.Unstructured)
		index, err := strconv.Atoi(in.GetLabels()[preload.CopyLabel])
		// In somebody's cluster another run may have copies with the same numbers.
		if err == nil && strings.HasPrefix(cmp.Or(in.GetNamespace(), in.GetName()), d.Workload.Params.RunID) {
			d.tracker.changed(now, resource, index, in, gone)
		}
	}}
}

func (d *Driver) pulls() source {
	list := cache.NewFilteredListWatchFromClient(d.client.Typed().CoreV1().RESTClient(), "events", metav1.NamespaceAll, func(options *metav1.ListOptions) {
		options.FieldSelector = "reason=Pulled"
	})
	return source{"events", list, &v1.Event{}, func(_ time.Time, object any, gone bool) {
		in := object.(*v1.Event)
		if p := d.tracker.pods[in.InvolvedObject.UID]; p != nil && !gone {
			p.pulled(in)
		}
	}}
}

func (d *Driver) nodes() source {
	list := cache.NewFilteredListWatchFromClient(d.client.Typed().CoreV1().RESTClient(), "nodes", metav1.NamespaceAll, func(options *metav1.ListOptions) {
		options.LabelSelector = nodespec.GroupLabel + "=" + d.Workload.Params.Group
	})
	return source{"nodes", list, &v1.Node{}, func(now time.Time, object any, _ bool) {
		if w := d.tracker.window; w != nil && w.outage != nil {
			w.outage.nodeChanged(now, object.(*v1.Node))
		}
	}}
}

func (d *Driver) open(ctx context.Context, s source) error {
	// An informer would try for ever.
	_, err := s.list.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return fmt.Errorf("the test must list and watch %s in all namespaces: %w", s.name, err)
	}
	seen := func(object any, gone bool) {
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		d.locked(func(now time.Time) { s.seen(now, object, gone) })
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: s.list, ObjectType: s.example, Transform: trim,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { seen(object, false) },
			UpdateFunc: func(_, object any) { seen(object, false) },
			DeleteFunc: func(object any) { seen(object, true) },
		},
	})
	d.watching.Go(func() { informer.RunWithContext(ctx) })
	opening, cancel := context.WithTimeout(ctx, d.Stall)
	defer cancel()
	if !cache.WaitForCacheSync(opening.Done(), informer.HasSynced) {
		return fmt.Errorf("watching %s: %w", s.name, context.Cause(opening))
	}
	return nil
}

// trim leaves the machine's memory to the control plane.
func trim(object any) (any, error) {
	if m, ok := object.(metav1.Object); ok {
		m.SetManagedFields(nil)
	}
	return object, nil
}
