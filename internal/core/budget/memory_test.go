package budget_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/budget"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
)

// big sets x to 512 KiB, with little work.
const big = "x=0123456789abcde.; for i in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; do x=$x$x; done; "

var longVariable = v1.EnvVar{Name: "A", Value: strings.Repeat("x", 120_000)}

// hog is a kind of pod that keeps much. Each copy of its container would keep 1 MiB or more.
type hog func(s *scene, pod, containers int) v1.PodSpec

func running(text string) hog {
	return func(_ *scene, _, containers int) v1.PodSpec { return podOf(containers, script(text+"; sleep 9999")) }
}

var hogs = map[string]hog{
	"variables": running(big + `a=${x}a; b=${x}b; hostname`),
	"children":  running(big + `for i in 1 2 3 4; do a=$x$i; sleep 9999 & done; hostname`),
	"files":     running(`for i in 1 2; do printf %500000s >/tmp/$i; done`),
	"pipes":     running(`for i in 1 2; do printf %500000s | sleep 9999 & done; hostname`),
	"environments": func(_ *scene, _, containers int) v1.PodSpec {
		c := script("hostname >/tmp/f; sleep 9999")
		c.Env = []v1.EnvVar{{Name: "A", Value: strings.Repeat("x", 1000)}, {Name: "B", Value: strings.Repeat("$(A)", 120)}}
		for i := range 10 {
			c.Env = append(c.Env, v1.EnvVar{Name: fmt.Sprint("C", i), Value: "$(B)."})
		}
		return podOf(containers, c)
	},
	"arguments": func(_ *scene, pod, containers int) v1.PodSpec {
		spec := podOf(containers, v1.Container{Image: "app:1", Command: []string{"app"}, Args: slices.Repeat([]string{"$(B)."}, 10)})
		for i := range spec.Containers {
			spec.Containers[i].Env = []v1.EnvVar{{Name: "A", Value: fmt.Sprintf("%500d%500d", pod, i)}, {Name: "B", Value: strings.Repeat("$(A)", 120)}}
		}
		return spec
	},
	"hostPaths": func(s *scene, pod, containers int) v1.PodSpec {
		spec := podOf(containers, script(`for i in 1 2; do printf %500000s >/data/$i; done; sleep 9999`))
		for i := range spec.Containers {
			name := fmt.Sprint("v", i)
			spec.Containers[i].VolumeMounts = []v1.VolumeMount{{Name: name, MountPath: "/data"}}
			spec.Volumes = append(spec.Volumes, s.parse(fmt.Sprintf("volumes: [{name: %s, hostPath: {path: /tmp/%d-%d}}]", name, pod, i)).Volumes...)
		}
		return spec
	},
}

// runMeasured returns the most by which the live heap exceeds what it was, at a few moments of the next d.
func (s *scene) runMeasured(d time.Duration) (growth int) {
	before := liveHeap()
	for range 4 {
		s.Run(d / 4)
		growth = max(growth, liveHeap()-before)
	}
	return growth
}

// expectNothingFailed checks that the budget has made no container end.
func (s *scene) expectNothingFailed() {
	for _, pod := range s.Pods() {
		for _, c := range pod.Status.ContainerStatuses {
			s.Expect(c.State.Running != nil && c.RestartCount == 0).To(BeTrue(), "%s: %v", pod.Name, c)
		}
	}
}

func TestMemoryKeepsToTheBudgets(t *testing.T) {
	const groups = 4
	for _, size := range []struct {
		name                     string
		groups, pods, containers int
		most                     int
	}{
		{"of a pod", 1, 1, 50, budget.PodMemory},
		{"of the process", groups, 40, 1, budget.ProcessMemory/groups + 40*budget.FreeMemory},
	} {
		for kind, hog := range hogs {
			t.Run(size.name+"/"+kind, func(t *testing.T) {
				s := newScene(t, profile.Lean(), size.groups)
				s.create("innocent", 0, innocent())
				s.Run(5 * time.Second)
				for i := range size.pods {
					s.create(fmt.Sprint("hog-", i), i%nodes, hog(s, i, size.containers))
				}
				// The budgets go by estimates: they miss the room that slices have to grow, and count twice what a child shares with its parent.
				growth := s.runMeasured(2 * time.Minute)
				t.Logf("the heap grew by %.1f MiB", float64(growth)/(1<<20))
				s.Expect(growth).To(And(BeNumerically(">", size.most/3), BeNumerically("<", size.most*4/3)))
				s.expectUnharmed("innocent")
				s.expectNothingFailed()
				if kind == "hostPaths" {
					return // they outlive their pods
				}
				s.Expect(s.warnings).To(ContainElement(ConsistOf("SimulatorOverBudget")))
				for _, pod := range s.Pods() {
					s.DeletePod(pod, new(int64))
				}
				s.Run(time.Minute)
				_, held := s.Engine().Budget().Drawn()
				s.Expect(held).To(BeZero())
			})
		}
	}
}

func TestLogsOfFinishedPodsCount(t *testing.T) {
	const groups, pods = 8, 60
	s := newScene(t, profile.Lean(), groups)
	spec := podOf(1, script(`printf %250000s; echo last`))
	spec.RestartPolicy = v1.RestartPolicyNever
	s.createHogs(pods, spec)
	s.Expect(s.runMeasured(time.Minute)).To(BeNumerically("<", budget.ProcessMemory/groups+pods*budget.FreeMemory))
	for _, pod := range s.Pods() {
		s.Expect(pod.Status.Phase).To(Equal(v1.PodSucceeded))
		s.Expect(s.log(pod.Name)).To(HaveSuffix("last\n"))
	}
}

func TestConfigMapsCountOnceHoweverManyPodsUseThem(t *testing.T) {
	const groups, pods = 4, 40
	for _, distinct := range []int{1, pods} {
		s := newScene(t, profile.Faithful(), groups)
		for i := range pods {
			name := fmt.Sprint("m", i%distinct)
			if i < distinct {
				s.SetObject(podspec.ConfigMap, v1.NamespaceDefault, name, &podspec.Object{Data: map[string][]byte{"key": make([]byte, 1<<20)}})
			}
			s.create(fmt.Sprint("user-", i), i%nodes, s.parse(`{containers: [{name: c0, image: "app:1", volumeMounts: [{name: v, mountPath: /v}]}], volumes: [{name: v, configMap: {name: `+name+`}}]}`))
		}
		s.Run(time.Minute)
		_, held := s.Engine().Budget().Drawn()
		s.Expect(held).To(BeNumerically("<=", budget.ProcessMemory/groups))
		s.Expect(len(s.warnings) > 0).To(Equal(distinct > 1))
		s.expectNothingFailed()
	}
}

func TestSessionsThatNobodyReadsAreEnded(t *testing.T) {
	s := newScene(t, profile.Lean(), 1)
	s.create("app", 0, podOf(1, script("echo hello; sleep 9999")))
	s.Run(time.Second)
	first := s.open("app", "printf %500000s")
	for range 60 {
		s.open("app", "printf %500000s")
		s.Run(time.Second)
	}
	_, held := s.Engine().Budget().Drawn()
	s.Expect(held).To(And(BeNumerically(">", budget.PodMemory/2), BeNumerically("<=", budget.PodMemory)))
	result, _ := first.Result()
	_, stderr := first.Read()
	s.Expect(result.Code).To(BeEquivalentTo(137))
	s.Expect(string(stderr)).To(ContainSubstring("over the memory budget"))
	s.expectNothingFailed()
}

func TestPodsThatShareAHostPathDoNotHarmEachOther(t *testing.T) {
	for name, fill := range map[string]string{
		"bytes": big + `for i in $(seq 12); do echo -n "$x" >/data/$i; done`,
		"files": `cd /data; for i in 1 2 3 4 5; do touch $(seq ${i}000 ${i}499); done`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, profile.Faithful(), 1)
			sharing := func(text string) v1.PodSpec {
				spec := s.parse(`{volumes: [{name: v, hostPath: {path: /tmp/shared}}], containers: [{name: c0, image: "busybox:1", volumeMounts: [{name: v, mountPath: /data}]}]}`)
				spec.Containers[0].Command = script("set -e; " + text).Command
				return spec
			}
			s.create("small", 0, sharing(`echo hello >/data/mine; until [ -f /data/full ]; do echo $RANDOM >>/data/log; sleep 10; done; sleep 3000; echo >/data/new; cat /data/mine; sleep 9999`))
			s.Run(5 * time.Second)
			s.create("large", 0, sharing(fill+"; touch /data/full; echo hello; sleep 9999"))
			s.Run(2 * time.Hour)
			s.expectUnharmed("small")
			s.expectUnharmed("large")
		})
	}
}

func TestExpansionIsBounded(t *testing.T) {
	many, long := slices.Repeat([]string{"$(A)."}, 1000), strings.Repeat("$(A)", 1000)
	const tooLong = "argument list too long"
	for name, test := range map[string]struct {
		edit func(*v1.Container)
		want string
	}{
		"arguments":    {func(c *v1.Container) { c.Args = many }, tooLong},
		"one argument": {func(c *v1.Container) { c.Args = []string{long} }, tooLong},
		"a variable":   {func(c *v1.Container) { c.Env = append(c.Env, v1.EnvVar{Name: "B", Value: long}) }, tooLong},
		"variables": {func(c *v1.Container) {
			for i, value := range many {
				c.Env = append(c.Env, v1.EnvVar{Name: fmt.Sprint("B", i), Value: value})
			}
		}, tooLong},
		"a probe": {func(c *v1.Container) {
			c.ReadinessProbe = execProbe("")
			c.ReadinessProbe.Exec.Command = append([]string{"echo"}, many...)
		}, tooLong},
		"a subPathExpr": {func(c *v1.Container) {
			c.VolumeMounts = []v1.VolumeMount{{Name: "v", MountPath: "/v", SubPathExpr: long}}
		}, "file name too long"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, profile.Faithful(), 1)
			var said strings.Builder
			s.Event = func(e *v1.Event) { said.WriteString(e.Message) }
			c := script("sleep 9999")
			c.Env = []v1.EnvVar{longVariable}
			test.edit(&c)
			spec := podOf(1, c)
			spec.Volumes = []v1.Volume{{Name: "v"}}
			s.create("pod", 0, spec)
			s.Expect(s.runMeasured(8 * time.Second)).To(BeNumerically("<", 1<<20))
			if s.pod("pod").Status.ContainerStatuses[0].ContainerID != "" {
				said.WriteString(s.log("pod"))
			}
			s.Expect(said.String()).To(ContainSubstring(test.want))
			s.Expect(s.ready("pod")).To(BeFalse())
		})
	}
}

// Such scripts are too large for a template to keep, and a pod must not pay for a copy of its own.
func TestReplicasShareALargeScript(t *testing.T) {
	s := newScene(t, profile.Lean(), 4)
	s.createHogs(200, podOf(1, script("unused() { "+strings.Repeat("echo one two; ", 1000)+"}; echo hello; sleep 9999")))
	s.Expect(s.runMeasured(time.Minute)).To(BeNumerically("<", 5<<20))
	s.Expect(s.warnings).To(BeEmpty())
	s.expectUnharmed("hog-199")
}

func TestLongMessagesOfProbesAreNotKept(t *testing.T) {
	const pods = 40
	s := newScene(t, profile.Faithful(), 1)
	c := script("sleep 9999")
	c.ReadinessProbe = execProbe("echo $RANDOM; printf %10000s; exit 1")
	s.createHogs(pods, podOf(1, c))
	s.Expect(s.runMeasured(time.Minute)).To(BeNumerically("<", pods*2*budget.FreeMemory))
	s.Expect(s.warnings["hog-0"]).To(ConsistOf("Unhealthy"))
}
