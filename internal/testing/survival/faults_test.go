package survival

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Fault handles a request in place of the server, which it may call.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// IsWatch reports whether a request opens a watch.
func IsWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

// IsWrite reports whether a request changes anything.
func IsWrite(r *http.Request) bool { return r.Method != http.MethodGet }

// If limits a fault to the requests that match.
func (f Fault) If(match func(*http.Request) bool) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if match(r) {
			f(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}
}

// Once limits a fault to the first request with each method and path.
func (f Fault) Once() Fault {
	var seen sync.Map
	return f.If(func(r *http.Request) bool {
		_, again := seen.LoadOrStore(r.Method+r.URL.Path, true)
		return !again
	})
}

// Page answers as a load balancer does, with a page of text.
func Page(status int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "<html>\n<h1>"+http.StatusText(status)+"</h1>\n</html>", status)
	}
}

// Status answers as the API server does.
func Status(err *apierrors.StatusError) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		writeJSON(w, int(err.ErrStatus.Code), statusOf(err))
	}
}

// WatchError opens a watch, and ends it with an error event.
func WatchError(err *apierrors.StatusError) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		writeJSON(w, http.StatusOK, map[string]any{"type": "ERROR", "object": statusOf(err)})
	}
}

func statusOf(err *apierrors.StatusError) metav1.Status {
	status := err.ErrStatus
	status.APIVersion, status.Kind = "v1", "Status"
	return status
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Redirect sends each request on to the same path of another server.
func Redirect(status int, server string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, server+r.URL.RequestURI(), status)
	}
}

// TooMany answers as priority and fairness does.
func TooMany(retryAfter time.Duration) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", strconv.Itoa(int(retryAfter.Seconds())))
		http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
	}
}

// Delay holds each request before the server sees it.
func Delay(d time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		select {
		case <-time.After(d):
			server.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// Throttle is a server that takes so many requests a second, in the order in which they come.
func Throttle(perSecond float64) Fault {
	limiter := rate.NewLimiter(rate.Limit(perSecond), 1)
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		Delay(limiter.Reserve().Delay())(w, r, server)
	}
}

// LoseReply lets a request take effect, and breaks off its stream. It is not for watches.
func LoseReply() Fault {
	return func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}
}

// Late breaks off a request's stream, and hands over a function that delivers it
// all the same and returns the server's status.
func Late(keep func(deliver func() int)) Fault {
	return func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
		if body, err := io.ReadAll(r.Body); err == nil {
			late := r.Clone(context.Background())
			late.Body = io.NopCloser(bytes.NewReader(body))
			keep(func() int {
				reply := httptest.NewRecorder()
				server.ServeHTTP(reply, late)
				return reply.Code
			})
		}
		panic(http.ErrAbortHandler)
	}
}
