package main_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// The real scheduler and volume controller give their reasons here, so a change of their words fails this test.
func TestDoctorNamesTheCure(t *testing.T) {
	w := newWorldOn(t, "cure", testcluster.Options{})
	w.run("--nodes=1", "--taint=false", "--cpu=4")
	w.run("--group=tainted", "--nodes=1", "--node-labels=pool=tainted")
	manifest, err := os.ReadFile("testdata/unwell.yaml")
	w.Expect(err).NotTo(HaveOccurred())
	w.runPod("hook", "cure-0", func(p *v1.Pod) { p.Labels = map[string]string{"app": "hook"} })
	w.runPod("ailing", "cure-0", func(p *v1.Pod) {
		p.Spec.Containers[0].Image = "example.com/app"
		probe := v1.ProbeHandler{TCPSocket: &v1.TCPSocketAction{Port: intstr.FromInt32(80)}}
		p.Spec.Containers[0].ReadinessProbe = &v1.Probe{ProbeHandler: probe, PeriodSeconds: 1, FailureThreshold: 1}
	})
	w.do("fault", "unready", "-n", "cure", "pod/ailing")
	w.apply(string(manifest))

	cures := map[string]string{
		"nodeSelector disk=ssd of 1 pod (cure/selective)": "--taint=false --node-labels disk=ssd",
		"required node affinity of 1 pod (cure/affine)":   "--zones",
		"not tolerated by 1 pod (cure/intolerant)":        "{key: kubeletsim.dev/simulated, operator: Exists}",
		"(cure/large)":   "too large for every node: run nodes with --cpu 100 ",
		"(cure/crowded)": "kubeletsim resize --group cure",
		"(cure/gpu)":     "--extended-resources example.com/gpu=2 ",
		"(cure/huge)":    "--huge-pages 2Mi=100Mi or more. Those of 'kubeletsim run' also need --taint=false.",
		"key token of configmap/placeholder does not exist":                 "annotate pod/keyless kubeletsim.dev/assume-objects=true",
		"Service cure/hook, which has no port 9443":                         "edit service/hook",
		"Service cure/manual, which has no selector, and no ready endpoint": "edit service/manual",
		"(cure/aloof)":     "anti-affinity",
		"(cure/sliceless)": "No ResourceSlice exists",
		"(cure/classless)": "Make the DeviceClass missing.example.com.",
		"(cure/unclaimed)": "ResourceClaimTemplate",
		"secret/tls does not exist, and holds up 1 pod":                                   "annotate pod/mounts kubeletsim.dev/assume-objects=true",
		"configmap/env does not exist, and holds up 1 pod":                                "annotate pod/reads kubeletsim.dev/assume-objects=true",
		"provisioner ebs.example.com of class gp3":                                        "--storage-provisioners ebs.example.com",
		"StorageClass nowhere of 1 claim (cure/lost)":                                     "Make a StorageClass",
		"LoadBalancer of 1 Service (cure/web) stays pending":                              "--load-balancers",
		"The APIService v1.example.com calls the Service cure/gone, which does not exist": "kubectl delete apiservice/v1.example.com",
		"things.example.org calls the Service cure/empty, which has no Ready pod":         "kubectl patch crd/things.example.org",
	}
	var diagnosis string
	w.Eventually(func(g Gomega) {
		diagnosis = w.diagnosis()
		findings := strings.Split(diagnosis, "\n\n")
		for what, cure := range cures {
			g.Expect(findings).To(ContainElement(says("Problem: ", what, cure)), "%s in:\n%s", what, diagnosis)
		}
	}).WithPolling(2 * time.Second).Should(Succeed())
	w.Expect(diagnosis).To(says("Note: The fault unready is in force on 1 pod (cure/ailing)"))
	w.Expect(strings.Count(diagnosis, "Problem: ")).To(Equal(len(cures)), diagnosis)

	// The built-in API server answers for the webhook's simulated pod. To doctor, this proxy is one that does not.
	config := w.cluster.RESTConfig()
	server, err := url.Parse(config.Host)
	w.Expect(err).NotTo(HaveOccurred())
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, err = rest.TransportFor(config)
	w.Expect(err).NotTo(HaveOccurred())
	routes := http.NewServeMux()
	routes.Handle("/", proxy)
	routes.Handle(tunnel.StandInsPath, http.NotFoundHandler())
	other := httptest.NewServer(routes)
	defer other.Close()
	kubeconfig := w.kubeconfig(func(cluster *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
		*cluster = clientcmdapi.Cluster{Server: other.URL}
	})
	w.Expect(w.refused("doctor", kubeconfig)).To(says(
		"Problem: A webhook of mutatingwebhookconfiguration/hook calls the Service cure/hook, and nothing answers for its simulated pods (hook)",
		"kubectl delete mutatingwebhookconfiguration/hook"))
}
