package ipam

import (
	"net/netip"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
)

// Block is one group's share of 240.0.0.0/4, the range that is reserved for
// future use and that no router forwards. Each block is a /13: its first /16
// is for nodes, and its second /14 for pods.
type Block uint16

const (
	blockBits = 13
	// The last block is left out: it holds the broadcast address.
	blocks = 1<<(blockBits-4) - 1
)

var (
	reserved = netip.MustParsePrefix("240.0.0.0/4")
	// reservedV6 holds the IPv6 ranges of all blocks.
	reservedV6 = netip.MustParsePrefix("fd6b:7369:6d00::/40")
)

// IsReserved reports whether an address of either family is among those that the blocks share out.
func IsReserved(addr netip.Addr) bool { return reserved.Contains(addr) || reservedV6.Contains(addr) }

// BlockOf returns the block that holds addr, if one does.
func BlockOf(addr netip.Addr) (Block, bool) {
	if !reserved.Contains(addr) {
		return 0, false
	}
	return Block((low32(addr) - low32(reserved.Addr())) >> (32 - blockBits)), true
}

// OverlapsOtherBlocks reports whether a range has addresses of any block but own.
func OverlapsOtherBlocks(prefix netip.Prefix, own Block) bool {
	block, _ := BlockOf(prefix.Addr())
	return prefix.Overlaps(reserved) && (block != own || prefix.Bits() < blockBits)
}

// ChooseBlock returns the block that a group's name leads to, or the next one
// that other groups have not taken.
func ChooseBlock(group string, taken map[Block]bool) Block {
	b := Block(draw.Key(0).Of(group).Below(blocks))
	for tries := 0; taken[b] && tries < blocks; tries++ {
		b = (b + 1) % blocks
	}
	return b
}

// Nodes returns the block's range for nodes.
func (b Block) Nodes() netip.Prefix { return netip.PrefixFrom(b.at(0), 16) }

// Pods returns the block's range for pods.
func (b Block) Pods() netip.Prefix { return netip.PrefixFrom(b.at(1<<18), 14) }

// NodesV6 returns the block's IPv6 range for nodes.
func (b Block) NodesV6() netip.Prefix { return b.v6(0) }

// PodsV6 returns the block's IPv6 range for pods.
func (b Block) PodsV6() netip.Prefix { return b.v6(1) }

// PodsLike returns the block's range for pods that is of the same family as another range.
func (b Block) PodsLike(other netip.Prefix) netip.Prefix {
	if other.Addr().Is6() {
		return b.PodsV6()
	}
	return b.Pods()
}

// v6 returns fd6b:7369:6d0P:BLOCK::/64. Such addresses are for local use, and the Internet does not route them.
func (b Block) v6(part byte) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom16([16]byte{0xfd, 0x6b, 0x73, 0x69, 0x6d, part, byte(b >> 8), byte(b)}), 64)
}

func (b Block) at(offset uint32) netip.Addr {
	return offsetBy(reserved.Addr(), uint32(b)<<(32-blockBits)+offset)
}
