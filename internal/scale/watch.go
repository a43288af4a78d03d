package scale

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// watch feeds the tracker until ctx ends. It returns once the watches are open.
func (r *run) watch(ctx context.Context, running *sync.WaitGroup) error {
	ctx = logr.NewContext(ctx, logr.Discard())
	ours := metav1.ListOptions{LabelSelector: runLabel + "=" + r.ID}
	type source struct {
		resource
		options metav1.ListOptions
	}
	sources := []source{{pods, ours}, {r.Test.watched, ours}, {events, metav1.ListOptions{FieldSelector: "reason=Pulled"}}}
	if r.Test.FailsNodes {
		sources = append(sources, source{nodes, metav1.ListOptions{LabelSelector: nodespec.GroupLabel + "=" + r.Group}})
	}
	for _, s := range sources {
		list := cache.NewFilteredListWatchFromClient(s.group(r.client), s.name, metav1.NamespaceAll, func(o *metav1.ListOptions) {
			o.LabelSelector, o.FieldSelector = s.options.LabelSelector, s.options.FieldSelector
		})
		// An informer would try for ever.
		if _, err := list.ListWithContext(ctx, metav1.ListOptions{Limit: 1}); err != nil {
			return fmt.Errorf("the test must list and watch %s in all namespaces: %w", s.name, err)
		}
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: list, ObjectType: s.example, Transform: trim,
			Handler: cache.ResourceEventHandlerFuncs{
				AddFunc:    func(object any) { r.seen(object, false) },
				UpdateFunc: func(_, object any) { r.seen(object, false) },
				DeleteFunc: func(object any) { r.seen(object, true) },
			},
		})
		running.Go(func() { informer.RunWithContext(ctx) })
		opening, cancel := context.WithTimeout(ctx, r.Stall)
		synced := cache.WaitForCacheSync(opening.Done(), informer.HasSynced)
		if cancel(); !synced {
			return fmt.Errorf("watching %s: %w", s.name, context.Cause(opening))
		}
	}
	return nil
}

func (r *run) seen(object any, gone bool) {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	if typed, ok := object.(runtime.Object); ok {
		r.locked(func(now time.Time) { r.tracker.changed(now, typed, gone) })
	}
}

// trim leaves the machine's memory to the control plane.
func trim(object any) (any, error) {
	if m, ok := object.(metav1.Object); ok {
		m.SetManagedFields(nil)
	}
	if p, ok := object.(*v1.Pod); ok {
		p.Spec = v1.PodSpec{NodeName: p.Spec.NodeName, Tolerations: p.Spec.Tolerations}
	}
	return object, nil
}
