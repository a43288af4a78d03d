package clustercli_test

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// TestLifeOfACluster takes one folder through three runs, each with another end.
func TestLifeOfACluster(t *testing.T) {
	g := newGomega(t)
	// The path is too long for a socket, and means something to shells, YAML and flags.
	u := user{
		home: filepath.Join(t.TempDir(), `it's a "home", $(too) #é`+strings.Repeat("long", 25)),
		env:  []string{"HTTPS_PROXY=http://127.0.0.1:1", "http_proxy=http://127.0.0.1:1", "ETCD_DATA_DIR=elsewhere"},
	}
	dir := u.defaultDir()
	binary, err := testcluster.ClusterBinary()
	g.Expect(err).NotTo(HaveOccurred())

	// A crash has left the folder half made.
	write(t, filepath.Join(dir, "kubeletsim.json"), `{"formatVersion": 1}`)
	write(t, filepath.Join(dir, "pki", "ca.key"), "half a key")
	write(t, filepath.Join(dir, "etcd", "member", "wal", "0000000000000000-0000000000000000.wal"), "half a log")
	// The user's own controller manager is a script with two children.
	write(t, filepath.Join(u.home, "mine"), fmt.Sprintf("#!/bin/sh\nsleep 1000 &\n'%s' kube-controller-manager \"$@\"\nexit\n", binary))

	first := u.up(t, "--nodes=3", "--controller-manager=./mine", "--controller-manager-arg=--kube-api-qps=77", "--feature-gates=AllAlpha=false")
	client, children := connect(t, dir), familyOf(t, first.PID())
	nodes := nodeUIDs(t, client)

	t.Run("pods can be made at once, and run", func(t *testing.T) {
		g := newGomega(t)
		g.Expect(nodes).To(HaveLen(3))
		u.run(t, 0, "kubectl", "run", "hello", "--image=registry.k8s.io/pause")
		g.Eventually(func() (*corev1.Pod, error) {
			return client.CoreV1().Pods("default").Get(t.Context(), "hello", metav1.GetOptions{})
		}).Should(HaveField("Status.Phase", corev1.PodRunning))
	})
	t.Run("the printed command works", func(t *testing.T) {
		g := newGomega(t)
		first.WaitForOutput("export KUBECONFIG=", patience)
		var script string
		for line := range strings.Lines(first.Stdout()) {
			if strings.Contains(line, " get nodes") || strings.Contains(line, "export ") {
				script += line
			}
		}
		shell := u.command(t)
		shell.Path, shell.Args = "/bin/sh", []string{"sh", "-ec", script + `test -f "$KUBECONFIG"`}
		p := testcluster.Run(t, shell)
		g.Expect(p.Wait(patience)).To(BeZero())
		g.Expect(p.Stdout()).To(MatchRegexp(`sim-2 +Ready`))
	})
	t.Run("fault and status find the default cluster", func(t *testing.T) {
		g := newGomega(t)
		g.Expect(u.run(t, 0, "fault", "partition", "--all")).To(ContainSubstring("node/sim-2 partitioned"))
		g.Expect(u.run(t, 0, "status")).To(MatchRegexp(`sim-2 +sim +partition`))
		u.run(t, 0, "fault", "heal", "--all")
	})
	t.Run("versions are stamped", func(t *testing.T) {
		newGomega(t).Expect(u.run(t, 0, "kubectl", "version")).To(MatchRegexp(`(?s)Client Version: v1\.\d+\.\d+\n.*Server Version: v1\.\d+\.\d+\n`))
	})
	t.Run("arguments reach the components", func(t *testing.T) {
		g := newGomega(t)
		mine := children[children.find(t, "/mine ")]
		g.Expect(mine).To(ContainSubstring("--kube-api-qps=77"))
		g.Expect(strings.Count(mine, "--kube-api-qps")).To(Equal(1))
		for _, name := range []string{"/mine ", "cluster kube-apiserver ", "cluster kube-scheduler "} {
			g.Expect(children[children.find(t, name)]).To(ContainSubstring("--feature-gates=AllAlpha=false"))
		}
	})
	t.Run("files are private", func(t *testing.T) {
		g := newGomega(t)
		g.Expect(filepath.Join(dir, "logs", "simulator.log")).To(BeARegularFile())
		g.Expect(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if info, statErr := os.Stat(path); statErr == nil && info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has mode %s", path, info.Mode())
			}
			return err
		})).To(Succeed())
	})
	t.Run("a second up is refused", func(t *testing.T) {
		newGomega(t).Expect(u.run(t, 1, "up")).To(ContainSubstring("already running, as process %d", first.PID()))
		newGomega(t).Expect(children.survivors(t)).To(HaveLen(len(children)))
	})

	// kill -9 leaves no orphan, not even a grandchild.
	children.find(t, "sleep 1000")
	first.Kill()
	g.Eventually(func() []string { return children.survivors(t) }).Should(BeEmpty())

	// The cluster resumes, with its nodes, for a client of the first run.
	second := u.up(t)
	g.Expect(second.Stdout()).To(ContainSubstring("3 of 3 nodes are Ready"))
	g.Expect(nodeUIDs(t, client)).To(Equal(nodes))
	g.Expect(client.CoreV1().Pods("default").Get(t.Context(), "hello", metav1.GetOptions{})).To(HaveField("Status.Phase", corev1.PodRunning))

	// Ctrl-C goes to the terminal's whole process group. An open watch must not hold up the end.
	children = familyOf(t, second.PID())
	watch, err := client.CoreV1().Pods("").Watch(t.Context(), metav1.ListOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	defer watch.Stop()
	group, err := syscall.Getpgid(second.PID())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(syscall.Kill(-group, syscall.SIGINT)).To(Succeed())
	g.Expect(second.Wait(patience)).To(BeZero())
	g.Expect(children.survivors(t)).To(BeEmpty())
	lastWrite := func(component string) int64 {
		info, err := os.Stat(filepath.Join(dir, "logs", component+".log"))
		g.Expect(err).NotTo(HaveOccurred())
		return info.ModTime().UnixNano()
	}
	g.Expect(lastWrite("kube-controller-manager")).To(BeNumerically("<=", lastWrite("kube-apiserver")))
	g.Expect(lastWrite("kube-apiserver")).To(BeNumerically("<=", lastWrite("etcd")))

	// A stranger has taken the port, so the cluster moves. --nodes 0 starts no simulator.
	stranger, err := net.Listen("tcp", client.CoreV1().RESTClient().Get().URL().Host)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = stranger.Close() }()
	third := u.up(t, "--nodes=0")
	g.Expect(nodeUIDs(t, connect(t, dir))).To(Equal(nodes))
	g.Expect(filepath.Join(dir, "logs", "simulator.log")).NotTo(BeAnExistingFile())

	// A death is named, and ends the rest.
	children = familyOf(t, third.PID())
	g.Expect(syscall.Kill(children.find(t, "cluster kube-scheduler "), syscall.SIGKILL)).To(Succeed())
	g.Expect(third.Wait(patience)).To(Equal(1))
	g.Expect(third.Output()).To(MatchRegexp(`kube-scheduler died \(signal: killed\).*kube-scheduler\.log:\n +\S`))
	g.Expect(children.survivors(t)).To(BeEmpty())
}

func nodeUIDs(t *testing.T, client kubernetes.Interface) map[string]types.UID {
	t.Helper()
	nodes, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	uids := map[string]types.UID{}
	for _, node := range nodes.Items {
		uids[node.Name] = node.UID
	}
	return uids
}

func TestBadInputTouchesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		args  []string
		want  string
	}{
		"a stranger's folder": {files: map[string]string{"d/notes.txt": "mine"}, want: "is not a kubeletsim cluster"},
		"a file":              {files: map[string]string{"d": "mine"}, want: "not a directory"},
		"a newer format":      {files: map[string]string{"d/kubeletsim.json": `{"initialized": "so", "formatVersion": 2}`}, want: "format version 2"},
		"a damaged state":     {files: map[string]string{"d/kubeletsim.json": `{"formatV`}, want: "damaged"},
		"no such binary":      {args: []string{"--scheduler=./missing"}, want: "your own kube-scheduler"},
		"negative nodes":      {args: []string{"--nodes=-1"}, want: "nodes"},
		"an unknown flag":     {args: []string{"--nodez=1"}, want: "--nodez"},
		"an empty --dir":      {args: []string{"--dir="}, want: "--dir is empty"},
	} {
		t.Run(name, func(t *testing.T) {
			g, u := newGomega(t), user{home: t.TempDir()}
			for path, content := range test.files {
				write(t, filepath.Join(u.home, path), content)
			}
			snapshot := func() map[string]string {
				files := map[string]string{}
				g.Expect(filepath.WalkDir(u.home, func(path string, _ fs.DirEntry, err error) error {
					content, _ := os.ReadFile(path) // A folder has none.
					files[path] = string(content)
					return err
				})).To(Succeed())
				return files
			}
			before := snapshot()
			p := u.start(t, append([]string{"up", "--dir=d"}, test.args...)...)
			g.Expect(p.Wait(patience)).To(BeNumerically(">", 0))
			g.Expect(p.Output()).To(And(ContainSubstring(test.want), Not(ContainSubstring("Usage:"))))
			g.Expect(snapshot()).To(Equal(before))
		})
	}
}

// The cluster's own simulator steps aside for the user's, and for the deletion of its group.
func TestClusterOutlivesItsGroups(t *testing.T) {
	g, u := newGomega(t), user{home: t.TempDir()}
	write(t, filepath.Join(u.home, "sim.yaml"), "groups: [{name: a, nodes: 1}, {name: b, nodes: 1}]")
	up := u.up(t, "--config=sim.yaml")
	g.Expect(u.run(t, 0, "delete", "--group=a")).To(ContainSubstring("removed 1 node"))
	u.start(t, "run", "--group=b", "--nodes=1", "--taint=false").WaitForOutput(`"Running"`, patience)
	g.Eventually(func() (int, error) {
		log, err := os.ReadFile(filepath.Join(u.defaultDir(), "logs", "simulator.log"))
		return strings.Count(string(log), "No longer running this group"), err
	}).Should(Equal(2))

	// The CSI driver was group a's.
	write(t, filepath.Join(u.home, "claim.yaml"),
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	u.run(t, 0, "kubectl", "create", "-f", "claim.yaml")
	u.run(t, 0, "kubectl", "wait", "pvc/data", "--for=jsonpath={.status.phase}=Bound", "--timeout="+patience.String())
	g.Expect(up.Done()).NotTo(BeClosed())
}

func TestComponentThatCannotStart(t *testing.T) {
	output := user{home: t.TempDir()}.run(t, 1, "up", "--apiserver-arg=--no-such-flag")
	newGomega(t).Expect(output).To(MatchRegexp(`(?s)kube-apiserver died \(exit status 1\).*unknown flag: --no-such-flag`))
}

func TestSIGTERMWhileStarting(t *testing.T) {
	g, u := newGomega(t), user{home: t.TempDir()}
	write(t, filepath.Join(u.home, "stuck"), "#!/bin/sh\nexec sleep 1000\n")
	p := u.start(t, "up", "--apiserver=./stuck")
	g.Eventually(func() family { return familyOf(t, p.PID()) }).Should(ContainElement(HavePrefix("sleep 1000")))
	children := familyOf(t, p.PID())
	p.Signal(syscall.SIGTERM)
	g.Expect(p.Wait(patience)).To(BeZero())
	g.Expect(children.survivors(t)).To(BeEmpty())
}

func TestKubectlNeverFallsBackOnTheUsersCluster(t *testing.T) {
	g, u := newGomega(t), user{home: t.TempDir()}
	theirs := filepath.Join(u.home, ".kube", "config")
	write(t, theirs, `
clusters: [{name: theirs, cluster: {server: "https://127.0.0.1:1"}}]
contexts: [{name: theirs, context: {cluster: theirs}}]
current-context: theirs
`)
	g.Expect(u.run(t, 1, "kubectl", "get", "nodes")).To(ContainSubstring(`start one with "kubeletsim-cluster up"`))
	for _, args := range [][]string{{"status"}, {"fault", "stop", "--all"}, {"delete", "--group=sim"}} {
		g.Expect(u.run(t, 1, args...)).To(ContainSubstring("no cluster is configured"))
	}
	g.Expect(u.run(t, 0, "kubectl", "version", "--client")).To(ContainSubstring("Client Version"))
	g.Expect(u.run(t, 0, "kubectl", "--kubeconfig", theirs, "config", "current-context")).To(Equal("theirs\n"))
	u.env = []string{"KUBECONFIG=" + theirs}
	g.Expect(u.run(t, 0, "kubectl", "config", "current-context")).To(Equal("theirs\n"))
}
