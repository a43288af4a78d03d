package components

import (
	"runtime"

	"github.com/spf13/cobra"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-base/cli"
	configv1 "k8s.io/kube-scheduler/config/v1"
	scheduler "k8s.io/kubernetes/cmd/kube-scheduler/app"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	configscheme "k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	configdefaults "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"

	"github.com/kubeletsim/kubeletsim/internal/cluster/components/tuning"
)

// kubeScheduler runs kube-scheduler with a more compact cache of pods, for which
// upstream's command has no setting. Its decisions are upstream's.
func kubeScheduler() int {
	if runtime.GOMAXPROCS(0) == 1 {
		defaultToOneWorker()
	}
	if !tuning.Wanted() {
		return cli.Run(scheduler.NewSchedulerCommand())
	}
	s := options.NewOptions()
	command := newCommand("kube-scheduler", s.Flags, s.ComponentGlobalsRegistry)
	command.RunE = func(command *cobra.Command, _ []string) error { return runScheduler(command, s) }
	return cli.Run(command)
}

// defaultToOneWorker spares a scheduler with one thread the 16 goroutines that
// it would start for each stage of each pod. A config file's own parallelism wins.
func defaultToOneWorker() {
	configscheme.Scheme.AddTypeDefaultingFunc(&configv1.KubeSchedulerConfiguration{}, func(object any) {
		config := object.(*configv1.KubeSchedulerConfiguration)
		if config.Parallelism == nil {
			config.Parallelism = new(int32(1))
		}
		configdefaults.SetObjectDefaults_KubeSchedulerConfiguration(config)
	})
}

// runScheduler takes upstream's steps, and sets the transform between them.
// It mirrors runCommand in cmd/kube-scheduler/app/server.go.
func runScheduler(command *cobra.Command, s *options.Options) error {
	err := beginCommand(command, s.Logs, s.ComponentGlobalsRegistry)
	if err != nil {
		return err
	}
	s.InformerName, err = cache.NewInformerName("kube-scheduler")
	if err != nil {
		return err
	}
	ctx := genericapiserver.SetupSignalContext()
	config, sched, err := scheduler.Setup(ctx, s)
	if err != nil {
		return err
	}
	err = config.InformerFactory.Core().V1().Pods().Informer().SetTransform(tuning.CompactPods())
	if err != nil {
		return err
	}
	addGateMetrics(s.ComponentGlobalsRegistry)
	return scheduler.Run(ctx, config, sched)
}
