package clustercli

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/config"
)

// settings returns all that bears on a run's figures, but for the loads and the programs. Two runs are judged against each other only if these are equal.
func (f *scaleFlags) settings() map[string]string {
	all := map[string]any{
		"testFile": digest(f.Test.Source), "window": f.Window, "stallTimeout": f.Stall,
		"replicas": f.params.Replicas, "namespaces": f.params.Namespaces, "nodes": f.params.Nodes, "simulator": digest(f.nodeSettings()),
		"cores": f.Budget.Cores, "coresApart": f.Budget.Apart(), "cluster": "local",
	}
	if f.Disturbed > 0 {
		all["disturb"] = f.disturbed
	} else {
		all["rate"] = f.Rate
	}
	if f.params.Template != nil {
		all["template"] = digest(f.params.Template)
	}
	for measure, most := range f.Objectives {
		all["objective."+string(measure)] = most
	}
	if f.kubeconfig != "" {
		all["cluster"] = "existing"
	} else {
		f.addControlPlaneSettings(all)
	}
	settings := map[string]string{}
	for name, value := range all {
		if text := fmt.Sprint(value); text != "" {
			settings[name] = text
		}
	}
	return settings
}

func (f *scaleFlags) addControlPlaneSettings(all map[string]any) {
	all["featureGates"] = f.controlPlane.featureGates
	for component, override := range f.controlPlane.overrides {
		all["args."+string(component)] = strings.Join(override.Args, " ")
	}
	all["controllerManagerQPS"], all["controllerManagerBurst"] = f.controlPlane.overrides[localcluster.ControllerManager].RateLimit()
	if f.controller != nil {
		all["args.controller"] = strings.Join(f.controller.Command[1:], " ")
	}
	for _, name := range []string{"GOGC", "GOMEMLIMIT", "GODEBUG"} {
		all[name] = os.Getenv(name)
	}
}

// nodeSettings leaves out what is drawn anew for each run, and has no bearing on what the nodes do.
func (f *scaleFlags) nodeSettings() string {
	settings := f.plan.Config
	settings.Seed = 0
	settings.Metrics = config.Metrics{}
	encoded, _ := json.Marshal(settings) // It has come from a file or from flags.
	return strings.ReplaceAll(string(encoded), f.params.RunID, "")
}

// digest stands for a value that is too long to show.
func digest(value any) string {
	encoded, _ := json.Marshal(value) // Each is plain data.
	return fmt.Sprintf("%.6x", sha256.Sum256(encoded))
}
