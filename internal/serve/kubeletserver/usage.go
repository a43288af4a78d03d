package kubeletserver

import (
	"encoding/json"
	"math"
	"net/http"
	"runtime"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/usage"
)

// routeUsage adds the paths that docs/usage.md describes.
func (s *Server) routeUsage() {
	// Scrapes are worked out one at a time. Thousands at once would all be ahead of the loop in the queue for a CPU.
	turn := semaphore.NewWeighted(1)
	s.route("GET /stats/summary", scraped(turn, renderSummary))
	s.route("GET /metrics/resource", scraped(turn, renderResourceMetrics))
	s.route("GET /metrics", scraped(turn, renderKubeletMetrics))
	s.route("GET /metrics/cadvisor", scraped(turn, renderCadvisorMetrics))
	s.mux.HandleFunc("GET "+usage.Path, s.usageOfMany)
}

// A renderer returns the body of a reply, and its type.
type renderer func(*http.Request, usage.Node, error) (body []byte, contentType string, _ error)

func scraped(turn *semaphore.Weighted, render renderer) func(http.ResponseWriter, *http.Request, node) {
	inTurn := func(r *http.Request, n node) ([]byte, string, error) {
		if err := turn.Acquire(r.Context(), 1); err != nil {
			return nil, "", err
		}
		defer turn.Release(1)
		reading, failure := n.usage()
		return render(r, reading, failure)
	}
	return func(w http.ResponseWriter, r *http.Request, n node) {
		body, contentType, err := inTurn(r, n)
		if err != nil {
			http.Error(w, "Internal Error: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", contentType)
		_, _ = w.Write(body)
	}
}

func (n node) usage() (reading usage.Node, err error) {
	n.call(func(now simtime.Time) {
		if err = errSilent; n.kubelet.Connected() {
			reading, err = n.kubelet.Usage(now)
		}
		if err != nil {
			reading = usage.Node{Name: n.name, Kubelet: n.kubelet.OwnUsage()}
		}
	})
	return reading, err
}

// usageOfMany spares the local cluster's metrics API a connection to each node. It leaves out those that cannot be read.
func (s *Server) usageOfMany(w http.ResponseWriter, r *http.Request) {
	caller, ok := s.guard.authenticate(w, r)
	if !ok || !s.guard.authorize(w, r, caller, "", subresourcesOf(usage.Path)) {
		return
	}
	// The API server would ask in its own name, for a client that may see only one node.
	if r.Context().Value(dialledKey{}) == nil || nameIn(r) != "" {
		http.NotFound(w, r)
		return
	}
	query, out := usage.ParseQuery(r.URL.Query()), json.NewEncoder(w)
	w.Header().Set("Content-Type", "application/jsonl")
	for _, n := range s.allOrNamed(query.Nodes) {
		reading, err := n.usage()
		if err != nil {
			continue
		}
		reading.Pods = slices.DeleteFunc(reading.Pods, func(p usage.Pod) bool {
			return !query.Pods || query.Namespace != "" && p.Namespace != query.Namespace
		})
		if out.Encode(reading) != nil {
			return
		}
		runtime.Gosched() // The process may have one thread, and heartbeats come first.
	}
}

func (s *Server) allOrNamed(names []string) (nodes []node) {
	if len(names) == 0 {
		return s.matching(math.MaxInt, func(*kubelet.Node) bool { return true })
	}
	for _, name := range names {
		if n := s.named(name); n.loop != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
