package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
)

func TestEverySpecIsInOneBatch(t *testing.T) {
	g := NewWithT(t)
	list, err := os.ReadFile("../../../" + specsFile)
	g.Expect(err).NotTo(HaveOccurred())
	all, err := parseSpecs(string(list))
	g.Expect(err).NotTo(HaveOccurred())
	chosen, err := choose(all, "abcf", "")
	g.Expect(err).NotTo(HaveOccurred())

	runs := map[string]int{}
	for _, b := range split(chosen, 8, 3) {
		focus := regexp.MustCompile(b.focus())
		for _, s := range all {
			if focus.MatchString("Kubernetes e2e suite " + s.name) {
				runs[s.name]++
				g.Expect(b.procs == 1 || !strings.Contains(s.name, "[Serial]")).To(BeTrue(), s.name)
			}
		}
	}
	g.Expect(runs).To(HaveLen(len(chosen)))
	for _, s := range chosen {
		g.Expect(runs[s.name]).To(Equal(1), s.name)
	}
}

func TestTheConfigLoads(t *testing.T) {
	file, err := configfile.Load("../../../" + configFile)
	if err == nil {
		_, err = file.Config.Resolve()
	}
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
}

func TestBadChoices(t *testing.T) {
	specs := []spec{{tier: "A", name: "one"}}
	for _, c := range [][3]string{{"AXB", "", "letters"}, {"A", "(", "-focus"}, {"B", "", "no spec"}, {"A", "two", "no spec"}} {
		_, err := choose(specs, c[0], c[1])
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c[2])))
	}
}

func TestOnlyAPassCounts(t *testing.T) {
	g := NewWithT(t)
	specs := []spec{
		{tier: "A", name: "good"}, {tier: "A", name: "skipped"}, {tier: "B", name: "bad"}, {tier: "B", name: "renamed"},
		{tier: "A", name: "api", controlPlane: true}, {tier: "F", name: "beyond"},
	}
	it := func(name string, state types.SpecState, message string) types.SpecReport {
		return types.SpecReport{LeafNodeType: types.NodeTypeIt, LeafNodeText: name, State: state, Failure: types.Failure{Message: message}}
	}
	data, err := json.Marshal([]types.Report{{SpecReports: types.SpecReports{
		it("good", types.SpecStatePassed, ""), it("api", types.SpecStatePassed, ""), it("other", types.SpecStatePassed, ""),
		it("beyond", types.SpecStatePassed, ""), it("skipped", types.SpecStateSkipped, "needs two nodes"), it("bad", types.SpecStateFailed, "\nfirst\nsecond"),
		{LeafNodeType: types.NodeTypeSynchronizedAfterSuite, State: types.SpecStateFailed, Failure: types.Failure{Message: "no nodes"}},
	}}})
	g.Expect(err).NotTo(HaveOccurred())
	results, err := readReport(data, specs)
	g.Expect(err).To(MatchError("the suite's SynchronizedAfterSuite failed: no nodes"))
	g.Expect(score(complete(specs, [][]result{results}))).To(Equal(`
SKIPPED, tier A: skipped
    needs two nodes

FAILED, tier B: bad
    first

SKIPPED, tier B: renamed
    no report has a spec of this name

Tier A                             1 of   2
Tier B                             0 of   2
Tier F                             1 of   1
Conformance, with a node           1 of   4
Conformance, control plane only    1 of   1
Other specs                        1 of   1
`))
}
