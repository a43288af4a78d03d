package config

import (
	"math"
	"reflect"
	"time"

	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
)

// rate checks the field of a fault that says how often it strikes a "node" or a "pod".
func (f field) rate(name, unit string, perHour *float64) float64 {
	rate := ptr.Deref(perHour, 0)
	if perHour == nil {
		f.failf("the fault has no rate; add one, as in %s: 0.5", name)
	} else if rate < 0 || math.IsNaN(rate) || math.IsInf(rate, 0) {
		f.at(name).failf("it cannot strike %v times in a %s-hour; give a number such as 0.1", rate, unit)
	}
	return rate
}

func (c Churn) resolveForNodes(f field) kubelet.Churn {
	resolved := kubelet.Churn{Kind: c.Action, Devices: c.resolveDevices(f)}
	if c.PerPodHour != nil || c.ExitCode != nil || !reflect.ValueOf(c.Match).IsZero() {
		f.failf("%s strikes nodes, at the rate of perNodeHour; perPodHour, match and exitCode are for %v", c.Action, fault.PodKinds())
		return resolved
	}
	resolved.PerNodeHour = f.rate("perNodeHour", "node", c.PerNodeHour)
	if c.Action == fault.Reboot {
		resolved.For = f.at("for").duration(c.For, 0, 0)
	} else {
		resolved.For = c.lasts(f)
	}
	return resolved
}

// resolveForPods has the rules mark the containers that the fault may strike. They are nil if they have a mistake.
func (c Churn) resolveForPods(f field, rules *behavior.Rules) kubelet.PodChurn {
	resolved := kubelet.PodChurn{Request: fault.PodRequest{Action: fault.Action(c.Action)}}
	c.resolveDevices(f) // It refuses any.
	if c.PerNodeHour != nil {
		f.at("perNodeHour").failf("%s strikes pods; write perPodHour", c.Action)
	} else {
		resolved.PerPodHour = f.rate("perPodHour", "pod", c.PerPodHour)
	}
	switch {
	case c.Action == fault.Crash:
		resolved.Request.ExitCode = int32(f.at("exitCode").between(ptr.Deref(c.ExitCode, fault.DefaultExitCode), 0, math.MaxUint8))
	case c.ExitCode != nil:
		f.at("exitCode").failf("only crash takes an exit code; leave it out")
	}
	switch {
	case c.Action.Ends() && c.For != "":
		f.at("for").failf("%s ends a container once, and does not last; leave this out", c.Action)
	case !c.Action.Ends():
		resolved.Request.For = c.lasts(f)
	}
	if rules == nil {
		return resolved
	}
	target, path, err := rules.AddTarget(c.Match)
	if err != nil {
		f.below(path).failf("%v", err)
	}
	resolved.Target = target
	return resolved
}

// lasts returns the length of a fault that needs one.
func (c Churn) lasts(f field) time.Duration {
	if c.For == "" {
		f.failf("%s would never end; add how long it lasts, as in for: 2m", c.Action)
	}
	return f.at("for").duration(c.For, 0, time.Millisecond)
}

// below returns the field to which a path of JSON names leads.
func (f field) below(names []string) field {
	for _, name := range names {
		f = f.at(name)
	}
	return f
}
