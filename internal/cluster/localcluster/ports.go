package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

// Ports come from below the ephemeral ranges of Linux and macOS. An ephemeral
// port could go to any outgoing connection while its component is down.
const (
	firstPort = 20000
	portCount = 10000
)

type port struct {
	number int
	fixed  bool // by the user's arguments
}

func (p port) address() string { return net.JoinHostPort(loopback, strconv.Itoa(p.number)) }
func (p port) url() string     { return "https://" + p.address() }

func (p port) probe() error {
	listener, err := net.Listen("tcp", p.address())
	if err != nil {
		return err
	}
	return listener.Close()
}

// reserve keeps kubeletsim's processes from choosing the port until ctx ends. A component may bind its port minutes after
// the choice. So the mark is the UDP port of the same number, which is not in the component's way and ends with this process.
func (p port) reserve(ctx context.Context) error {
	mark, err := net.ListenPacket("udp", p.address())
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = mark.Close() })
	return nil
}

type ports struct {
	serving              map[Component]port // where health and metrics are
	etcdClient, etcdPeer port
}

// choosePorts keeps the API server's earlier port if it is free, so that old
// kubeconfigs and running clients go on working. The ports are reserved until ctx ends.
func choosePorts(ctx context.Context, earlierAPIServer int, overrides map[Component]Override) (ports, error) {
	p := ports{serving: map[Component]port{}}
	taken := map[int]bool{}
	for _, component := range []Component{APIServer, ControllerManager, Scheduler} {
		value, ok := flagValue(overrides[component].Args, "secure-port")
		if !ok {
			continue
		}
		number, err := strconv.ParseUint(value, 10, 16)
		if err != nil || number == 0 {
			return ports{}, fmt.Errorf("--secure-port of %s is %q; its readiness is checked there, so give a port from 1 to 65535", component, value)
		}
		fixed := port{number: int(number), fixed: true}
		if err := fixed.probe(); err != nil {
			return ports{}, fmt.Errorf("--secure-port of %s: %w; give another port, or none for a free one", component, err)
		}
		p.serving[component], taken[fixed.number] = fixed, true
	}

	earlier := port{number: earlierAPIServer}
	if _, fixed := p.serving[APIServer]; !fixed && earlier.number != 0 && !taken[earlier.number] && earlier.probe() == nil {
		p.serving[APIServer], taken[earlier.number] = earlier, true
	}
	for _, wanted := range p.serving {
		// These are used in any case. The mark may still be that of this cluster's last run.
		_ = wanted.reserve(ctx)
	}

	var failure error
	pick := func() port {
		free, err := freePort(ctx, taken)
		failure = cmp.Or(failure, err)
		return free
	}
	for _, component := range []Component{APIServer, Etcd, ControllerManager, Scheduler} {
		if _, ok := p.serving[component]; !ok {
			p.serving[component] = pick()
		}
	}
	p.etcdClient, p.etcdPeer = pick(), pick()
	return p, failure
}

func freePort(ctx context.Context, taken map[int]bool) (port, error) {
	var err error
	for range 200 {
		candidate := port{number: firstPort + rand.IntN(portCount)}
		if taken[candidate.number] {
			continue
		}
		// The mark comes first, since even a probe would be in the way of a component that binds just then.
		if err = candidate.reserve(ctx); err != nil {
			continue
		}
		if err = candidate.probe(); err == nil {
			return candidate, nil
		}
	}
	return port{}, errors.Join(errors.New("found no free port on "+loopback+"; is the loopback interface up?"), err)
}

// FreeAddress returns one on loopback for a child process to listen on. It is reserved until ctx ends.
func FreeAddress(ctx context.Context) (string, error) {
	free, err := freePort(ctx, nil)
	return free.address(), err
}

// lost reports whether a stranger holds a port that was chosen for a component
// which is not running.
func (p ports) lost(component Component) bool {
	serving, ok := p.serving[component]
	if !ok || serving.fixed {
		return false
	}
	return serving.probe() != nil || component == Etcd && (p.etcdClient.probe() != nil || p.etcdPeer.probe() != nil)
}
