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
	// Of the usable offsets, the pool has those that leave share when divided by shares.
	share, shares uint32

	// overflow, if set, serves when the range is used up. overflowed is called the first time.
	overflow   *Pool
	overflowed func()
}

// maxHostBits is how much of a wide range, such as an IPv6 /64, is used.
const maxHostBits = 30

// NewPool returns an empty pool. It keeps back the network, gateway and
// broadcast addresses of a range that is large enough to have them.
func NewPool(prefix netip.Prefix) *Pool {
	p := &Pool{prefix: prefix.Masked(), used: map[uint32]struct{}{}, shares: 1}
	size := uint32(1) << min(prefix.Addr().BitLen()-prefix.Bits(), maxHostBits)
	p.last = size - 1
	if size >= 4 {
		p.first, p.last = 2, size-2
	}
	p.cursor = p.first - 1
	return p
}

// Share keeps a new pool to one of so many parts of its range, which have no address in common.
func (p *Pool) Share(share, shares int) *Pool {
	p.share, p.shares = uint32(share), uint32(max(shares, 1))
	return p
}

// OverflowInto makes another pool serve when p has no address left. warn is called the first time.
func (p *Pool) OverflowInto(overflow *Pool, warn func()) { p.overflow, p.overflowed = overflow, warn }

// Prefix returns the pool's range.
func (p *Pool) Prefix() netip.Prefix { return p.prefix }

// Size returns how many addresses the pool has in all.
func (p *Pool) Size() int {
	below := func(end uint32) int { return int((end + p.shares - 1 - p.share) / p.shares) }
	return below(p.last+1) - below(p.first)
}

// Take returns a free address, if there is one.
func (p *Pool) Take() (netip.Addr, bool) {
	if len(p.used) >= p.Size() {
		if p.overflow == nil {
			return netip.Addr{}, false
		}
		if warn := p.overflowed; warn != nil {
			p.overflowed = nil
			warn()
		}
		return p.overflow.Take()
	}
	for {
		if p.cursor++; p.cursor > p.last {
			p.cursor = p.first
		}
		if _, taken := p.used[p.cursor]; !taken && p.cursor%p.shares == p.share {
			p.used[p.cursor] = struct{}{}
			return offsetBy(p.prefix.Addr(), p.cursor), true
		}
	}
}

// Reserve takes a particular address, which an earlier process gave out. It
// reports whether the address was the pool's and free.
func (p *Pool) Reserve(addr netip.Addr) bool {
	offset, ok := p.offset(addr)
	if !ok && p.overflow != nil {
		return p.overflow.Reserve(addr)
	}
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
	} else if p.overflow != nil {
		p.overflow.Release(addr)
	}
}

func (p *Pool) offset(addr netip.Addr) (uint32, bool) {
	offset := low32(addr) - low32(p.prefix.Addr())
	return offset, offset >= p.first && offset <= p.last && offset%p.shares == p.share && offsetBy(p.prefix.Addr(), offset) == addr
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
