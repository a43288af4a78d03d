package localcluster

import (
	"net"
	"strings"

	"sigs.k8s.io/yaml"
)

// scrapeJob is one of Prometheus' scrape_configs.
type scrapeJob struct {
	Name    string                `json:"job_name"`
	Scheme  string                `json:"scheme"`
	TLS     map[string]string     `json:"tls_config,omitempty"`
	Targets []map[string][]string `json:"static_configs"`
}

func newScrapeJob(component Component, url string) scrapeJob {
	scheme, address, _ := strings.Cut(url, "://")
	return scrapeJob{Name: string(component), Scheme: scheme, Targets: []map[string][]string{{"targets": {address}}}}
}

// WriteScrapeConfig writes run/prometheus.yaml, with which Prometheus reads the components on this
// run's ports. The simulator is among them if it serves its metrics, at that [host]:port.
func (c *Cluster) WriteScrapeConfig(simulatorAddress string) error {
	var jobs []scrapeJob
	for _, component := range []Component{Etcd, APIServer, ControllerManager, Scheduler} {
		authority, user := clusterCA, admin
		if component == Etcd {
			authority, user = etcdCA, etcdClient
		}
		url, _ := c.Endpoint(component)
		job := newScrapeJob(component, url)
		job.TLS = map[string]string{
			"ca_file":   c.folder.path(pkiDir, authority.certFile()),
			"cert_file": c.folder.path(pkiDir, user.certFile()),
			"key_file":  c.folder.path(pkiDir, user.keyFile()),
		}
		jobs = append(jobs, job)
	}
	host, port, err := net.SplitHostPort(simulatorAddress)
	if err == nil && port != "0" && !c.leftOut(Simulator) {
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = loopback
		}
		jobs = append(jobs, newScrapeJob(Simulator, "http://"+net.JoinHostPort(host, port)))
	}
	data, err := yaml.Marshal(map[string]any{"global": map[string]string{"scrape_interval": "15s"}, "scrape_configs": jobs})
	if err != nil {
		return err
	}
	return writeFile(c.folder.path(runDir, "prometheus.yaml"), data)
}
