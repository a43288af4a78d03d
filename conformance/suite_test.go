package conformance

import (
	"errors"
	"flag"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

const suiteName = "Conformance"

// Relative paths start in this folder, because go test runs the suite here.
var (
	kubeconfig  = flag.String("kubeconfig", "", "the cluster of -node; without it the suite starts the local cluster and kubeletsim")
	givenNode   = flag.String("node", "", "the node to judge")
	nodeControl = flag.String("node-control", "", "shell `command` that acts on -node, where {} becomes stop, start, reboot, not-ready, device-failure or heal; without it the node scenarios are skipped")
	record      = flag.Int("record", 0, "play each scenario `N` times on -node, and write its digest in place of judging it")
	digestDir   = flag.String("digests", "testdata/digests", "`folder` of the digests")
	runDir      = flag.String("runs", "", "`folder` in which to append each run to SCENARIO.jsonl")
	scoreFile   = flag.String("score", "", "JSON `file` to write the verdicts to")
	replay      = flag.Bool("replay", true, "play a scenario that disagrees once more, and report that")
	seed        = flag.Uint64("seed", 1, "kubeletsim's --seed")
	stagger     = flag.Duration("stagger", 250*time.Millisecond, "time between the starts of two scenarios")
)

var (
	scenarios []scenario.Scenario
	// chosen are the scenarios whose specs will run.
	chosen []scenario.Scenario
	// local is nil when a node is given.
	local *testcluster.Cluster
	// played runs from the start of the suite, so that its waits overlap those of the first specs.
	played *performance
)

func TestConformance(t *testing.T) {
	if err := checkFlags(); err != nil {
		t.Fatal(err)
	}
	var err error
	if scenarios, err = scenario.Load("testdata/scenarios"); err != nil {
		t.Fatal(err)
	}
	RegisterFailHandler(Fail)
	for _, spec := range PreviewSpecs(suiteName).SpecReports {
		i := slices.IndexFunc(scenarios, func(s scenario.Scenario) bool { return specText(s) == spec.LeafNodeText })
		if i >= 0 && spec.State != types.SpecStateSkipped && playable(scenarios[i]) {
			chosen = append(chosen, scenarios[i])
		}
		i = slices.IndexFunc(machineScenarios, func(s machineScenario) bool { return s.specText() == spec.LeafNodeText })
		if i >= 0 && spec.State != types.SpecStateSkipped {
			chosenMachines = append(chosenMachines, machineScenarios[i])
		}
	}
	RunSpecs(t, suiteName)
}

func checkFlags() error {
	config, _ := GinkgoConfiguration()
	switch {
	case (*kubeconfig == "") != (*givenNode == ""):
		return errors.New("-kubeconfig and -node go together: give both, or neither to judge kubeletsim on the local cluster")
	case *givenNode == "" && *nodeControl != "":
		return errors.New("-node-control needs -kubeconfig and -node")
	case *givenNode == "" && *record != 0:
		return errors.New("digests come from a real kubelet: -record needs -kubeconfig and -node")
	case *record < 0:
		return errors.New("-record takes a number of runs, such as 20")
	case *record > 0 && *scoreFile != "":
		return errors.New("-record judges nothing, so there is no -score to write: drop one of them")
	case config.ParallelTotal > 1:
		return errors.New("the suite plays its scenarios side by side by itself: run it without ginkgo -p")
	}
	return nil
}

var _ = BeforeSuite(func() {
	if *givenNode == "" {
		local = testcluster.Start(GinkgoT(), testcluster.Options{Args: map[localcluster.Component][]string{localcluster.APIServer: podGroupFlags}})
	}
	played = perform(chosen)
	startMachineScenarios()
})

// One container holds all specs, because Ginkgo shuffles those at the top level.
var _ = Describe("A node", func() {
	describeRecovery()
	describeWorkloads()
	describeScenarios()
	describeMachines()
})

// needLocalCluster skips a spec that starts and kills kubeletsim itself.
func needLocalCluster() {
	if local == nil {
		Skip("this spec runs kubeletsim itself, and a node was given")
	}
}
