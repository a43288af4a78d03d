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

var reserved = netip.MustParsePrefix("240.0.0.0/4")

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

func (b Block) at(offset uint32) netip.Addr {
	return offsetBy(reserved.Addr(), uint32(b)<<(32-blockBits)+offset)
}
