// Package operate works on simulated nodes from outside their simulator, with
// nothing but the API server: it asks for faults, reports on groups, and
// removes them.
package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// Cluster is where the operations take place.
type Cluster struct{ *apiclient.Client }

const (
	// parallel is the number of writes in flight.
	parallel       = 32
	requestTimeout = time.Minute
)

// Each visits a list page by page, and returns its version.
func Each[T runtime.Object, L interface {
	runtime.Object
	metav1.ListInterface
}](ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error), options metav1.ListOptions, visit func(T)) (string, error) {
	// If the list has to start over, what was visited is left out. The version is the oldest, so that a watch misses nothing.
	visited := sets.New[types.UID]()
	version := ""
	_, err := apiclient.Pages(ctx, list, options, func(page L, _ bool) {
		version = cmp.Or(version, page.GetResourceVersion())
		// It fails only on what is no list.
		_ = meta.EachListItem(page, func(object runtime.Object) error {
			if uid := object.(metav1.Object).GetUID(); !visited.Has(uid) {
				visited.Insert(uid)
				visit(object.(T))
			}
			return nil
		})
	})
	return version, err
}

func (c Cluster) eachBoundPod(ctx context.Context, visit func(*v1.Pod)) error {
	if _, err := Each(ctx, c.Typed().CoreV1().Pods("").List, metav1.ListOptions{FieldSelector: "spec.nodeName!="}, visit); err != nil {
		return fmt.Errorf("listing the pods: %w", err)
	}
	return nil
}

// InParallel calls do for 0 to n-1, with at most so many calls at a time. It begins no more after a failure or the end of ctx.
func InParallel(ctx context.Context, n, most int, do func(context.Context, int) error) error {
	calls, going := errgroup.WithContext(ctx)
	calls.SetLimit(most)
	for i := 0; i < n && going.Err() == nil; i++ {
		calls.Go(func() error { return do(going, i) })
	}
	return errors.Join(calls.Wait(), context.Cause(ctx))
}

// inParallel finishes what it has begun, so that no item is left half done.
func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	return InParallel(ctx, len(items), parallel, func(ctx context.Context, i int) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		return do(ctx, items[i])
	})
}

// IgnoreNotFound returns nil for the error that an object does not exist.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Some names the first few of many.
func Some(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Count returns "1 node" or "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
