package prober

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/probe"
	httpprobe "k8s.io/kubernetes/pkg/probe/http"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// peer answers for a pod's ports.
type peer interface {
	Dial(simtime.Time, shell.Request) shell.Reply
}

// scriptedPeer answers as a fault, an annotation or a rule says.
type scriptedPeer struct {
	pass, hung bool
	until      simtime.Time
}

func (p scriptedPeer) Dial(_ simtime.Time, r shell.Request) shell.Reply {
	if p.hung {
		return shell.Reply{Delay: simtime.Forever, Until: p.until}
	}
	if p.pass {
		return shell.Reply{Status: http.StatusOK, Until: p.until}
	}
	return shell.Reply{Refused: r.Protocol == shell.TCP, Status: http.StatusServiceUnavailable, Until: p.until}
}

// network is one probe's or hook's view of a pod's ports.
type network struct {
	now       simtime.Time
	pod       *fakeruntime.Pod
	container *podspec.Container
	peer      peer
	timeout   time.Duration

	// took and until add up over the requests so far.
	took  time.Duration
	until simtime.Time
}

var errTimedOut = errors.New("i/o timeout")

func (n *network) dial(host string, r shell.Request) (shell.Reply, error) {
	var reply shell.Reply
	_, scripted := n.peer.(scriptedPeer)
	if scripted || host == n.pod.IP.String() || n.pod.Template.Spec.HostNetwork && (host == "localhost" || host == "127.0.0.1") {
		reply = n.peer.Dial(n.now, r)
	} else {
		reply, _ = n.pod.DialPeer(n.now, host, r)
		reply.Body = strings.ReplaceAll(reply.Body, shell.UnknownValue, "")
	}
	n.until = min(cmp.Or(n.until, simtime.Never), reply.Until)
	if reply.Delay >= n.timeout-n.took {
		n.took = n.timeout
		return reply, fmt.Errorf("dial tcp %s: %w", address(host, r.Port), errTimedOut)
	}
	n.took += reply.Delay
	if reply.Refused {
		return reply, fmt.Errorf("dial tcp %s: connect: connection refused", address(host, r.Port))
	}
	return reply, nil
}

func address(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

func (n *network) finish(result probe.Result, output string, err error) Attempt {
	at := n.now.Add(n.took).Add(n.pod.Runtime().Profile.Latency.Dial)
	return &known{Outcome{Result: result, Output: output, Err: err, Until: n.until}, at}
}

func (n *network) httpProbe(get *v1.HTTPGetAction) (probe.Result, string, error) {
	request, err := httpprobe.NewRequestForHTTPGetAction(get, n.container.Container, n.pod.IP.String(), "probe")
	if err != nil {
		return probe.Unknown, "", err
	}
	return httpprobe.DoHTTPProbe(request, n.client())
}

// client follows redirects as the kubelet's does. It has no timeout, so it runs on the caller's goroutine.
func (n *network) client() *http.Client {
	return &http.Client{Transport: n, CheckRedirect: httpprobe.RedirectChecker(false)} //nolint:forbidigo // the field, with a transport that is all in memory
}

// RoundTrip implements http.RoundTripper.
func (n *network) RoundTrip(request *http.Request) (*http.Response, error) {
	u := request.URL
	reply, err := n.dial(u.Hostname(), shell.Request{Protocol: shell.HTTP, Port: portOf(u), Path: u.RequestURI(), TLS: u.Scheme == "https"})
	switch {
	case errors.Is(err, errTimedOut):
		return nil, fmt.Errorf("%w (Client.Timeout exceeded while awaiting headers)", context.DeadlineExceeded)
	case err != nil:
		return nil, err
	case reply.Status == 0:
		return nil, errors.New(reply.Body)
	}
	response := &http.Response{StatusCode: reply.Status, Request: request, Body: io.NopCloser(strings.NewReader(reply.Body))}
	if reply.Location != "" {
		response.Header = http.Header{"Location": {reply.Location}}
	}
	return response, nil
}

func portOf(u *url.URL) int32 {
	if port, err := strconv.ParseUint(u.Port(), 10, 16); err == nil {
		return int32(port)
	}
	if u.Scheme == "https" {
		return 443
	}
	return 80
}

// Upstream's TCP and gRPC probers take no stand-in for the network, so their verdicts are restated here.

func (n *network) tcpProbe(socket *v1.TCPSocketAction) (probe.Result, string, error) {
	port, err := probe.ResolveContainerPort(socket.Port, n.container.Container)
	if err != nil {
		return probe.Unknown, "", err
	}
	if _, err := n.dial(cmp.Or(socket.Host, n.pod.IP.String()), shell.Request{Protocol: shell.TCP, Port: int32(port)}); err != nil {
		return probe.Failure, err.Error(), nil
	}
	return probe.Success, "", nil
}

func (n *network) grpcProbe(action *v1.GRPCAction) (probe.Result, string, error) {
	host := n.pod.IP.String()
	reply, err := n.dial(host, shell.Request{Protocol: shell.GRPC, Port: action.Port, Service: *cmp.Or(action.Service, new(""))})
	switch {
	case errors.Is(err, errTimedOut):
		return probe.Failure, fmt.Sprintf("timeout: health rpc did not complete within %v", n.timeout), nil
	case err != nil || reply.Status == 0:
		// gRPC keeps dialling until its time is up.
		n.took = n.timeout
		return probe.Failure, fmt.Sprintf("timeout: failed to connect service %q within %v: %v",
			address(host, action.Port), n.timeout, context.DeadlineExceeded), nil
	case reply.Status == http.StatusOK:
		return probe.Success, "service healthy", nil
	case reply.Status == http.StatusNotFound:
		return probe.Failure, "error: health rpc probe failed: rpc error: code = NotFound desc = unknown service", nil
	default:
		return probe.Failure, `service unhealthy (responded with "NOT_SERVING")`, nil
	}
}
