package clustercli

import (
	"os"

	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
)

// controlPlaneFlags are the flags of each command that starts a control plane.
type controlPlaneFlags struct {
	featureGates string
	overrides    map[localcluster.Component]*localcluster.Override
}

func (f *controlPlaneFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.featureGates, "feature-gates", "", "feature `gates` for the API server, controller manager, scheduler and nodes, such as A=true,B=false")
	f.overrides = map[localcluster.Component]*localcluster.Override{}
	for name, component := range map[string]localcluster.Component{
		"etcd":               localcluster.Etcd,
		"apiserver":          localcluster.APIServer,
		"controller-manager": localcluster.ControllerManager,
		"scheduler":          localcluster.Scheduler,
	} {
		override := &localcluster.Override{}
		f.overrides[component] = override
		flags.StringVar(&override.Binary, name, "", "`path` of your own "+string(component)+", to run in place of the built-in one")
		flags.StringArrayVar(&override.Args, name+"-arg", nil, "an `argument` for "+string(component)+", as in --"+name+"-arg=--flag=value; repeatable")
	}
}

// config describes a control plane in dir, run from this very binary.
func (f *controlPlaneFlags) config(dir string) (localcluster.Config, error) {
	self, err := os.Executable()
	config := localcluster.Config{
		Dir:          dir,
		Binary:       self,
		FeatureGates: f.featureGates,
		Overrides:    map[localcluster.Component]localcluster.Override{},
	}
	for component, override := range f.overrides {
		config.Overrides[component] = *override
	}
	return config, err
}
