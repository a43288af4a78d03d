package kubelet_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

var (
	update = flag.Bool("update", false, "rewrite testdata/transcripts")
	seeds  = flag.Int("seeds", 20, "how many seeds each scenario is judged with")
)

const (
	conformanceData = "../../../conformance/testdata"
	node            = "sim-0"
)

// TestScenarios plays the conformance suite's scenarios on the simulated clock, and
// judges them by the same recordings. The first seed's transcripts are kept, to be read.
func TestScenarios(t *testing.T) {
	all, err := scenario.Load(conformanceData + "/scenarios")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, s := range all {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			digest, err := scenario.LoadDigest(conformanceData+"/digests", s.Name)
			g.Expect(err).NotTo(HaveOccurred())

			var disagreements []string
			for seed := range int64(*seeds) {
				run := play(t, s, seed)
				if faults := scenario.Judge(run, digest); len(faults) > 0 {
					disagreements = append(disagreements, fmt.Sprintf("seed %d:\n%s%s", seed, faults, run.Transcript()))
				}
				if seed == 0 {
					expectTranscript(t, s.Name, s.About+"\n\n"+run.Transcript())
				}
			}
			// A digest holds about a dozen runs, so a real kubelet's jitter can take it outside of that too.
			if len(disagreements) > *seeds/10 {
				t.Errorf("%d of %d runs disagree with the real kubelet; the first is %s", len(disagreements), *seeds, disagreements[0])
			} else if len(disagreements) > 0 {
				t.Logf("%d of %d runs disagree with the real kubelet; the first is %s", len(disagreements), *seeds, disagreements[0])
			}
		})
	}
}

func expectTranscript(t *testing.T, name, got string) {
	t.Helper()
	g, file := NewWithT(t), filepath.Join("testdata", "transcripts", name+".txt")
	if *update {
		g.Expect(os.WriteFile(file, []byte(got), 0o644)).To(Succeed())
	}
	want, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got).To(BeComparableTo(string(want)), "if the change is right, run the test with -update")
}

// newCluster returns a cluster whose nodes are Ready, and old enough not to delay their first probes.
func newCluster(t *testing.T, nodes int, p profile.Profile, seed int64) *simcluster.Cluster {
	c := simcluster.New(simcluster.Config{Group: simcluster.Group(nodes, p, seed, func(warning string) { t.Error(warning) })})
	c.Run(15 * time.Second)
	return c
}

type player struct {
	*simcluster.Cluster
	g         Gomega
	namespace string
	faults    fault.Set
}

func play(t *testing.T, s scenario.Scenario, seed int64) scenario.Run {
	p := &player{Cluster: newCluster(t, 1, profile.Faithful(), seed), g: NewWithT(t)}
	if s.Devices {
		p.Cluster = newClusterWithDevices(t, seed)
	}
	p.g.Expect(p.play(scenario.Warmup(), "warm-up").Stuck).To(BeEmpty())
	// Each seed meets the kubelet's loops in another phase.
	p.Run(time.Duration(seed) * 337 * time.Millisecond)
	return p.play(s, scenario.NamespacePrefix+"test")
}

func (p *player) play(s scenario.Scenario, namespace string) (run scenario.Run) {
	p.namespace = namespace
	for _, object := range s.Objects {
		if p.create(object); object.Pod != nil {
			p.g.Expect(p.await(scenario.Step{Until: "ready"}, object.Pod.Name)).To(BeTrue())
		}
	}

	start := p.Now()
	p.Pod = func(before, after *v1.Pod) {
		if after == nil && before.Namespace == namespace && before.Name == scenario.PodName {
			run.NoteGone(p.Now().Sub(start))
		} else if after != nil && after.Namespace == namespace && after.Name == scenario.PodName {
			run.NoteStatus(p.Now().Sub(start), &after.Status)
		}
	}
	var events []*v1.Event
	p.Event = func(e *v1.Event) {
		if e.Namespace != namespace {
			return
		}
		if i := slices.IndexFunc(events, func(old *v1.Event) bool { return old.Name == e.Name }); i >= 0 {
			events[i] = e
		} else {
			events = append(events, e)
		}
	}
	p.g.Expect(p.CreatePod(s.Pod(namespace, node))).To(Succeed())
	p.reserveClaims(s)
	for _, step := range s.Steps {
		if step.Sleep != 0 {
			p.Run(step.Sleep.Duration())
		} else if step.Until == "" {
			run.NoteStep(p.Now().Sub(start), step)
			p.act(step)
		} else if !p.await(step, scenario.PodName) {
			run.Stuck = string(step.Until)
			break
		}
	}
	p.Pod = nil
	p.Run(time.Second)
	for _, e := range events {
		run.NoteEvent(e)
	}
	return run
}

// await looks as often as the recorder did.
func (p *player) await(step scenario.Step, name string) bool {
	for end := p.Now().Add(step.Timeout()); p.Now() < end; p.Run(50 * time.Millisecond) {
		if pod := p.Find(p.namespace, name); step.Until.Holds(pod, pod == nil) {
			return true
		}
	}
	return false
}

func (p *player) act(step scenario.Step) {
	pod := p.Find(p.namespace, scenario.PodName)
	switch {
	case step.Delete != nil:
		p.DeletePod(pod, step.Delete.GracePeriodSeconds)
	case step.Evict != nil:
		p.EvictPod(pod)
	case step.Patch != nil:
		p.g.Expect(p.PatchPod(pod, step.Patch)).To(Succeed())
	case step.Create != nil:
		p.create(*step.Create)
	case step.Node == scenario.Heal:
		p.faults = nil
		p.SetFaults(node)
	default:
		if p.faults = p.faults.Without(fault.Stop); step.Node != scenario.Start {
			p.faults = p.faults.With(fault.Fault{Kind: fault.Kind(step.Node), ID: fmt.Sprint(p.Now())})
		}
		p.SetFaults(node, p.faults...)
		p.g.Expect(p.RunUntil(time.Second, func() bool { return p.Acknowledged(node) })).To(BeTrue())
	}
}

func (p *player) create(o scenario.Object) {
	switch {
	case o.ConfigMap != nil:
		p.SetObject(podspec.ConfigMap, p.namespace, o.ConfigMap.Name, podspec.ConfigMapObject(o.ConfigMap))
	case o.Secret != nil:
		secret := podspec.ConfigMapObject(&v1.ConfigMap{Data: o.Secret.StringData, BinaryData: o.Secret.Data})
		p.SetObject(podspec.Secret, p.namespace, o.Secret.Name, secret)
	case o.ResourceClaim != nil:
		p.SetObject(podspec.ResourceClaim, p.namespace, o.ResourceClaim.Name, claimFor(o.ResourceClaim))
	default:
		neighbour := o.Pod.DeepCopy()
		neighbour.Namespace, neighbour.Spec.NodeName = p.namespace, node
		p.g.Expect(p.CreatePod(neighbour)).To(Succeed())
	}
}
