package budget_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

// scene is a group of four nodes. Its tests do not run in parallel, since some look at the heap.
type scene struct {
	*simcluster.Cluster
	Gomega
	// warnings has the reasons of each pod's Warning events.
	warnings map[string][]string
}

const nodes = 4

func newScene(t *testing.T, p profile.Profile, groups int) *scene {
	group := simcluster.Group(nodes, p, 1, func(warning string) { t.Error(warning) })
	group.Groups = groups
	s := &scene{Cluster: simcluster.New(simcluster.Config{Group: group}), Gomega: NewWithT(t), warnings: map[string][]string{}}
	s.Event = func(e *v1.Event) {
		name := e.InvolvedObject.Name
		if e.Type == v1.EventTypeWarning && !slices.Contains(s.warnings[name], e.Reason) {
			s.warnings[name] = append(s.warnings[name], e.Reason)
		}
	}
	s.Run(time.Minute)
	return s
}

func script(text string) v1.Container {
	return v1.Container{Name: "c", Image: "busybox:1", Command: []string{"sh", "-c", text}}
}

func execProbe(text string) *v1.Probe {
	return &v1.Probe{ProbeHandler: v1.ProbeHandler{Exec: &v1.ExecAction{Command: []string{"sh", "-c", text}}}, PeriodSeconds: 1}
}

// podOf returns a pod with so many copies of a container.
func podOf(copies int, c v1.Container) v1.PodSpec {
	var spec v1.PodSpec
	for i := range copies {
		c.Name = fmt.Sprint("c", i)
		spec.Containers = append(spec.Containers, c)
	}
	return spec
}

func (s *scene) parse(text string) (spec v1.PodSpec) {
	s.Expect(yaml.UnmarshalStrict([]byte(text), &spec)).To(Succeed())
	return spec
}

// create takes annotations as keys and values in turn.
func (s *scene) create(name string, node int, spec v1.PodSpec, annotations ...string) {
	pod := &v1.Pod{Spec: spec}
	pod.Namespace, pod.Name, pod.Spec.NodeName = v1.NamespaceDefault, name, fmt.Sprint("sim-", node)
	pod.Annotations = map[string]string{}
	for pair := range slices.Chunk(annotations, 2) {
		pod.Annotations["kubeletsim.dev/"+pair[0]] = pair[1]
	}
	s.Expect(s.CreatePod(pod)).To(Succeed())
}

func (s *scene) createHogs(count int, spec v1.PodSpec) {
	for i := range count {
		s.create(fmt.Sprint("hog-", i), i%nodes, spec)
	}
}

func (s *scene) pod(name string) *v1.Pod { return s.Find(v1.NamespaceDefault, name) }

func (s *scene) ready(name string) bool {
	return slices.ContainsFunc(s.pod(name).Status.Conditions, func(c v1.PodCondition) bool { return c.Type == v1.PodReady && c.Status == v1.ConditionTrue })
}

func (s *scene) served(name string) *kubelet.ServedPod {
	return s.Engine().Node(s.pod(name).Spec.NodeName).PodNamed(v1.NamespaceDefault, name)
}

func (s *scene) log(name string) string {
	source, err := s.served(name).LogSource("c0", false)
	s.Expect(err).NotTo(HaveOccurred())
	lines, _ := source.ReadLog(0, 1<<20)
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.Text)
	}
	return text.String()
}

// open starts an exec session that nobody reads.
func (s *scene) open(name, text string) (session *shell.Session) {
	pod := s.served(name)
	container, err := pod.Running("c0")
	s.Expect(err).NotTo(HaveOccurred())
	pod.Act(s.Now(), func() {
		session = container.Open(s.Now(), shell.Compile("busybox", []string{"sh", "-c", text}, nil), shell.SessionOptions{})
	})
	s.Engine().Touch(s.Now(), s.pod(name).Spec.NodeName)
	return session
}

// innocent keeps a variable, a file and a log, and restarts or logs a complaint if it loses any.
func innocent() v1.PodSpec {
	c := script(`echo hello; x=$(seq 2000); echo "$x" >/tmp/f; while sleep 1; do [ "$(tail -n1 /tmp/f)" = 2000 ] || echo lost; done`)
	c.LivenessProbe, c.ReadinessProbe = execProbe("test -f /tmp/f"), execProbe("test -f /tmp/f")
	c.LivenessProbe.FailureThreshold, c.LivenessProbe.InitialDelaySeconds, c.ReadinessProbe.InitialDelaySeconds = 1, 2, 2
	return podOf(1, c)
}

func (s *scene) expectUnharmed(name string) {
	s.Expect(s.ready(name)).To(BeTrue(), "%s is ready", name)
	s.Expect(s.pod(name).Status.ContainerStatuses).To(HaveEach(HaveField("RestartCount", BeZero())))
	s.Expect(s.warnings[name]).To(BeEmpty())
	s.Expect(s.log(name)).To(Equal("hello\n"))
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}
