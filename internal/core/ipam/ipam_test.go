package ipam

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
)

func TestRanges(t *testing.T) {
	for prefix, want := range map[string]string{
		"10.0.0.9/32":           "10.0.0.9",
		"10.0.0.8/31":           "10.0.0.8 10.0.0.9",
		"10.0.0.8/30":           "10.0.0.10",
		"10.0.0.13/29":          "10.0.0.10 10.0.0.11 10.0.0.12 10.0.0.13 10.0.0.14",
		"255.255.255.254/31":    "255.255.255.254 255.255.255.255",
		"0.0.0.0/0":             "0.0.0.2 0.0.0.3 0.0.0.4 0.0.0.5 0.0.0.6 0.0.0.7",
		"fd00::1/128":           "fd00::1",
		"fd00::1:ffff:fffc/126": "fd00::1:ffff:fffe",
		"fd00:0:0:7::/64":       "fd00:0:0:7::2 fd00:0:0:7::3 fd00:0:0:7::4 fd00:0:0:7::5 fd00:0:0:7::6 fd00:0:0:7::7",
	} {
		p := NewPool(netip.MustParsePrefix(prefix))
		var got []string
		for range 6 {
			if addr, ok := p.Take(); ok {
				got = append(got, addr.String())
			}
		}
		if strings.Join(got, " ") != want || min(p.Size(), 6) != len(got) {
			t.Errorf("%s of size %d gave %s, want %s", prefix, p.Size(), got, want)
		}
	}
}

func TestNoAddressIsGivenTwice(t *testing.T) {
	for _, text := range []string{"10.0.0.32/27", "fd00::20/123"} {
		prefix, r := netip.MustParsePrefix(text), rand.New(rand.NewPCG(1, 0))
		p, held, exhausted := NewPool(prefix), map[netip.Addr]bool{}, 0
		for range 10_000 {
			offset := r.IntN(40) - 4
			addr := offsetBy(prefix.Addr(), uint32(offset))
			switch r.IntN(5) {
			case 0:
				taken, ok := p.Take()
				if ok != (len(held) < 29) || ok && (held[taken] || !prefix.Contains(taken)) {
					t.Fatalf("%s: Take gave %v, %v while %v are held", text, taken, ok, held)
				}
				if ok {
					held[taken] = true
				} else {
					exhausted++
				}
			case 1:
				if offset < 2 || offset > 30 {
					// What the pool would never give takes none of its room.
					p.Reserve(addr)
				} else if p.Reserve(addr) == held[addr] {
					t.Fatalf("%s: Reserve(%v) is not %v", text, addr, !held[addr])
				} else {
					held[addr] = true
				}
			case 2:
				p.Release(addr)
				delete(held, addr)
			default: // addresses that end as the pool's do
				for _, other := range []netip.Addr{{}, netip.MustParseAddr("fd01::25"), netip.MustParseAddr("fd00::a00:25")} {
					p.Release(other)
					if p.Reserve(other) != other.IsValid() {
						t.Fatalf("%s: Reserve(%v) is not %v", text, other, other.IsValid())
					}
				}
			}
		}
		if exhausted == 0 {
			t.Errorf("%s never ran out", text)
		}
	}
}

func TestFreedAddressesRest(t *testing.T) {
	p := NewPool(netip.MustParsePrefix("10.0.0.0/29"))
	p.Reserve(netip.MustParseAddr("10.0.0.4"))
	p.Reserve(netip.MustParseAddr("10.0.0.2"))
	var got []netip.Addr
	for range 4 {
		addr, _ := p.Take()
		p.Release(addr)
		got = append(got, addr)
	}
	if fmt.Sprint(got) != "[10.0.0.5 10.0.0.6 10.0.0.3 10.0.0.5]" {
		t.Errorf("got %v", got)
	}
}

func TestDefaultBlocks(t *testing.T) {
	taken := map[Block]bool{}
	for i := range blocks {
		b := ChooseBlock(fmt.Sprint("group-", i), taken)
		if taken[b] || b.Nodes().Overlaps(b.Pods()) || NewPool(b.Pods()).Size() < 150_000 || NewPool(b.Nodes()).Size() < 65_000 {
			t.Fatalf("group %d has nodes in %v and pods in %v; taken: %v", i, b.Nodes(), b.Pods(), taken[b])
		}
		taken[b] = true
		// Since both ends of both ranges lead back to the block, no two blocks overlap.
		for _, prefix := range []netip.Prefix{b.Nodes(), b.Pods()} {
			for _, addr := range []netip.Addr{prefix.Addr(), offsetBy(prefix.Addr(), 1<<(32-prefix.Bits())-1)} {
				if got, ok := BlockOf(addr); !ok || got != b || !addr.IsGlobalUnicast() {
					t.Fatalf("%v of block %d is in block %d, %v", addr, b, got, ok)
				}
			}
		}
	}
	if b := ChooseBlock("one more", taken); b >= blocks {
		t.Errorf("with all taken, got block %d", b)
	}
	if _, ok := BlockOf(netip.MustParseAddr("10.0.0.1")); ok || ChooseBlock("a", nil) == ChooseBlock("b", nil) {
		t.Error("a real address is in a block, or two groups that cannot see each other share one")
	}
}
