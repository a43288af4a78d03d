package tunnel_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

func socketPath(t *testing.T) string {
	// A test's own folder has too long a name for a socket on macOS.
	dir, err := os.MkdirTemp("", "tunnel")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, tunnel.Socket)
}

// cluster serves a Hub on the socket, until stop.
func cluster(t *testing.T, socket string) (hub *tunnel.Hub, stop func()) {
	listener, err := net.Listen("unix", socket)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithCancel(t.Context())
	hub = &tunnel.Hub{}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				context.AfterFunc(ctx, func() { _ = conn.Close() })
				if first, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
					hub.Serve(ctx, conn, first)
				}
			}()
		}
	}()
	stop = func() {
		cancel()
		_ = listener.Close()
	}
	t.Cleanup(stop)
	return hub, stop
}

// simulator has one node, which greets each connection with its name.
func simulator(t *testing.T, socket, address, node string, trouble error) net.Listener {
	listener := tunnel.Listen(socket, func(asked netip.AddrPort) (string, error) {
		if asked.String() != address {
			return "", tunnel.ErrUnknown
		}
		return node, trouble
	})
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, conn.(*tunnel.Conn).Node)
			_ = conn.Close()
		}
	}()
	return listener
}

func TestAnAddressLeadsToItsSimulator(t *testing.T) {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(time.Minute)
	socket := socketPath(t)
	hub, stop := cluster(t, socket)
	greeting := func(address string) string {
		conn, err := hub.Dial(t.Context(), address)
		if err != nil {
			return err.Error()
		}
		defer func() { _ = conn.Close() }()
		text, _ := io.ReadAll(conn)
		return string(text)
	}
	first := simulator(t, socket, "240.0.0.2:10250", "a-0", nil)
	simulator(t, socket, "240.8.0.2:10250", "b-0", nil)
	simulator(t, socket, "240.16.0.2:10250", "c-0", errors.New("c-0 is\ndown"))

	g.Eventually(greeting).WithArguments("240.0.0.2:10250").Should(Equal("a-0"))
	g.Eventually(greeting).WithArguments("240.8.0.2:10250").Should(Equal("b-0"))
	g.Eventually(greeting).WithArguments("240.16.0.2:10250").Should(Equal("c-0 is down"))
	for _, other := range []string{"240.0.0.2:80", "240.0.0.3:10250", "webhook.example:443", ""} {
		g.Expect(greeting(other)).To(Equal(tunnel.ErrUnknown.Error()), other)
	}

	g.Expect(first.Close()).To(Succeed())
	g.Eventually(greeting).WithArguments("240.0.0.2:10250").Should(Equal(tunnel.ErrUnknown.Error()))

	stop()
	hub, _ = cluster(t, socket)
	g.Eventually(greeting).WithArguments("240.8.0.2:10250").Should(Equal("b-0"))
}

// bystander has no node. It calls meanwhile before it says so.
func bystander(t *testing.T, socket string, meanwhile func()) net.Listener {
	listener := tunnel.Listen(socket, func(netip.AddrPort) (string, error) {
		meanwhile()
		return "", tunnel.ErrUnknown
	})
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestASimulatorThatHangsSpeaksForNoOther(t *testing.T) {
	g := NewWithT(t)
	socket := socketPath(t)
	hub, _ := cluster(t, socket)
	simulator(t, socket, "240.0.0.2:10250", "a-0", nil)
	simulator(t, socket, "240.8.0.2:10250", "b-0", errors.New("b-0 is down"))
	bystander(t, socket, func() { <-t.Context().Done() })
	g.Eventually(hub.Simulators, time.Minute).Should(HaveLen(3))

	conn, err := hub.Dial(t.Context(), "240.0.0.2:10250")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(conn.Close()).To(Succeed())
	g.Expect(hub.Dial(t.Context(), "240.8.0.2:10250")).Error().To(MatchError("b-0 is down"))

	// An address that no other claims may be its own.
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	g.Expect(hub.Dial(ctx, "240.16.0.2:10250")).Error().To(MatchError("a simulator does not answer"))
}

func TestASimulatorThatEndsWhileAskedHasNoNode(t *testing.T) {
	g := NewWithT(t)
	socket := socketPath(t)
	hub, _ := cluster(t, socket)
	asked := make(chan struct{})
	ending := bystander(t, socket, func() {
		close(asked)
		<-t.Context().Done()
	})
	g.Eventually(hub.Simulators, time.Minute).Should(HaveLen(1))
	go func() {
		<-asked
		_ = ending.Close()
	}()
	g.Expect(hub.Dial(t.Context(), "240.0.0.2:10250")).Error().To(MatchError(tunnel.ErrUnknown))
}

func TestAKubeconfigNamesOnlyAnEgressSocket(t *testing.T) {
	g := NewWithT(t)
	for socket, want := range map[string]string{`/a "b"/run/egress.sock`: `/a "b"/run/egress.sock`, "/run/other.sock": "", "": ""} {
		written := &clientcmdapi.Cluster{}
		g.Expect(tunnel.Announce(written, socket)).To(Succeed())
		text, err := clientcmd.Write(clientcmdapi.Config{Clusters: map[string]*clientcmdapi.Cluster{"local": written, "other": {}}})
		g.Expect(err).NotTo(HaveOccurred())
		read, err := clientcmd.Load(text)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect([]string{tunnel.SocketOf(read.Clusters["local"]), tunnel.SocketOf(read.Clusters["other"])}).To(HaveExactElements(want, ""))
	}
}
