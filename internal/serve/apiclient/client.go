// Package apiclient connects the core to a real API server: it turns lists and
// watches into inputs, and requests into HTTP. client-go provides the transport
// and the credentials.
package apiclient

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// Config is what a Client needs.
type Config struct {
	REST *rest.Config
	// Reload, if set, returns the current credentials after the server has refused the old ones.
	Reload   func() (*rest.Config, error)
	Selector *nodespec.Selector
	// Pods also says which Nodes are disregarded.
	Pods *podspec.Converter
	// OwnWatches gives each node on the Roster a watch of its pods, in place of one for all.
	OwnWatches bool
	// Wire also makes all other requests of a kubelet, with the node's identity. It needs OwnWatches.
	Wire bool
}

// Client implements loop.Server.
type Client struct {
	config Config
	// Heartbeats have a connection of their own, so that no burst of statuses and no large list is ahead of them.
	heartbeats, writes, watches *connection
	pace                        pace

	objects  objects
	failures failureLog
	roster   roster
	// opening has an entry for each watch of a node that is being opened.
	opening chan struct{}
}

// The heartbeats' timeout is the kubelet's. Other requests get longer, since a retry only adds load.
const heartbeatTimeout, requestTimeout = 10 * time.Second, 30 * time.Second

// New connects to nothing yet.
func New(config Config) (*Client, error) {
	c := &Client{config: config, objects: objects{recent: cache.NewLRUExpireCache(recentMost)}, opening: make(chan struct{}, openAtOnce)}
	for _, conn := range []**connection{&c.heartbeats, &c.writes, &c.watches} {
		var err error
		if *conn, err = newConnection(config.REST, config.Reload, &c.pace); err != nil {
			return nil, fmt.Errorf("the cluster's address or credentials cannot be used: %w", err)
		}
	}
	return c, nil
}

// Close closes all connections, for good.
func (c *Client) Close() {
	c.heartbeats.close()
	c.writes.close()
	c.watches.close()
}

// Do implements loop.Server.
func (c *Client) Do(ctx context.Context, node string, r request.Request) request.Result {
	if c.config.Wire && kubeletWouldSend(r) {
		ctx = asNode(ctx, node)
	}
	conn, timeout, longestPause := c.writes, requestTimeout, maxRetryAfter
	if r.Lane() <= request.Nodes {
		conn, timeout, longestPause = c.heartbeats, heartbeatTimeout, maxHeartbeatRetryAfter
	}
	began, log := time.Now(), logr.FromContextOrDiscard(ctx)
	c.pace.begin(began)
	defer c.pace.end()
	limited, cancel := context.WithTimeout(quiet(ctx), timeout)
	defer cancel()
	result, err := c.do(limited, log, node, r)
	if ctx.Err() != nil {
		return request.Result{Outcome: request.Unavailable, Err: ctx.Err()}
	}
	if err != nil {
		result = classify(err, longestPause)
	}
	if limited.Err() != nil && conn.silentSince(began) {
		c.resetSilent(began)
	}
	c.failures.note(log, r, result)
	return result
}

// quiet keeps client-go from logging each reply that breaks off. The failure log has those.
func quiet(ctx context.Context) context.Context { return logr.NewContext(ctx, logr.Discard()) }

// resetSilent ends half-open connections, which HTTP/2's own pings would take most of the
// node controller's patience to notice. What has cut off one has most likely cut off all.
func (c *Client) resetSilent(since time.Time) {
	for _, conn := range [...]*connection{c.heartbeats, c.writes, c.watches} {
		if conn.silentSince(since) {
			conn.reset()
		}
	}
}

func (c *Client) do(ctx context.Context, log logr.Logger, node string, r request.Request) (result request.Result, err error) {
	switch r := r.(type) {
	case *request.RenewLease:
		result.Version, err = c.renewLease(ctx, r)
	case *request.PodStatus:
		result.Version, err = c.patchPodStatus(ctx, r)
	case *request.DeletePod:
		err = c.deletePod(ctx, r.Pod)
	case request.Event:
		err = c.sendEvent(ctx, r.Event)
	case *request.LookUp:
		result.Object, err = c.lookUp(ctx, log, node, r)
	case *request.ListPods:
		result.Pods, err = c.listPodsOf(ctx, log, r.Node)
	case *request.RemoveNode:
		err = RemoveNode(ctx, c.writes.typed, r.Name, r.UID)
	case *request.RemoveLease:
		err = removeLease(ctx, c.writes.typed, r.Node, r.NodeUID)
	default:
		result.Node, err = c.doNode(ctx, r)
	}
	return result, err
}
