package cli

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

const kwokFile = `
kind: KwokConfiguration
apiVersion: config.kwok.x-k8s.io/v1alpha1
options: {cidr: 10.9.0.1/24, nodePort: "1234", manageAllNodes: no, manageNodesWithLabelSelector: a=b, nodeLeaseDurationSeconds: 200,
  nodeName: host, nodeLeaseParallelism: 4, enableCRDs: [Stage], nodeIPs: 10.0.0.1, serverAddress: null}
tracing: {endpoint: somewhere}
---
{apiVersion: kwok.x-k8s.io/v1alpha1, kind: Metric}
---
seed: 5
`

func TestAKwokConfigurationGivesTheDefaultsOfFlags(t *testing.T) {
	g := NewWithT(t)
	plan, err := planOf(t, AnyCluster, kwokFile, "--node-name=", "--node-ip=10.1.2.3", "--enable-crds=Exec")
	g.Expect(err).NotTo(HaveOccurred())
	c := plan.Groups[0]
	g.Expect([]any{int(c.Seed), c.PodRange.String(), c.PodRangeOverflows, c.Profile.LeaseDuration, c.Selector.Labels.String(), c.Shape.Advertise, plan.Server.Address}).To(Equal([]any{
		5, "10.9.0.0/24", true, 200 * time.Second, "a=b", nodespec.Advertise{IP: netip.MustParseAddr("10.1.2.3"), Port: 1234}, ":1234",
	}))
	g.Expect(plan.Notes).To(HaveExactElements(
		ContainSubstring(":6: tracing: ignored"), ContainSubstring(`:5: options.nodeIPs: ignoring the unknown field "nodeIPs"; did you mean "nodeIP"?`),
		ContainSubstring("ignoring enableCRDs, nodeLeaseParallelism,"), ContainSubstring(`:8: ignoring KWOK's "Metric"`), ContainSubstring("--enable-crds")))

	plan, err = planOf(t, AnyCluster, kwokFile, "--pod-cidr=10.8.0.0/16")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plan.Groups[0]).To(And(HaveField("PodRange", netip.MustParsePrefix("10.8.0.0/16")), HaveField("PodRangeOverflows", false)))
}

func TestSeveralConfigs(t *testing.T) {
	g, home := NewWithT(t), t.TempDir()
	t.Setenv("HOME", home)
	for name, text := range map[string]string{
		"one": "seed: 1", "two": "seed: 2", "o,dd": "seed: 3", "empty": "", "bad": "sede: 1", "stage": "kind: Stage",
		"a": "{kind: KwokConfiguration, options: {nodeName: a}}", "b": "{kind: KwokConfiguration, options: {nodeName: b}}",
	} {
		g.Expect(os.WriteFile(filepath.Join(home, name), []byte(text), 0o600)).To(Succeed())
	}
	load := func(configs string) (planned, error) {
		return planOf(t, AnyCluster, "", strings.Fields("--nodes=1 --config="+strings.ReplaceAll(configs, " ", " --config="))...)
	}
	for configs, want := range map[string][]any{
		"~/one ~/two": {2, ""}, "~/one ~/empty": {0, ""}, "~/bad ~/missing ~/two": {2, ""}, "~/one ": {0, ""}, "~/o,dd": {3, ""},
		"~/one,~/a,~/b": {1, "b"}, "~/b ~/a ~/two": {2, "a"},
	} {
		plan, err := load(configs)
		g.Expect(err).NotTo(HaveOccurred(), configs)
		g.Expect([]any{int(plan.Groups[0].Seed), plan.Groups[0].Shape.Advertise.Hostname}).To(Equal(want), configs)
	}
	for configs, want := range map[string]string{"~/missing ~/a": "missing", "~/stage ~/one": "Stages", "~/bad ~/a": "sede"} {
		g.Expect(load(configs)).Error().To(MatchError(ContainSubstring(want)), configs)
	}
}

func TestKWOKsLogLevels(t *testing.T) {
	for level, want := range map[string]string{"DEBUG": "4", "-4": "4", "warn": "0", "2": "2"} {
		g, flags := NewWithT(t), newRun().Flags()
		g.Expect(flags.Parse([]string{"-v=" + level})).To(Succeed())
		g.Expect(flags.Lookup("v").Value.String()).To(Equal(want))
	}
}
