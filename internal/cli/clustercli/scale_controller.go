package clustercli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// ownControllerFlags put the user's own controller under test.
type ownControllerFlags struct {
	program, metrics, pprof string
	args, crds              []string
}

func (f *ownControllerFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.program, "controller", "", "`path` of your own controller, to test in place of the controller manager; it gets $KUBECONFIG")
	flags.StringArrayVar(&f.args, "controller-arg", nil, "an `argument` for it, in which {kubeconfig}, {port} and {pprof-port} are filled in; repeatable")
	flags.StringArrayVar(&f.crds, "controller-crd", nil, "a `file` with its CustomResourceDefinitions; repeatable")
	flags.StringVar(&f.metrics, "controller-metrics", "", "the `address` at which it serves /metrics, such as 127.0.0.1:{port}")
	flags.StringVar(&f.pprof, "controller-pprof", "", "the `address` at which it serves /debug/pprof/")
}

// resolveController lays the flags over what the test's file says.
func (f *scaleFlags) resolveController() error {
	c := testfile.Controller{Command: []string{""}}
	if f.Test.Controller != nil {
		c = *f.Test.Controller
	}
	if f.own.program != "" {
		c.Command = slices.Concat([]string{fromAnywhere(f.own.program)}, c.Command[min(1, len(c.Command)):])
	}
	if len(c.Command) == 0 || c.Command[0] == "" {
		for _, name := range []string{"controller-arg", "controller-crd", "controller-metrics", "controller-pprof"} {
			if f.set.Changed(name) {
				return fmt.Errorf("--%s is for a controller of your own; add --controller PATH, or leave it out", name)
			}
		}
		return nil
	}
	c.Command = slices.Concat(c.Command, f.own.args)
	c.Metrics = cmp.Or(f.own.metrics, c.Metrics)
	c.Pprof = cmp.Or(f.own.pprof, c.Pprof)
	for _, path := range f.own.crds {
		err := c.ReadCRDs(path)
		if err != nil {
			return err
		}
	}
	if f.kubeconfig != "" {
		return errors.New("the test runs a controller of its own, which needs a fresh local cluster; leave out --kubeconfig")
	}
	for _, address := range []string{c.Metrics, c.Pprof} {
		if f.against != "" && address != "" && !strings.Contains(address, "port}") {
			return fmt.Errorf("with --against two controllers run at once, and both would listen at %s; write {port} for the port, there and in the arguments", address)
		}
	}
	f.controller = &c
	return nil
}
