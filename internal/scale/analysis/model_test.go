package analysis

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

const (
	widgets      = "k8s.io/kubernetes/pkg/controller/widget."
	syncWidget   = widgets + "(*Controller).syncWidget"
	listParts    = widgets + "(*Controller).listParts"
	disturbances = 32
)

// work is one stack of a made-up controller, from its root inward, with what it takes for a disturbance.
type work struct {
	stack        []string
	seconds, kib float64
}

func inSync(seconds, kib float64, callees ...string) work {
	loop := []string{"k8s.io/apimachinery/pkg/util/wait.UntilWithContext", widgets + "(*Controller).Run.func1", widgets + "(*Controller).worker", syncWidget}
	return work{append(loop, callees...), seconds, kib}
}

// listing is work that a helper, a lister and the runtime do for listParts.
func listing(seconds, kib float64) []work {
	return []work{
		inSync(seconds/2, kib, listParts, "k8s.io/client-go/listers.ResourceIndexer[go.shape.*uint8].List", "runtime.growslice"),
		inSync(seconds/2, 0, listParts+".func2", "k8s.io/kubernetes/pkg/controller.(*BaseControllerRefManager).ClaimObject", "aeshashbody"),
	}
}

// controller takes 16 ms for a disturbance, and more for what is added.
func controller(added ...work) []work {
	all := []work{
		{[]string{"k8s.io/apimachinery/pkg/watch.(*StreamWatcher).receive", "runtime.mallocgc"}, 0.005, 700},
		{[]string{"runtime.mcall", "runtime.futex"}, 0.003, 0},
		{[]string{"runtime.gcBgMarkWorker"}, 0.001, 0},
	}
	for i := range 20 {
		all = append(all, inSync(0.0003, 30, fmt.Sprint(widgets, "step", i), "encoding/json.Marshal"))
	}
	return slices.Concat(all, listing(0.001, 100), added)
}

// machine is a noisy one. Each round's CPU spreads by 6%, and one in 20 meets a hiccup of 40%.
type machine struct{ *rand.Rand }

func newMachine(seed int) machine { return machine{rand.New(rand.NewPCG(uint64(seed), 1))} }

func (m machine) jitter(spread float64) float64 { return math.Exp(spread * m.NormFloat64()) }

// speeds returns how slow the machine is in each round of a step. Steps differ by more than their rounds.
func (m machine) speeds(rounds int) (slowness []float64) {
	level := m.jitter(0.12)
	for range rounds {
		level *= m.jitter(0.03)
		slowness = append(slowness, level)
	}
	return slowness
}

func (m machine) step(load int, all []work, slowness []float64) scalereport.Step {
	var seconds, kib, slow float64
	for _, w := range all {
		seconds += w.seconds
		kib += w.kib
	}
	c := &scalereport.Cost{Rate: 5}
	process := m.jitter(0.015)
	for _, level := range slowness {
		level *= process * m.jitter(0.06)
		if m.IntN(20) == 0 {
			level *= 1.4
		}
		slow += level
		c.Rounds = append(c.Rounds, scalereport.Round{
			Disturbances: disturbances, CPUSeconds: seconds * level, AllocatedBytes: 1024 * kib * m.jitter(0.03), Requests: 13 * m.jitter(0.01),
		})
	}
	c.Profiles.CPU = m.profile(all, cpuSamples, 1e7, func(w work) float64 { return w.seconds * 1e9 * slow * disturbances })
	c.Profiles.Heap = m.profile(all, allocSamples, 512<<10, func(w work) float64 { return w.kib * 1024 * float64(c.Disturbances()) })
	return scalereport.Step{Load: load, Passed: true, Cost: c}
}

// profile samples the work at random, once in a period on average.
func (m machine) profile(all []work, sampleType string, period int64, total func(work) float64) []byte {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: sampleType}}, PeriodType: &profile.ValueType{Type: sampleType}, Period: period}
	for _, w := range all {
		s := &profile.Sample{Value: []int64{0}}
		for left := total(w)/float64(period)*m.jitter(0.1) - m.ExpFloat64(); left > 0; left -= m.ExpFloat64() {
			s.Value[0] += period
		}
		for _, name := range slices.Backward(w.stack) {
			id := uint64(len(p.Function) + 1)
			p.Function = append(p.Function, &profile.Function{ID: id, Name: name})
			p.Location = append(p.Location, &profile.Location{ID: id, Line: []profile.Line{{Function: p.Function[id-1]}}})
			s.Location = append(s.Location, p.Location[id-1])
		}
		p.Sample = append(p.Sample, s)
	}
	var data bytes.Buffer
	_ = p.WriteUncompressed(&data) // A Buffer cannot fail.
	return data.Bytes()
}

func report(steps ...scalereport.Step) *scalereport.Report {
	r := &scalereport.Report{
		FormatVersion: scalereport.FormatVersion, Test: "widgets", Unit: "Widgets", Complete: true, Cores: 1, Steps: steps,
		Began: time.Unix(1, 0), Settings: map[string]string{"rate": "5"},
	}
	Conclude(r)
	return r
}

// curve measures a controller that has the added work only at the heavier load.
func (m machine) curve(added ...work) *scalereport.Report {
	return report(m.step(500, controller(), m.speeds(6)), m.step(5000, controller(added...), m.speeds(6)))
}

// sideBySide measures two controllers on a machine whose drift they share.
func (m machine) sideBySide(a, b []work) (*scalereport.Report, *scalereport.Report) {
	slowness := m.speeds(10)
	return report(m.step(3000, a, slowness)), report(m.step(3000, b, slowness))
}

// apart measures two controllers at different times.
func (m machine) apart(a, b []work) (*scalereport.Report, *scalereport.Report) {
	later := report(m.step(3000, b, m.speeds(6)))
	later.Began = later.Began.Add(time.Hour)
	return report(m.step(3000, a, m.speeds(6))), later
}

func slower(all []work, factor float64) []work {
	for i := range all {
		all[i].seconds *= factor
	}
	return all
}
