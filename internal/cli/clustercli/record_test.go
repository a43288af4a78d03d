package clustercli_test

import (
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

func TestRecordRefusesAFolderThatIsNotFree(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u := user{home: t.TempDir()}
	page := filepath.Join(u.home, "mine", scalereport.HTMLFile)
	write(t, page, "mine")
	g.Expect(u.run(t, 1, "up", "--record=mine")).To(ContainSubstring("would replace it"))
	g.Expect(os.ReadFile(page)).To(BeEquivalentTo("mine"))
	g.Expect(u.run(t, 1, "up", "--record=")).To(ContainSubstring("--record is empty"))
	g.Expect(u.run(t, 1, "up", "--dir=c", "--record=c/out")).To(ContainSubstring("name a folder outside"))
	g.Expect(os.ReadDir(u.home)).To(HaveLen(1))
}

func TestRecordAndScrapeALoadFromOutside(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u := user{home: t.TempDir()}
	p := u.up(t, "--nodes=2", "--record=out")
	u.run(t, 0, "kubectl", "create", "deployment", "web", "--image=registry.k8s.io/pause", "--replicas=60")
	u.run(t, 0, "kubectl", "rollout", "status", "deployment/web")

	var config struct {
		Jobs []struct {
			Scheme  string
			TLS     map[string]string            `json:"tls_config"`
			Targets []struct{ Targets []string } `json:"static_configs"`
		} `json:"scrape_configs"`
	}
	data, err := os.ReadFile(filepath.Join(u.defaultDir(), "run", "prometheus.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yaml.Unmarshal(data, &config)).To(Succeed())
	g.Expect(config.Jobs).To(HaveLen(4))
	for _, job := range config.Jobs {
		roots, err := certutil.NewPool(job.TLS["ca_file"])
		g.Expect(err).NotTo(HaveOccurred())
		pair, err := tls.LoadX509KeyPair(job.TLS["cert_file"], job.TLS["key_file"])
		g.Expect(err).NotTo(HaveOccurred())
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}}, DisableKeepAlives: true}
		endpoint := scrape.Endpoint{URL: job.Scheme + "://" + job.Targets[0].Targets[0], Client: &http.Client{Transport: transport}}
		g.Expect(endpoint.Metrics(t.Context(), "go_goroutines")).To(HaveKey("go_goroutines"))
	}

	p.Signal(syscall.SIGINT)
	g.Expect(p.Wait(patience)).To(BeZero())
	report, err := scalereport.Load(filepath.Join(u.home, "out"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report).To(SatisfyAll(HaveField("Complete", true), HaveField("Skipped", BeEmpty()), HaveField("Verdict", ContainSubstring("up to 60 pods"))))
	g.Expect(report.Recording.Intervals).To(ContainElement(SatisfyAll(HaveField("Requests", BeNumerically(">", 10)), HaveField("CPUSeconds", BeNumerically(">", 0)))))
	g.Expect(report.Recording.Functions).To(ContainElement(HaveField("Name", HavePrefix("k8s.io/kubernetes/pkg/controller/"))))
	for _, name := range []string{scalereport.HTMLFile, scalereport.CPUProfileFile, scalereport.HeapProfileFile} {
		g.Expect(filepath.Join(u.home, "out", name)).To(BeARegularFile())
	}
}
