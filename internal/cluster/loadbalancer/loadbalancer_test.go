package loadbalancer_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeletsim/kubeletsim/internal/cluster/loadbalancer"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

func TestAddresses(t *testing.T) {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(2 * time.Minute)
	// In a /12 two cluster IPs can end in the same 18 bits.
	cluster := testcluster.Start(t, testcluster.Options{APIServerOnly: true, Args: map[localcluster.Component][]string{
		localcluster.APIServer: {"--service-cluster-ip-range=10.96.0.0/12,fd00::/112"},
	}})
	services := cluster.Client.CoreV1().Services("default")
	run := func() (stop func()) {
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() { ended <- loadbalancer.Run(ctx, cluster.Client) }()
		return func() {
			cancel()
			g.Expect(<-ended).To(Succeed())
		}
	}
	create := func(name string, spec v1.ServiceSpec, finalizers ...string) {
		spec.Type = v1.ServiceTypeLoadBalancer
		spec.Ports = []v1.ServicePort{{Port: 80}}
		service := &v1.Service{ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: finalizers}, Spec: spec}
		g.Expect(services.Create(t.Context(), service, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	}
	patch := func(name, body string, subresource ...string) {
		g.Expect(services.Patch(t.Context(), name, types.MergePatchType, []byte(body), metav1.PatchOptions{}, subresource...)).Error().NotTo(HaveOccurred())
	}
	get := func(name string) *v1.Service {
		service, err := services.Get(t.Context(), name, metav1.GetOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		return service
	}
	addresses := func(name string) (found []string) {
		for _, ingress := range get(name).Status.LoadBalancer.Ingress {
			found = append(found, ingress.IP+ingress.Hostname)
		}
		return found
	}

	create("classed", v1.ServiceSpec{LoadBalancerClass: new("example.com/other")})
	create("clouds", v1.ServiceSpec{}, "service.kubernetes.io/load-balancer-cleanup")
	create("served", v1.ServiceSpec{})
	patch("served", `{"status":{"loadBalancer":{"ingress":[{"ip":"255.248.0.10"}]}}}`, "status")
	create("displaced", v1.ServiceSpec{ClusterIP: "10.96.0.10"})
	create("plain", v1.ServiceSpec{ClusterIP: "10.97.0.20"})
	const rivals = 8
	for i := range rivals {
		create(fmt.Sprint("rival-", i), v1.ServiceSpec{LoadBalancerIP: "192.0.2.7"})
	}
	stop := run()
	g.Eventually(addresses).WithArguments("plain").Should(HaveExactElements("255.249.0.20"))
	g.Eventually(addresses).WithArguments("displaced").Should(HaveExactElements("255.248.0.11"))
	given := sets.New[string]()
	for i := range rivals {
		g.Eventually(addresses).WithArguments(fmt.Sprint("rival-", i)).Should(HaveLen(1))
		given.Insert(addresses(fmt.Sprint("rival-", i))...)
	}
	g.Expect(given).To(And(HaveLen(rivals), HaveKey("192.0.2.7")))

	patch("plain", `{"spec":{"ipFamilyPolicy":"RequireDualStack","clusterIPs":["10.97.0.20","fd00::5"]}}`)
	g.Eventually(addresses).WithArguments("plain").Should(HaveExactElements("255.249.0.20", "100::5"))
	copied := get("plain")
	copied.Spec.ClusterIPs = []string{"10.96.1.1", "fd00::6"}
	loadbalancer.Renumber(copied)
	g.Expect(copied.Status.LoadBalancer.Ingress).To(HaveExactElements(HaveField("IP", "255.248.1.1"), HaveField("IP", "100::6")))

	// Another controller takes a Service over, which frees the address that "displaced" would have had.
	patch("served", `{"status":{"loadBalancer":{"ingress":[{"hostname":"a.example.com"}]}}}`, "status")
	patch("rival-0", `{"status":{"loadBalancer":{"ingress":[{"hostname":"b.example.com"}]}}}`, "status")
	stop()
	version := get("displaced").ResourceVersion
	stop = run()
	defer stop()
	// The one worker takes the Services in turn, so it has seen the others when it has served these.
	for _, name := range []string{"z-last", "z-later"} {
		create(name, v1.ServiceSpec{})
		g.Eventually(addresses).WithArguments(name).Should(HaveLen(1))
	}
	g.Expect(get("displaced").ResourceVersion).To(Equal(version))
	g.Expect(addresses("served")).To(HaveExactElements("a.example.com"))
	g.Expect(addresses("rival-0")).To(HaveExactElements("b.example.com"))
	g.Expect(addresses("classed")).To(BeEmpty())
	g.Expect(addresses("clouds")).To(BeEmpty())
}
