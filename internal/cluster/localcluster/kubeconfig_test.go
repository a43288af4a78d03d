package localcluster

import (
	"crypto/x509"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestTrustedClients(t *testing.T) {
	g, now := NewWithT(t), time.Now()
	pairs, err := ensurePKI(t.TempDir(), now)
	g.Expect(err).NotTo(HaveOccurred())
	roots := x509.NewCertPool()
	g.Expect(roots.AppendCertsFromPEM(trustedClients(pairs))).To(BeTrue())
	verify := func(pair *keyPair, at time.Time) ([][]*x509.Certificate, error) {
		return pair.tls.Leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: at, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	}
	g.Expect(verify(pairs[admin], now)).To(HaveExactElements(HaveLen(1)), "no signature is checked")
	g.Expect(verify(pairs[kubeletClient], now)).To(HaveExactElements(HaveLen(2)), "the authority's other clients are let in as ever")
	g.Expect(verify(pairs[admin], now.AddDate(11, 0, 0))).Error().To(MatchError(ContainSubstring("expired")))
	g.Expect(verify(pairs[etcdClient], now)).Error().To(HaveOccurred())

	minted, err := issue(certificateSpec{user: "somebody", group: "system:masters"}, pairs[clientCredential(Scheduler)], now)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(verify(minted, now)).Error().To(HaveOccurred(), "a trusted client is no authority")
}
