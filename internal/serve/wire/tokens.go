package wire

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// tokenKey is what a kubelet caches a token by.
type tokenKey struct {
	pod      types.UID
	audience string
	seconds  int64
}

// token is a service account token that a pod mounts. It is requested and renewed, and then thrown away.
type token struct {
	tokenKey
	of    *podspec.Pod
	dueAt time.Time
	// pause is how long the next failure holds it back.
	pause time.Duration
}

func (k *kubelet) reconcileTokens() {
	l := k.link
	tokens := make(map[tokenKey]*token, len(l.tokens))
	for _, pod := range k.pods {
		for _, volume := range pod.Template.Volumes {
			for _, source := range volume.Projections {
				if s := source.ServiceAccountToken; s != nil && s.ExpirationSeconds != nil {
					key := tokenKey{pod.UID, s.Audience, *s.ExpirationSeconds}
					tokens[key] = l.tokens[key]
					if tokens[key] == nil {
						tokens[key] = &token{tokenKey: key, of: pod, dueAt: time.Now().Add(headStart), pause: firstPause}
					}
				}
			}
		}
	}
	l.tokens = tokens
	select {
	case l.newTokens <- struct{}{}:
	default:
	}
}

// requestTokens is the only one to use a token's dueAt and pause.
func (k *kubelet) requestTokens(l *link) {
	for l.ctx.Err() == nil {
		var next *token
		k.mu.Lock()
		for _, t := range l.tokens {
			if next == nil || t.dueAt.Before(next.dueAt) {
				next = t
			}
		}
		k.mu.Unlock()
		var due <-chan time.Time
		if next != nil {
			due = time.After(time.Until(next.dueAt))
		}
		select {
		case <-l.ctx.Done():
		case <-l.newTokens:
		case <-due:
			err := k.try(l.ctx, "a token", func(ctx context.Context) error { return k.requestToken(ctx, next) })
			if err != nil {
				next.dueAt = time.Now().Add(next.pause)
				next.pause = min(2*next.pause, longestPause)
			}
		}
	}
}

func (k *kubelet) requestToken(ctx context.Context, t *token) error {
	answer, err := apiclient.RequestToken(ctx, k.client.Typed(), t.of, t.audience, &t.seconds)
	if err == nil {
		t.dueAt, t.pause = time.Now().Add(apiclient.RenewAfter(answer)), firstPause
	}
	return err
}
