package clustercli_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/cluster/metricsapi"
)

// kubectl returns a function for Eventually, which gives the output of a command however it ends.
func (u user) kubectl(t *testing.T, args ...string) func() string {
	return func() string {
		p := u.start(t, append([]string{"kubectl"}, args...)...)
		p.Wait(patience)
		return p.Output()
	}
}

func TestTheMetricsAPI(t *testing.T) {
	g, u := newGomega(t), user{home: t.TempDir()}
	u.up(t, "--nodes=2")
	g.Expect(u.run(t, 0, "kubectl", "top", "nodes")).To(MatchRegexp(`sim-0 +50m +0% +256Mi .*\nsim-1 +50m`), "as soon as the cluster is ready")

	other := u.start(t, "run", "--group=other", "--nodes=1")
	other.WaitForOutput(`"Running"`, patience)
	u.run(t, 0, "kubectl", "create", "namespace", "team")
	u.run(t, 0, "kubectl", "create", "rolebinding", "viewer", "-n=team", "--clusterrole=view", "--user=viewer")
	g.Eventually(u.kubectl(t, "get", "serviceaccounts", "-n=team")).Should(ContainSubstring("default"))
	for _, pod := range [][3]string{{"team", "near", "sim-0"}, {"team", "far", "other-0"}, {"default", "apart", "sim-0"}} {
		u.run(t, 0, "kubectl", "run", "-n", pod[0], pod[1], "--image=registry.k8s.io/pause", `--overrides={"spec": {"nodeName": "`+pod[2]+`"}}`,
			"--annotations=kubeletsim.dev/usage-cpu=1500m", "--annotations=kwok.x-k8s.io/usage-memory=2Gi")
	}

	// Its init container runs, but a pod that is Pending has no metrics.
	u.run(t, 0, "kubectl", "run", "starting", "--image=registry.k8s.io/pause",
		`--overrides={"spec": {"nodeName": "sim-0", "initContainers": [{"name": "init", "image": "busybox", "command": ["sleep", "9999"]}]}}`)
	g.Eventually(u.kubectl(t, "get", "pod/starting", "-o=jsonpath={.status.initContainerStatuses[0].state}")).Should(ContainSubstring("running"))
	g.Expect(u.run(t, 1, "kubectl", "get", "podmetrics", "starting")).To(ContainSubstring("NotFound"))

	t.Run("kubectl top shows the pods of every simulator", func(t *testing.T) {
		g := newGomega(t)
		g.Eventually(u.kubectl(t, "top", "pods", "-A", "--no-headers")).Should(MatchRegexp(`^default +apart +1500m +2048Mi *\nteam +far +1500m +2048Mi *\nteam +near +1500m`))
		g.Expect(u.run(t, 0, "kubectl", "top", "pods", "-n=team", "--no-headers", "-l=run!=far")).To(MatchRegexp(`^near .*\n$`))
		g.Expect(u.run(t, 0, "kubectl", "get", "podmetrics", "-A", "-l=run=near")).To(MatchRegexp(`^NAMESPACE +NAME +CPU +MEMORY +WINDOW\nteam +near +1500m +2Gi +1s\n$`))
		g.Expect(u.run(t, 0, "kubectl", "get", "nodemetrics", "other-0")).To(MatchRegexp(`^NAME +CPU +MEMORY +WINDOW\nother-0 +1550m +2304Mi +1s\n$`))
		g.Expect(u.run(t, 0, "kubectl", "top", "node", "other-0", "--no-headers")).To(MatchRegexp(`^other-0 +1550m +4% +2304Mi .*\n$`))
		u.run(t, 0, "kubectl", "annotate", "pod", "apart", "--overwrite", "kubeletsim.dev/usage-cpu=7m")
		g.Eventually(u.kubectl(t, "top", "pod", "apart", "--containers")).Should(MatchRegexp(`apart +apart +7m`))
		g.Expect(u.run(t, 1, "kubectl", "top", "pod", "near")).To(ContainSubstring("NotFound"))
		g.Expect(u.run(t, 1, "kubectl", "get", "--raw", metricsapi.Path+"/pods?labelSelector=a%20b")).To(ContainSubstring("BadRequest"))
		g.Expect(u.run(t, 1, "kubectl", "get", "--raw", metricsapi.Path+"/pods?watch=1")).To(ContainSubstring("MethodNotAllowed"))
	})
	t.Run("RBAC applies", func(t *testing.T) {
		g := newGomega(t)
		g.Eventually(u.kubectl(t, "top", "pods", "-n=team", "--as=viewer")).Should(And(ContainSubstring("1500m"), Not(ContainSubstring("apart"))))
		g.Expect(u.run(t, 1, "kubectl", "top", "pods", "--as=viewer")).To(ContainSubstring("Forbidden"))
	})
	t.Run("only the aggregator is let in", func(t *testing.T) {
		g := newGomega(t)
		g.Expect(u.askMetricsAPI(t, "front-proxy-client")).To(Succeed())
		g.Expect(u.askMetricsAPI(t, "admin")).NotTo(Succeed())
	})
	t.Run("a node that is down is left out", func(t *testing.T) {
		u.run(t, 0, "fault", "stop", "sim-1")
		newGomega(t).Expect(u.run(t, 0, "kubectl", "top", "nodes")).To(And(MatchRegexp(`sim-1 +<unknown>`), MatchRegexp(`other-0 +1550m`)))
		u.run(t, 0, "fault", "heal", "sim-1")
	})
	t.Run("discovery and the deletion of namespaces work", func(t *testing.T) {
		newGomega(t).Expect(u.run(t, 0, "kubectl", "api-resources")).To(ContainSubstring("PodMetrics"))
		u.run(t, 0, "kubectl", "delete", "namespace", "team")
	})
}

// askMetricsAPI goes the way that the API server does, with one of the cluster's certificates.
func (u user) askMetricsAPI(t *testing.T, credential string) error {
	g, pki := newGomega(t), filepath.Join(u.defaultDir(), "pki", credential)
	certificate, err := tls.LoadX509KeyPair(pki+".crt", pki+".key")
	g.Expect(err).NotTo(HaveOccurred())
	socket, err := filepath.EvalSymlinks(filepath.Join(u.defaultDir(), "run", "egress.sock"))
	g.Expect(err).NotTo(HaveOccurred())
	conn, err := net.Dial("unix", socket)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = conn.Close() }()
	g.Expect(fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", metricsapi.Address)).Error().NotTo(HaveOccurred())
	g.Expect(http.ReadResponse(bufio.NewReader(conn), nil)).To(HaveField("StatusCode", http.StatusOK))

	secure := tls.Client(conn, &tls.Config{
		InsecureSkipVerify: true, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
	})
	if _, err := fmt.Fprintf(secure, "GET %s/nodes HTTP/1.0\r\n\r\n", metricsapi.Path); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(secure), nil)
	if err == nil {
		g.Expect(response.StatusCode).To(Equal(http.StatusOK))
	}
	return err
}
