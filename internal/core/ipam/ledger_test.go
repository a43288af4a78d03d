package ipam_test

import (
	"fmt"
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
)

func TestAPoolYieldsOnlyToOtherUsers(t *testing.T) {
	g := NewWithT(t)
	ledger := ipam.NewLedger()
	spare := ledger.NewPool(netip.MustParsePrefix("10.1.0.0/30"))
	pool := func() *ipam.Pool {
		p := ledger.NewPool(netip.MustParsePrefix("10.0.0.0/29"))
		p.YieldTo(spare, nil)
		return p
	}
	first, second := pool(), pool()
	g.Expect(drain(first)).To(HaveLen(5))
	g.Expect(fmt.Sprint(drain(second))).To(Equal("[10.1.0.2]"))
	first.Release(netip.MustParseAddr("10.0.0.4"))
	g.Expect(fmt.Sprint(drain(second))).To(Equal("[10.0.0.4]"))
}

func TestFencesAndHolds(t *testing.T) {
	g := NewWithT(t)
	ledger := ipam.NewLedger()
	fence, held := netip.MustParsePrefix("10.0.0.4/30"), netip.MustParseAddr("10.0.0.9")
	ledger.Fence(fence)
	ledger.Hold(held)
	p := ledger.NewPool(netip.MustParsePrefix("10.0.0.0/28"))
	g.Expect(fmt.Sprint(drain(p))).To(Equal("[10.0.0.2 10.0.0.3 10.0.0.8 10.0.0.10 10.0.0.11 10.0.0.12 10.0.0.13 10.0.0.14]"))
	ledger.Unhold(held)
	g.Expect(drain(p)).To(ConsistOf(held))
	ledger.Unfence(fence)
	g.Expect(drain(p)).To(HaveLen(4))

	wide := netip.MustParsePrefix("fd00::/64")
	ledger.Fence(wide)
	g.Expect(drain(ledger.NewPool(wide))).To(BeEmpty())
}
