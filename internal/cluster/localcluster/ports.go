package localcluster

import (
	"cmp"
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

type ports struct {
	serving              map[Component]port // where health and metrics are
	etcdClient, etcdPeer port
}

// choosePorts keeps the API server's earlier port if it is free, so that old
// kubeconfigs and running clients go on working.
func choosePorts(earlierAPIServer int, overrides map[Component]Override) (ports, error) {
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

	var failure error
	pick := func(preferred int) port {
		free, err := freePort(preferred, taken)
		failure = cmp.Or(failure, err)
		taken[free.number] = true
		return free
	}
	preferred := map[Component]int{APIServer: earlierAPIServer}
	for _, component := range []Component{APIServer, Etcd, ControllerManager, Scheduler} {
		if _, ok := p.serving[component]; !ok {
			p.serving[component] = pick(preferred[component])
		}
	}
	p.etcdClient, p.etcdPeer = pick(0), pick(0)
	return p, failure
}

func freePort(preferred int, taken map[int]bool) (port, error) {
	var err error
	for range 200 {
		candidate := port{number: preferred}
		preferred = firstPort + rand.IntN(portCount)
		if candidate.number == 0 || taken[candidate.number] {
			continue
		}
		if err = candidate.probe(); err == nil {
			return candidate, nil
		}
	}
	return port{}, errors.Join(errors.New("found no free port on "+loopback+"; is the loopback interface up?"), err)
}

// FreeAddress returns one on loopback for a child process to listen on.
func FreeAddress() (string, error) {
	free, err := freePort(0, nil)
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
