package main_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// ownPods returns the pods of an installation that are not being deleted.
func (w *world) ownPods(group string) (pods []v1.Pod) {
	list, err := w.cluster.Client.CoreV1().Pods("kubeletsim-"+group).List(w.ctx, metav1.ListOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	for _, pod := range list.Items {
		if pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// runAs does what a kubelet would with the pod: it runs its arguments, with its service account.
func (w *world) runAs(pod *v1.Pod) *testcluster.Process {
	token, err := w.cluster.Client.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(w.ctx, pod.Spec.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	w.Expect(err).NotTo(HaveOccurred())
	shard := pod.Labels["apps.kubernetes.io/pod-index"]
	podIP := "192.0.2.10" + shard
	files := get(w, w.cluster.Client.CoreV1().ConfigMaps(pod.Namespace).Get, pod.Spec.Volumes[0].ConfigMap.Name)
	config := w.file(files.Data["config.json"])
	var args []string
	for _, arg := range pod.Spec.Containers[0].Args {
		args = append(args, strings.NewReplacer("$(SHARD)", shard, "$(POD_IP)", podIP, "0.0.0.0:8080", "127.0.0.1:0", "/etc/kubeletsim/config.json", config).Replace(arg))
	}
	p := w.cluster.Kubeletsim(w.t, append(args, "--server-address=127.0.0.1:0", w.kubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		*user = clientcmdapi.AuthInfo{Token: token.Status.Token}
	}))...)
	p.WaitForOutput(`"Running"`, patience)
	return p
}

func (w *world) diagnosis() string {
	p := w.cluster.Kubeletsim(w.t, "doctor")
	code := p.Wait(patience)
	w.Expect(code == 1).To(Equal(strings.Contains(p.Stdout(), "Problem: ")), p.Output())
	return p.Stdout()
}

func says(parts ...string) OmegaMatcher {
	var all []OmegaMatcher
	for _, part := range parts {
		all = append(all, ContainSubstring(part))
	}
	return And(all...)
}

// authorizerLag is the refusal that any kubelet gets when it hears of a pod before the Node authorizer does. No grant cures it, and the next try does.
var authorizerLag = regexp.MustCompile(`.*no relationship found between node.*`)

// The cluster's one real node is its control plane, as with kubeadm and kind.
func TestAnInstallBehindAControlPlaneTaint(t *testing.T) {
	w := newWorldOn(t, "install", testcluster.Options{SilentNodes: true})
	real := recordedNode(w)
	real.Status.Allocatable[v1.ResourceCPU] = resource.MustParse("8")
	w.createNode(&v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "real", Labels: map[string]string{v1.LabelOSStable: "linux"}}, Status: real.Status,
		Spec: v1.NodeSpec{Taints: []v1.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: v1.TaintEffectNoSchedule}}},
	}, "kubelet")
	w.run("--nodes=1", "--taint=false")

	t.Log("The manifests are plain YAML. Their pods pass the restricted standard, and shun the simulated node, which has no taint.")
	p := w.cluster.Kubeletsim(t, "manifests", "--nodes=4", "--shards=2", "--storage")
	w.Expect(p.Wait(patience)).To(BeZero())
	w.Expect(p.Output()).To(ContainSubstring("Warning: no image"))
	w.Expect(p.Stdout()).NotTo(MatchRegexp(`(?i)warning|kustomiz|secrets`))
	w.apply(p.Stdout())
	w.apply(w.do("manifests", "--group=wired", "--nodes=1", "--profile=wire", "--image=example.com/sim:1"))
	onReal := HaveField("Spec.NodeName", "real")
	w.Eventually(w.ownPods).WithArguments("sim").Should(ConsistOf(onReal, onReal))
	w.Eventually(w.ownPods).WithArguments("wired").Should(ConsistOf(onReal))

	t.Log("Their grants are enough.")
	for _, pod := range append(w.ownPods("sim"), w.ownPods("wired")...) {
		p := w.runAs(&pod)
		defer func() {
			w.Expect(authorizerLag.ReplaceAllString(p.Output(), "")).NotTo(MatchRegexp("(?i)forbidden|refus"))
		}()
	}
	for _, node := range []string{"sim-0", "sim-3", "wired-0"} {
		w.runPod("on-"+node, node, idling)
		w.Expect(w.logs("on-"+node, v1.PodLogOptions{})).To(Equal("hello\n"))
	}
	w.Eventually(w.kubectl).WithArguments("", "get", "flowschema/kubeletsim-sim", "-o", "jsonpath={.status.conditions[0].reason}").Should(Equal("Found"))

	t.Log("Without the toleration, doctor says what is wrong and what to type.")
	w.kubectl("", "-n", "kubeletsim-wired", "patch", "deployment/kubeletsim", "-p", `{"spec":{"template":{"spec":{"tolerations":null}}}}`)
	w.kubectl("", "-n", "kubeletsim-wired", "delete", "pods", "--all", "--force")
	w.kubectl("", "delete", "clusterrolebinding/kubeletsim-wired")
	w.Eventually(w.diagnosis).Should(says(
		"is Pending, so nothing runs its nodes: it does not tolerate the real nodes' taint node-role.kubernetes.io/control-plane:NoSchedule",
		"kubectl -n kubeletsim-wired edit deployment/kubeletsim", "service account, kubeletsim-wired:kubeletsim, is not allowed to list nodes"))
}

func TestManifestsCarryTheConfigAndGrowWithTheNodes(t *testing.T) {
	w := newWorld(t, "sized")
	memory := func(args ...string) int64 {
		text := w.kubectl(w.do(append([]string{"manifests"}, args...)...), "create", "--dry-run=client", "-f-",
			"-o", "jsonpath={.spec.template.spec.containers[0].resources.requests.memory}")
		amount, err := resource.ParseQuantity(text)
		w.Expect(err).NotTo(HaveOccurred())
		return amount.Value() >> 20
	}
	w.Expect([]int64{memory(), memory("--nodes=5000"), memory("--nodes=5000", "--shards=5")}).
		To(HaveExactElements(BeNumerically("<", 100), BeNumerically(">", 666), BeNumerically("~", 300, 150)))
	w.Expect(w.do("manifests", "--config", w.file("groups: [{name: gpu, nodes: 3}]"))).
		To(And(says("namespace: kubeletsim-gpu", `"nodes": 3`, "--config=/etc/kubeletsim/config.json"), Not(ContainSubstring("--nodes"))))
	served := []string{"--node-ip=$(POD_IP)", "status.podIP", "containerPort: 10250", "tokenreviews", "subjectaccessreviews", "namespace: kube-system"}
	w.Expect(w.do("manifests")).To(says(served...))
	for _, arg := range []string{"--kubelet-api=false", "--node-cidr=10.7.0.0/16"} {
		text := w.do("manifests", arg)
		for _, part := range served {
			w.Expect(text).NotTo(ContainSubstring(part), arg)
		}
	}
	w.Expect(w.refused("manifests", "--kubelet-api", "--node-cidr=10.7.0.0/16")).To(ContainSubstring("leave one out"))
	for arg, want := range map[string]string{"--image=A B": "no image", "--shards=11": "too few", "--nodes=0": "no nodes"} {
		w.Expect(w.refused("manifests", arg)).To(ContainSubstring(want))
	}
}

func TestDoctor(t *testing.T) {
	w := newWorldOn(t, "doctor", testcluster.Options{APIServerOnly: true})
	w.Expect(w.diagnosis()).To(says("no simulated nodes", "Found no problem"))
	w.run("--nodes=2", "--pod-cidr=10.96.1.0/24")
	twin := w.run("--group=twin", "--nodes=1", "--node-lease-duration-seconds=4")
	// So short a Lease is overdue whenever the machine stalls.
	w.Eventually(w.diagnosis).Should(Equal("Found no problem, with 3 simulated nodes and 0 pods on them.\n"))

	w.Expect(w.runPod("a", "doctor-0").Status.PodIP).To(Equal("10.96.1.2"))
	w.runPod("b", "twin-0")
	twin.Kill()
	w.kubectl("", "patch", "pod/b", "--subresource=status", "--type=merge", `-p={"status": {"podIP": "10.96.1.2", "podIPs": [{"ip": "10.96.1.2"}]}}`)
	w.kubectl("", "annotate", "node/twin-0", "kwok.x-k8s.io/status=custom")
	w.createPod("custom", "doctor-0", func(p *v1.Pod) { p.Annotations = map[string]string{"kwok.x-k8s.io/status": "custom"} })
	w.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: chart, labels: {app.kubernetes.io/name: kwok}},
		spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}`)
	w.do("fault", "stop", "doctor-1")
	w.bareNode("orphan", nil, nil)
	w.createPod("picky", "")
	w.createPod("waiting", "", func(p *v1.Pod) { p.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}} })
	w.createPod("no-image", "doctor-0", func(p *v1.Pod) { p.Spec.Containers[0].Image = "registry.invalid/a" })
	w.createPod("simulator", "doctor-0", func(p *v1.Pod) { p.Spec.Containers[0].Command = []string{"/kubeletsim", "run"} })
	for name, tolerations := range map[string]string{"everywhere": "[{operator: Exists}]", "modest": "[]"} {
		w.apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: %s}, spec: {selector: {matchLabels: {a: b}},
			template: {metadata: {labels: {a: b}}, spec: {tolerations: %s, containers: [{name: a, image: a}]}}}}`, name, tolerations))
	}
	w.Eventually(w.diagnosis).Should(And(says(
		`Problem: In group "twin", the Lease of 1 node (twin-0) is stale`,
		"Problem: Nobody manages 1 node (orphan)", "--manage-single-node orphan",
		"Note: The fault stop is in force on 1 node (doctor-1)", "kubeletsim fault heal doctor-1",
		"taint kubeletsim.dev/simulated:NoSchedule is not tolerated by 1 pod (doctor/picky)",
		"No scheduler has looked at 1 pod (doctor/waiting)",
		"A container of 1 pod (doctor/no-image) is in ",
		"doctor/simulator, is on doctor-0, which has no real kubelet",
		"give out 1 IP (10.96.1.2) twice", "from 10.96.0.0/16, which is for Services",
		"DaemonSet doctor/everywhere lands on 3 simulated nodes",
		"deployment/chart in namespace doctor has 0 of its 1 pod",
	), Not(MatchRegexp("modest|doctor/custom"))))

	w.Expect(w.refused("doctor", w.userWith(kwokGrants()...))).To(says("not allowed to create nodes", "not allowed to check the DaemonSets"))
}

func TestShellCompletion(t *testing.T) {
	w := newWorld(t, "complete")
	w.Expect(w.do("completion", "bash")).To(ContainSubstring("complete -o default"))
	w.Expect(w.do("__complete", "run", "--profile", "")).To(says("lean\n", "wire\n"))
	w.Expect(w.do("__complete", "fault", "pressure", "")).To(says("memory\n"))
}
