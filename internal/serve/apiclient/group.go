package apiclient

import (
	"context"
	"sync"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
)

// Group is the loop.Server of nodes that share one watch of all pods.
type Group struct{ *Sender }

// NewGroup makes no request.
func NewGroup(client *Client, view View) Group { return Group{newSender(client, view)} }

// Watch implements loop.Server. Pods come only after the Nodes that they are sorted to.
func (g Group) Watch(ctx context.Context, send func(engine.Input)) {
	ctx = quiet(ctx)
	var pods sync.WaitGroup
	followPods := sync.OnceFunc(func() {
		pods.Go(func() { g.client.follow(ctx, g.podSource(ctx, send)) })
	})
	g.client.follow(ctx, g.nodeSource(func(in engine.Input) {
		send(in)
		followPods()
	}))
	pods.Wait()
}
