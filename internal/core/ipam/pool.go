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
	ledger      *Ledger
	// given counts the addresses that the ledger has against this pool.
	given int
	// Of the usable offsets, the pool has those that leave share when divided by shares.
	share, shares uint32

	// next, if set, serves when others have the rest of the range. If overflows is
	// true, it also serves when the pool has given out all of the range itself.
	next      *Pool
	overflows bool
	// warn, if set, is called when next first serves.
	warn func()
}

// maxHostBits is how much of a wide range, such as an IPv6 /64, is used.
const maxHostBits = 30

// NewPool returns an empty pool with a ledger of its own.
func NewPool(prefix netip.Prefix) *Pool { return NewLedger().NewPool(prefix) }

// NewPool returns a pool that has given out nothing. It keeps back the network,
// gateway and broadcast addresses of a range that is large enough to have them.
func (l *Ledger) NewPool(prefix netip.Prefix) *Pool {
	p := &Pool{prefix: prefix.Masked(), ledger: l, shares: 1}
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

// YieldTo makes another pool of the ledger serve when other users leave p no address.
// warn, if set, is called the first time.
func (p *Pool) YieldTo(next *Pool, warn func()) {
	p.next = next
	p.warn = warn
}

// OverflowInto is YieldTo, and also covers the case that p has given out all its addresses.
func (p *Pool) OverflowInto(next *Pool, warn func()) {
	p.YieldTo(next, warn)
	p.overflows = true
}

// Prefix returns the pool's range.
func (p *Pool) Prefix() netip.Prefix { return p.prefix }

// Size returns how many addresses the pool has in all.
func (p *Pool) Size() int {
	below := func(end uint32) int { return int((end + p.shares - 1 - p.share) / p.shares) }
	return below(p.last+1) - below(p.first)
}

// Take returns a free address, if there is one.
func (p *Pool) Take() (netip.Addr, bool) {
	usedUp := p.given >= p.Size()
	if !usedUp && !p.ledger.crowded[p] {
		if addr, ok := p.search(); ok {
			p.ledger.given[addr.As16()] = p
			p.given++
			return addr, true
		}
		p.ledger.crowded[p] = true
	}
	if p.next == nil || usedUp && !p.overflows {
		return netip.Addr{}, false
	}
	if p.warn != nil {
		p.warn()
		p.warn = nil
	}
	return p.next.Take()
}

// search moves the cursor to the next free address, at most once round the range.
func (p *Pool) search() (netip.Addr, bool) {
	for left := int64(p.last-p.first) + 1; left > 0; left-- {
		p.cursor++
		if p.cursor > p.last {
			p.cursor = p.first
		}
		if p.cursor%p.shares != p.share {
			continue
		}
		addr := offsetBy(p.prefix.Addr(), p.cursor)
		if rest, fenced := p.ledger.fencedAfter(addr); fenced {
			rest = min(rest, p.last-p.cursor)
			p.cursor += rest
			left -= int64(rest)
		} else if p.ledger.Users(addr) == 0 {
			return addr, true
		}
	}
	return netip.Addr{}, false
}

// Reserve takes a particular address, which an earlier process gave out, and reports whether it was free
// to take. It may lie outside the pool's range: another pool of the ledger must not give it out either.
func (p *Pool) Reserve(addr netip.Addr) bool {
	if _, given := p.ledger.given[addr.As16()]; given || !addr.IsValid() {
		return false
	}
	p.ledger.given[addr.As16()] = nil
	for pool := p; pool != nil; pool = pool.next {
		offset, inRange := pool.offset(addr)
		if !inRange {
			continue
		}
		// The cursor may be just before 0, which wraps round.
		if pool.cursor+1 <= offset {
			pool.cursor = offset
		}
		if offset%pool.shares == pool.share {
			p.ledger.given[addr.As16()] = pool
			pool.given++
		}
		break
	}
	return true
}

// Release frees an address that Take or Reserve gave, of any pool of the ledger.
func (p *Pool) Release(addr netip.Addr) {
	if giver := p.ledger.given[addr.As16()]; giver != nil {
		giver.given--
	}
	delete(p.ledger.given, addr.As16())
	p.ledger.freed(addr)
}

// OfOtherShare reports whether an address falls to another share of the range of p, or of a pool that it yields to.
func (p *Pool) OfOtherShare(addr netip.Addr) bool {
	if offset, inRange := p.offset(addr); inRange {
		return offset%p.shares != p.share
	}
	return p.next != nil && p.next.OfOtherShare(addr)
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
