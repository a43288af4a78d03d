package clustercli

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/config"
)

func TestTheControlPlaneAndItsNodesAgree(t *testing.T) {
	g := NewWithT(t)
	cluster := localcluster.Config{FeatureGates: "kube:VolumeBindMountOptions=true, AllBeta=false,WatchList=true"}
	simulator := config.Config{
		ClusterFeatureGates: map[string]bool{"OfASnapshot": true},
		Groups:              []config.Group{{}, {DualStack: new(false)}},
	}
	agree(&cluster, &simulator)
	g.Expect(simulator.ClusterFeatureGates).To(Equal(map[string]bool{"VolumeBindMountOptions": true, "AllBeta": false, "WatchList": true}))
	g.Expect(cluster.DualStack).To(BeFalse())

	cluster.Overrides = map[localcluster.Component]localcluster.Override{
		localcluster.APIServer: {Args: []string{"--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112"}},
	}
	agree(&cluster, &simulator)
	g.Expect([]bool{simulator.Groups[0].IsDualStack(), simulator.Groups[1].IsDualStack(), cluster.DualStack}).To(Equal([]bool{true, false, true}))
}
