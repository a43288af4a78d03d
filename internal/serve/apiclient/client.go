// Package apiclient connects the core to a real API server: it turns lists and
// watches into inputs, and requests into HTTP. client-go provides the transport
// and the credentials.
//
// A Client is the transport. On it, a Sender carries out the core's requests, and
// a Group or a Shard adds the watches that make it a loop.Server.
package apiclient

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// Config is what a Client needs.
type Config struct {
	REST *rest.Config
	// Reload, if set, returns the current credentials after the server has refused the old ones.
	Reload func() (*rest.Config, error)
}

// Client is the way to one API server: its connections, and the log of their failures.
type Client struct {
	// Heartbeats have a connection of their own, so that no burst of statuses and no large list is ahead of them.
	heartbeats, writes, watches *connection
	pace                        pace
	failures                    failureLog
	// opening counts the watches of nodes that are being opened.
	opening *semaphore.Weighted
}

const (
	// heartbeatTimeout is the kubelet's.
	heartbeatTimeout = 10 * time.Second
	// RequestTimeout is for all other requests. It is longer, since a retry only adds load.
	RequestTimeout = 30 * time.Second
)

// New connects to nothing yet.
func New(config Config) (*Client, error) {
	c := &Client{opening: semaphore.NewWeighted(openAtOnce)}
	warnings := NewWarnings()
	for _, conn := range []**connection{&c.heartbeats, &c.writes, &c.watches} {
		var err error
		*conn, err = newConnection(config, &c.pace, warnings)
		if err != nil {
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

// Typed returns a clientset on the client's credentials, for rare requests.
func (c *Client) Typed() kubernetes.Interface { return c.writes.patient }

// Watching returns a clientset for lists and watches, on a connection that no write shares.
func (c *Client) Watching() kubernetes.Interface { return c.watches.patient }

func (c *Client) connectionOf(lane request.Lane) *connection {
	if lane <= request.Nodes {
		return c.heartbeats
	}
	return c.writes
}

// Touch reads an object on a lane's connection, and throws it away.
func (c *Client) Touch(ctx context.Context, lane request.Lane, path string) error {
	_, err := c.connectionOf(lane).send(ctx, rawRequest{method: http.MethodGet, path: path})
	return err
}

// Carry runs send, which makes the HTTP requests that r stands for, within the
// timeout of r's lane. It turns a failure into an outcome, and logs it.
func (c *Client) Carry(ctx context.Context, r request.Request, send func(context.Context) (request.Result, error)) request.Result {
	conn := c.connectionOf(r.Lane())
	timeout, longestPause := RequestTimeout, maxRetryAfter
	if conn == c.heartbeats {
		timeout, longestPause = heartbeatTimeout, maxHeartbeatRetryAfter
	}
	var result request.Result
	began := time.Now()
	err := c.logIn(ctx, conn)
	login := time.Since(began)
	if err == nil {
		result, err = c.within(ctx, conn, timeout, send)
	}
	if ctx.Err() != nil {
		return request.Result{Outcome: request.Unavailable, Err: ctx.Err()}
	}
	if err != nil {
		result = classify(err, longestPause)
	}
	result.Login = login
	c.failures.note(ctx, r, result)
	return result
}

func (c *Client) within(ctx context.Context, conn *connection, timeout time.Duration, send func(context.Context) (request.Result, error)) (request.Result, error) {
	began := time.Now()
	c.pace.begin(began)
	defer c.pace.end()
	limited, cancel := context.WithTimeout(quiet(ctx), timeout)
	defer cancel()
	result, err := send(limited)
	if ctx.Err() == nil && limited.Err() != nil && conn.silentSince(began) {
		c.resetSilent(began)
	}
	return result, err
}

// LogFailure logs a failure that Carry does not see. It writes each message at most once in half a minute.
func (c *Client) LogFailure(ctx context.Context, message string, err error) {
	c.failures.log(ctx, message, err)
}

// resetSilent ends half-open connections, which HTTP/2's own pings would take most of the
// node controller's patience to notice. What has cut off one has most likely cut off all.
func (c *Client) resetSilent(since time.Time) {
	for _, conn := range [...]*connection{c.heartbeats, c.writes, c.watches} {
		if conn.silentSince(since) {
			conn.reset()
		}
	}
}
