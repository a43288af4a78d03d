package cli

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheDevicesFlagAddsToTheFile(t *testing.T) {
	g := NewWithT(t)
	const file = "groups: [{name: a, nodes: 1, devices: [{driver: gpu.example.com, count: 8, attributes: {model: {string: H100}}}]}]"
	resolve := func(flag string) ([]any, error) {
		plan, err := planOf(t, AnyCluster, file, "--devices="+flag)
		if err != nil {
			return nil, err
		}
		var sets []any
		for _, set := range plan.Groups[0].Shape.Devices.Sets {
			sets = append(sets, set.Name, set.Count, len(set.Attributes))
		}
		return sets, nil
	}
	g.Expect(resolve("gpu.example.com=2,nic.example.com=1")).To(Equal([]any{"gpu", 2, 1, "nic", 1, 0}))
	g.Expect(resolve("gpu.example.com=0")).To(BeEmpty())
	for flag, want := range map[string]string{
		"gpu.example.com=many": `--devices "gpu.example.com": "many" is no count`,
		"gpu.example.com=-1":   `--devices "gpu.example.com": it cannot be -1`,
		"nvidia.com/gpu=1":     "give it to --device-plugins",
	} {
		g.Expect(resolve(flag)).Error().To(MatchError(ContainSubstring(want)))
	}
}
