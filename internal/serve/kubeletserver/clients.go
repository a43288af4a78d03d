package kubeletserver

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/streaming/pkg/httpstream/wsstream"

	"github.com/kubeletsim/kubeletsim/internal/core/budget"
)

// What a client takes, in buffers and stacks. What waits for it in the pod counts towards the pod's budget.
const (
	logMemory       = 96 << 10
	webSocketMemory = 192 << 10
	// Most of spdyMemory is the compressor of its headers.
	spdyMemory = 1 << 20
	// spdyQueueMemory is the frames that pile up when a command does not read its input.
	spdyQueueMemory = 1600 << 10
)

const (
	// stuckAfter is how long a client must have held up its stream before it has to give way.
	stuckAfter = 2 * time.Second
	// admissionPatience is how long a client waits for room.
	admissionPatience = 15 * time.Second
	// maxWaiting is the number of waiting clients beyond which a pod gets no second one. Twice as many is the most.
	maxWaiting = 128
)

// clients keeps the log, exec and attach clients within budget.ClientMemory. When that is used up,
// room is made by ending a client that is stuck, or else one of the pod that has the most.
type clients struct {
	mu sync.Mutex
	// Both are in the order of arrival.
	served, waiting []*client
}

type client struct {
	all *clients
	// pod is its namespace and name.
	pod  string
	spdy bool
	// admitted is closed when it may go on, and end makes its handler return.
	admitted chan struct{}
	end      func()

	// The rest is guarded by all.mu.
	memory int
	// stalledAt has, for each direction, since when it has been holding up its stream, or the zero time.
	stalledAt [2]time.Time
	ended     bool
}

type direction uint8

const (
	toClient direction = iota
	fromClient
)

// admitting lets serve run only while there is room for its client.
func (cs *clients) admitting(serve func(http.ResponseWriter, *http.Request, node, *client)) func(http.ResponseWriter, *http.Request, node) {
	return func(w http.ResponseWriter, r *http.Request, n node) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		c := &client{all: cs, pod: r.PathValue("namespace") + "/" + r.PathValue("pod"), admitted: make(chan struct{}), memory: logMemory, end: cancel}
		switch {
		case r.Header.Get("Upgrade") == "":
			c.end = func() {
				cancel()
				// Only a deadline ends a write that is under way. An upgraded connection ends with its context.
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now())
			}
		case wsstream.IsWebSocketRequest(r):
			c.memory = webSocketMemory
		default:
			c.memory, c.spdy = spdyMemory, true
		}
		defer c.leave()
		if !c.awaitAdmission(ctx) {
			http.Error(w, "kubeletsim has no memory left for another log, exec or attach client; close some, and try again", http.StatusTooManyRequests)
			return
		}
		serve(w, r.WithContext(ctx), n, c)
	}
}

func (c *client) awaitAdmission(ctx context.Context) bool {
	if !c.all.enqueue(c) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, admissionPatience)
	defer cancel()
	for {
		select {
		case <-c.admitted:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(stuckAfter / 2):
			// Time alone turns a slow client into a stuck one.
			c.all.change(func() {})
		}
	}
}

func (cs *clients) enqueue(c *client) (queued bool) {
	cs.change(func() {
		second := slices.ContainsFunc(cs.waiting, func(other *client) bool { return other.pod == c.pod })
		queued = len(cs.waiting) < maxWaiting || !second && len(cs.waiting) < 2*maxWaiting
		if queued {
			cs.waiting = append(cs.waiting, c)
		}
	})
	return queued
}

func (c *client) leave() {
	cs := c.all
	isIt := func(other *client) bool { return other == c }
	cs.change(func() {
		cs.served = slices.DeleteFunc(cs.served, isIt)
		cs.waiting = slices.DeleteFunc(cs.waiting, isIt)
	})
}

// stalling notes that the client may hold up its stream, until the result is called.
func (c *client) stalling(d direction) (done func()) {
	set := func(at time.Time) {
		c.all.mu.Lock()
		defer c.all.mu.Unlock()
		c.stalledAt[d] = at
	}
	set(time.Now())
	return func() { set(time.Time{}) }
}

// inputPilesUp says that the command has not read the client's input for a while.
func (c *client) inputPilesUp() {
	if c.spdy {
		c.all.change(func() { c.memory = spdyMemory + spdyQueueMemory })
	}
}

func (c *client) isStuck() bool {
	return slices.ContainsFunc(c.stalledAt[:], func(at time.Time) bool { return !at.IsZero() && time.Since(at) >= stuckAfter })
}

// change runs f, and then admits and ends clients as the budget allows and asks.
func (cs *clients) change(f func()) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	f()
	// used counts the clients that were ended too, since their memory is not free until they have left.
	used, staying := 0, 0
	byPod := map[string]int{}
	for _, c := range cs.served {
		used += c.memory
		if !c.ended {
			staying += c.memory
			byPod[c.pod] += c.memory
		}
	}
	var next *client
	for len(cs.waiting) > 0 {
		// The pod that has the least is served first.
		next = slices.MinFunc(cs.waiting, func(a, b *client) int { return cmp.Or(byPod[a.pod]-byPod[b.pod], a.memory-b.memory) })
		if used+next.memory > budget.ClientMemory {
			break
		}
		cs.waiting = slices.DeleteFunc(cs.waiting, func(c *client) bool { return c == next })
		cs.served = append(cs.served, next)
		used += next.memory
		staying += next.memory
		byPod[next.pod] += next.memory
		close(next.admitted)
		next = nil
	}
	for _, c := range cs.waiting {
		staying += c.memory
	}
	for staying > budget.ClientMemory {
		victim := cs.victim(byPod, next)
		if victim == nil {
			return
		}
		victim.ended = true
		victim.end()
		staying -= victim.memory
		byPod[victim.pod] -= victim.memory
		// Only those that are stuck give way to more than the next in line.
		if !victim.isStuck() {
			return
		}
	}
}

// victim returns the client that has to give way, or nil. next is the one that waits first in line, or nil.
func (cs *clients) victim(byPod map[string]int, next *client) *client {
	var stuck, surplus *client
	leaving := 0
	for _, c := range cs.served {
		switch {
		case c.ended:
			leaving += c.memory
		case c.isStuck():
			if stuck == nil || byPod[c.pod] > byPod[stuck.pod] {
				stuck = c
			}
		case next != nil && byPod[c.pod]-c.memory > byPod[next.pod]+next.memory:
			if surplus == nil || byPod[c.pod] >= byPod[surplus.pod] {
				surplus = c
			}
		}
	}
	if stuck != nil || next == nil || leaving >= next.memory {
		return stuck
	}
	return surplus
}
