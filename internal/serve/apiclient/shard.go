package apiclient

import (
	"context"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// Shard is the loop.Server of nodes that each have a watch of their own pods. The engine tells it its roster.
type Shard struct {
	*Sender
	// Join, if set, is called as a node comes on the roster, with a context that ends when it leaves.
	// It returns the context for the node's watch, and who else is to hear of the node.
	Join func(ctx context.Context, node string) (context.Context, Companion)

	// These are Watch's, and are set before its first input.
	ctx  context.Context
	send func(engine.Input)

	mu      sync.Mutex
	members map[string]*member

	// starting keeps a goroutine from starting while Watch waits for the last.
	starting sync.Mutex
	closed   bool
	running  sync.WaitGroup
}

// Companion hears of a node's pods before the core does, and so before the core's look-ups for them. It must not block.
type Companion interface {
	// Connect says whether the node's kubelet can reach the API server.
	Connect(connected bool)
	SetPods(pods []request.Pod)
	// SetPod takes nil for a pod that is gone.
	SetPod(uid types.UID, pod *podspec.Pod)
}

type noCompanion struct{}

func (noCompanion) Connect(bool)                   {}
func (noCompanion) SetPods([]request.Pod)          {}
func (noCompanion) SetPod(types.UID, *podspec.Pod) {}

type member struct {
	// leave is nil once the node has left. ended is closed when its watch of pods has ended.
	leave     context.CancelFunc
	ended     chan struct{}
	companion Companion
}

// NewShard makes no request.
func NewShard(client *Client, view View) *Shard {
	return &Shard{Sender: newSender(client, view), members: map[string]*member{}}
}

// Watch implements loop.Server.
func (s *Shard) Watch(ctx context.Context, send func(engine.Input)) {
	s.ctx = quiet(ctx)
	s.send = send
	s.client.follow(s.ctx, s.nodeSource(send))

	s.starting.Lock()
	s.closed = true
	s.starting.Unlock()
	s.running.Wait()
}

// Go starts work that ends with its node's context. Watch waits for it.
func (s *Shard) Go(work func()) {
	s.starting.Lock()
	defer s.starting.Unlock()
	if !s.closed {
		s.running.Go(work)
	}
}

// SetPresence is for engine.Config's Roster. It never blocks.
func (s *Shard) SetPresence(node string, presence engine.Presence) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.members[node]
	switch {
	case presence == engine.Absent && m != nil && m.leave != nil:
		m.leave()
		m.leave = nil
	case presence == engine.Absent:
	case m == nil || m.leave == nil:
		m = s.admit(node, m)
	}
	if m != nil {
		m.companion.Connect(presence == engine.Connected)
	}
}

// CompanionOf returns nil if the node is not on the roster.
func (s *Shard) CompanionOf(node string) Companion {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.members[node]; m != nil {
		return m.companion
	}
	return nil
}

func (s *Shard) admit(node string, earlier *member) *member {
	ctx, leave := context.WithCancel(s.ctx)
	m := &member{leave: leave, ended: make(chan struct{}), companion: noCompanion{}}
	if s.Join != nil {
		ctx, m.companion = s.Join(ctx, node)
	}
	s.members[node] = m
	s.Go(func() {
		defer close(m.ended)
		// Nothing that an earlier watch has to say may come after this one's list.
		if earlier != nil {
			<-earlier.ended
		}
		s.followPodsOf(ctx, node, m.companion)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.members[node] == m {
			delete(s.members, node)
		}
	})
	return m
}

func (s *Shard) followPodsOf(ctx context.Context, node string, companion Companion) {
	selection := Selection{API: s.client.Watching().CoreV1().RESTClient(), Resource: "pods", Fields: OnNode(node)}
	Mirror(ctx, s.client, selection, Feed[*v1.Pod]{
		Listed: func(list []*v1.Pod) {
			var pods []request.Pod
			for _, pod := range list {
				s.convert(ctx, pod, func(pod request.Pod) { pods = append(pods, pod) })
			}
			companion.SetPods(pods)
			s.send(engine.NodePods{Node: node, Pods: pods})
		},
		Changed: func(pod *v1.Pod) {
			s.convert(ctx, pod, func(pod request.Pod) {
				companion.SetPod(pod.UID, pod.Pod)
				s.send(engine.PodChanged{Pod: pod})
			})
		},
		Deleted: func(pod *v1.Pod) {
			companion.SetPod(pod.UID, nil)
			s.send(engine.PodDeleted{Node: node, UID: pod.UID})
		},
	})
}
