package survival

import (
	"bufio"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// patience is only ever used up by a test that fails.
const patience = 2 * time.Minute

// sideBySide runs subtests all at once. They mostly wait, and t.Parallel would run only one for each core.
func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// scene is one group of nodes with a namespace and a proxy of its own, all by one name.
type scene struct {
	*WithT
	t       *testing.T
	name    string
	nodes   int
	cluster *testcluster.Cluster
	pods    corev1.PodInterface
	proxy   *Proxy
	witness *witness

	// kubeconfig leads to the proxy, unless the test writes another.
	kubeconfig string
	simulator  *testcluster.Process
	// wanted names the pods that should end up Ready. No others should be left.
	wanted sets.Set[string]
}

func newScene(t *testing.T, cluster *testcluster.Cluster, name string, nodes int) *scene {
	s := &scene{
		WithT: NewWithT(t), t: t, name: name, nodes: nodes, cluster: cluster, pods: cluster.Client.CoreV1().Pods(name),
		kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), wanted: sets.New[string](),
	}
	s.SetDefaultEventuallyTimeout(patience)
	s.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	core := cluster.Client.CoreV1()
	s.Expect(core.Namespaces().Create(t.Context(), &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})).Error().To(Succeed())
	s.Expect(core.ConfigMaps(name).Create(t.Context(), &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}}, metav1.CreateOptions{})).Error().To(Succeed())
	var err error
	s.proxy, err = startProxy(cluster.RESTConfig())
	s.Expect(err).To(Succeed())
	t.Cleanup(func() {
		if s.proxy.Close(); t.Failed() {
			requests := s.proxy.Requests(time.Time{})
			for _, r := range requests[max(0, len(requests)-60):] {
				t.Log(r.At.Format("15:04:05.000"), r.Method, r.Path, "watch:", r.Watch, r.Status)
			}
		}
	})
	s.writeKubeconfig(s.proxy.RESTConfig())
	s.witness = startWitness(t, cluster.Client, name)
	return s
}

func (s *scene) writeKubeconfig(c *rest.Config) {
	s.Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "test",
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: c.Host, CertificateAuthorityData: c.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"test": {
			Exec: c.ExecProvider, TokenFile: c.BearerTokenFile, ClientCertificate: c.CertFile, ClientKey: c.KeyFile, ClientCertificateData: c.CertData, ClientKeyData: c.KeyData,
		}},
	}, s.kubeconfig)).To(Succeed())
}

// launch starts a simulator, and does not wait for it.
func (s *scene) launch(args ...string) {
	s.simulator = testcluster.Kubeletsim(s.t, append([]string{
		"run", "--kubeconfig", s.kubeconfig, "--group", s.name, "--nodes", strconv.Itoa(s.nodes), "--metrics-address", "127.0.0.1:0",
	}, args...)...)
}

// begin brings the scene to rest, with pods that will stay and pods that change will delete.
func (s *scene) begin(args ...string) {
	s.t.Helper()
	s.launch(args...)
	s.simulator.WaitForOutput(`"Running"`, patience)
	s.create("old", 4)
	s.create("doomed", 3)
	s.awaitPods()
}

// change gives the simulator work of each kind.
func (s *scene) change() {
	s.t.Helper()
	s.create("new", 4)
	s.remove("doomed", metav1.DeleteOptions{})
}

func (s *scene) node(i int) string { return fmt.Sprintf("%s-%d", s.name, i%s.nodes) }

// podSpec needs a look-up and a probe before it is Ready.
func podSpec(node string) v1.PodSpec {
	return v1.PodSpec{
		NodeName:    node,
		Tolerations: []v1.Toleration{{Key: nodespec.TaintKey, Operator: v1.TolerationOpExists}},
		Volumes: []v1.Volume{{Name: "settings", VolumeSource: v1.VolumeSource{
			ConfigMap: &v1.ConfigMapVolumeSource{LocalObjectReference: v1.LocalObjectReference{Name: "settings"}},
		}}},
		Containers: []v1.Container{{
			Name: "app", Image: "example.com/app:1", VolumeMounts: []v1.VolumeMount{{Name: "settings", MountPath: "/etc/app"}},
			ReadinessProbe: &v1.Probe{ProbeHandler: v1.ProbeHandler{Exec: &v1.ExecAction{Command: []string{"true"}}}, PeriodSeconds: 1},
		}},
	}
}

// create makes the pods PREFIX-0, PREFIX-1 and so on, on the nodes in turn.
func (s *scene) create(prefix string, count int, edits ...func(*v1.Pod)) {
	s.t.Helper()
	var creating errgroup.Group
	creating.SetLimit(8)
	for i := range count {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d", prefix, i)}, Spec: podSpec(s.node(i))}
		for _, edit := range edits {
			edit(pod)
		}
		s.wanted.Insert(pod.Name)
		creating.Go(func() error {
			_, err := s.pods.Create(s.t.Context(), pod, metav1.CreateOptions{})
			return err
		})
	}
	s.Expect(creating.Wait()).To(Succeed())
}

var byForce = metav1.DeleteOptions{GracePeriodSeconds: new(int64)}

func (s *scene) remove(prefix string, options metav1.DeleteOptions) {
	s.t.Helper()
	for name := range s.wanted {
		if strings.HasPrefix(name, prefix+"-") {
			s.Expect(s.pods.Delete(s.t.Context(), name, options)).To(Succeed())
			s.wanted.Delete(name)
		}
	}
}

// awaitPods waits until exactly the wanted pods exist and are Ready, and checks what they went through.
func (s *scene) awaitPods() {
	s.t.Helper()
	unsettled := func(pods []*v1.Pod) (states []string) {
		missing := s.wanted.Clone()
		for _, pod := range pods {
			if missing.Delete(pod.Name); !isReady(pod) || !s.wanted.Has(pod.Name) {
				states = append(states, fmt.Sprintf("%s is %s %s", pod.Name, pod.Status.Phase, pod.Status.Reason))
			}
		}
		return append(states, sets.List(missing)...)
	}
	s.Eventually(func() []string {
		if len(s.witness.findings()) > 0 {
			return nil // waiting will not help
		}
		// The witness is cheap to ask, and may be behind.
		if states := unsettled(s.witness.pods()); states != nil {
			return states
		}
		return unsettled(s.list())
	}).Should(BeEmpty(), "pods that are not Ready, missing or left over")
	s.Expect(s.witness.findings()).To(BeEmpty())

	holders := map[string]string{}
	for _, pod := range s.list() {
		s.Expect(pod.Status.PodIP).NotTo(BeEmpty())
		s.Expect(holders[pod.Status.PodIP]).To(BeEmpty(), "%s has the same address", pod.Name)
		holders[pod.Status.PodIP] = pod.Name
	}
}

func (s *scene) list() (pods []*v1.Pod) {
	s.t.Helper()
	list, err := s.pods.List(s.t.Context(), metav1.ListOptions{})
	s.Expect(err).To(Succeed())
	for i := range list.Items {
		pods = append(pods, &list.Items[i])
	}
	return pods
}

// awaitLeases waits until each node's Lease shows a time between since and an hour later.
func (s *scene) awaitLeases(since time.Time) {
	s.t.Helper()
	s.Eventually(func() (renewed int, err error) {
		leases, err := s.cluster.Client.CoordinationV1().Leases(v1.NamespaceNodeLease).List(s.t.Context(), metav1.ListOptions{})
		if err != nil {
			return 0, err
		}
		for _, lease := range leases.Items {
			if at := lease.Spec.RenewTime; strings.HasPrefix(lease.Name, s.name+"-") && at.After(since) && at.Sub(since) < time.Hour {
				renewed++
			}
		}
		return renewed, nil
	}).WithPolling(time.Second).Should(Equal(s.nodes), "leases that were renewed")
}

// converge checks all that must hold after any trouble, which ended at a time or goes on.
func (s *scene) converge(healed time.Time) {
	s.t.Helper()
	s.awaitPods()
	took := time.Since(healed)
	s.awaitLeases(healed)
	s.Eventually(s.metrics).Should(SatisfyAll(
		HaveKeyWithValue("kubeletsim_pods", BeEquivalentTo(len(s.wanted))),
		HaveKeyWithValue("kubeletsim_ready_nodes", BeEquivalentTo(s.nodes)),
		HaveKeyWithValue("kubeletsim_queued_statuses", BeZero()),
	))
	heap, goroutines := s.expectBounded()
	s.t.Logf("pods settled in %v; heap %.1f MiB, %.0f goroutines, %d connections, %d lines of log",
		took.Round(100*time.Millisecond), heap/(1<<20), goroutines, s.proxy.Connections(), strings.Count(s.simulator.Output(), "\n"))
}

// expectBounded holds at any moment.
func (s *scene) expectBounded() (heap, goroutines float64) {
	s.t.Helper()
	m := s.metrics()
	pods := m["kubeletsim_pods"]
	heap, goroutines = m["go_memstats_heap_inuse_bytes"], m["go_goroutines"]
	s.Expect(heap).To(BeNumerically("~", 1, 32<<20+pods*(16<<10)), "heap")
	// A node has five lanes, and a request takes a worker and a stream.
	s.Expect(goroutines).To(BeNumerically("<=", 60+min(10*s.nodes, 2000)), "goroutines")
	s.Expect(m["kubeletsim_queued_statuses"]).To(BeNumerically("<=", pods), "queued statuses")

	// Two lines at the start; then each half minute, a trouble or two, the recovery and a warning.
	log, age := s.simulator.Output(), time.Since(time.Unix(int64(m["process_start_time_seconds"]), 0))
	s.Expect(strings.Count(log, "\n")).To(BeNumerically("<=", 2+4*(1+int(age/(30*time.Second)))), "lines in the log")
	s.Expect(log).NotTo(ContainSubstring("please report this"))
	return heap, goroutines
}

var metricsURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`)

// metrics returns the simulator's, each summed over its labels.
func (s *scene) metrics() map[string]float64 {
	s.t.Helper()
	s.simulator.WaitForOutput("/metrics", patience)
	response, err := http.Get(metricsURL.FindString(s.simulator.Output()))
	s.Expect(err).To(Succeed())
	defer func() { _ = response.Body.Close() }()
	sums := map[string]float64{}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if line := lines.Text(); !strings.HasPrefix(line, "#") {
			value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			s.Expect(err).To(Succeed())
			sums[line[:strings.IndexAny(line, "{ ")]] += value
		}
	}
	s.Expect(sums).To(SatisfyAll(HaveKey("go_goroutines"), HaveKey("go_memstats_heap_inuse_bytes"), HaveKey("process_start_time_seconds")))
	return sums
}

// requests returns those that the proxy has had since a time, with a text in their path.
func (s *scene) requests(since time.Time, path string) (matching []Request) {
	for _, r := range s.proxy.Requests(since) {
		if strings.Contains(r.Path, path) {
			matching = append(matching, r)
		}
	}
	return matching
}

// awaitRequests waits until the proxy has had so many.
func (s *scene) awaitRequests(since time.Time, path string, count int) {
	s.t.Helper()
	s.Eventually(func() int { return len(s.requests(since, path)) }).Should(BeNumerically(">=", count), "requests for %s", path)
}

// versions returns the resource versions of the pods with a prefix.
func (s *scene) versions(prefix string) map[string]string {
	s.t.Helper()
	versions := map[string]string{}
	for _, pod := range s.list() {
		if strings.HasPrefix(pod.Name, prefix+"-") {
			versions[pod.Name] = pod.ResourceVersion
		}
	}
	s.Expect(versions).NotTo(BeEmpty())
	return versions
}
