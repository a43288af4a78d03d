package clustercli

import (
	"maps"
	"slices"
	"strings"

	cliflag "k8s.io/component-base/cli/flag"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// agree gives a control plane and its nodes the settings that they must share: feature gates and address families.
// What a group says for itself stays, so that one group can lack a feature.
func agree(cluster *localcluster.Config, simulator *config.Config) {
	for i := range simulator.Groups {
		group := &simulator.Groups[i]
		gates := kubeletGates(cluster.FeatureGates)
		maps.Copy(gates, group.FeatureGates)
		group.FeatureGates = gates
		if group.DualStack == nil && cluster.Overrides[localcluster.APIServer].HasDualStackServices() {
			group.DualStack = new(true)
		}
		cluster.DualStack = cluster.DualStack || group.IsDualStack()
	}
}

// kubeletGates returns those of a control plane's gates that a simulated kubelet obeys.
func kubeletGates(text string) map[string]bool {
	gates := map[string]bool{}
	// The API server says what is wrong with the text. It also takes a gate's name after that of its component.
	_ = cliflag.NewMapStringBool(&gates).Set(strings.ReplaceAll(text, "kube:", ""))
	known := nodespec.GateNames()
	maps.DeleteFunc(gates, func(name string, _ bool) bool { return !slices.Contains(known, name) })
	return gates
}
