package localcluster_test

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

var controlPlane = []localcluster.Component{localcluster.Etcd, localcluster.APIServer, localcluster.ControllerManager, localcluster.Scheduler}

func TestCluster(t *testing.T) {
	c := testcluster.Start(t, testcluster.Options{})
	for _, step := range []struct {
		name string
		test func(*testing.T, *WithT, *testcluster.Cluster)
	}{
		{"metrics and profiles need credentials", testEndpoints},
		{"authorization and the Service range", testPolicy},
		{"a node's address is not dialled", testEgressRefused},
		{"a webhook on loopback works", testLoopbackWebhook},
		{"components can be killed and started", testComponentControl},
	} {
		t.Run(step.name, func(t *testing.T) {
			g := NewWithT(t)
			g.SetDefaultEventuallyTimeout(2 * time.Minute)
			g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
			step.test(t, g, c)
		})
	}
}

// fetch returns the body of a successful answer, or else "".
func fetch(client *http.Client, url string) string {
	response, err := client.Get(url)
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return ""
	}
	return string(body)
}

func testEndpoints(_ *testing.T, g *WithT, c *testcluster.Cluster) {
	for _, component := range controlPlane {
		url, client := c.Endpoint(component)
		g.Expect(url).To(HavePrefix("https://127.0.0.1:"))
		g.Expect(fetch(client, url+"/debug/pprof/heap")).NotTo(BeEmpty(), component)
		metrics := fetch(client, url+"/metrics")
		g.Expect(metrics).To(ContainSubstring("go_goroutines"), component)
		if component != localcluster.Etcd {
			g.Expect(metrics).To(MatchRegexp(`kubernetes_build_info\{.*git_version="v1\.\d+\.\d+"`), component)
		}

		anonymous := client.Transport.(*http.Transport).Clone()
		anonymous.TLSClientConfig.Certificates = nil
		g.Expect(fetch(&http.Client{Transport: anonymous}, url+"/metrics")).To(BeEmpty(), component)
		anonymous.CloseIdleConnections()
	}

	// No certificate of the cluster's authority opens etcd, not even the administrator's.
	url, etcd := c.Endpoint(localcluster.Etcd)
	_, admin := c.Endpoint(localcluster.APIServer)
	mixed := etcd.Transport.(*http.Transport).Clone()
	mixed.TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &admin.Transport.(*http.Transport).TLSClientConfig.Certificates[0], nil
	}
	g.Expect(fetch(&http.Client{Transport: mixed}, url+"/metrics")).To(BeEmpty())
}

func testPolicy(t *testing.T, g *WithT, c *testcluster.Cluster) {
	config := c.RESTConfig()
	config.Impersonate.UserName, config.Impersonate.Groups = "system:node:a", []string{"system:nodes"}
	node := kubernetes.NewForConfigOrDie(config).CoreV1()
	register := func(name string) error {
		_, err := node.Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		return err
	}
	g.Expect(register("a")).To(Succeed())
	g.Expect(register("b")).To(MatchError(ContainSubstring("forbidden")))
	_, err := node.Secrets("").List(t.Context(), metav1.ListOptions{})
	g.Expect(err).To(MatchError(ContainSubstring("forbidden")))

	services, err := c.Client.NetworkingV1().ServiceCIDRs().Get(t.Context(), "kubernetes", metav1.GetOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(1 << (32 - netip.MustParsePrefix(services.Spec.CIDRs[0]).Bits())).To(BeNumerically(">", 60_000))
}

// testEgressRefused gives the node the unspecified address. Dialling that would
// reach this test's own listener, so a fault here sends nothing off the machine.
func testEgressRefused(t *testing.T, g *WithT, c *testcluster.Cluster) {
	kubelet := httptest.NewUnstartedServer(nil)
	kubelet.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("the node's address was dialled") }
	kubelet.StartTLS()
	defer kubelet.Close()
	_, err := c.Client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "far"},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "0.0.0.0"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)}},
		},
	}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	pods := c.Client.CoreV1().Pods("default")
	_, err = pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "far"},
		Spec:       corev1.PodSpec{NodeName: "far", Containers: []corev1.Container{{Name: "main", Image: "pause"}}},
	}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(pods.GetLogs("far", &corev1.PodLogOptions{}).Do(t.Context()).Error()).To(MatchError(ContainSubstring("are simulated")))
}

func testLoopbackWebhook(t *testing.T, g *WithT, c *testcluster.Cluster) {
	cert, key, err := certutil.GenerateSelfSignedCertKey("hook.default.svc", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	pair, err := tls.X509KeyPair(cert, key)
	g.Expect(err).NotTo(HaveOccurred())
	hook := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "the hook says no"}}
			_ = json.NewEncoder(w).Encode(review)
		}
	}))
	hook.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	hook.StartTLS()
	defer hook.Close()

	_, err = c.Client.CoreV1().Services("default").Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "hook"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"},
	}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	for name, target := range map[string]registrationv1.WebhookClientConfig{
		"url":     {URL: &hook.URL},
		"service": {Service: &registrationv1.ServiceReference{Namespace: "default", Name: "hook", Port: new(int32(hook.Listener.Addr().(*net.TCPAddr).Port))}},
	} {
		target.CABundle = cert
		object := metav1.ObjectMeta{Name: name, Labels: map[string]string{"hook": name}}
		_, err = c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &registrationv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Webhooks: []registrationv1.ValidatingWebhook{{
				Name: name + ".hook.example", ClientConfig: target, ObjectSelector: &metav1.LabelSelector{MatchLabels: object.Labels},
				SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
				Rules: []registrationv1.RuleWithOperations{{
					Operations: []registrationv1.OperationType{registrationv1.Create},
					Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
				}},
			}},
		}, metav1.CreateOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Eventually(func() error {
			_, err := c.Client.CoreV1().ConfigMaps("default").Create(t.Context(), &corev1.ConfigMap{ObjectMeta: object}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		}).Should(MatchError(ContainSubstring("the hook says no")), name)
	}
}

func testComponentControl(t *testing.T, g *WithT, c *testcluster.Cluster) {
	// A namespace gets its ServiceAccount only if etcd, the API server and the controller manager all work.
	works := func(namespace string) {
		g.Eventually(func() error {
			_, _ = c.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
			_, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(t.Context(), "default", metav1.GetOptions{})
			return err
		}).Should(Succeed())
	}
	works("before")
	g.Expect(c.StartComponent(t.Context(), localcluster.Etcd)).To(MatchError(ContainSubstring("already running")))
	for _, component := range []localcluster.Component{localcluster.Etcd, localcluster.APIServer} {
		c.KillComponent(component)
		g.Expect(c.PID(component)).To(BeZero())
		g.Expect(c.StartComponent(t.Context(), component)).To(Succeed())
	}
	before := c.PID(localcluster.ControllerManager)
	c.StopComponent(localcluster.ControllerManager)
	g.Expect(c.StartComponent(t.Context(), localcluster.ControllerManager)).To(Succeed())
	g.Expect(c.PID(localcluster.ControllerManager)).NotTo(BeElementOf(0, before))
	works("after")
	g.Expect(c.Client.CoreV1().Namespaces().Get(t.Context(), "before", metav1.GetOptions{})).Error().NotTo(HaveOccurred())
	g.Expect(c.Died()).NotTo(Receive())
}
