// Package components holds etcd, the Kubernetes control plane and kubectl as
// sub-commands. They share global feature gates and registries, and exit on
// errors, so each needs a process to itself.
//
// Only cmd/kubeletsim-cluster may import this package: it takes minutes to
// compile, and adds some 150 MB to a binary.
package components

import (
	"os"
	_ "time/tzdata" // for the time zones of CronJobs

	"go.etcd.io/etcd/server/v3/etcdmain"
	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"          // for --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // for client and work queue metrics
	_ "k8s.io/component-base/metrics/prometheus/version"  // for kubernetes_build_info
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"

	_ "github.com/kubeletsim/kubeletsim/internal/cluster/components/stamp" // for the version
	"github.com/kubeletsim/kubeletsim/internal/cluster/components/tuning"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
)

var programs = map[localcluster.Component]func() int{
	localcluster.Etcd:              func() int { etcdmain.Main(os.Args); return 0 },
	localcluster.APIServer:         apiServer,
	localcluster.ControllerManager: func() int { return cli.Run(controllermanager.NewControllerManagerCommand()) },
	localcluster.Scheduler:         kubeScheduler,
	"kubectl":                      kubectl,
}

// Dispatch runs the program that the process's first argument names, and
// exits. If it names none, Dispatch returns. Call it before anything else has
// touched flags, logging or signals.
func Dispatch() {
	localcluster.AwaitRelease()
	if len(os.Args) < 2 {
		return
	}
	if program, ok := programs[localcluster.Component(os.Args[1])]; ok {
		os.Args = os.Args[1:] // The programs read it themselves.
		tune(localcluster.Component(os.Args[0]))
		os.Exit(program())
	}
}

// headrooms is how far each component's heap may grow between two collections,
// on a machine with ampleMemory. The controller manager has none: it is what
// people come to measure, so it runs as upstream's does.
var headrooms = map[localcluster.Component]int64{
	localcluster.APIServer: 1 << 30,
	localcluster.Etcd:      256 << 20,
	localcluster.Scheduler: 256 << 20,
}

// ampleMemory is the free memory below which the headrooms shrink in proportion.
const ampleMemory = 16 << 30

func tune(component localcluster.Component) {
	headroom, tuned := headrooms[component]
	if !tuned {
		return
	}
	if component != localcluster.APIServer {
		tuning.KeepToOneOfTwoCores()
	}
	free, known := localcluster.FreeMemory()
	if known {
		tuning.SpendMemory(int64(float64(headroom) * min(1, float64(free)/ampleMemory)))
	}
}
