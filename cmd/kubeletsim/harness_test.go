package main_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// These tests use the program as a user does. Most share one API server, each
// with groups and a namespace of its own. No controller runs, so whatever
// happens to a Node, Lease or pod is kubeletsim's doing.

const (
	// patience bounds every wait. It judges no speed, so it suits a busy machine.
	patience = 2 * time.Minute
	// leasePeriod is a little more than the time between two heartbeats.
	leasePeriod = 11 * time.Second

	groupLabel      = "kubeletsim.dev/group"
	ownerAnnotation = "kubeletsim.dev/owner"
	faultAnnotation = "kubeletsim.dev/fault"
)

var (
	cluster      *testcluster.Cluster
	startCluster = sync.OnceValue(func() (err error) {
		cluster, err = testcluster.New(context.Background(), testcluster.Options{APIServerOnly: true})
		return err
	})
)

func TestMain(m *testing.M) {
	// The tests mostly wait. The command line can still say otherwise.
	_ = flag.Set("test.parallel", "32")
	code := m.Run()
	if cluster != nil {
		if err := cluster.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// world is one test's share of the cluster. Its name is that of its namespace and its first group.
type world struct {
	*WithT
	t       *testing.T
	cluster *testcluster.Cluster
	ctx     context.Context
	name    string
	nodes   corev1.NodeInterface
	pods    corev1.PodInterface
}

func newWorld(t *testing.T, name string) *world {
	t.Helper()
	t.Parallel()
	return newWorldAlone(t, name)
}

// newWorldAlone is for a test that must be over before the others begin.
func newWorldAlone(t *testing.T, name string) *world {
	t.Helper()
	NewWithT(t).Expect(startCluster()).To(Succeed())
	return worldIn(t, name, cluster)
}

// ownClusters lets one test at a time have a cluster of its own, beside the shared one.
var ownClusters sync.Mutex

func newWorldOn(t *testing.T, name string, options testcluster.Options) *world {
	t.Helper()
	t.Parallel()
	ownClusters.Lock()
	t.Cleanup(ownClusters.Unlock)
	w := worldIn(t, name, testcluster.Start(t, options))
	if !options.APIServerOnly {
		w.Eventually(func() any { return get(w, w.cluster.Client.CoreV1().ServiceAccounts(name).Get, "default") }).ShouldNot(BeNil())
	}
	return w
}

func worldIn(t *testing.T, name string, cluster *testcluster.Cluster) *world {
	t.Helper()
	w := &world{WithT: NewWithT(t), t: t, cluster: cluster, ctx: t.Context(), name: name}
	w.SetDefaultEventuallyTimeout(patience)
	w.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	w.SetDefaultConsistentlyPollingInterval(500 * time.Millisecond)
	core := cluster.Client.CoreV1()
	w.nodes, w.pods = core.Nodes(), core.Pods(name)
	w.Expect(core.Namespaces().Create(w.ctx, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})).NotTo(BeNil())
	return w
}

// run starts a simulator, by default of the world's group, and waits until it runs its nodes.
func (w *world) run(args ...string) *testcluster.Process {
	w.t.Helper()
	p := w.cluster.Kubeletsim(w.t, append([]string{"run", "--group", w.name}, args...)...)
	p.WaitForOutput(`"Running"`, patience)
	return p
}

// do returns the standard output of a command that must succeed.
func (w *world) do(args ...string) string {
	w.t.Helper()
	p := w.cluster.Kubeletsim(w.t, args...)
	w.Expect(p.Wait(patience)).To(BeZero(), "the exit code of %q", args)
	return p.Stdout()
}

// refused returns the output of a command that must fail.
func (w *world) refused(args ...string) string {
	w.t.Helper()
	p := w.cluster.Kubeletsim(w.t, args...)
	w.Expect(p.Wait(patience)).To(Equal(1), "the exit code of %q", args)
	w.Expect(p.Output()).NotTo(ContainSubstring("Usage:"))
	return p.Output()
}

// kubectl returns the standard output of one that must succeed, in the world's namespace unless it names another.
func (w *world) kubectl(input string, args ...string) string {
	w.t.Helper()
	cmd := testcluster.Command(w.t, testcluster.ClusterBinary, append([]string{"kubectl", "--cache-dir", w.t.TempDir(), w.kubeconfig(nil)}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	p := testcluster.Run(w.t, cmd)
	w.Expect(p.Wait(patience)).To(BeZero(), p.Output())
	return p.Stdout()
}

func (w *world) apply(manifest string) {
	w.t.Helper()
	w.kubectl(manifest, "apply", "--warnings-as-errors", "-f-")
}

// get returns nil if there is no such object.
func get[T any](w *world, from func(context.Context, string, metav1.GetOptions) (*T, error), name string) *T {
	w.t.Helper()
	object, err := from(w.ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	w.Expect(err).NotTo(HaveOccurred())
	return object
}

func (w *world) node(name string) *v1.Node { return get(w, w.nodes.Get, name) }
func (w *world) pod(name string) *v1.Pod   { return get(w, w.pods.Get, name) }

func (w *world) lease(node string) *coordinationv1.Lease {
	return get(w, w.cluster.Client.CoordinationV1().Leases(v1.NamespaceNodeLease).Get, node)
}

func (w *world) nodeNames(selector string) (names []string) {
	w.t.Helper()
	list, err := w.nodes.List(w.ctx, metav1.ListOptions{LabelSelector: selector})
	w.Expect(err).NotTo(HaveOccurred())
	for _, node := range list.Items {
		names = append(names, node.Name)
	}
	return names
}

func (w *world) condition(node string, kind v1.NodeConditionType) v1.NodeCondition {
	if n := w.node(node); n != nil {
		for _, c := range n.Status.Conditions {
			if c.Type == kind {
				return c
			}
		}
	}
	return v1.NodeCondition{}
}

func (w *world) awaitCondition(node string, kind v1.NodeConditionType, status v1.ConditionStatus) {
	w.t.Helper()
	w.Eventually(w.condition).WithArguments(node, kind).Should(HaveField("Status", status), "%s of %s", kind, node)
}

// awaitRun waits until a Node is Ready and has a Lease of its own.
func (w *world) awaitRun(node string) {
	w.t.Helper()
	w.awaitCondition(node, v1.NodeReady, v1.ConditionTrue)
	w.Eventually(w.lease).WithArguments(node).Should(And(Not(BeNil()), HaveField("OwnerReferences", ConsistOf(HaveField("UID", w.node(node).UID)))))
}

func (w *world) heartbeat(node string) string { return w.lease(node).ResourceVersion }

func (w *world) createNode(node *v1.Node, manager string) *v1.Node {
	w.t.Helper()
	node, err := w.nodes.Create(w.ctx, node, metav1.CreateOptions{FieldManager: manager})
	w.Expect(err).NotTo(HaveOccurred())
	return node
}

// bareNode is one as an autoscaler makes it.
func (w *world) bareNode(name string, labels, annotations map[string]string) *v1.Node {
	w.t.Helper()
	return w.createNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels, Annotations: annotations}}, "autoscaler")
}

// realNode is one as a kubelet registers it.
func (w *world) realNode(name string, labels map[string]string) *v1.Node {
	w.t.Helper()
	return w.createNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Status: recordedNode(w).Status}, "kubelet")
}

func (w *world) patchNode(name, patch string) {
	w.t.Helper()
	w.Expect(w.nodes.Patch(w.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})).NotTo(BeNil())
}

func (w *world) createPod(name, node string, changes ...func(*v1.Pod)) *v1.Pod {
	w.t.Helper()
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1.PodSpec{NodeName: node, Containers: []v1.Container{{Name: "app", Image: "registry.k8s.io/pause:3.10"}}},
	}
	for _, change := range changes {
		change(pod)
	}
	pod, err := w.pods.Create(w.ctx, pod, metav1.CreateOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	return pod
}

func (w *world) awaitPod(name string) *v1.Pod {
	w.t.Helper()
	w.Eventually(w.pod).WithArguments(name).Should(HaveField("Status.Conditions",
		ContainElement(And(HaveField("Type", v1.PodReady), HaveField("Status", v1.ConditionTrue)))), "pod %s", name)
	return w.pod(name)
}

func (w *world) runPod(name, node string, changes ...func(*v1.Pod)) *v1.Pod {
	w.t.Helper()
	w.createPod(name, node, changes...)
	return w.awaitPod(name)
}

func (w *world) restarts(pod string) int32 {
	return w.pod(pod).Status.ContainerStatuses[0].RestartCount
}

// events returns the reasons of a Node's events, each as often as it happened.
func (w *world) events(node string) (reasons []string) {
	w.t.Helper()
	list, err := w.cluster.Client.CoreV1().Events("").List(w.ctx, metav1.ListOptions{FieldSelector: "involvedObject.kind=Node,involvedObject.name=" + node})
	w.Expect(err).NotTo(HaveOccurred())
	for _, e := range list.Items {
		reasons = append(reasons, slices.Repeat([]string{e.Reason}, int(e.Count))...)
	}
	return reasons
}
