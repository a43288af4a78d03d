package shell

import (
	"testing"
	"time"
)

// join starts a script in the PID namespace of another container.
func (p *pod) join(owner *Container, script string) *Container {
	options := p.options
	options.ProcessesOf = owner
	return p.Start(p.now, Compile("busybox", sh(script), nil), p, options)
}

func TestOnlyProcessOneIsShieldedFromSignals(t *testing.T) {
	p := newPod(t)
	owner := p.start("busybox", "sleep", "600")
	guest := p.join(owner, "sleep 600")
	p.options.NodeProcesses = true
	onNode := p.start("busybox", "sleep", "600")
	for _, c := range []*Container{owner, guest, onNode} {
		c.Signal(p.now, SIGTERM)
	}
	equal(t, "process 1", fate(owner), "running")
	equal(t, "a guest", fate(guest), "143 at 0s")
	equal(t, "a container among the node's processes", fate(onNode), "143 at 0s")
}

func TestContainersOfOneNamespaceSeeAndSignalEachOther(t *testing.T) {
	p := newPod(t)
	owner := p.start("pause")
	server := p.join(owner, "trap 'exit 7' HUP; tail -f /dev/null & wait")
	apart := p.start("busybox", "sh", "-c", "sleep 1; pidof tail")
	client := p.join(owner, "sleep 2; echo $$ $(pidof pause) $(pidof tail); kill -9 1; kill -HUP 2; sleep 1; pidof tail")
	p.run(time.Minute)
	equal(t, "the process IDs", logOf(client), "4 1 3\n")
	equal(t, "the server", fate(server), "7 at 2s")
	equal(t, "the client, once the server's processes have gone", fate(client), "1 at 3s")
	equal(t, "a container with its own namespace", fate(apart), "1 at 1s")
	equal(t, "process 1", fate(owner), "running")
}

func TestGuestsDieWithProcessOne(t *testing.T) {
	p := newPod(t)
	owner := p.start("pause")
	bystander := p.join(owner, "sleep 600")
	culprit := p.join(owner, "sleep 5; kill 1; echo alive; sleep 600")
	p.run(time.Minute)
	equal(t, "process 1", fate(owner), "0 at 5s")
	equal(t, "the bystander", fate(bystander), "137 at 5s")
	equal(t, "the culprit", fate(culprit), "137 at 5s")
	equal(t, "its log", logOf(culprit), "")
}

func TestAnUnknownNeighbourMayHaveAnyProcess(t *testing.T) {
	p := newPod(t)
	owner := p.start("pause")
	p.options.ProcessesOf = owner
	p.start("example.com/proxy")
	reloader := p.join(owner, "sleep 1; killall -HUP envoy || exit 1; pidof envoy > /dev/null || exit 2; sleep 600")
	p.run(time.Minute)
	equal(t, "the reloader", fate(reloader), "running")
}
