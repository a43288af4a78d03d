package main_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
)

// recordedNode is a real kubelet's.
func recordedNode(w *world) (node v1.Node) {
	w.t.Helper()
	content, err := os.ReadFile("testdata/real-node.json")
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(json.Unmarshal(content, &node)).To(Succeed())
	return node
}

// leaves returns each value of an object by its path.
func leaves(w *world, object any) map[string]any {
	content, err := json.Marshal(object)
	w.Expect(err).NotTo(HaveOccurred())
	var tree any
	w.Expect(json.Unmarshal(content, &tree)).To(Succeed())
	found := map[string]any{}
	var walk func(string, any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, child := range value {
				walk(path+"."+key, child)
			}
		case []any:
			for i, child := range value {
				walk(fmt.Sprint(path, ".", i), child)
			}
		default:
			found[path] = value
		}
	}
	walk("", tree)
	return found
}

func TestNodeLooksLikeARealOne(t *testing.T) {
	w := newWorld(t, "like")
	w.run("--nodes=2")
	node, real := w.node("like-0"), recordedNode(w)

	got, want := leaves(w, node.Status), leaves(w, real.Status)
	w.Expect(slices.Sorted(maps.Keys(got))).To(Equal(slices.Sorted(maps.Keys(want))))
	ofTheMachine := []string{"Time", "ID", ".address", ".cpu", ".memory", ".ephemeral-storage", ".containerRuntimeVersion"}
	for path, value := range want {
		if !slices.ContainsFunc(ofTheMachine, func(suffix string) bool { return strings.HasSuffix(path, suffix) }) {
			w.Expect(got[path]).To(Equal(value), path)
		}
	}
	w.Expect(got).To(And(HaveKeyWithValue(".capacity.cpu", "32"), HaveKeyWithValue(".allocatable.memory", "256Gi")))
	real.Labels[v1.LabelHostname], real.Labels[groupLabel] = "like-0", "like"
	w.Expect(node.Labels).To(Equal(real.Labels))
	w.Expect(node.Annotations).To(HaveKeyWithValue("volumes.kubernetes.io/controller-managed-attach-detach", "true"))
	w.Expect(node.Spec.Taints).To(ContainElement(v1.Taint{Key: "kubeletsim.dev/simulated", Effect: v1.TaintEffectNoSchedule}))
	w.Eventually(w.events).WithArguments("like-0").Should(ConsistOf(
		"Starting", "NodeHasSufficientMemory", "NodeHasNoDiskPressure", "NodeHasSufficientPID", "NodeAllocatableEnforced", "NodeReady"))

	other := leaves(w, w.node("like-1").Status)
	for _, path := range []string{".addresses.0.address", ".nodeInfo.bootID", ".nodeInfo.machineID"} {
		w.Expect(got[path]).NotTo(Equal(other[path]), path)
	}
	w.Expect(netip.MustParsePrefix("240.0.0.0/4").Contains(netip.MustParseAddr(node.Status.Addresses[0].Address))).To(BeTrue())
}

func TestFlagsShapeTheNodes(t *testing.T) {
	w := newWorld(t, "shape")
	first := w.run("--nodes=2", "--cpu=4", "--max-pods=7", "--extended-resources=example.com/gpu=8", "--node-labels=tier=gold", "--taint=false",
		"--register-with-taints=dedicated=gpu:PreferNoSchedule", "--zones=a,b", "--node-cidr=10.250.0.0/24", "--pod-cidr=10.251.0.0/24", "--storage")
	node := w.node("shape-1")
	w.Expect(leaves(w, node.Status)).To(And(
		HaveKeyWithValue(".allocatable.cpu", "4"), HaveKeyWithValue(".capacity.pods", "7"), HaveKeyWithValue(".allocatable.example.com/gpu", "8"),
		HaveKeyWithValue(".addresses.0.address", HavePrefix("10.250.0."))))
	w.Expect(node.Labels).To(And(HaveKeyWithValue("tier", "gold"), HaveKeyWithValue(v1.LabelTopologyZone, "b")))
	w.Expect(node.Spec.Taints).To(And(ContainElement(HaveField("Key", "dedicated")), Not(ContainElement(HaveField("Key", "kubeletsim.dev/simulated")))))
	w.Expect(w.runPod("app", "shape-0").Status.PodIP).To(HavePrefix("10.251.0."))
	w.Eventually(func() any { return get(w, cluster.Client.StorageV1().StorageClasses().Get, "kubeletsim") }).ShouldNot(BeNil())
	w.Expect(get(w, cluster.Client.StorageV1().StorageClasses().Get, "kubeletsim").Annotations).To(BeEmpty(), "the default class would take strangers' claims")

	// A later run changes the same Nodes.
	first.Kill()
	w.run("--nodes=2", "--cpu=6", "--node-labels=tier=silver", "--taint")
	w.Eventually(func() string { return w.node("shape-1").Status.Allocatable.Cpu().String() }).Should(Equal("6"))
	w.Expect(w.node("shape-1")).To(And(HaveField("UID", node.UID), HaveField("Labels", HaveKeyWithValue("tier", "silver")),
		HaveField("Spec.Taints", ContainElement(HaveField("Key", "kubeletsim.dev/simulated")))))
}

func (w *world) kubeconfig(change func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) string {
	w.t.Helper()
	config, err := clientcmd.LoadFromFile(w.cluster.Kubeconfig())
	w.Expect(err).NotTo(HaveOccurred())
	current := config.Contexts[config.CurrentContext]
	if current.Namespace = w.name; change != nil {
		change(config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
	}
	content, err := clientcmd.Write(*config)
	w.Expect(err).NotTo(HaveOccurred())
	return "--kubeconfig=" + w.file(string(content))
}

func TestStartUpErrors(t *testing.T) {
	t.Parallel()
	server := func(address string) func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo) {
		return func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.Server = "https://" + address }
	}
	flag := func(text string) func(*world) string { return func(*world) string { return text } }
	for name, test := range map[string]struct {
		arg         func(*world) string
		cause, cure string
	}{
		"unknown-flag": {flag("--nodez=3"), "unknown flag: --nodez", "--help"},
		"bad-value":    {flag("--register-with-taints=gpu"), "has no effect", "dedicated=gpu:NoSchedule"},
		"no-context":   {flag("--context=nowhere"), `"nowhere"`, "Check --kubeconfig and --context"},
		"no-cluster":   {flag("--kubeconfig=" + os.DevNull), "no cluster is configured", "kubeletsim-cluster up"},
		"closed-port": {func(w *world) string {
			address, err := localcluster.FreeAddress(w.ctx)
			w.Expect(err).NotTo(HaveOccurred())
			return w.kubeconfig(server(address))
		}, "cannot reach the API server", "Check that the cluster is running"},
		"mute-server": {func(w *world) string {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			w.Expect(err).NotTo(HaveOccurred())
			w.t.Cleanup(func() { _ = listener.Close() })
			return w.kubeconfig(server(listener.Addr().String()))
		}, "cannot reach the API server", "Check that the cluster is running"},
		"wrong-token": {func(w *world) string {
			return w.kubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
				*user = clientcmdapi.AuthInfo{Token: "wrong"}
			})
		}, "does not accept these credentials", "Log in again"},
		// This user could make the Nodes, and then not run their pods.
		"missing-grant": {func(w *world) string {
			return w.userWith(rbacv1.PolicyRule{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"nodes", "nodes/status", "leases", "pods"}})
		}, "patch pods/status", "bind a ClusterRole"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, name)
			output := w.refused("run", "--nodes=2", "--group", name, test.arg(w))
			w.Expect(output).To(And(ContainSubstring(test.cause), ContainSubstring(test.cure)))
			w.Expect(strings.Count(output, "\n")).To(BeNumerically("<=", 2))
			w.Expect(w.node(name + "-0")).To(BeNil())
		})
	}
}

// Whatever the library imports, its users link, and a feature gate that it registers is theirs too.
func TestNoControlPlaneAndNoFeatureGates(t *testing.T) {
	t.Parallel()
	controlPlane := []string{
		"go.etcd.io/", "k8s.io/kubectl/pkg/cmd", "k8s.io/kubernetes/cmd/", "k8s.io/kubernetes/pkg/controller", "k8s.io/kubernetes/pkg/controlplane",
		"k8s.io/kubernetes/pkg/registry", "k8s.io/kubernetes/pkg/scheduler", "k8s.io/apiserver/pkg/server", "github.com/kubeletsim/kubeletsim/internal/cluster/components",
	}
	// Gates are registered with the first of these, by the others. The command has them, for explain's validation of pods.
	gates := []string{"k8s.io/apiserver/pkg/util/feature", "k8s.io/apiserver/pkg/features", "k8s.io/kubernetes/pkg/features", "k8s.io/controller-manager/pkg/features"}
	for path, forbidden := range map[string][]string{"kubeletsim": slices.Concat(controlPlane, gates), "cmd/kubeletsim": controlPlane} {
		t.Run(path, func(t *testing.T) {
			g := NewWithT(t)
			out, err := exec.Command("go", "list", "-deps", "../../"+path).Output()
			g.Expect(err).NotTo(HaveOccurred())
			packages := strings.Fields(string(out))
			g.Expect(packages).To(ContainElement("k8s.io/client-go/rest"))
			g.Expect(slices.DeleteFunc(packages, func(p string) bool {
				return !slices.ContainsFunc(forbidden, func(prefix string) bool { return strings.HasPrefix(p, prefix) })
			})).To(BeEmpty())
		})
	}
}
