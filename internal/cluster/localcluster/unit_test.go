package localcluster

import (
	"context"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
)

func TestUserArgumentsReplaceDefaults(t *testing.T) {
	g := NewWithT(t)
	defaults := []string{"--authorization-mode=Node,RBAC", "--secure-port=1", "--v=0"}
	g.Expect(mergeArguments(defaults, nil)).To(Equal(defaults))
	g.Expect(mergeArguments(defaults, []string{"--secure_port", "2", "-v=4"})).To(HaveExactElements(defaults[0], "--secure_port", "2", "-v=4"))
	g.Expect(mergeArguments(defaults, []string{"--authorization-config=v"})).To(HaveExactElements(defaults[1], defaults[2], "--authorization-config=v"))
}

func TestFixedPort(t *testing.T) {
	g := NewWithT(t)
	choose := func(args ...string) (ports, error) {
		return choosePorts(t.Context(), 0, map[Component]Override{APIServer: {Args: args}})
	}
	free, err := choose()
	g.Expect(err).NotTo(HaveOccurred())
	number := free.etcdPeer.number
	fixed, err := choose("--secure-port=1", "--secure-port", strconv.Itoa(number))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(fixed.serving[APIServer].number).To(Equal(number))
	g.Expect(choose("--secure-port=0")).Error().To(MatchError(ContainSubstring("1 to 65535")))

	g.Expect(free.lost(Etcd)).To(BeFalse())
	stranger, err := net.Listen("tcp", free.etcdPeer.address())
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = stranger.Close() }()
	g.Expect(free.lost(Etcd)).To(BeTrue())
	g.Expect(choose("--secure-port=" + strconv.Itoa(number))).Error().To(MatchError(ContainSubstring("in use")))
}

func TestAChosenPortIsNotChosenAgainUntilItIsGivenUp(t *testing.T) {
	g := NewWithT(t)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	// By chance alone, so many draws would hold the same port twice in all but one of 3,000 runs.
	const draws = 400
	chosen := map[int]bool{}
	var last port
	for range draws {
		var err error
		last, err = freePort(ctx, nil)
		g.Expect(err).NotTo(HaveOccurred())
		chosen[last.number] = true
	}
	g.Expect(chosen).To(HaveLen(draws))
	g.Expect(last.probe()).To(Succeed(), "its component can bind it")
	giveUp()
	g.Eventually(func() error { return last.reserve(t.Context()) }, time.Minute).Should(Succeed())
}

func TestOnlyLoopbackIsDialled(t *testing.T) {
	for target, want := range map[string]bool{
		"127.0.0.1:443": true, "127.9.9.9:1": true, "[::1]:443": true, "localhost:443": true, "LocalHost.:443": true,
		"10.96.0.1:443": false, "240.0.0.1:10250": false, "0.0.0.0:443": false, ":443": false, "127.0.0.1": false,
		"sim-0:10250": false, "localhost.example:443": false,
	} {
		if _, got := loopbackAddress(target); got != want {
			t.Errorf("loopbackAddress(%q) = %t, want %t", target, got, want)
		}
	}
}

func TestSimulatedAddressesOfBothFamiliesAreKnown(t *testing.T) {
	g := NewWithT(t)
	for _, block := range []ipam.Block{0, 300} {
		for _, prefix := range []netip.Prefix{block.Nodes(), block.Pods(), block.NodesV6(), block.PodsV6()} {
			g.Expect(IsSimulated(prefix.Addr().Next())).To(BeTrue(), prefix.String())
		}
	}
	for text, want := range map[string]bool{
		"10.96.0.1": true, "fd00:96::1": true, "::ffff:10.96.0.1": true, "::ffff:240.0.0.1": true,
		"127.0.0.1": false, "::1": false, "10.97.0.1": false, "fd00:97::1": false,
	} {
		g.Expect(IsSimulated(netip.MustParseAddr(text))).To(Equal(want), text)
	}
}

func TestCredentialsAreKeptOrMended(t *testing.T) {
	g, dir, now := NewWithT(t), t.TempDir(), time.Now()
	previous, err := ensurePKI(dir, now)
	g.Expect(err).NotTo(HaveOccurred())
	renewed := func(now time.Time) (names []credential) {
		pairs, err := ensurePKI(dir, now)
		g.Expect(err).NotTo(HaveOccurred())
		for name, pair := range pairs {
			if !pair.tls.Leaf.Equal(previous[name].tls.Leaf) {
				names = append(names, name)
			}
		}
		previous = pairs
		return names
	}
	g.Expect(renewed(now)).To(BeEmpty())
	g.Expect(os.Remove(filepath.Join(dir, etcdCA.certFile()))).To(Succeed())
	g.Expect(renewed(now)).To(ConsistOf(etcdCA, etcdServer, etcdClient))
	g.Expect(renewed(now.AddDate(11, 0, 0))).To(HaveLen(len(certificates)))

	g.Expect(os.WriteFile(filepath.Join(dir, admin.certFile()), []byte("damaged"), 0o600)).To(Succeed())
	g.Expect(ensurePKI(dir, now)).Error().To(MatchError(ContainSubstring(admin.certFile())))
}

func TestAnotherBuildOfTheSameProgramIsRecognised(t *testing.T) {
	g := NewWithT(t)
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	link := filepath.Join(t.TempDir(), "other")
	g.Expect(os.Symlink(self, link)).To(Succeed())
	g.Expect(sameProgram(link, self)).To(BeTrue())

	script := filepath.Join(t.TempDir(), "wrapper")
	g.Expect(os.WriteFile(script, []byte("#!/bin/sh\n"), 0o755)).To(Succeed())
	g.Expect(sameProgram(script, self)).To(BeFalse())
	g.Expect(sameProgram(script, script)).To(BeFalse())
}
