// Package ipam hands out the make-believe addresses of nodes and pods.
package ipam

import (
	"encoding/binary"
	"net/netip"
)

// Pool hands out the addresses of one range in turn, like the host-local CNI
// plugin, so that a freed address rests for as long as possible.
type Pool struct {
	prefix      netip.Prefix
	first, last uint32 // usable offsets
	cursor      uint32 // the offset that was given out last
	used        map[uint32]struct{}
}

// maxHostBits is how much of a wide range, such as an IPv6 /64, is used.
const maxHostBits = 30

// NewPool returns an empty pool. It keeps back the network, gateway and
// broadcast addresses of a range that is large enough to have them.
func NewPool(prefix netip.Prefix) *Pool {
	p := &Pool{prefix: prefix.Masked(), used: map[uint32]struct{}{}}
	size := uint32(1) << min(prefix.Addr().BitLen()-prefix.Bits(), maxHostBits)
	p.last = size - 1
	if size >= 4 {
		p.first, p.last = 2, size-2
	}
	p.cursor = p.first - 1
	return p
}

// Prefix returns the pool's range.
func (p *Pool) Prefix() netip.Prefix { return p.prefix }

// Size returns how many addresses the pool has in all.
func (p *Pool) Size() int { return int(p.last-p.first) + 1 }

// Take returns a free address, if there is one.
func (p *Pool) Take() (netip.Addr, bool) {
	if len(p.used) >= p.Size() {
		return netip.Addr{}, false
	}
	for {
		if p.cursor++; p.cursor > p.last {
			p.cursor = p.first
		}
		if _, taken := p.used[p.cursor]; !taken {
			p.used[p.cursor] = struct{}{}
			return offsetBy(p.prefix.Addr(), p.cursor), true
		}
	}
}

// Reserve takes a particular address, which an earlier process gave out. It
// reports whether the address was the pool's and free.
func (p *Pool) Reserve(addr netip.Addr) bool {
	offset, ok := p.offset(addr)
	if _, taken := p.used[offset]; !ok || taken {
		return false
	}
	p.used[offset] = struct{}{}
	if p.cursor+1 <= offset {
		p.cursor = offset
	}
	return true
}

// Release frees an address that Take or Reserve gave.
func (p *Pool) Release(addr netip.Addr) {
	if offset, ok := p.offset(addr); ok {
		delete(p.used, offset)
	}
}

func (p *Pool) offset(addr netip.Addr) (uint32, bool) {
	offset := low32(addr) - low32(p.prefix.Addr())
	return offset, offset >= p.first && offset <= p.last && offsetBy(p.prefix.Addr(), offset) == addr
}

func low32(addr netip.Addr) uint32 {
	b := addr.As16()
	return binary.BigEndian.Uint32(b[12:])
}

func offsetBy(base netip.Addr, offset uint32) netip.Addr {
	b := base.As16()
	binary.BigEndian.PutUint32(b[12:], low32(base)+offset)
	return netip.AddrFrom16(b).Unmap()
}
