package localcluster

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// prepareCredentials makes the keys, the components' kubeconfigs and the
// supervisor's own clients.
func (c *Cluster) prepareCredentials() error {
	pairs, err := ensurePKI(c.folder.path(pkiDir), time.Now())
	if err != nil {
		return err
	}
	configFor := func(user credential) *rest.Config {
		return &rest.Config{
			Host: c.ports.serving[APIServer].url(),
			TLSClientConfig: rest.TLSClientConfig{
				CAData:   pairs[clusterCA].certPEM,
				CertData: pairs[user].certPEM,
				KeyData:  pairs[user].keyPEM,
			},
		}
	}
	for _, component := range []Component{ControllerManager, Scheduler} {
		if err := writeKubeconfig(c.componentKubeconfig(component), configFor(clientCredential(component)), ""); err != nil {
			return err
		}
	}
	c.keys, c.admin = pairs, configFor(admin)
	c.client = newClient(pairs[clusterCA], pairs[admin])
	c.etcd = newClient(pairs[etcdCA], pairs[etcdClient])
	return nil
}

func (c *Cluster) componentKubeconfig(component Component) string {
	return c.folder.path(runDir, string(component)+".kubeconfig")
}

// writeKubeconfig embeds the credentials, so the file can be copied anywhere.
// With an egress socket, a simulator that uses it can serve the kubelet's API.
func writeKubeconfig(path string, config *rest.Config, egressSocket string) error {
	const name = "kubeletsim"
	cluster := &clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}
	if egressSocket != "" {
		if err := tunnel.Announce(cluster, egressSocket); err != nil {
			return err
		}
	}
	data, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
	})
	if err != nil {
		return err
	}
	return writeFile(path, data)
}

// newClient returns a client that uses no proxy.
func newClient(authority, user *keyPair) *http.Client {
	roots := x509.NewCertPool()
	roots.AddCert(authority.tls.Leaf)
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{user.tls}, MinVersion: tls.VersionTLS12},
	}}
}
