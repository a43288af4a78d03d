package clustercli_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

const sourceConfig = `
groups:
- {name: general, nodes: 3, zones: [a, b]}
- {name: gpu, nodes: 1, extendedResources: {example.com/gpu: 8}, taints: ["gpu:NoSchedule"]}
`

// Each value that an export must leave out starts with "hush".
const sourceObjects = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {key: hush-secret}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {key: hush-setting}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: robot, annotations: {kubernetes.io/service-account.name: robot}}}
- {apiVersion: v1, kind: Service, metadata: {name: app}, spec: {type: NodePort, selector: {app: deployment}, ports: [{port: 80}]}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: app}
  spec:
    replicas: 3
    selector: {matchLabels: {app: deployment}}
    template:
      metadata: {labels: {app: deployment}}
      spec: &spec
        nodeSelector: {kubeletsim.dev/group: general}
        containers: [{name: c, image: example.com/app, env: [{name: A, value: hush-variable}], envFrom: [{secretRef: {name: app}}]}]
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: app}
  spec:
    selector: {matchLabels: {app: set}}
    template: {metadata: {labels: {app: set}}, spec: *spec}
    volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: app}, spec: {selector: {matchLabels: {app: daemon}}, template: {metadata: {labels: {app: daemon}}, spec: *spec}}}
`

// upSource starts the cluster that is saved and exported, and returns once its pods have settled.
func upSource(t *testing.T, u user) *testcluster.Process {
	write(t, filepath.Join(u.home, "sim.yaml"), sourceConfig)
	write(t, filepath.Join(u.home, "objects.yaml"), sourceObjects)
	source := u.up(t, "--config", "sim.yaml")
	u.run(t, 0, "kubectl", "apply", "-f", "objects.yaml")
	// The two ReplicaSets then differ only in a value that an export leaves out.
	u.run(t, 0, "kubectl", "set", "env", "deployment/app", "A=hush-again")
	u.run(t, 0, "kubectl", "rollout", "status", "deployment/app")
	client := connect(t, u.defaultDir())
	newGomega(t).Eventually(livePods).WithArguments(t, client).Should(And(HaveLen(7), HaveEach(MatchRegexp("ready=true.*deleted=false"))))
	return source
}

func stop(t *testing.T, p *testcluster.Process) {
	t.Helper()
	p.Signal(syscall.SIGINT)
	newGomega(t).Expect(p.Wait(patience)).To(BeZero())
}

func readPrivate(t *testing.T, path string) string {
	t.Helper()
	g := newGomega(t)
	info, err := os.Stat(path)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(info.Mode().Perm()).To(BeEquivalentTo(0o600))
	data, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// TestSnapshots is one story, since each start of a control plane takes seconds.
func TestSnapshots(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u := user{home: t.TempDir()}
	in := func(names ...string) string { return filepath.Join(u.home, filepath.Join(names...)) }
	g.Expect(u.run(t, 1, "snapshot", "save", "saved")).To(ContainSubstring("there is no cluster"))
	source := upSource(t, u)
	client := connect(t, u.defaultDir())
	pods := livePods(t, client)
	nodes, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	// A node that has only just become Ready may still have the taints of one that is not, which are about to go.
	for i := range nodes.Items {
		spec := &nodes.Items[i].Spec
		spec.Taints = slices.DeleteFunc(spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady })
	}
	token, err := client.CoreV1().Secrets("default").Get(t.Context(), "robot", metav1.GetOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(token.Data["token"]).NotTo(BeEmpty())

	g.Expect(os.Remove(in("sim.yaml"))).To(Succeed())
	g.Expect(u.run(t, 1, "snapshot", "save", "objects.yaml")).To(ContainSubstring("choose another name"))
	g.Expect(os.ReadFile(in("objects.yaml"))).To(BeEquivalentTo(sourceObjects))
	u.run(t, 0, "snapshot", "save", "saved")
	u.run(t, 0, "snapshot", "export", "exported")
	exported := readPrivate(t, in("exported"))
	g.Expect(exported).NotTo(Or(ContainSubstring("hush"), ContainSubstring(base64.StdEncoding.EncodeToString([]byte("hush-secret")))))
	g.Expect(u.run(t, 1, "up", "--from", "saved")).To(ContainSubstring("holds a cluster already"))

	// A user who may read one namespace.
	u.run(t, 0, "kubectl", "create", "rolebinding", "robot", "--clusterrole=view", "--serviceaccount=default:robot")
	write(t, in("robot"), readPrivate(t, filepath.Join(u.defaultDir(), "kubeconfig")))
	u.run(t, 0, "kubectl", "--kubeconfig=robot", "config", "set-credentials", "robot", "--token="+string(token.Data["token"]))
	u.run(t, 0, "kubectl", "--kubeconfig=robot", "config", "set-context", "--current", "--user=robot")
	g.Expect(u.run(t, 0, "snapshot", "export", "--kubeconfig=robot", "partial")).To(MatchRegexp(`(?s)7 pods.*may not be listed:.* nodes,.* secrets,`))

	// What is only in etcd's log when a cluster is killed is saved too.
	u.run(t, 0, "kubectl", "create", "configmap", "last")
	source.Signal(syscall.SIGKILL)
	source.Wait(patience)
	u.run(t, 0, "snapshot", "save", "stopped")

	for name, whole := range map[string]string{"saved": readPrivate(t, in("saved")), "exported": exported} {
		write(t, in("cut"), whole[:len(whole)/2])
		g.Expect(u.run(t, 1, "up", "--from", "cut", "--dir", "never")).To(ContainSubstring("cut short"), name)
		g.Expect(in("never")).NotTo(BeAnExistingFile())
	}

	for _, file := range []string{"saved", "stopped"} {
		restored := u.up(t, "--from", file, "--dir", file+".d")
		g.Expect(restored.Output()).To(ContainSubstring("4 of 4 nodes are Ready"))
		core := connect(t, in(file+".d")).CoreV1()
		expectStill(t, connect(t, in(file+".d")), nodes.Items, pods, time.Second)
		authority := readPrivate(t, in(file+".d", "pki", "ca.crt"))
		g.Expect(authority).NotTo(BeEquivalentTo(token.Data["ca.crt"]))
		g.Expect(core.ConfigMaps("default").Get(t.Context(), "kube-root-ca.crt", metav1.GetOptions{})).To(HaveField("Data", HaveKeyWithValue("ca.crt", authority)))
		g.Eventually(core.ConfigMaps("kube-system").Get).WithArguments(t.Context(), "extension-apiserver-authentication", metav1.GetOptions{}).
			Should(HaveField("Data", HaveKeyWithValue("client-ca-file", And(ContainSubstring(authority), Not(ContainSubstring(string(token.Data["ca.crt"])))))))
		g.Eventually(core.Secrets("default").Get).WithArguments(t.Context(), "robot", metav1.GetOptions{}).
			Should(HaveField("Data", HaveKeyWithValue("token", Not(Or(BeEmpty(), Equal(token.Data["token"]))))))
		_, err = core.ConfigMaps("default").Get(t.Context(), "last", metav1.GetOptions{})
		g.Expect(err == nil).To(Equal(file == "stopped"))
		stop(t, restored)
	}

	twin := u.up(t, "--from", "exported", "--dir", "twin")
	expectStill(t, connect(t, in("twin")), nodes.Items, pods, 3*time.Second)
	stop(t, twin)
	g.Expect(u.up(t, "--dir", "twin").Output()).To(ContainSubstring("4 of 4 nodes are Ready"))
	expectStill(t, connect(t, in("twin")), nodes.Items, pods, time.Second)
}
