package fakeruntime

import (
	"net/netip"

	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// There is no pod network. But a known server, such as agnhost or httpd, gets the requests that other pods
// of its group send to its pod's address. Only pods that have run such a server are listed.

// listServer makes the pod reachable once one of its programs listens.
func (p *Pod) listServer() {
	// The pods of a node's own network share its address with programs that we know nothing of.
	if !p.processes.BeganServing() || !p.holdsIP {
		return
	}
	shared := p.runtime.Shared
	if shared.servers == nil {
		shared.servers = map[netip.Addr]*Pod{}
	}
	shared.servers[p.IP] = p
	if second := p.SecondIP(); second != nil {
		shared.servers[*second] = p
	}
}

// unlistServer precedes the loss of the pod's addresses.
func (p *Pod) unlistServer() {
	servers := p.runtime.servers
	if servers[p.IP] != p {
		return
	}
	delete(servers, p.IP)
	if second := p.SecondIP(); second != nil {
		delete(servers, *second)
	}
}

// DialPeer sends a request to a host outside the pod, in memory. Unless a known server in
// another pod gets it, sure is false, and the reply is a success of unknown content.
func (p *Pod) DialPeer(now simtime.Time, host string, r shell.Request) (reply shell.Reply, sure bool) {
	unknown := shell.Reply{Status: 200, Body: shell.UnknownValue, Until: simtime.Never}
	address, _ := netip.ParseAddr(host) // A name gives the zero address, which no pod has.
	peer := p.runtime.servers[address]
	// A request that is being replayed has had its effect already.
	if peer == nil || p.dormant {
		return unknown, false
	}
	// Its server may only be restarting.
	unknown.Until = now
	c := peer.holderOf(r.Port)
	switch {
	case c == nil || peer.dormant:
		return unknown, false
	case c.Hung(now):
		return shell.Reply{Delay: simtime.Forever, Until: now}, true
	}
	reply = c.process.Accept(now, r, &p.processes)
	peer.wake(now)
	return reply, true
}

// holderOf returns the container in which a known program listens on a port, or nil.
func (p *Pod) holderOf(port int32) *Container {
	for _, slot := range p.slots {
		if c := slot.Current; c != nil && c.process != nil && c.process.Holds(port) {
			return c
		}
	}
	return nil
}

func (d *onDemand) DialPeer(now simtime.Time, host string, r shell.Request) (shell.Reply, bool) {
	return d.pod.DialPeer(now, host, r)
}
