package localcluster

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/standin"
)

// startStandIns follows newMetricsAPI, whose client and handler it shares.
func (c *Cluster) startStandIns() *standin.Server {
	return standin.Start(standin.Config{
		Client:     c.metrics.Typed,
		Issue:      c.issueForServices,
		Metrics:    c.metrics.server.Handler,
		Aggregator: c.keys[frontProxyClient].tls.Leaf.Raw,
	})
}

func (c *Cluster) issueForServices(namespace string) (standin.Certificate, error) {
	authority := c.keys[standInCA]
	domain := "*." + namespace + ".svc"
	pair, err := issue(certificateSpec{name: "stand-in", server: true, hosts: []string{domain, domain + ".cluster.local"}}, authority, time.Now())
	if err != nil {
		return standin.Certificate{}, err
	}
	return standin.Certificate{Certificate: pair.certPEM, Key: pair.keyPEM, Authority: authority.certPEM}, nil
}

// standInEnvironment has the built-in API server trust the stand-ins, also behind a wrapper script. Any other ignores it.
func (c *Cluster) standInEnvironment(component Component) []string {
	// Another egress selector does not lead to them.
	_, elsewhere := c.Argument(APIServer, "egress-selector-config-file")
	if component != APIServer || elsewhere {
		return nil
	}
	return []string{standin.AuthorityVariable + "=" + c.folder.path(pkiDir, standInCA.certFile())}
}
