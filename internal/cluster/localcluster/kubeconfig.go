package localcluster

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"net/http"
	"os"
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
		if err := writeKubeconfig(c.componentKubeconfig(component), clientcmdapi.NewConfig(), configFor(clientCredential(component)), "", defaultContext); err != nil {
			return err
		}
	}
	if err := writeFile(c.folder.path(runDir, trustedClientsFile), trustedClients(pairs)); err != nil {
		return err
	}
	c.keys, c.admin = pairs, configFor(admin)
	c.client = newClient(pairs[clusterCA], pairs[admin])
	c.etcd = newClient(pairs[etcdCA], pairs[etcdClient])
	return nil
}

// trustedClientsFile is the components' --client-ca-file.
const trustedClientsFile = "client-ca.crt"

// trustedClients returns the cluster's authority, followed by the certificates
// that it has issued to the busiest clients. A server checks the client's
// certificate for each request, and one that it trusts as it stands costs no check
// of a signature. The client must still hold the key, and can sign for nobody else.
func trustedClients(pairs map[credential]*keyPair) []byte {
	var bundle []byte
	for _, name := range []credential{clusterCA, admin, clientCredential(ControllerManager), clientCredential(Scheduler)} {
		bundle = append(bundle, pairs[name].certPEM...)
		bundle = append(bundle, '\n') // A file of the user's own may lack one.
	}
	return bundle
}

func (c *Cluster) componentKubeconfig(component Component) string {
	return c.folder.path(runDir, string(component)+".kubeconfig")
}

// writeAdminKubeconfig keeps what else the file holds. While $KUBECONFIG names
// it, other tools store the credentials of their clusters there.
func (c *Cluster) writeAdminKubeconfig() error {
	data, err := os.ReadFile(c.Kubeconfig())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := clientcmd.Load(data)
	if err != nil {
		aside, err := c.folder.setAside(kubeconfigFile, "damaged")
		if err != nil {
			return err
		}
		c.warn("the kubeconfig was unreadable and is written anew; the earlier one is now " + aside)
		file = clientcmdapi.NewConfig()
	}
	names := claimContexts(file, c.folder.dir, c.admin.CAData)
	return writeKubeconfig(c.Kubeconfig(), file, c.admin, c.egress.link, names...)
}

// writeKubeconfig gives file a context for config under each of the names, makes the first the current one,
// and writes that to path. It embeds the credentials, so the file can be copied anywhere. With an
// egress socket, a simulator that uses it can serve the kubelet's API.
func writeKubeconfig(path string, file *clientcmdapi.Config, config *rest.Config, egressSocket string, names ...string) error {
	cluster := &clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}
	if egressSocket != "" {
		if err := tunnel.Announce(cluster, egressSocket); err != nil {
			return err
		}
	}
	file.CurrentContext = names[0]
	for _, name := range names {
		file.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
		file.Clusters[name] = cluster
		file.AuthInfos[name] = &clientcmdapi.AuthInfo{ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}
	}
	data, err := clientcmd.Write(*file)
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
