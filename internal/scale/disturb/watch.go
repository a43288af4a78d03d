package disturb

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// watchedKinds are pods, the kinds of the unit's own objects, and those that the test names.
func (d *Driver) watchedKinds() map[string]schema.GroupVersionKind {
	kinds := map[string]schema.GroupVersionKind{podKind: v1.SchemeGroupVersion.WithKind(podKind)}
	for _, o := range d.manifest.Copy(0, 1) {
		if o.Scope == preload.PerCopy {
			kinds[o.GetKind()] = o.GroupVersionKind()
		}
	}
	for _, kind := range d.Workload.Test.Watch {
		kinds[kind.Kind] = kind.GroupVersionKind()
	}
	return kinds
}

// watch feeds the tracker until ctx ends. It returns once the watches are open.
func (d *Driver) watch(ctx context.Context) error {
	ctx = logr.NewContext(ctx, logr.Discard())
	client, err := dynamic.NewForConfig(d.REST)
	if err != nil {
		return err
	}
	kinds := d.watchedKinds()
	d.kinds = slices.Sorted(maps.Keys(kinds))
	for _, disturbance := range d.Workload.Test.Disturbances {
		if disturbance.Target != "" && !slices.Contains(d.kinds, disturbance.Target) {
			return fmt.Errorf("the target of disturbance %s is none of %s; correct it, or add its kind to watch", disturbance.Name, strings.Join(d.kinds, ", "))
		}
	}
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(d.client.Discovery()))
	selector := fmt.Sprintf("%s in (%s)", preload.CopyLabel, strings.Join(slices.Sorted(maps.Keys(d.byNumber)), ","))
	d.resources = map[string]dynamic.NamespaceableResourceInterface{}
	for name, kind := range kinds {
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return fmt.Errorf("the test watches %s: %w", name, err)
		}
		resource := client.Resource(mapping.Resource)
		d.resources[name] = resource
		err = d.follow(ctx, mapping.Resource.Resource, &unstructured.Unstructured{}, &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.LabelSelector = selector
				return resource.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.LabelSelector = selector
				return resource.Watch(ctx, options)
			},
		})
		if err != nil {
			return err
		}
	}
	core := d.client.CoreV1().RESTClient()
	err = d.follow(ctx, "events", &v1.Event{}, cache.NewFilteredListWatchFromClient(core, "events", metav1.NamespaceAll, func(options *metav1.ListOptions) {
		options.FieldSelector = "reason=Pulled"
	}))
	if err != nil || !d.Workload.Test.FailsNodes {
		return err
	}
	return d.follow(ctx, "nodes", &v1.Node{}, cache.NewFilteredListWatchFromClient(core, "nodes", metav1.NamespaceAll, func(options *metav1.ListOptions) {
		options.LabelSelector = nodespec.GroupLabel + "=" + d.Workload.Params.Group
	}))
}

func (d *Driver) follow(ctx context.Context, name string, example runtime.Object, source *cache.ListWatch) error {
	// An informer would try for ever.
	_, err := source.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return fmt.Errorf("the test must list and watch %s in all namespaces: %w", name, err)
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source, ObjectType: example, Transform: trim,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { d.seen(object, false) },
			UpdateFunc: func(_, object any) { d.seen(object, false) },
			DeleteFunc: func(object any) { d.seen(object, true) },
		},
	})
	d.watching.Go(func() { informer.RunWithContext(ctx) })
	opening, cancel := context.WithTimeout(ctx, max(d.Stall, time.Minute))
	defer cancel()
	if !cache.WaitForCacheSync(opening.Done(), informer.HasSynced) {
		return fmt.Errorf("watching %s: %w", name, context.Cause(opening))
	}
	return nil
}

func (d *Driver) seen(object any, gone bool) {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	d.locked(func(now time.Time) {
		switch in := object.(type) {
		case *unstructured.Unstructured:
			// An existing cluster may hold the copies of another run, which must not be touched.
			if in.GetNamespace() == "" || strings.HasPrefix(in.GetNamespace(), d.Workload.Params.RunID) {
				d.changed(now, in, gone)
			}
		case *v1.Event:
			if p := d.pods[in.InvolvedObject.UID]; p != nil && !gone {
				p.pulled(in)
			}
		case *v1.Node:
			if d.window != nil && d.window.outage != nil {
				d.window.outage.nodeChanged(now, in)
			}
		}
	})
}

// trim leaves the machine's memory to the control plane.
func trim(object any) (any, error) {
	if m, ok := object.(metav1.Object); ok {
		m.SetManagedFields(nil)
	}
	return object, nil
}
