package operate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// answers awaits the simulators' answers to a request that has been written to Nodes, or to pods.
type answers struct {
	// options and version are those of the list that the objects came from.
	options metav1.ListOptions
	version string
	each    func(context.Context, metav1.ListOptions, func(metav1.Object)) (version string, err error)
	watch   func(context.Context, metav1.ListOptions) (watch.Interface, error)
	// waiting holds each object that has not acknowledged the request.
	waiting map[types.UID]written
}

// written is an object as the request left it.
type written struct {
	name, group string
	version     uint64
	fault       string
}

// api is the typed client of Nodes or of pods, whose lists are of type L.
type api[L any] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newAnswers[L interface {
	runtime.Object
	metav1.ListInterface
}](client api[L], options metav1.ListOptions, version string) answers {
	each := func(ctx context.Context, options metav1.ListOptions, visit func(metav1.Object)) (string, error) {
		return Each(ctx, client.List, options, func(object runtime.Object) { visit(object.(metav1.Object)) })
	}
	return answers{options: options, version: version, each: each, watch: client.Watch, waiting: map[types.UID]written{}}
}

// Wait returns when every object has put the request in force or has been deleted.
// If ctx ends first, the error says who has not answered, and Wait may be called again.
func (a *answers) Wait(ctx context.Context) error {
	var trouble error
	for len(a.waiting) > 0 && ctx.Err() == nil {
		var err error
		if a.version == "" {
			err = a.list(ctx)
		} else {
			err = a.follow(ctx)
		}
		if ctx.Err() == nil {
			trouble = err
		}
		if err != nil {
			select {
			case <-ctx.Done():
			case <-time.After(500 * time.Millisecond):
			}
		}
	}
	if len(a.waiting) == 0 {
		return nil
	}
	if trouble != nil {
		return fmt.Errorf("cannot tell whether the request is in force: %w", trouble)
	}
	return &Unanswered{a.unanswered(), context.Cause(ctx)}
}

// Unanswered is the error of a request that some nodes or pods have not acknowledged.
type Unanswered struct {
	who   string
	cause error
}

func (u *Unanswered) Error() string { return "no simulator has answered for " + u.who }

// Unwrap returns why the wait ended.
func (u *Unanswered) Unwrap() error { return u.cause }

func (a *answers) unanswered() string {
	var names []string
	groups := map[string]bool{}
	for _, w := range a.waiting {
		names = append(names, w.name)
		groups[usertext.Quote(w.group)] = true
	}
	slices.SortFunc(names, compareNames)
	return fmt.Sprintf("%s (group %s)", Some(names), Some(slices.Sorted(maps.Keys(groups))))
}

// heard takes a version of an object. If somebody has asked for more since, the answer to that counts too.
func (a *answers) heard(object metav1.Object, deleted bool) {
	w, awaited := a.waiting[object.GetUID()]
	asked, seen := object.GetAnnotations()[fault.Annotation], object.GetAnnotations()[fault.SeenAnnotation]
	if awaited && podspec.ParseVersion(object.GetResourceVersion()) > w.version && (deleted || seen == asked || seen == w.fault) {
		delete(a.waiting, object.GetUID())
	}
}

func (a *answers) list(ctx context.Context) error {
	listed := map[types.UID]bool{}
	version, err := a.each(ctx, a.options, func(object metav1.Object) {
		listed[object.GetUID()] = true
		a.heard(object, false)
	})
	if err != nil {
		return err
	}
	a.version = version
	maps.DeleteFunc(a.waiting, func(uid types.UID, _ written) bool { return !listed[uid] })
	return nil
}

// follow leaves the next turn to list.
func (a *answers) follow(ctx context.Context) error {
	options := a.options
	options.ResourceVersion = a.version
	a.version = ""
	w, err := a.watch(ctx, options)
	if err != nil {
		return err
	}
	defer w.Stop()
	for e := range w.ResultChan() {
		object, ok := e.Object.(metav1.Object)
		if !ok {
			break
		}
		a.heard(object, e.Type == watch.Deleted)
		if len(a.waiting) == 0 {
			break
		}
	}
	return nil
}
