package apiclient

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// A server's wish to be left alone must not cost a node its Lease, or stall a pod for good.
const maxHeartbeatRetryAfter, maxRetryAfter = 15 * time.Second, time.Minute

func classify(err error, longestPause time.Duration) request.Result {
	result := request.Result{Outcome: request.Unavailable, Err: err}
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
		result.RetryAfter = min(time.Duration(seconds)*time.Second, longestPause)
	}
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return result
	}
	switch code := status.Status().Code; {
	case IsGone(err):
		result.Outcome = request.Gone
	case code == http.StatusConflict:
		result.Outcome = request.Conflict
	case code == http.StatusBadRequest, code == http.StatusForbidden, code == http.StatusUnprocessableEntity, code == http.StatusRequestEntityTooLarge:
		result.Outcome = request.Refused
	}
	return result
}

// IsGone tells the API server's word that an object does not exist from the 404 of a proxy that has lost its way.
func IsGone(err error) bool {
	var status apierrors.APIStatus
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		errors.As(err, &status) && status.Status().Details != nil && status.Status().Details.Name != ""
}

type logKey struct{}

// quiet keeps client-go from logging each reply that breaks off. The failure log has those.
func quiet(ctx context.Context) context.Context {
	return logr.NewContext(context.WithValue(ctx, logKey{}, logOf(ctx)), logr.Discard())
}

// logOf returns the logger of ctx, even if quiet has hidden it.
func logOf(ctx context.Context) logr.Logger {
	if hidden, ok := ctx.Value(logKey{}).(logr.Logger); ok {
		return hidden
	}
	return klog.FromContext(ctx)
}

// failureLog keeps the log readable when thousands of requests fail: one line
// for each kind of trouble every half minute, and one when the server is back.
type failureLog struct {
	mu    sync.Mutex
	kinds map[string]failures
	down  atomic.Bool
}

type failures struct {
	since    int
	loggedAt time.Time
}

const logEvery = 30 * time.Second

func (l *failureLog) note(ctx context.Context, r request.Request, result request.Result) {
	switch result.Outcome {
	case request.Unavailable:
		l.unavailable(ctx, result.Err)
	case request.Refused:
		if !expected(r, result.Err) {
			l.log(ctx, "The API server refuses a request in the lane of "+r.Lane().String(), result.Err)
		}
	default:
		// A look-up may have been answered from memory.
		if r.Lane() != request.LookUps && l.down.Load() && l.down.CompareAndSwap(true, false) {
			logOf(ctx).Info("The API server answers again")
		}
	}
}

func (l *failureLog) unavailable(ctx context.Context, err error) {
	switch {
	case apierrors.IsTooManyRequests(err):
		l.log(ctx, "The API server asks for fewer requests; slowing down", err)
	case isLoginError(err):
		l.outage(ctx, "The kubeconfig's credential plugin fails; running it again until it works", err)
	case errors.Is(err, errRedirect):
		l.outage(ctx, "The API server's address redirects in a way that is not safe; trying again until it no longer does", err)
	case apierrors.IsUnauthorized(err), isCertificateError(err):
		l.outage(ctx, "The credentials no longer work; reading them again until they do", err)
	case apierrors.IsForbidden(err):
		l.outage(ctx, "The API server refuses a list or a watch; trying again until it is allowed", err)
	default:
		l.outage(ctx, "The API server is not answering; trying again until it does", err)
	}
}

func (l *failureLog) outage(ctx context.Context, message string, err error) {
	if l.log(ctx, message, err) {
		l.down.Store(true)
	}
}

// expected is true of the refusals that a kubelet meets in the normal run of things.
func expected(r request.Request, err error) bool {
	switch r.(type) {
	case request.Event:
		return apierrors.HasStatusCause(err, v1.NamespaceTerminatingCause)
	case *request.RemoveLease:
		return true // the garbage collector will do it
	case *request.PodStatus:
		var status apierrors.APIStatus
		// The UID is refused if the pod was made again under its name.
		return errors.As(err, &status) && status.Status().Details != nil &&
			slices.ContainsFunc(status.Status().Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field == "metadata.uid" })
	}
	return false
}

func (l *failureLog) log(ctx context.Context, message string, err error) bool {
	count := l.due(message)
	if count > 0 {
		logOf(ctx).Error(err, message, "failures", count)
	}
	return count > 0
}

// due counts a trouble. If it is time for a line about that kind, it returns how many there were since the last, or else 0.
func (l *failureLog) due(name string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.kinds == nil {
		l.kinds = map[string]failures{}
	}
	kind := l.kinds[name]
	kind.since++
	if time.Since(kind.loggedAt) < logEvery {
		l.kinds[name] = kind
		return 0
	}
	l.kinds[name] = failures{loggedAt: time.Now()}
	return kind.since
}
