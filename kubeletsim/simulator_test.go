package kubeletsim_test

import (
	"context"
	"testing"
	"time"

	"github.com/go-logr/logr/testr"
	. "github.com/onsi/gomega"
	"go.uber.org/goleak"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

// patience bounds every wait. It judges no speed, so it suits a busy machine.
const patience = 90 * time.Second

type running struct {
	*kubeletsim.Simulator
	stop  context.CancelFunc
	ended chan error
}

func TestTheExamples(t *testing.T) {
	g, cluster := NewWithT(t), testcluster.Start(t, testcluster.Options{APIServerOnly: true})
	t.Setenv("KUBECONFIG", cluster.Kubeconfig())
	Example()
	g.Expect(cluster.Client.CoreV1().Nodes().Get(t.Context(), "sim-0", metav1.GetOptions{})).
		To(HaveField("Annotations", HaveKeyWithValue("kubeletsim.dev/fault-seen", HavePrefix("partition"))))
	Example_envtest()
	g.Expect(cluster.Client.CoreV1().Pods("default").Get(t.Context(), "backup", metav1.GetOptions{})).
		To(HaveField("Status.ContainerStatuses", ConsistOf(HaveField("State.Terminated.ExitCode", int32(3)))))
}

// TestSimulatorsInOneProcess is one story, since the leak check at its end wants the process to itself.
func TestSimulatorsInOneProcess(t *testing.T) {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(patience)
	g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	ctx, cancel := context.WithTimeout(klog.NewContext(t.Context(), testr.New(t)), 3*patience)
	defer cancel()
	cluster := testcluster.Start(t, testcluster.Options{APIServerOnly: true})
	nodes, pods := cluster.Client.CoreV1().Nodes(), cluster.Client.CoreV1().Pods("default")
	g.Expect(nodes.List(ctx, metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
	before := goleak.IgnoreCurrent()

	start := func(config kubeletsim.Config) running {
		simulator, err := kubeletsim.New(cluster.RESTConfig(), config)
		g.Expect(err).NotTo(HaveOccurred())
		ctx, stop := context.WithCancel(ctx)
		r := running{simulator, stop, make(chan error, 1)}
		go func() { r.ended <- simulator.Run(ctx) }()
		g.Expect(simulator.WaitReady(ctx)).To(Succeed())
		return r
	}
	node := func(name string) (*v1.Node, error) { return nodes.Get(ctx, name, metav1.GetOptions{}) }
	ready := func(status v1.ConditionStatus) OmegaMatcher {
		return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", v1.NodeReady), HaveField("Status", status))))
	}

	t.Log("Two groups run side by side, each with addresses of its own.")
	sim, lean := start(kubeletsim.Config{Storage: true, Profile: kubeletsim.Wire}), start(kubeletsim.Config{Group: "lean", Nodes: 2, Profile: kubeletsim.Lean})
	addresses := map[string]bool{}
	for _, name := range []string{"sim-0", "lean-0", "lean-1"} {
		g.Expect(node(name)).To(ready(v1.ConditionTrue))
		g.Expect(pods.Create(ctx, &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.PodSpec{
			NodeName: name, Containers: []v1.Container{{Name: "app", Image: "busybox", Command: []string{"sh", "-c", "while true; do date; sleep 1; done"}}},
		}}, metav1.CreateOptions{})).NotTo(BeNil())
		g.Eventually(func(g Gomega) {
			pod, err := pods.Get(ctx, name, metav1.GetOptions{})
			g.Expect(pod, err).To(HaveField("Status.Phase", v1.PodRunning))
			addresses[pod.Status.PodIP] = true
		}).Should(Succeed())
	}
	g.Expect(addresses).To(HaveLen(3))
	g.Expect(lean.Stats()).To(And(HaveField("ReadyNodes", 2), HaveField("Pods", 2)))
	g.Expect(sim.Run(ctx)).To(MatchError(ContainSubstring("has been run")))

	t.Log("Inject changes no node unless it can change them all.")
	notReady := kubeletsim.Fault{Kind: kubeletsim.NotReady}
	g.Expect(lean.Inject(ctx, notReady, "lean-0", "sim-0")).To(MatchError(ContainSubstring(`belongs to group "sim"`)))
	g.Expect(lean.Inject(ctx, notReady, "lean-0", "lean-2")).To(MatchError(ContainSubstring(`no Node "lean-2"`)))
	g.Expect(lean.Inject(ctx, kubeletsim.Fault{Kind: "heal"}, "lean-0")).To(MatchError(ContainSubstring("is no fault")))
	g.Expect(lean.Inject(ctx, notReady)).To(MatchError(ContainSubstring("at least one node")))
	g.Expect(node("lean-0")).To(HaveField("Annotations", Not(HaveKey("kubeletsim.dev/fault"))))

	t.Log("A pod's fault reaches only the group's pods, and needs nothing of a kubelet's identity.")
	crash := kubeletsim.Fault{Kind: kubeletsim.Crash, ExitCode: new(3)}
	g.Expect(lean.Inject(ctx, crash, "lean-0")).To(MatchError(ContainSubstring("use InjectPods")))
	g.Expect(lean.InjectPods(ctx, crash, kubeletsim.Pods{Names: []string{"sim-0"}})).Error().To(MatchError(ContainSubstring(`belongs to group "sim"`)))
	g.Expect(lean.InjectPods(ctx, kubeletsim.Fault{Kind: kubeletsim.Unready}, kubeletsim.Pods{})).Error().To(MatchError(ContainSubstring("no readiness probe")))
	g.Expect(lean.InjectPods(ctx, crash, kubeletsim.Pods{Count: 1})).To(ConsistOf(HavePrefix("lean-")))
	g.Expect(sim.InjectPods(ctx, crash, kubeletsim.Pods{})).To(ConsistOf("sim-0"))
	g.Eventually(pods.Get).WithArguments(ctx, "sim-0", metav1.GetOptions{}).Should(HaveField("Status.ContainerStatuses",
		ConsistOf(HaveField("LastTerminationState.Terminated", And(Not(BeNil()), HaveField("ExitCode", int32(3)))))))
	g.Expect(sim.HealPods(ctx, kubeletsim.Pods{})).To(Succeed())
	g.Expect(pods.Get(ctx, "sim-0", metav1.GetOptions{})).To(HaveField("Annotations", BeEmpty()))

	t.Log("A fault is in force when Inject returns, and over when Heal does.")
	g.Expect(lean.Inject(ctx, notReady, "lean-0", "lean-1")).To(Succeed())
	g.Expect(lean.Stats().FaultyNodes).To(Equal(2))
	g.Eventually(node).WithArguments("lean-0").Should(ready(v1.ConditionFalse))
	g.Eventually(node).WithArguments("lean-1").Should(ready(v1.ConditionFalse))
	g.Eventually(lean.Stats).Should(HaveField("ReadyNodes", 0))
	g.Expect(lean.Heal(ctx, "lean-0")).To(Succeed())
	g.Expect(lean.WaitReady(ctx)).To(Succeed())
	g.Expect(node("lean-0")).To(ready(v1.ConditionTrue))
	old, err := node("lean-0")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(lean.Inject(ctx, kubeletsim.Fault{Kind: kubeletsim.Reboot}, "lean-0")).To(Succeed())
	g.Eventually(node).WithArguments("lean-0").Should(HaveField("Status.NodeInfo.BootID", Not(Equal(old.Status.NodeInfo.BootID))))

	t.Log("Devices are published, and fail.")
	gpus := start(kubeletsim.Config{
		Group: "gpus", DevicePlugins: map[v1.ResourceName]int{"example.com/fpga": 3},
		Devices: []kubeletsim.Devices{{Driver: "gpu.example.com", Count: 3, Attributes: map[string]kubeletsim.Attribute{"numa": {Int: "{index/2}"}}}},
	})
	g.Expect(gpus.Inject(ctx, kubeletsim.Fault{Kind: kubeletsim.DeviceFailure, Devices: 2}, "gpus-0")).To(Succeed())
	published, err := cluster.Client.ResourceV1().ResourceSlices().List(ctx, metav1.ListOptions{})
	g.Expect(published, err).To(HaveField("Items", ConsistOf(HaveField("Spec.Devices", ConsistOf(HaveField("Name", "gpu-2"))))))
	g.Expect(published.Items[0].Spec.Devices[0].Attributes["numa"].IntValue).To(HaveValue(BeEquivalentTo(1)))
	g.Eventually(func() (int64, error) {
		n, err := node("gpus-0")
		return n.Status.Allocatable.Name("example.com/fpga", "").Value(), err
	}).Should(BeEquivalentTo(1))
	gpus.stop()
	g.Eventually(gpus.ended).Should(Receive(BeNil()))

	t.Log("A newer simulator takes the group over, with its fault.")
	newer := start(kubeletsim.Config{Group: "lean", Nodes: 2, Profile: kubeletsim.Lean})
	g.Eventually(lean.ended).Should(Receive(MatchError(kubeletsim.ErrSuperseded)))
	g.Expect(lean.Heal(ctx, "lean-1")).To(MatchError(kubeletsim.ErrSuperseded))
	g.Eventually(newer.Stats).Should(HaveField("FaultyNodes", 1))

	t.Log("The deletion of its group ends a simulator, and so does its context.")
	client, err := apiclient.New(apiclient.Config{REST: cluster.RESTConfig()})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(operate.Cluster{Client: client}.Delete(ctx, "lean")).To(HaveField("Removed", 2))
	client.Close()
	g.Eventually(newer.ended).Should(Receive(MatchError(kubeletsim.ErrDeleted)))
	sim.stop()
	g.Eventually(sim.ended).Should(Receive(BeNil()))
	g.Expect(sim.WaitReady(ctx)).To(MatchError(ContainSubstring("has stopped")))
	g.Expect(node("sim-0")).To(ready(v1.ConditionTrue))

	g.Eventually(func() error { return goleak.Find(before) }).Should(Succeed())
}
