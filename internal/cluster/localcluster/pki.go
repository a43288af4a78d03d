package localcluster

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// A credential names a key and its certificate in the folder pkiDir.
type credential string

const (
	// There are several authorities, since anyone who may approve a
	// CertificateSigningRequest gets a certificate from the first, and that
	// must neither open etcd nor let them name any user in a header.
	clusterCA    credential = "ca"
	etcdCA       credential = "etcd-ca"
	frontProxyCA credential = "front-proxy-ca"
	// standInCA signs for simulated pods, and for the processes that intercept them.
	standInCA credential = "stand-in-ca"

	admin            credential = "admin"
	kubeletClient    credential = "kubelet-client"
	etcdServer       credential = "etcd"
	etcdClient       credential = "etcd-client"
	frontProxyClient credential = "front-proxy-client"
	metricsServer    credential = "metrics-api"
	serviceAccounts  credential = "service-accounts" // only its key is used
)

func servingCredential(component Component) credential { return credential(component) }
func clientCredential(component Component) credential  { return credential(component + "-client") }

func (c credential) certFile() string { return string(c) + ".crt" }
func (c credential) keyFile() string  { return string(c) + ".key" }

// certificateSpec describes a credential. One with no issuer is an authority.
type certificateSpec struct {
	name        credential
	issuer      credential
	user, group string
	server      bool
	// hosts are a server's names, beside those of loopback.
	hosts []string
}

// certificates lists issuers before what they issue.
var certificates = []certificateSpec{
	{name: clusterCA},
	{name: etcdCA},
	{name: frontProxyCA},
	{name: standInCA},
	{name: serviceAccounts},
	{name: admin, issuer: clusterCA, user: "kubeletsim-admin", group: "system:masters"},
	{name: kubeletClient, issuer: clusterCA, user: "kube-apiserver-kubelet-client", group: "system:masters"},
	{name: clientCredential(ControllerManager), issuer: clusterCA, user: "system:kube-controller-manager"},
	{name: clientCredential(Scheduler), issuer: clusterCA, user: "system:kube-scheduler"},
	{name: servingCredential(APIServer), issuer: clusterCA, server: true},
	{name: servingCredential(ControllerManager), issuer: clusterCA, server: true},
	{name: servingCredential(Scheduler), issuer: clusterCA, server: true},
	{name: metricsServer, issuer: clusterCA, server: true},
	{name: etcdServer, issuer: etcdCA, server: true},
	{name: etcdClient, issuer: etcdCA},
	{name: frontProxyClient, issuer: frontProxyCA},
}

type keyPair struct {
	certPEM, keyPEM []byte
	tls             tls.Certificate
}

// ensurePKI loads the credentials in dir. It makes those that are missing, not
// valid now or not from their issuer, so it also finishes a half-made folder.
func ensurePKI(dir string, now time.Time) (map[credential]*keyPair, error) {
	pairs := map[credential]*keyPair{}
	for _, spec := range certificates {
		issuer := pairs[spec.issuer]
		pair, err := loadKeyPair(dir, spec.name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: %w; delete that file to have it made anew", spec.name.certFile(), err)
		}
		if err != nil || !pair.usable(issuer, now) {
			if pair, err = issue(spec, issuer, now); err != nil {
				return nil, err
			}
			certPath, keyPath := filepath.Join(dir, spec.name.certFile()), filepath.Join(dir, spec.name.keyFile())
			// No crash may leave a certificate beside a key that is not its own.
			if err := os.RemoveAll(certPath); err != nil {
				return nil, err
			}
			if err := writeFile(keyPath, pair.keyPEM); err != nil {
				return nil, err
			}
			if err := writeFile(certPath, pair.certPEM); err != nil {
				return nil, err
			}
		}
		pairs[spec.name] = pair
	}
	return pairs, nil
}

func loadKeyPair(dir string, name credential) (*keyPair, error) {
	certPEM, certErr := os.ReadFile(filepath.Join(dir, name.certFile()))
	keyPEM, keyErr := os.ReadFile(filepath.Join(dir, name.keyFile()))
	if err := cmp.Or(certErr, keyErr); err != nil {
		return nil, err
	}
	return parseKeyPair(certPEM, keyPEM)
}

func parseKeyPair(certPEM, keyPEM []byte) (*keyPair, error) {
	parsed, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, err
	}
	return &keyPair{certPEM: certPEM, keyPEM: keyPEM, tls: parsed}, nil
}

func (p *keyPair) usable(issuer *keyPair, now time.Time) bool {
	cert := p.tls.Leaf
	return now.After(cert.NotBefore) && now.Before(cert.NotAfter) &&
		(issuer == nil || cert.CheckSignatureFrom(issuer.tls.Leaf) == nil)
}

// issue makes an ECDSA key, which takes microseconds where RSA takes a tenth of
// a second, and its certificate. A nil issuer makes an authority.
func issue(spec certificateSpec, issuer *keyPair, now time.Time) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: cmp.Or(spec.user, string(spec.name))},
		NotBefore:             now.Add(-24 * time.Hour),
		NotAfter:              now.AddDate(10, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
	if spec.group != "" {
		template.Subject.Organization = []string{spec.group}
	}
	var signer crypto.PrivateKey = key
	parent := template
	if issuer == nil {
		template.IsCA = true
		template.KeyUsage |= x509.KeyUsageCertSign
	} else {
		parent, signer = issuer.tls.Leaf, issuer.tls.PrivateKey
		template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	}
	if spec.server {
		template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
		template.IPAddresses = []net.IP{net.ParseIP(loopback), net.IPv6loopback}
		template.DNSNames = append([]string{"localhost"}, spec.hosts...)
	}
	if spec.name == servingCredential(APIServer) {
		template.IPAddresses = append(template.IPAddresses, kubernetesServiceIP)
		template.DNSNames = append(template.DNSNames,
			"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local")
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	return parseKeyPair(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyPEM)
}
