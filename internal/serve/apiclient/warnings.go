package apiclient

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Warnings logs the API server's warnings, each once a day. It is a rest.WarningHandlerWithContext.
type Warnings struct {
	mu   sync.Mutex
	seen *cache.LRUExpireCache
	// room keeps the log readable if a policy names each pod in its warning.
	room *rate.Limiter
	// leftOut counts those since the last line that found no room.
	leftOut int
}

// NewWarnings returns one that has seen none.
func NewWarnings() *Warnings {
	return &Warnings{seen: cache.NewLRUExpireCache(1000), room: rate.NewLimiter(rate.Every(logEvery), 20)}
}

// HandleWarningHeaderWithContext implements rest.WarningHandlerWithContext.
func (w *Warnings) HandleWarningHeaderWithContext(ctx context.Context, code int, _, text string) {
	// Kubernetes' warnings all have this code. The others are a cache's.
	const fromKubernetes = 299
	if code != fromKubernetes || text == "" {
		return
	}
	text = usertext.Excerpt(text, 1000)
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, seen := w.seen.Get(text); seen {
		return
	}
	if !w.room.Allow() {
		w.leftOut++
		return
	}
	w.seen.Add(text, nil, 24*time.Hour)
	log := logOf(ctx)
	if w.leftOut > 0 {
		log = log.WithValues("leftOut", w.leftOut)
		w.leftOut = 0
	}
	log.Info("The API server warns", "warning", text)
}
