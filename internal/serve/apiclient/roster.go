package apiclient

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// roster holds the nodes that have watches of their own.
type roster struct {
	// These are Watch's, and are set before its first input.
	ctx  context.Context
	log  logr.Logger
	send func(engine.Input)

	mu      sync.Mutex
	members map[string]*member

	// starting keeps a goroutine from starting while Watch waits for the last.
	starting sync.Mutex
	closed   bool
	running  sync.WaitGroup
}

type member struct {
	// leave is nil once the node has left. ended is closed when its watch of pods has ended.
	leave context.CancelFunc
	ended chan struct{}
	// kubelet is nil but in the wire profile.
	kubelet *wireKubelet
}

func (r *roster) start(work func()) {
	r.starting.Lock()
	defer r.starting.Unlock()
	if !r.closed {
		r.running.Go(work)
	}
}

// wait may be called once ctx has ended.
func (r *roster) wait() {
	r.starting.Lock()
	r.closed = true
	r.starting.Unlock()
	r.running.Wait()
}

// Roster is for engine.Config, if the client has OwnWatches. It never blocks.
func (c *Client) Roster(node string, presence engine.Presence) {
	r := &c.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.members[node]
	switch {
	case presence == engine.Absent && m != nil && m.leave != nil:
		m.leave()
		m.leave = nil
	case presence == engine.Absent:
	case m == nil || m.leave == nil:
		m = c.admit(node, m)
	}
	if m != nil && m.kubelet != nil {
		m.kubelet.connect(presence == engine.Connected)
	}
}

func (c *Client) admit(node string, earlier *member) *member {
	r := &c.roster
	ctx, leave := context.WithCancel(r.ctx)
	m := &member{leave: leave, ended: make(chan struct{})}
	if c.config.Wire {
		ctx = asNode(ctx, node)
		m.kubelet = newWireKubelet(ctx, c, node)
	}
	r.members[node] = m
	r.start(func() {
		defer close(m.ended)
		// Nothing that an earlier watch has to say may come after this one's list.
		if earlier != nil {
			<-earlier.ended
		}
		c.followPodsOf(ctx, node, m.kubelet)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.members[node] == m {
			delete(r.members, node)
		}
	})
	return m
}

// followPodsOf tells the wire profile's kubelet of a pod first, so that it is ready for the core's look-ups.
func (c *Client) followPodsOf(ctx context.Context, node string, k *wireKubelet) {
	log, send := c.roster.log, c.roster.send
	mirror(ctx, c, c.watches.patient.CoreV1().RESTClient(), selection{resource: "pods", fields: onNode(node)}, feed[*v1.Pod]{
		listed: func(list []*v1.Pod) {
			var pods []request.Pod
			for _, pod := range list {
				c.convert(log, pod, func(pod request.Pod) { pods = append(pods, pod) })
			}
			k.setPods(pods)
			send(engine.NodePods{Node: node, Pods: pods})
		},
		changed: func(pod *v1.Pod) {
			c.convert(log, pod, func(pod request.Pod) {
				k.setPod(pod.UID, pod.Pod)
				send(engine.PodChanged{Pod: pod})
			})
		},
		deleted: func(pod *v1.Pod) {
			k.setPod(pod.UID, nil)
			send(engine.PodDeleted{Node: node, UID: pod.UID})
		},
	})
}

// wireKubeletOf returns nil unless the profile is wire and the node is on the roster.
func (c *Client) wireKubeletOf(node string) *wireKubelet {
	c.roster.mu.Lock()
	defer c.roster.mu.Unlock()
	if m := c.roster.members[node]; m != nil {
		return m.kubelet
	}
	return nil
}
