package apiclient

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const watchPeriod = 5 * time.Minute

// source is one resource to follow. client-go's reflector would hold a whole
// list before it hands any of it over; this passes each page on as it comes.
type source struct {
	// list sends all objects, and returns the version to watch from.
	list  func(context.Context) (string, error)
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
	event func(watch.Event)
}

// follow lists a source and then watches it, and lists it again when it must, until ctx ends.
func (c *Client) follow(ctx context.Context, s source) {
	first := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 10, Cap: 4 * time.Second}
	backOff, version := first, ""
	for ctx.Err() == nil {
		began, from := time.Now(), version
		var err error
		if from == "" {
			version, err = s.list(ctx)
		} else {
			version, err = watchFrom(ctx, s, from)
		}
		watched := from != ""
		if watched && (version != from || time.Since(began) > first.Cap) {
			backOff = first
		}
		if err == nil && version != from {
			// In a burst the server ends each watch that falls behind. Waiting would leave it further behind.
			continue
		}
		pause := backOff.Step()
		expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
		if watched && expired {
			version = ""
		} else if err != nil && ctx.Err() == nil {
			c.failures.unavailable(ctx, err)
			pause += classify(err, maxRetryAfter).RetryAfter
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// watchFrom returns the last version that it saw.
func watchFrom(ctx context.Context, s source, version string) (string, error) {
	period := wait.Jitter(watchPeriod, 1)
	ctx, cancel := context.WithTimeout(ctx, period+RequestTimeout)
	defer cancel()
	w, err := s.watch(ctx, metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(period.Seconds()))})
	if err != nil {
		return version, err
	}
	defer w.Stop()
	for e := range w.ResultChan() {
		object, ok := e.Object.(metav1.Object)
		if !ok {
			return version, apierrors.FromObject(e.Object)
		}
		version = object.GetResourceVersion()
		if e.Type != watch.Bookmark {
			s.event(e)
		}
	}
	return version, nil
}
