package fakeruntime

import (
	"fmt"
	"net/netip"

	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
)

// SecondFamily is the other half of a dual-stack node. Its zero value is that of a node with one family.
// It holds the pods' second addresses, so that a pod with one address is no larger for them.
type SecondFamily struct {
	NodeIP netip.Addr
	// Addresses is nil if new pods get no second address.
	Addresses *ipam.Pool
	ofPods    map[*Pod]*secondAddress
}

type secondAddress struct {
	// ip never changes, since statuses point to it.
	ip netip.Addr
	// held is true while the pod keeps others from having it.
	held bool
}

// SecondIP returns the sandbox's address of the other family, or nil. It lasts as long as IP does, and nobody may change it.
func (p *Pod) SecondIP() *netip.Addr {
	second := &p.runtime.Second
	if p.Template.Spec.HostNetwork && second.NodeIP.IsValid() {
		return new(second.NodeIP)
	}
	if address := second.ofPods[p]; address != nil {
		return &address.ip
	}
	return nil
}

// takeAddresses gives the pod a new address of each family, or none at all.
func (p *Pod) takeAddresses() error {
	first, second := p.runtime.Addresses, p.runtime.Second.Addresses
	ip, free := first.Take()
	if !free {
		return rangeIsFull(0, first)
	}
	if second != nil {
		other, free := second.Take()
		if !free {
			first.Release(ip)
			return rangeIsFull(1, second)
		}
		p.setSecondIP(&secondAddress{ip: other, held: true})
	} else {
		p.forgetSecondIP()
	}
	p.IP = ip
	p.holdsIP = true
	return nil
}

func rangeIsFull(index int, pool *ipam.Pool) error {
	return fmt.Errorf("rpc error: code = Unknown desc = failed to setup network for sandbox: "+
		"failed to allocate for range %d: no IP addresses available in range set: %s", index, pool.Prefix())
}

// RestoreSecondIP follows RestoreSandbox, for a pod whose status shows two addresses.
func (p *Pod) RestoreSecondIP(ip netip.Addr) {
	if p.Template.Spec.HostNetwork || p.Sandbox == NoSandbox {
		return
	}
	// Any pool of the ledger can keep an address from being given out.
	pool := p.runtime.Addresses
	if own := p.runtime.Second.Addresses; own != nil {
		pool = own
	}
	p.setSecondIP(&secondAddress{ip: ip, held: pool.Reserve(ip)})
	if p.Sandbox != SandboxReady {
		p.releaseSecondIP()
	}
}

func (p *Pod) setSecondIP(address *secondAddress) {
	second := &p.runtime.Second
	if second.ofPods == nil {
		second.ofPods = map[*Pod]*secondAddress{}
	}
	second.ofPods[p] = address
}

func (p *Pod) releaseSecondIP() {
	if address := p.runtime.Second.ofPods[p]; address != nil && address.held {
		p.runtime.Addresses.Release(address.ip)
		address.held = false
	}
}

func (p *Pod) forgetSecondIP() {
	p.releaseSecondIP()
	delete(p.runtime.Second.ofPods, p)
}
