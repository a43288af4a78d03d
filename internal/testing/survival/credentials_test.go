package survival

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
)

// These scenes leave out the proxy, so that the API server itself judges the credentials.

const refusedCredentials = "The credentials no longer work"

// rotate waits until the old credentials are refused before it installs new ones.
func (s *scene) rotate(install func()) {
	s.t.Helper()
	s.simulator.WaitForOutput(refusedCredentials, patience)
	s.change()
	install()
	s.converge(time.Now())
}

// trustAccounts makes administrators of the scene's service accounts.
func (s *scene) trustAccounts() {
	s.Expect(s.cluster.Client.RbacV1().ClusterRoleBindings().Create(s.t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: s.name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts:" + s.name}},
	}, metav1.CreateOptions{})).Error().To(Succeed())
	all := rbacv1.PolicyRule{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}}
	s.Eventually(s.cluster.Allows).WithArguments(s.t.Context(), "", "system:serviceaccounts:"+s.name, all).Should(BeTrue())
}

// token makes a service account, and returns a token of its.
func (s *scene) token(account string) string {
	accounts := s.cluster.Client.CoreV1().ServiceAccounts(s.name)
	s.Expect(accounts.Create(s.t.Context(), &v1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: account}}, metav1.CreateOptions{})).Error().To(Succeed())
	token, err := accounts.CreateToken(s.t.Context(), account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	s.Expect(err).To(Succeed())
	return token.Status.Token
}

func rotatedToken(s *scene) {
	s.trustAccounts()
	config := rest.AnonymousClientConfig(s.cluster.RESTConfig())
	config.BearerTokenFile = filepath.Join(s.t.TempDir(), "token")
	issue := func(account string) {
		s.Expect(os.WriteFile(config.BearerTokenFile, []byte(s.token(account)), 0o600)).To(Succeed())
	}
	issue("first")
	s.writeKubeconfig(config)
	s.begin()
	s.Expect(s.cluster.Client.CoreV1().ServiceAccounts(s.name).Delete(s.t.Context(), "first", metav1.DeleteOptions{})).To(Succeed())
	s.rotate(func() { issue("second") })
}

func inKubeconfig(s *scene, certificate, key []byte) {
	config := s.cluster.RESTConfig()
	config.CertData, config.KeyData = certificate, key
	s.writeKubeconfig(config)
}

func inFiles(s *scene, certificate, key []byte) {
	config := rest.AnonymousClientConfig(s.cluster.RESTConfig())
	config.CertFile, config.KeyFile = s.kubeconfig+".crt", s.kubeconfig+".key"
	s.Expect(os.WriteFile(config.CertFile, certificate, 0o600)).To(Succeed())
	s.Expect(os.WriteFile(config.KeyFile, key, 0o600)).To(Succeed())
	s.writeKubeconfig(config)
}

func rotatedCertificate(install func(s *scene, certificate, key []byte)) func(*scene) {
	return func(s *scene) {
		issue := func(lifetime time.Duration) {
			certificate, key := s.certificate(lifetime)
			install(s, certificate, key)
		}
		// The pods come from an earlier run, so that the short certificate need last only for a start.
		issue(time.Hour)
		s.begin()
		// On a busy machine it may not even do that. Then the simulator ends, and gets a longer one.
		for lifetime := 12 * time.Second; !strings.Contains(s.simulator.Output(), refusedCredentials); lifetime *= 2 {
			s.Expect(lifetime).To(BeNumerically("<", patience), "no certificate has lasted for a start")
			s.simulator.Kill()
			issue(lifetime)
			s.launch()
			s.Eventually(s.simulator.Output).Should(Or(ContainSubstring(refusedCredentials), ContainSubstring("does not accept these credentials")))
		}
		s.rotate(func() { issue(time.Hour) })
	}
}

// certificate signs one for an administrator, with the authority of the test's cluster.
func (s *scene) certificate(lifetime time.Duration) (certificatePEM, keyPEM []byte) {
	pki := filepath.Join(s.cluster.Dir(), "pki")
	authority, err := tls.LoadX509KeyPair(filepath.Join(pki, "ca.crt"), filepath.Join(pki, "ca.key"))
	s.Expect(err).To(Succeed())
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.Expect(err).To(Succeed())
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:   pkix.Name{CommonName: s.name, Organization: []string{"system:masters"}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, authority.Leaf, key.Public(), authority.PrivateKey)
	s.Expect(err).To(Succeed())
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	s.Expect(err).To(Succeed())
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyPEM
}
