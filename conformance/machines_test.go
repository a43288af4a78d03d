package conformance

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/testing/liveplay"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// machineScenario is about what a kubelet does for its Node, where the other scenarios are about a pod.
type machineScenario struct {
	name, about string
	// suits, if set, reports whether a given node's kubelet is set up as the scenario needs. docs/fidelity.md says how.
	suits func(*v1.Node) bool
	// api, if set, is a version of an API group that a given node's cluster must serve.
	api string
	// flags, if set, give the scenario a group of its own on the local cluster, in place of one with machineFlags.
	flags []string
	// mirrors, if set, names the scenario whose recording judges this one, which no real kubelet has played.
	mirrors string
	play    func(context.Context, *machineRun)
}

func (s machineScenario) specText() string { return s.name + ": " + s.about }

// machineFlags give kubeletsim the settings that the recorded kubelet had.
var machineFlags = []string{
	"--reserved=cpu=500m,memory=500Mi", "--dual-stack", "--feature-gates=RestartAllContainersOnContainerExits=false,DRAOptionalNodeOperations=true",
	fmt.Sprintf("--device-plugins=%s=%d", scenario.DeviceResource, scenario.DeviceCount),
	"--storage", fmt.Sprint("--max-volumes=", scenario.MaxVolumes), "--zones=" + scenario.Zone,
}

// machineRecording is what every run of a real kubelet has shown.
type machineRecording struct {
	Version int               `json:"version"`
	Runs    int               `json:"runs"`
	Facts   map[string]string `json:"facts"`
}

const machineRecordingVersion = 1

func (s machineScenario) recordingFile() string {
	return filepath.Join(filepath.Dir(*digestDir), "machines", cmp.Or(s.mirrors, s.name)+".yaml")
}

// machineRun is one play of a scenario.
type machineRun struct {
	node
	Gomega
	namespace string
	facts     map[string]string
	// cleanUps remove what the run has made outside its namespace.
	cleanUps []func() error
	// failure says why the scenario could not be played to its end.
	failure string
}

// run may be called on any goroutine, so a failed expectation ends only the run.
func (s machineScenario) run(ctx context.Context, on node) (r *machineRun) {
	type failure string
	r = &machineRun{node: on, namespace: "fidelity-" + lowerText(), facts: map[string]string{}}
	r.Gomega = NewGomega(func(message string, _ ...int) { panic(failure(message)) })
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			r.failure = string(cause)
		default:
			panic(cause)
		}
	}()
	r.Expect(on.awaitReady(ctx)).To(Succeed())
	r.Expect(liveplay.CreateNamespace(ctx, on.client, r.namespace)).To(Succeed())
	defer func() {
		for _, cleanUp := range r.cleanUps {
			r.Expect(cleanUp()).To(Succeed())
		}
		r.Expect(on.client.CoreV1().Namespaces().Delete(ctx, r.namespace, metav1.DeleteOptions{})).To(Succeed())
	}()
	s.play(ctx, r)
	if local == nil {
		// The next run has the same node, and needs what these pods hold.
		r.removePods(ctx)
	}
	return r
}

func lowerText() string { return fmt.Sprintf("%x", rand.Text()[:6]) }

var (
	// chosenMachines are the machine scenarios whose specs will run.
	chosenMachines []machineScenario
	// machineRuns has the run of each on the local cluster, where they are played side by side from the start of the suite.
	machineRuns = map[string]chan *machineRun{}
)

func startMachineScenarios() {
	if local == nil || len(chosenMachines) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	DeferCleanup(cancel)
	nodes := simulateNodes(ctx, "machines", len(chosenMachines), machineFlags...)
	for i, s := range chosenMachines {
		if s.flags != nil {
			simulate(s.name, 1, s.flags...)
			nodes[i] = simulatedNode(s.name + "-0")
		}
		done := make(chan *machineRun, 1)
		machineRuns[s.name] = done
		// A burst of them would hold up the pod scenarios, whose timing is judged.
		time.AfterFunc(time.Duration(i)*time.Second, func() { done <- s.run(ctx, nodes[i]) })
	}
}

func describeMachines() {
	Describe("treats its Node as a real kubelet in scenario", Label("machine"), func() {
		for _, s := range machineScenarios {
			It(s.specText(), func(ctx context.Context) {
				var runs []*machineRun
				if local != nil {
					runs = append(runs, <-machineRuns[s.name])
				} else {
					runs = s.playOnGivenNode(ctx)
				}
				for _, r := range runs {
					Expect(r.failure).To(BeEmpty(), "the scenario could not be played")
					Expect(r.facts).To(Equal(runs[0].facts), "two runs differ, so the scenario races")
				}
				if *record > 0 {
					s.save(machineRecording{Version: machineRecordingVersion, Runs: len(runs), Facts: runs[0].facts})
					return
				}
				recording := s.load()
				Expect(maps.Equal(runs[0].facts, recording.Facts)).To(BeTrue(), "The run shows\n%s\nand %d runs of a real kubelet show\n%s",
					asYAML(runs[0].facts), recording.Runs, asYAML(recording.Facts))
			})
		}
	})
}

func (s machineScenario) playOnGivenNode(ctx context.Context) (runs []*machineRun) {
	if *nodeControl == "" {
		Skip("this scenario changes or deletes the Node, and needs -node-control")
	}
	played.wait(ctx)
	on := connectToGivenNode()
	object, err := on.client.CoreV1().Nodes().Get(ctx, on.name, metav1.GetOptions{})
	Expect(err).NotTo(HaveOccurred())
	if s.suits != nil && !s.suits(object) {
		Skip("the node's kubelet is not set up for this scenario; see docs/fidelity.md")
	}
	if s.api != "" {
		_, err := on.client.Discovery().ServerResourcesForGroupVersion(s.api)
		if apierrors.IsNotFound(err) {
			Skip("the cluster does not serve " + s.api + "; see docs/fidelity.md")
		}
	}
	if s.mirrors != "" && *record > 0 {
		Skip("this scenario is judged by the recording of " + s.mirrors)
	}
	for range max(*record, 1) {
		runs = append(runs, s.run(ctx, on))
	}
	return runs
}

func (s machineScenario) save(recording machineRecording) {
	Expect(os.MkdirAll(filepath.Dir(s.recordingFile()), 0o755)).To(Succeed())
	Expect(os.WriteFile(s.recordingFile(), asYAML(recording), 0o644)).To(Succeed())
}

func (s machineScenario) load() (recording machineRecording) {
	data, err := os.ReadFile(s.recordingFile())
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.UnmarshalStrict(data, &recording)).To(Succeed())
	Expect(recording.Version).To(Equal(machineRecordingVersion))
	return recording
}

func asYAML(value any) []byte {
	data, err := yaml.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return data
}
