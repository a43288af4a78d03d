package main_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// userWith returns a --kubeconfig for a user with only those rules.
func (w *world) userWith(rules ...rbacv1.PolicyRule) string {
	rbac, meta := w.cluster.Client.RbacV1(), metav1.ObjectMeta{Name: w.name}
	w.Expect(rbac.ClusterRoles().Create(w.ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}, metav1.CreateOptions{})).NotTo(BeNil())
	w.Expect(rbac.ClusterRoleBindings().Create(w.ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: w.name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: w.name}},
	}, metav1.CreateOptions{})).NotTo(BeNil())
	w.Eventually(w.cluster.Allows).WithArguments(w.ctx, w.name, "", rules[0]).Should(BeTrue())
	return w.kubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Impersonate = w.name })
}

// kwokGrants are those that KWOK v0.8.0 has on built-in resources.
func kwokGrants() (rules []rbacv1.PolicyRule) {
	for resource, verbs := range map[string][]string{
		"nodes": {"get", "list", "watch"}, "nodes/status": {"patch", "update"}, "pods/status": {"patch", "update"},
		"pods":   {"get", "list", "watch", "patch", "update", "delete"},
		"leases": {"get", "list", "watch", "patch", "update", "create"},
		"events": {"get", "list", "watch", "patch", "update", "create", "delete"},
	} {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{"", "coordination.k8s.io"}, Resources: []string{resource}, Verbs: verbs})
	}
	return rules
}

func (w *world) kwokNode(name string, annotations map[string]string, capacity v1.ResourceList) *v1.Node {
	return w.createNode(&v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations, Labels: map[string]string{"type": "kwok", "node-role.kubernetes.io/agent": ""}},
		Spec:       v1.NodeSpec{Taints: []v1.Taint{{Key: "kwok.x-k8s.io/node", Value: "fake", Effect: v1.TaintEffectNoSchedule}}},
		Status:     v1.NodeStatus{Capacity: capacity, Allocatable: capacity, NodeInfo: v1.NodeSystemInfo{KubeletVersion: "fake"}, Phase: v1.NodeRunning},
	}, "kubectl")
}

var nodePortURL = regexp.MustCompile(`"Serving the node port" url="http://[^"]*:(\d+)/healthz"`)

func TestAKWOKUserChangesOnlyTheCommand(t *testing.T) {
	t.Parallel()
	for name, args := range map[string]func(w *world, selector, port string) []string{
		"kwok-flags": func(_ *world, selector, port string) []string {
			return []string{
				"--manage-all-nodes=false", "--manage-nodes-with-annotation-selector=" + selector, "--manage-nodes-with-label-selector=", "--manage-single-node=",
				"--disregard-status-with-annotation-selector=", "--disregard-status-with-label-selector=writer=me", "--node-name=", "--master=",
				"--node-port=" + port, "--cidr=10.0.0.1/30", "--node-lease-duration-seconds=20", "--enable-crds=Stage", "--enable-crds=Metric",
			}
		},
		"kwok-file": func(w *world, selector, port string) []string {
			return []string{"--config", w.file(fmt.Sprintf(`{apiVersion: config.kwok.x-k8s.io/v1alpha1, kind: KwokConfiguration, options: {
				nodePort: %s, cidr: 10.0.1.0/30, manageAllNodes: false, manageNodesWithAnnotationSelector: '%s', manageSingleNode: '',
				disregardStatusWithLabelSelector: writer=me, nodeLeaseDurationSeconds: 20, enableCRDs: [Stage]}}`, port, selector))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, name)
			fake, gpu := map[string]string{"kwok.x-k8s.io/node": name}, v1.ResourceList{"example.com/gpu": resource.MustParse("1")}
			w.kwokNode(name+"-gpu", fake, gpu)
			w.kwokNode(name+"-bare", fake, nil)
			other := w.kwokNode(name+"-other", nil, gpu)
			custom := w.kwokNode(name+"-custom", map[string]string{"kwok.x-k8s.io/node": name, "kwok.x-k8s.io/status": "custom"}, gpu)
			stranger := w.createPod("stranger", other.Name)
			mine := w.createPod("mine", name+"-bare", func(p *v1.Pod) { p.Labels = map[string]string{"writer": "me"} })

			certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
			w.Expect(err).NotTo(HaveOccurred())
			p := w.run(append(args(w, "kwok.x-k8s.io/node="+name, "10247"), w.userWith(kwokGrants()...), "--node-ip=10.7.0.1",
				"--server-address=127.0.0.1:0", "--tls-cert-file="+w.file(string(certificate)), "--tls-private-key-file="+w.file(string(key)))...)
			w.awaitRun(name + "-gpu")
			w.awaitRun(name + "-bare")
			w.Expect(leaves(w, w.node(name+"-bare").Status)).To(And(HaveKeyWithValue(".allocatable.cpu", "32"),
				HaveKeyWithValue(".addresses.0.address", "10.7.0.1"), HaveKeyWithValue(".daemonEndpoints.kubeletEndpoint.Port", 10247.0)))
			w.Expect(*w.lease(name + "-gpu").Spec.LeaseDurationSeconds).To(BeEquivalentTo(20))

			pod := w.runPod("train", name+"-gpu", func(p *v1.Pod) {
				p.Spec.Containers[0].Resources.Limits = gpu
				p.Spec.Containers[0].EnvFrom = []v1.EnvFromSource{{SecretRef: &v1.SecretEnvSource{LocalObjectReference: v1.LocalObjectReference{Name: "unread"}}}}
			})

			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(certificate)
			client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
			address := "://127.0.0.1:" + nodePortURL.FindStringSubmatch(p.Output())[1]
			w.Expect(client.Get("http" + address + "/healthz")).To(HaveHTTPStatus(http.StatusOK))
			w.Expect(client.Get("https" + address + "/healthz")).To(HaveHTTPStatus(http.StatusUnauthorized))
			w.Expect(client.Get("http" + address + "/metrics")).To(HaveHTTPStatus(http.StatusNotFound))

			w.Expect([]any{w.node(other.Name), w.node(custom.Name), w.pod("stranger"), w.pod("mine"), w.lease(other.Name)}).
				To(HaveExactElements(other, custom, stranger, mine, BeNil()))
			w.Expect(w.pods.Patch(w.ctx, "mine", types.MergePatchType, []byte(`{"metadata":{"labels":null}}`), metav1.PatchOptions{})).NotTo(BeNil())
			// Groups that share a cluster keep out of each other's ranges, so each has its own.
			subnet := map[string]string{"kwok-flags": "10.0.0", "kwok-file": "10.0.1"}[name]
			w.Expect([]string{pod.Status.PodIP, w.awaitPod("mine").Status.PodIP}).To(ConsistOf(subnet+".2", MatchRegexp(`^2[45]\d\.`)))
			w.Expect(p.Output()).To(says(subnet+".0/30 is used up", "only KWOK has a use for"))
		})
	}
}
