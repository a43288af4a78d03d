package ipam

import (
	"maps"
	"net/netip"
	"slices"
)

// Ledger records which addresses are in use. Pools that share one never give
// out the same address, however their ranges overlap.
type Ledger struct {
	// given holds the addresses that were taken or reserved, each with the pool that it counts against, or nil.
	given map[[16]byte]*Pool
	// held counts the other users of each address.
	held map[[16]byte]int32
	// fences counts the ranges from which others give out addresses, and fenceBits lists their lengths.
	fences    map[netip.Prefix]int
	fenceBits []int
	// crowded holds the pools whose last search found nothing, so that they need not search again.
	crowded map[*Pool]bool
}

// NewLedger returns one in which every address is free.
func NewLedger() *Ledger {
	return &Ledger{given: map[[16]byte]*Pool{}, held: map[[16]byte]int32{}, fences: map[netip.Prefix]int{}, crowded: map[*Pool]bool{}}
}

// Users returns how many use an address.
func (l *Ledger) Users(addr netip.Addr) int {
	users := int(l.held[addr.As16()])
	if _, given := l.given[addr.As16()]; given {
		users++
	}
	return users
}

// Hold keeps the pools from giving out an address that somebody has already. It ignores the zero address.
func (l *Ledger) Hold(addr netip.Addr) {
	if addr.IsValid() {
		l.held[addr.As16()]++
	}
}

// Unhold undoes one Hold.
func (l *Ledger) Unhold(addr netip.Addr) {
	if !addr.IsValid() {
		return
	}
	l.held[addr.As16()]--
	if l.held[addr.As16()] == 0 {
		delete(l.held, addr.As16())
		l.freed(addr)
	}
}

func (l *Ledger) freed(addr netip.Addr) {
	maps.DeleteFunc(l.crowded, func(p *Pool, _ bool) bool { return p.prefix.Contains(addr) })
}

// Fence keeps the pools out of a range from which somebody else gives out addresses. It ignores the zero range.
func (l *Ledger) Fence(prefix netip.Prefix) {
	if !prefix.IsValid() {
		return
	}
	l.fences[prefix.Masked()]++
	if !slices.Contains(l.fenceBits, prefix.Bits()) {
		l.fenceBits = append(l.fenceBits, prefix.Bits())
	}
}

// Unfence undoes one Fence.
func (l *Ledger) Unfence(prefix netip.Prefix) {
	if !prefix.IsValid() {
		return
	}
	prefix = prefix.Masked()
	l.fences[prefix]--
	if l.fences[prefix] == 0 {
		delete(l.fences, prefix)
		clear(l.crowded)
	}
}

// fencedAfter reports whether an address is fenced, and how many of those that follow it are in the same fence.
func (l *Ledger) fencedAfter(addr netip.Addr) (uint32, bool) {
	for _, bits := range l.fenceBits {
		if prefix, err := addr.Prefix(bits); err == nil && l.fences[prefix] > 0 {
			hostMask := uint32(1)<<(addr.BitLen()-bits) - 1
			return hostMask &^ low32(addr), true
		}
	}
	return 0, false
}
