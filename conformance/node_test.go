package conformance

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/internal/testing/liveplay"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

const (
	groupLabel     = "kubeletsim.dev/group"
	simulatedTaint = "kubeletsim.dev/simulated"
	// maturity is the age from which a kubelet no longer delays the first probes of a pod.
	maturity = 15 * time.Second
)

// node is all that the suite knows of what it judges.
type node struct {
	client kubernetes.Interface
	name   string
	// command returns what stops, starts or reboots the node.
	command func(context.Context, scenario.NodeAction) *exec.Cmd
}

func (n node) control(ctx context.Context, action scenario.NodeAction) error {
	cmd := n.command(ctx, action)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

func (n node) stage() liveplay.Node {
	return liveplay.Node{Client: n.client, Name: n.name, Control: n.control}
}

func (n node) awaitReady(ctx context.Context) error {
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		object, err := n.client.CoreV1().Nodes().Get(ctx, n.name, metav1.GetOptions{})
		return err == nil && isNodeReady(*object), liveplay.IgnoreNotFound(err)
	})
	if err != nil {
		return fmt.Errorf("waiting for node %s to be Ready: %w", n.name, err)
	}
	return nil
}

func isNodeReady(n v1.Node) bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c v1.NodeCondition) bool {
		return c.Type == v1.NodeReady && c.Status == v1.ConditionTrue
	})
}

// connectToGivenNode returns the node that the flags name.
func connectToGivenNode() node {
	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	config.QPS = -1 // A client that holds itself back would bend the timings.
	client, err := kubernetes.NewForConfig(config)
	Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	_, err = client.CoreV1().Nodes().Get(ctx, *givenNode, metav1.GetOptions{})
	Expect(err).NotTo(HaveOccurred(), "-node must name a node of the cluster in -kubeconfig")
	return node{client, *givenNode, func(ctx context.Context, action scenario.NodeAction) *exec.Cmd {
		return exec.CommandContext(ctx, "sh", "-c", strings.ReplaceAll(*nodeControl, "{}", string(action)))
	}}
}

// simulate starts kubeletsim on the local cluster, until the end of the spec or suite that calls it.
func simulate(group string, nodes int, flags ...string) *testcluster.Process {
	args := []string{"run", "--group", group, "--nodes", strconv.Itoa(nodes), "--seed", strconv.FormatUint(*seed, 10)}
	return local.Kubeletsim(GinkgoT(), append(args, flags...)...)
}

// simulateNodes is simulate for nodes that scenarios are played on.
func simulateNodes(ctx context.Context, group string, count int, flags ...string) []node {
	awaitGroup(ctx, simulate(group, count, flags...), group, count)
	nodes := make([]node, count)
	for i := range nodes {
		nodes[i] = simulatedNode(fmt.Sprintf("%s-%d", group, i))
	}
	return nodes
}

// simulatedNode returns a node of the local cluster.
func simulatedNode(name string) node {
	binary, err := testcluster.SimulatorBinary()
	Expect(err).NotTo(HaveOccurred())
	return node{local.Client, name, func(ctx context.Context, action scenario.NodeAction) *exec.Cmd {
		return exec.CommandContext(ctx, binary, "fault", "--kubeconfig", local.Kubeconfig(), string(action), name)
	}}
}

// awaitGroup waits until the group's nodes are Ready, and the node controller has seen that and taken its taints off.
func awaitGroup(ctx context.Context, simulator *testcluster.Process, group string, count int) {
	GinkgoHelper()
	Eventually(ctx, func() (int, error) {
		select {
		case <-simulator.Done():
			return 0, StopTrying("kubeletsim has ended:\n" + simulator.Output())
		default:
		}
		nodes, err := local.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: groupLabel + "=" + group})
		if err != nil {
			return 0, err
		}
		return len(slices.DeleteFunc(nodes.Items, func(n v1.Node) bool {
			return !isNodeReady(n) || slices.ContainsFunc(n.Spec.Taints, func(t v1.Taint) bool { return t.Key != simulatedTaint })
		})), nil
	}).WithTimeout(time.Minute).WithPolling(250*time.Millisecond).Should(Equal(count), "usable nodes of group %s", group)
}

// templateFor returns a pod template that the scheduler can put only on the group's nodes.
func templateFor(group, app string, container v1.Container) v1.PodTemplateSpec {
	return v1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}},
		Spec: v1.PodSpec{
			NodeSelector: map[string]string{groupLabel: group},
			Tolerations:  []v1.Toleration{{Key: simulatedTaint, Operator: v1.TolerationOpExists}},
			Containers:   []v1.Container{container},
		},
	}
}

func listPods(ctx context.Context, namespace string) ([]v1.Pod, error) {
	pods, err := local.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}
