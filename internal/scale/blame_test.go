package scale

import (
	"errors"
	"strings"
	"testing"
	"time"

	report "github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

func TestBlame(t *testing.T) {
	type p99s = map[report.Measure]float64
	objectives := map[report.Measure]time.Duration{
		report.Reaction: 2 * time.Second, report.PodStartup: 5 * time.Second, report.MutatingCall: time.Second, report.CatchUp: time.Minute,
	}
	throttled := func(f *findings) { f.ThrottledShare, f.throttled = 0.95, 4 }
	full := func(f *findings) { f.MachineBusy = 0.97 }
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
		"no memory":                    {p99s{report.Reaction: 3}, []func(*findings){func(f *findings) { f.memoryLeft = 0.01 }}, report.Host},
		"late behind a slow server":    {p99s{report.Reaction: 3, report.MutatingCall: 0.8}, nil, report.APIServer},
		"slow etcd":                    {p99s{report.MutatingCall: 2}, []func(*findings){func(f *findings) { f.etcdShare = 0.9 }}, report.Etcd},
		"a simulator that lags":        {p99s{report.PodStartup: 9, report.Scheduling: 5, report.NodeStartup: 4}, []func(*findings){lagging}, report.Simulator},
		"it lags on a full machine":    {p99s{report.PodStartup: 9}, []func(*findings){lagging, full}, report.Host},
		"its lag makes nobody late":    {p99s{report.Reaction: 3}, []func(*findings){lagging}, report.Controller},
		"pods that are slow to start":  {p99s{report.PodStartup: 9, report.NodeStartup: 9, report.Scheduling: 0.1}, nil, report.Simulator},
		"a stall in the scheduler":     {nil, []func(*findings){func(f *findings) { f.trouble = &stall{waitsFor: report.Scheduler, why: "no node"} }}, report.Scheduler},
		"pods that cannot run":         {nil, []func(*findings){full, func(f *findings) { f.trouble = &stall{waitsFor: report.Simulator, why: "no room", explained: true} }}, report.Simulator},
		"a server that never answered": {nil, []func(*findings){func(f *findings) { f.trouble = unanswered{errors.New("timeout")} }}, report.APIServer},
		"a death":                      {nil, []func(*findings){full, func(f *findings) { f.trouble = &Death{Component: report.Etcd, How: "signal: killed"} }}, report.Etcd},
	} {
		f := &findings{capacity: 2, memoryLeft: 0.5, Step: report.Step{
			Latencies: map[report.Measure]report.Latency{}, Usage: map[report.Component]report.Usage{report.Controller: {Cores: 0.3}},
		}}
		for measure, p99 := range c.p99s {
			f.Latencies[measure] = report.Latency{Samples: 100, P99: p99}
		}
		for _, change := range c.also {
			change(f)
		}
		f.judge(objectives)
		if got, evidence := f.blame(); f.Passed || got != c.want || evidence == "" {
			t.Errorf("%s: missed %s; blamed %s (%s), want %s", name, strings.Join(f.Missed, ", "), got, evidence, c.want)
		}
	}
}
