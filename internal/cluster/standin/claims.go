package standin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// A claim is made on a connection to the egress socket, and lasts as long as that
// does, so it ends with its process however that ends. The connection begins
// with an HTTP request, to which the cluster says ready. Then one Claim and one
// grant follow, as JSON.
const (
	methodIntercept = "INTERCEPT"
	protocolVersion = "v1"
	ready           = "ready\n"
)

// Claim asks that the connections for a pod go to a process on loopback.
type Claim struct {
	Namespace string            `json:"namespace"`
	Pod       string            `json:"pod"`
	Labels    map[string]string `json:"labels"`
	// Names has the named ports of the container that the process replaces.
	Names map[string]int32 `json:"names"`
	// Ports has, for each known port of that container, the one on which the process listens.
	Ports map[int32]int32 `json:"ports"`
	// Others are the ports of the pod's other containers, which stay simulated.
	Others []int32 `json:"others"`

	// lasting ends with the claim, on the cluster's side.
	lasting context.Context
}

type grant struct {
	Refusal     string      `json:"refusal,omitempty"`
	Certificate Certificate `json:"certificate"`
}

// Target returns the pod's port to which a Service's port leads, if the process is to answer there.
func (c *Claim) Target(service *v1.Service, port v1.ServicePort) (int32, bool) {
	selects := len(service.Spec.Selector) > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(c.Labels))
	if service.Namespace != c.Namespace || !selects || port.Protocol != v1.ProtocolTCP {
		return 0, false
	}
	if port.TargetPort.Type == intstr.String {
		target, named := c.Names[port.TargetPort.StrVal]
		return target, named
	}
	return port.TargetPort.IntVal, !slices.Contains(c.Others, port.TargetPort.IntVal)
}

func (c *Claim) dial(ctx context.Context, port int32) (net.Conn, error) {
	local, known := c.Ports[port]
	if !known {
		local = port
	}
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", net.JoinHostPort("localhost", strconv.Itoa(int(local))))
	if err != nil {
		return nil, fmt.Errorf("kubeletsim: pod %s/%s is intercepted, and the process does not listen on port %d; "+
			"wait for it, or give \"intercept\" --port %d=ITS_PORT", c.Namespace, c.Pod, local, port)
	}
	// A process that outlives its "intercept" must not go on answering over a connection that was kept.
	context.AfterFunc(c.lasting, func() { _ = conn.Close() })
	return conn, nil
}

// Hold makes the claim at a cluster's egress socket. It lasts until the connection is closed
// for writing. A read from that returns when the claim has ended, or the cluster has stopped.
func (c *Claim) Hold(ctx context.Context, socket string) (*net.UnixConn, Certificate, error) {
	conn, err := tunnel.Open(ctx, socket, methodIntercept, protocolVersion)
	if err != nil {
		return nil, Certificate{}, fmt.Errorf("cannot reach the cluster's egress socket: %w; run this on the cluster's machine, as its user", err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	answer, err := c.ask(conn)
	if err != nil {
		_ = conn.Close()
		return nil, Certificate{}, err
	}
	return conn.(*net.UnixConn), answer, nil
}

func (c *Claim) ask(conn net.Conn) (Certificate, error) {
	greeting := make([]byte, len(ready))
	_, err := io.ReadFull(conn, greeting)
	if err != nil || string(greeting) != ready {
		return Certificate{}, errors.New(`the cluster takes no intercept; start it again with this release's "up"`)
	}
	err = json.NewEncoder(conn).Encode(c)
	if err != nil {
		return Certificate{}, err
	}
	var answer grant
	err = json.NewDecoder(conn).Decode(&answer)
	if err != nil {
		return Certificate{}, fmt.Errorf("the cluster did not answer: %w", err)
	}
	if answer.Refusal != "" {
		return Certificate{}, errors.New(answer.Refusal)
	}
	return answer.Certificate, nil
}

// Serve takes a connection to the egress socket if it is one for a claim, and returns when that is closed.
func (s *Server) Serve(conn net.Conn, first *http.Request) (taken bool) {
	if first.Method != methodIntercept || first.URL.Path != "/"+protocolVersion {
		return false
	}
	// A failed write needs no handling here, since the read that follows it fails too.
	_, _ = io.WriteString(conn, ready)
	lasting, end := context.WithCancel(context.Background())
	defer end()
	claim := &Claim{lasting: lasting}
	err := json.NewDecoder(conn).Decode(claim)
	if err != nil {
		return true
	}
	certificate, err := s.config.Issue(claim.Namespace)
	if err == nil {
		err = s.add(claim)
	}
	if err != nil {
		_ = json.NewEncoder(conn).Encode(grant{Refusal: err.Error()})
		return true
	}
	defer s.remove(claim)
	// This closes the idle connections, on which the API server would come back to the stand-ins.
	s.server.SetKeepAlivesEnabled(false)
	s.server.SetKeepAlivesEnabled(true)
	_ = json.NewEncoder(conn).Encode(grant{Certificate: certificate})
	_, _ = io.Copy(io.Discard, conn)
	return true
}

func (s *Server) add(claim *Claim) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, held := range s.claims {
		if held.Namespace == claim.Namespace && held.Pod == claim.Pod {
			return fmt.Errorf("pod %s/%s is intercepted already; end that command first", claim.Namespace, claim.Pod)
		}
	}
	s.claims = append(s.claims, claim)
	return nil
}

func (s *Server) remove(claim *Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.claims = slices.DeleteFunc(s.claims, func(held *Claim) bool { return held == claim })
}

func (s *Server) held() []*Claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.claims)
}

// claimOn returns the oldest claim on a pod of the Service, and the pod's port. The process
// gets all of the Service's connections, or some requests would meet it and some a stand-in.
func (s *Server) claimOn(to destination) (*Claim, int32) {
	for _, claim := range s.held() {
		port, ok := claim.Target(to.service, to.port)
		if ok {
			return claim, port
		}
	}
	return nil, 0
}

// dialPod serves the API server's proxy for pods and Services, which dials a pod's own address.
func (s *Server) dialPod(ctx context.Context, address string) (net.Conn, error) {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, tunnel.ErrUnknown
	}
	port := int32(target.Port())
	for _, claim := range s.held() {
		_, known := claim.Ports[port]
		if !known {
			continue
		}
		pods, err := s.config.Client.CoreV1().Pods(claim.Namespace).List(ctx, metav1.ListOptions{
			FieldSelector: "status.podIP=" + target.Addr().String(), ResourceVersion: fromCache,
		})
		if err != nil {
			return nil, fmt.Errorf("kubeletsim: cannot look up the pod at %s: %w", address, err)
		}
		for _, pod := range pods.Items {
			isReplica := len(claim.Labels) > 0 && labels.Equals(pod.Labels, claim.Labels)
			if pod.Name == claim.Pod || isReplica {
				return claim.dial(ctx, port)
			}
		}
	}
	return nil, tunnel.ErrUnknown
}
