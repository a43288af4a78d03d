package clustercli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
)

// preloadFlags are those by which "up" starts a cluster that is full already.
type preloadFlags struct {
	set                *pflag.FlagSet
	file               string
	copies, namespaces int
	// load is nil without --preload.
	load *preload.Load
}

func (f *preloadFlags) addTo(set *pflag.FlagSet) {
	f.set = set
	set.StringVar(&f.file, "preload", "", "start a new cluster with settled copies of the objects in this `file`")
	set.IntVar(&f.copies, "copies", 1, "how many copies --preload makes")
	set.IntVar(&f.namespaces, "namespaces", 1, "among how many namespaces --preload deals out the copies; with 1 they stay in the file's own")
}

// apply makes the cluster's start preload it, if the flags ask for that. The rest of config must be complete.
func (f *preloadFlags) apply(config *localcluster.Config, plan *nodePlan, out console) error {
	if !f.set.Changed("preload") {
		for _, name := range []string{"copies", "namespaces"} {
			if f.set.Changed(name) {
				return fmt.Errorf("--%s is for --preload; add --preload FILE, or leave it out", name)
			}
		}
		return nil
	}
	if f.file == "" {
		return errors.New("--preload is empty; name a manifest with the objects of one copy")
	}
	manifest, err := preload.ReadManifest(f.file)
	if err != nil {
		return err
	}
	f.load = &preload.Load{
		Manifest:   manifest,
		Copies:     f.copies,
		Namespaces: f.namespaces,
		Simulator:  plan.Config,
		Progress:   func(message string) { out.progress("%s", message) },
	}
	if err := f.load.Prepare(config); err != nil {
		return err
	}
	fill := config.Fill
	config.Fill = func(ctx context.Context, filling *localcluster.Filling) error {
		if err := fill(ctx, filling); err != nil {
			return err
		}
		return filling.Remember(plan.Flags)
	}
	return nil
}

func (f *preloadFlags) awaitQuiet(ctx context.Context, cluster *localcluster.Cluster, out console) error {
	if f.load == nil {
		return nil
	}
	if err := f.load.AwaitQuiet(ctx, cluster); err != nil {
		return err
	}
	out.progress("the controllers have taken up the copies")
	return nil
}
