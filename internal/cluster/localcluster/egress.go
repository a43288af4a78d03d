package localcluster

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"github.com/kubeletsim/kubeletsim/internal/cluster/metricsapi"
	"github.com/kubeletsim/kubeletsim/internal/cluster/standin"
	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

const (
	egressSocket     = tunnel.Socket
	egressConfigFile = "egress.json"
	egressTempPrefix = "kubeletsim-egress-"

	egressConfig = `{
  "apiVersion": "apiserver.k8s.io/v1beta1",
  "kind": "EgressSelectorConfiguration",
  "egressSelections": [
    {"name": "cluster", "connection": {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": %s}}}}
  ]
}
`
)

// egress is the HTTP CONNECT proxy through which the API server reaches nodes,
// pods and Services. Their addresses are make-believe, and may be some real
// machine's too, so it dials nothing but loopback. A kubelet is reached through
// its simulator, and a Service leads to the stand-ins.
type egress struct {
	link     string // in the cluster's folder: the socket, or a link to it
	listener net.Listener
	cancel   context.CancelFunc
	handlers sync.WaitGroup
	kubelets tunnel.Hub
	// metrics is where the metrics API listens, in memory.
	metrics *bufconn.Listener
	// standIns is nil until the cluster has a client for them.
	standIns atomic.Pointer[standin.Server]
}

func startEgress(f *folder) (*egress, error) {
	e := &egress{link: f.path(runDir, egressSocket), metrics: bufconn.Listen(32 << 10)}
	var err error
	if e.listener, err = listenUnix(e.link); err != nil {
		return nil, fmt.Errorf("cannot make the API server's egress socket: %w; choose a folder with a shorter path", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	e.cancel = cancel
	e.handlers.Go(func() { e.accept(ctx) })

	socket := e.listener.Addr().String()
	quoted, err := json.Marshal(socket)
	if err == nil {
		err = errors.Join(os.Chmod(socket, 0o600), writeFile(f.path(runDir, egressConfigFile), fmt.Appendf(nil, egressConfig, quoted)))
	}
	if err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

// listenUnix listens at path if it can. A socket's path is limited to about 100
// bytes, some file systems hold no sockets, and the API server's YAML reader
// refuses some characters; then path becomes a link into a temporary folder.
func listenUnix(path string) (listener net.Listener, err error) {
	plain := func(path string) bool {
		return !strings.ContainsFunc(path, func(r rune) bool { return r < ' ' || r > '~' })
	}
	if plain(path) {
		if listener, err = net.Listen("unix", path); err == nil {
			return listener, nil
		}
	}
	for _, base := range []string{os.TempDir(), "/tmp"} {
		var dir string
		if !plain(base) || !filepath.IsAbs(base) {
			continue
		}
		if dir, err = os.MkdirTemp(base, egressTempPrefix); err != nil {
			continue
		}
		socket := filepath.Join(dir, egressSocket)
		if err = os.Symlink(socket, path); err == nil {
			if listener, err = net.Listen("unix", socket); err == nil {
				return listener, nil
			}
		}
		removeSocket(path)
		_ = os.Remove(dir)
	}
	return nil, err
}

// removeSocket undoes listenUnix as far as it can, also for an earlier process.
func removeSocket(path string) {
	target, err := os.Readlink(path)
	if dir := filepath.Dir(target); err == nil && strings.HasPrefix(filepath.Base(dir), egressTempPrefix) {
		_ = os.Remove(filepath.Join(dir, egressSocket))
		_ = os.Remove(dir)
	}
	_ = os.Remove(path)
}

func (e *egress) close() {
	e.cancel()
	_ = e.listener.Close()
	e.handlers.Wait()
	standIns := e.standIns.Load()
	if standIns != nil {
		standIns.Close()
	}
	removeSocket(e.link)
}

func (e *egress) accept(ctx context.Context) {
	for ctx.Err() == nil {
		conn, err := e.listener.Accept()
		if err != nil {
			time.Sleep(pollInterval) // Out of descriptors, or closing.
			continue
		}
		e.handlers.Go(func() { e.serve(ctx, conn) })
	}
}

// serve answers one request. It writes the status line itself, because that is
// all that the API server passes on to the user.
func (e *egress) serve(ctx context.Context, client net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	answer := func(code int, reason string) {
		_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s\r\n\r\n", code, usertext.Printable(reason))
	}

	reader := bufio.NewReader(client)
	request, err := http.ReadRequest(reader)
	if err == nil && e.kubelets.Serve(ctx, client, request) {
		return
	}
	standIns := e.standIns.Load()
	if err == nil && standIns != nil && standIns.Serve(client, request) {
		return
	}
	if err != nil || request.Method != http.MethodConnect {
		answer(http.StatusBadRequest, "only CONNECT is served here")
		return
	}
	server, err := e.dial(ctx, request.URL.Host)
	if errors.Is(err, tunnel.ErrUnknown) {
		answer(http.StatusForbidden, "kubeletsim: the addresses of nodes, pods and Services are simulated, and nothing listens there; "+
			"only loopback, the kubelets of a running simulator, webhooks, APIServices and intercepted pods can be reached")
		return
	} else if err != nil {
		answer(http.StatusBadGateway, err.Error())
		return
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	answer(http.StatusOK, "OK")

	var upstream sync.WaitGroup
	upstream.Go(func() {
		// A server that has closed takes no more, but what it has sent must still arrive.
		_, _ = io.Copy(server, reader)
		_, _ = io.Copy(io.Discard, reader)
		cancel()
	})
	_, _ = io.Copy(client, server)
	cancel()
	upstream.Wait()
}

func (e *egress) dial(ctx context.Context, target string) (net.Conn, error) {
	if target == metricsapi.Address {
		return e.metrics.DialContext(ctx)
	}
	if address, ok := loopbackAddress(target); ok {
		return (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", address)
	}
	// The simulators are not asked about a Service, so one that hangs holds up no webhook.
	address, err := netip.ParseAddrPort(target)
	if err != nil || !isOfService(address.Addr()) {
		conn, err := e.kubelets.Dial(ctx, target)
		if !errors.Is(err, tunnel.ErrUnknown) {
			return conn, err
		}
	}
	standIns := e.standIns.Load()
	if standIns == nil {
		return nil, tunnel.ErrUnknown
	}
	return standIns.Dial(ctx, target)
}

var serviceRanges = []netip.Prefix{netip.MustParsePrefix(ServiceRange), netip.MustParsePrefix(SecondServiceRange)}

func isOfService(address netip.Addr) bool {
	return slices.ContainsFunc(serviceRanges, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// IsSimulated reports whether an address is in the default ranges of Services, nodes and pods.
func IsSimulated(address netip.Addr) bool {
	// A dialler takes ::ffff:10.96.0.1 for the IPv4 address in it, and a prefix does not.
	address = address.Unmap().WithZone("")
	return isOfService(address) || ipam.IsReserved(address)
}

// loopbackAddress returns what to dial for a target on loopback. It looks up no
// name but localhost.
func loopbackAddress(target string) (string, bool) {
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		return "", false
	}
	if strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") {
		return net.JoinHostPort("localhost", port), true
	}
	ip, err := netip.ParseAddr(host)
	return target, err == nil && ip.IsLoopback()
}
