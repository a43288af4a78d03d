package ipam_test

import (
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
)

func drain(p *ipam.Pool) (all []netip.Addr) {
	for addr, ok := p.Take(); ok; addr, ok = p.Take() {
		all = append(all, addr)
	}
	return all
}

func TestSharesMakeUpTheRangeOnce(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{"10.0.0.0/32", "10.0.0.0/31", "10.0.0.0/30", "10.0.0.1/27", "fd00::/123"} {
		prefix := netip.MustParsePrefix(text)
		whole := drain(ipam.NewPool(prefix))
		for shares := 1; shares < 40; shares++ {
			var all []netip.Addr
			for share := range shares {
				own := drain(ipam.NewPool(prefix).Share(share, shares))
				all = append(all, own...)
				// What other shards have given out takes none of this one's room.
				again := ipam.NewPool(prefix).Share(share, shares)
				for _, addr := range whole[:len(whole)/2] {
					g.Expect(again.Reserve(addr)).To(BeTrue())
					if len(own) > 0 && own[0] == addr {
						own = own[1:]
					}
				}
				g.Expect(drain(again)).To(ConsistOf(own))
			}
			g.Expect(all).To(ConsistOf(whole), "%s in %d", text, shares)
		}
	}
}

func TestOverflow(t *testing.T) {
	g, warnings := NewWithT(t), 0
	ledger := ipam.NewLedger()
	p := ledger.NewPool(netip.MustParsePrefix("10.0.0.0/30"))
	p.OverflowInto(ledger.NewPool(netip.MustParsePrefix("10.1.0.0/29")), func() { warnings++ })
	held := netip.MustParseAddr("10.1.0.3")
	g.Expect(p.Reserve(held)).To(BeTrue())
	g.Expect(drain(p)).To(And(HaveLen(5), Not(ContainElement(held))))
	p.Release(held)
	g.Expect(drain(p)).To(ConsistOf(held))
	g.Expect(warnings).To(Equal(1))
}
