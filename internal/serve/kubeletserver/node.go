package kubeletserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// node is the one that a request is for. It has only a name if no group runs it.
type node struct {
	name string
	loop *loop.Loop
	// The rest belongs to the loop.
	kubelet *kubelet.Node
	wall    *simtime.Wall
}

var errSilent = errors.New("the kubelet has stopped, or is cut off")

// call runs f between two turns of the loop. It must be short, and do no I/O.
func (n node) call(f func(now simtime.Time)) {
	n.loop.Call(func(_ *engine.Engine, now simtime.Time) { f(now) })
}

// act is call for an f that lets the pod's processes run.
func (n node) act(pod *kubelet.ServedPod, f func(now simtime.Time)) {
	n.loop.Call(func(e *engine.Engine, now simtime.Time) {
		pod.Act(now, func() { f(now) })
		e.Touch(now, n.name)
	})
}

// await returns nil once ready has held.
func (n node) await(ctx context.Context, ready func() bool) error {
	var silent bool
	err := n.loop.Await(ctx, func() bool {
		silent = !n.kubelet.Connected()
		return silent || ready()
	})
	if err == nil && silent {
		return errSilent
	}
	return err
}

func (n node) answers() (connected bool) {
	if n.loop != nil {
		n.call(func(simtime.Time) { connected = n.kubelet.Connected() })
	}
	return connected
}

func (s *Server) named(name string) node {
	n := node{name: name}
	for _, loop := range s.loops() {
		loop.Call(func(e *engine.Engine, _ simtime.Time) {
			if k := e.Node(name); k != nil {
				n = node{name, loop, k, e.Wall()}
			}
		})
	}
	return n
}

// matching returns up to most nodes.
func (s *Server) matching(most int, match func(*kubelet.Node) bool) (nodes []node) {
	for _, loop := range s.loops() {
		loop.Call(func(e *engine.Engine, _ simtime.Time) {
			for name, k := range e.Nodes() {
				if len(nodes) == most {
					return
				}
				if match(k) {
					nodes = append(nodes, node{name, loop, k, e.Wall()})
				}
			}
		})
	}
	return nodes
}

// Resolve is for tunnel.Listen. The name is empty if several nodes have the address.
func (s *Server) Resolve(address netip.AddrPort) (string, error) {
	switch nodes := s.matching(2, func(k *kubelet.Node) bool { return k.Endpoint() == address }); {
	case len(nodes) == 0:
		return "", tunnel.ErrUnknown
	case len(nodes) > 1:
		return "", nil
	case !nodes[0].answers():
		return "", fmt.Errorf("node %s does not answer: %w", nodes[0].name, errSilent)
	default:
		return nodes[0].name, nil
	}
}

type dialledKey struct{}

// ConnContext is for http.Server. It notes the node that a tunnel's connection was made to.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		if through, ok := secure.NetConn().(*tunnel.Conn); ok {
			return context.WithValue(ctx, dialledKey{}, through.Node)
		}
	}
	return ctx
}

func dialled(r *http.Request) string {
	name, _ := r.Context().Value(dialledKey{}).(string)
	return name
}

// nameIn returns the node that a request names, or "". What the API server says comes before
// the path, which is its client's: that client may have been authorized for only one node.
func nameIn(r *http.Request) string {
	var proxied string
	if rest, ok := strings.CutPrefix(r.Header.Get("X-Forwarded-Uri"), "/api/v1/nodes/"); ok {
		// [SCHEME:]NAME[:PORT]/proxy/...
		id, _, _ := strings.Cut(rest, "/")
		parts := strings.Split(id, ":")
		proxied = parts[(len(parts)-1)/2]
	}
	return cmp.Or(dialled(r), proxied, r.PathValue("node"))
}

// locate finds a request's node. If it fails, the node has the name to authorize for, where "" is all nodes.
func (s *Server) locate(r *http.Request) (node, error) {
	if name := nameIn(r); name != "" {
		n := s.named(name)
		if asked := cmp.Or(r.PathValue("node"), name); n.loop == nil || asked != name {
			return n, fmt.Errorf("node %q is not served here", asked)
		}
		return n, nil
	}
	if namespace, pod := r.PathValue("namespace"), r.PathValue("pod"); pod != "" {
		if nodes := s.matching(1, func(k *kubelet.Node) bool { return k.PodNamed(namespace, pod) != nil }); len(nodes) == 1 {
			return nodes[0], nil
		}
		return node{}, errNoPod(pod)
	}
	host, _, _ := strings.Cut(r.Host, ":")
	if n := s.named(host); n.loop != nil {
		return n, nil
	}
	if nodes := s.matching(2, func(*kubelet.Node) bool { return true }); len(nodes) == 1 {
		return nodes[0], nil
	}
	return node{}, errors.New("several nodes have this address; put /nodes/NAME before the path")
}

func errNoPod(name string) error { return fmt.Errorf("pod %q does not exist", name) }

// podOf returns the pod that a request names, or nil. It is for use inside call.
func (n node) podOf(r *http.Request) *kubelet.ServedPod {
	pod := n.kubelet.PodNamed(r.PathValue("namespace"), r.PathValue("pod"))
	if uid := r.PathValue("uid"); pod != nil && uid != "" && uid != string(pod.UID()) {
		return nil
	}
	return pod
}
