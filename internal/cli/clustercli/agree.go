package clustercli

import (
	"strings"

	cliflag "k8s.io/component-base/cli/flag"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/config"
)

// agree gives a control plane and its nodes the settings that they must share: feature gates and address families.
func agree(cluster *localcluster.Config, simulator *config.Config) {
	// The API server says what is wrong with the text. It also takes a gate's name after that of its component.
	_ = cliflag.NewMapStringBool(&simulator.ClusterFeatureGates).Set(strings.ReplaceAll(cluster.FeatureGates, "kube:", ""))
	twoFamilies := cluster.DualStack || cluster.Overrides[localcluster.APIServer].HasDualStackServices()
	for i := range simulator.Groups {
		group := &simulator.Groups[i]
		if group.DualStack == nil && twoFamilies {
			group.DualStack = new(true)
		}
		cluster.DualStack = cluster.DualStack || group.IsDualStack()
	}
}
