package scale

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/disturb"
	report "github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

func TestBlame(t *testing.T) {
	type p99s = map[report.Measure]float64
	objectives := map[report.Measure]time.Duration{
		report.Reaction: 2 * time.Second, report.PodStartup: 5 * time.Second, report.MutatingCall: time.Second, report.CatchUp: time.Minute,
	}
	throttled := func(f *findings) { f.ThrottledShare, f.throttled = 0.95, 4 }
	full := func(f *findings) { f.MachineBusy = 0.97 }
	oneCore := func(f *findings) {
		f.budget = 1
		f.apart = true
	}
	lagging := func(f *findings) { f.SimulatorLag = 4 }
	for name, c := range map[string]struct {
		p99s
		also []func(*findings)
		want report.Component
	}{
		"late, with all else well":     {p99s{report.Reaction: 3}, nil, report.Controller},
		"slow to catch up":             {p99s{report.CatchUp: 70}, nil, report.Controller},
		"throttled":                    {p99s{report.Reaction: 3}, []func(*findings){throttled}, report.RateLimit},
		"throttled on a full machine":  {p99s{report.Reaction: 3}, []func(*findings){throttled, full}, report.RateLimit},
		"throttled, but not late":      {p99s{report.PodStartup: 9, report.Scheduling: 8}, []func(*findings){throttled}, report.Scheduler},
		"late on a full machine":       {p99s{report.Reaction: 3}, []func(*findings){full}, report.Host},
		"it fills the machine itself":  {p99s{report.Reaction: 3}, []func(*findings){full, func(f *findings) { f.Usage[report.Controller] = report.Usage{Cores: 1.5} }}, report.Controller},
		"flat out on its own core":     {p99s{report.CatchUp: 70}, []func(*findings){oneCore, full, func(f *findings) { f.Usage[report.Controller] = report.Usage{Cores: 0.95} }}, report.Controller},
		"on time, but over its budget": {nil, []func(*findings){oneCore, full, func(f *findings) { f.demand = 1.4 }}, report.Controller},
		"strangers on its core":        {p99s{report.Reaction: 3}, []func(*findings){oneCore, func(f *findings) { f.machine.KeptBusy = 1 }}, report.Host},
		"too large to preload":         {nil, []func(*findings){func(f *findings) { f.trouble = &NoRoom{report.Host, errors.New("no memory")} }}, report.Host},
		"no memory":                    {p99s{report.Reaction: 3}, []func(*findings){func(f *findings) { f.machine.MemoryLeft = 0.01 }}, report.Host},
		"late behind a slow server":    {p99s{report.Reaction: 3, report.MutatingCall: 0.8}, nil, report.APIServer},
		"slow etcd":                    {p99s{report.MutatingCall: 2}, []func(*findings){func(f *findings) { f.etcdShare = 0.9 }}, report.Etcd},
		"a simulator that lags":        {p99s{report.PodStartup: 9, report.Scheduling: 5, report.NodeStartup: 4}, []func(*findings){lagging}, report.Simulator},
		"it lags on a full machine":    {p99s{report.PodStartup: 9}, []func(*findings){lagging, full}, report.Host},
		"its lag makes nobody late":    {p99s{report.Reaction: 3}, []func(*findings){lagging}, report.Controller},
		"pods that are slow to start":  {p99s{report.PodStartup: 9, report.NodeStartup: 9, report.Scheduling: 0.1}, nil, report.Simulator},
		"a stall in the scheduler":     {nil, []func(*findings){func(f *findings) { f.trouble = &disturb.Stall{WaitsFor: report.Scheduler, Why: "no node"} }}, report.Scheduler},
		"pods that cannot run": {nil, []func(*findings){full, func(f *findings) {
			f.trouble = &disturb.Stall{WaitsFor: report.Simulator, Why: "no room", Explained: true}
		}}, report.Simulator},
		"a server that never answered": {nil, []func(*findings){func(f *findings) { f.trouble = &disturb.Unanswered{Err: errors.New("timeout")} }}, report.APIServer},
		"a death":                      {nil, []func(*findings){full, func(f *findings) { f.trouble = &Death{Component: report.Etcd, How: "signal: killed"} }}, report.Etcd},
	} {
		f := &findings{capacity: 2, machine: cost.MachineLoad{MemoryLeft: 0.5}, Step: report.Step{
			Latencies: map[report.Measure]report.Latency{}, Usage: map[report.Component]report.Usage{report.Controller: {Cores: 0.3}},
		}}
		for measure, p99 := range c.p99s {
			f.Latencies[measure] = report.Latency{Samples: 100, P99: p99}
		}
		f.slowestCall = c.p99s[report.MutatingCall]
		for _, change := range c.also {
			change(f)
		}
		f.judge(objectives)
		if got, evidence := f.blame(); f.Passed || got != c.want || evidence == "" {
			t.Errorf("%s: missed %s; blamed %s (%s), want %s", name, strings.Join(f.Missed, ", "), got, evidence, c.want)
		}
	}
}
