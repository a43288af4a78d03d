package clustercli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"
)

// shops are the copies of the namespace in testdata/production.yaml, each with the kinds that its dump lacks.
var shops = map[string][]string{
	"shop-whole":   nil,
	"shop-tops":    {"ReplicaSet", "ControllerRevision", "Job", "PersistentVolumeClaim"},
	"shop-middles": {"Deployment", "CronJob", "PersistentVolume"},
	"shop-pods": {
		"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ControllerRevision", "CronJob", "Job", "Queue",
		"PersistentVolumeClaim", "PersistentVolume", "HorizontalPodAutoscaler",
	},
}

// productionDump writes the dump, and returns its nodes and the pods that are not terminating.
func productionDump(t *testing.T, path string) (nodes []corev1.Node, pods []corev1.Pod) {
	g := newGomega(t)
	text, err := os.ReadFile("testdata/production.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var list struct{ Items []json.RawMessage }
	g.Expect(yaml.Unmarshal(text, &list)).To(Succeed())
	var lines []string
	for _, item := range list.Items {
		var head metav1.TypeMeta
		g.Expect(json.Unmarshal(item, &head)).To(Succeed())
		if head.Kind == "Node" {
			nodes = append(nodes, corev1.Node{})
			g.Expect(json.Unmarshal(item, &nodes[len(nodes)-1])).To(Succeed())
		}
		// What has no namespace is thus there several times, as it is in the outputs of overlapping commands.
		for shop, lacks := range shops {
			if slices.Contains(lacks, head.Kind) {
				continue
			}
			line := strings.NewReplacer("shop", shop, "uid-", shop+"-").Replace(string(item))
			lines = append(lines, line)
			var pod corev1.Pod
			if head.Kind == "Pod" && json.Unmarshal([]byte(line), &pod) == nil && pod.DeletionTimestamp == nil {
				pods = append(pods, pod)
			}
		}
	}
	write(t, path, strings.Join(lines, "\n"))
	return nodes, pods
}

// podFacts returns, by name, what a twin keeps of each pod.
func podFacts(pods []corev1.Pod) map[string]string {
	facts := map[string]string{}
	for _, pod := range pods {
		var owners []string
		for _, ref := range pod.OwnerReferences {
			owners = append(owners, ref.Kind+"/"+ref.Name+"/"+string(ref.UID))
		}
		ready := pod.Status.Phase == corev1.PodRunning && !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
		})
		var restarts int32
		for _, c := range pod.Status.ContainerStatuses {
			restarts += c.RestartCount
		}
		facts[pod.Namespace+"/"+pod.Name] = fmt.Sprintf("node=%s %s ready=%t restarts=%d %v deleted=%t",
			pod.Spec.NodeName, pod.Status.Phase, ready, restarts, owners, pod.DeletionTimestamp != nil)
	}
	return facts
}

func livePods(t *testing.T, client kubernetes.Interface) map[string]string {
	pods, err := client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
	newGomega(t).Expect(err).NotTo(HaveOccurred())
	return podFacts(pods.Items)
}

// differences is empty for equal maps, and else shorter to read than both.
func differences(got, want map[string]string) (lines []string) {
	for name := range got {
		if got[name] != want[name] {
			lines = append(lines, fmt.Sprintf("%s is %q, want %q", name, got[name], want[name]))
		}
	}
	for name := range want {
		if got[name] == "" {
			lines = append(lines, name+" is missing")
		}
	}
	return lines
}

func taintsOf(node *corev1.Node) (taints []string) {
	for _, taint := range node.Spec.Taints {
		taints = append(taints, taint.ToString())
	}
	return taints
}

// expectStill checks for some time that a twin has just these nodes and pods.
func expectStill(t *testing.T, client kubernetes.Interface, nodes []corev1.Node, pods map[string]string, hold time.Duration) {
	t.Helper()
	g := newGomega(t)
	changes := func() []string { return differences(livePods(t, client), pods) }
	g.Eventually(changes).WithTimeout(time.Minute).Should(BeEmpty())
	g.Consistently(changes, hold, 500*time.Millisecond).Should(BeEmpty())
	for _, want := range nodes {
		got, err := client.CoreV1().Nodes().Get(t.Context(), want.Name, metav1.GetOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		for name, value := range want.Labels {
			g.Expect(got.Labels).To(HaveKeyWithValue(name, value))
		}
		// A node controller that starts takes its own NoExecute taints off, and puts them back one at a time.
		g.Eventually(func() ([]string, error) {
			now, err := client.CoreV1().Nodes().Get(t.Context(), want.Name, metav1.GetOptions{})
			return taintsOf(now), err
		}).Should(ConsistOf(taintsOf(&want)), want.Name)
		g.Expect(got.Status.Capacity).To(Equal(want.Status.Capacity), want.Name)
		g.Expect(got.Status.Allocatable).To(Equal(want.Status.Allocatable), want.Name)
		addresses := []any{HaveField("Address", HavePrefix("2")), HaveField("Address", want.Name)}
		if len(want.Spec.PodCIDRs) > 1 {
			addresses = append(addresses, HaveField("Address", HavePrefix("fd6b:")))
		}
		g.Expect(got.Status.Addresses).To(ConsistOf(addresses...))
	}
}

func TestTwinOfProduction(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u := user{home: t.TempDir()}
	nodes, pods := productionDump(t, filepath.Join(u.home, "dump.json"))
	twin := u.up(t, "--from", "dump.json")
	for _, line := range []string{"Stood in for:", "1 PriorityClass (important)", "1 Node (gone)", "Left out:", "ValidatingWebhookConfiguration (guard", "APIService"} {
		g.Expect(twin.Output()).To(ContainSubstring(line))
	}
	client := connect(t, u.defaultDir())
	// A kubelet that starts again admits its pods again, and would reject some of these.
	u.run(t, 0, "fault", "stop", "b-cordoned", "a-1")
	u.run(t, 0, "fault", "start", "b-cordoned", "a-1")
	expectStill(t, client, nodes, podFacts(pods), 12*time.Second)
	g.Expect(u.run(t, 0, "kubectl", "get", "queues.v2.example.com,rollouts", "-A")).To(And(ContainSubstring("mail"), ContainSubstring("canary")))

	// The documented use.
	u.run(t, 0, "kubectl", "drain", "-l", "topology.kubernetes.io/zone=a", "--ignore-daemonsets", "--delete-emptydir-data", "--force", "--timeout=2m")
	g.Eventually(func(g Gomega) {
		now := livePods(t, client)
		for shop, lacks := range shops {
			count := func(name, facts string) (n int) {
				for key, has := range now {
					if strings.HasPrefix(key, shop+"/"+name) && strings.HasPrefix(has, facts) {
						n++
					}
				}
				return n
			}
			g.Expect(count("web-new-", "node=b-1 Running ready=true restarts=0")).To(Equal(2), shop)
			g.Expect(count("iis-", "node=b-windows Running ready=true")).To(Equal(1), shop)
			// A volume that the dump has keeps its pod in its zone.
			if slices.Contains(lacks, "PersistentVolume") {
				g.Expect(now[shop+"/db-1"]).To(HavePrefix("node=b-1 Running ready=true"))
			} else {
				g.Expect(now[shop+"/db-1"]).To(HavePrefix("node= Pending"))
			}
		}
	}).Should(Succeed())

	// A pod that is let go runs as any other does.
	u.run(t, 0, "kubectl", "annotate", "-n", "shop-whole", "pod/web-new-pulling", "twin.kubeletsim.dev/held-")
	g.Eventually(livePods).WithArguments(t, client).Should(HaveKeyWithValue("shop-whole/web-new-pulling", ContainSubstring("Running ready=true")))
	u.run(t, 0, "fault", "reboot", "b-1")
	g.Eventually(livePods).WithArguments(t, client).Should(HaveKeyWithValue("shop-whole/mail-0", ContainSubstring("ready=true restarts=3")))
}

// dualStackDump has IPv6 first on one node, and Services of each kind. The last has addresses that the local cluster can keep.
const dualStackDump = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: four}, spec: {podCIDRs: [10.1.0.0/24, "2001:db8:1::/64"]}, status: {allocatable: {pods: 9}}}
- {apiVersion: v1, kind: Node, metadata: {name: six}, status: {allocatable: {pods: 9}, addresses: [{type: InternalIP, address: "2001:db8::6"}]}}
- apiVersion: v1
  kind: Pod
  metadata: {name: old, namespace: default, labels: {app: a}}
  spec: {nodeName: six, containers: [{name: c, image: app}]}
  status: {phase: Running, podIP: "2001:db8:2::5", podIPs: [{ip: "2001:db8:2::5"}, {ip: 10.2.0.5}]}
- apiVersion: v1
  kind: Service
  metadata: {name: both, namespace: default}
  spec: {selector: {app: a}, ports: [{port: 80}], clusterIP: 172.20.0.9, clusterIPs: [172.20.0.9, "2001:db8:9::9"]}
- {apiVersion: v1, kind: Service, metadata: {name: six, namespace: default}, spec: {ports: [{port: 80}], clusterIP: "2001:db8:9::6"}}
- apiVersion: v1
  kind: Service
  metadata: {name: kept, namespace: default}
  spec: {ports: [{port: 80}], clusterIP: "fd00:96::77", clusterIPs: ["fd00:96::77", 10.96.0.77]}
`

func TestTwinOfADualStackCluster(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u := user{home: t.TempDir()}
	write(t, filepath.Join(u.home, "dump.yaml"), dualStackDump)
	u.up(t, "--from", "dump.yaml")
	get := func(path string, what ...string) string {
		return u.run(t, 0, slices.Concat([]string{"kubectl", "get", "-o", "jsonpath=" + path}, what)...)
	}
	const v4, v6 = `2[45]\d\.[\d.]+`, `fd6b:[\da-f:]+`
	const addresses = "{.status.podIPs[*].ip} on {.status.hostIPs[*].ip}"
	g.Expect(get(addresses, "pod/old")).To(MatchRegexp(`^%[1]s %[2]s on %[1]s %[2]s$`, v6, v4))
	g.Expect(get("{.items[*].spec.clusterIPs[*]}", "service/both", "service/six", "service/kept")).
		To(MatchRegexp(`^10\.96\.\S+ fd00:96::\w+ fd00:96::\w+ fd00:96::77 10\.96\.0\.77$`))
	g.Eventually(get).WithArguments("{.items[*].endpoints[*].addresses[*]}", "endpointslices", "-l", "kubernetes.io/service-name=both").
		Should(And(MatchRegexp(v4), MatchRegexp(v6)))

	// What is made later has both families too.
	u.run(t, 0, "kubectl", "run", "new", "--image=app", `--overrides={"spec": {"nodeName": "four"}}`)
	g.Eventually(get).WithArguments(addresses, "pod/new").Should(MatchRegexp(`^%[1]s %[2]s on %[1]s %[2]s$`, v4, v6))
	u.run(t, 0, "kubectl", "patch", "service/six", "-p", `{"spec": {"ipFamilyPolicy": "RequireDualStack"}}`)
	g.Expect(get("{.spec.ipFamilies[*]}", "service/six")).To(Equal("IPv6 IPv4"))
}
