package randomscenario_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/testing/randomscenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/simplay"
)

func TestAScenarioCanBeSavedAndPlayed(t *testing.T) {
	g := NewWithT(t)
	var stories string
	for number := range 100 {
		recipe := randomscenario.Recipe{Seed: 1, Number: number}
		s, _ := recipe.Scenario()
		again, _ := recipe.Scenario()
		g.Expect(again).To(Equal(s))
		stories += s.About

		text, err := yaml.Marshal(map[string]scenario.Scenario{s.Name: s})
		g.Expect(err).NotTo(HaveOccurred())
		read, err := scenario.Parse(text)
		g.Expect(err).NotTo(HaveOccurred(), "%s", text)
		want, err := json.Marshal(s)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(json.Marshal(read[0])).To(MatchJSON(want))

		run, err := simplay.Play(read[0], 0)
		g.Expect(err).NotTo(HaveOccurred(), "%s", text)
		g.Expect(run.Stuck).To(BeEmpty(), "%s", text)
	}
	for _, feature := range []string{"reboot", "kubelet stops", "claim", "sidecar", "is resized", "fails liveness", "evict"} {
		g.Expect(stories).To(ContainSubstring(feature))
	}
}

func TestAnyPartCanBeLeftOut(t *testing.T) {
	g := NewWithT(t)
	for number := range 8 {
		_, parts := randomscenario.Recipe{Seed: 1, Number: number}.Scenario()
		for _, part := range parts {
			s, left := randomscenario.Recipe{Seed: 1, Number: number, Without: []string{part}}.Scenario()
			g.Expect(left).NotTo(ContainElement(part))
			run, err := simplay.Play(s, 0)
			g.Expect(err).NotTo(HaveOccurred(), "%s without %s", s.Name, part)
			g.Expect(run.Stuck).To(BeEmpty(), "%s without %s", s.Name, part)
		}
	}
}
