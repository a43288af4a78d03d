package scalereport

// reading returns false for a step that lacks the value.
type reading func(Step) (Estimate, bool)

func (r *Report) charts() ([]chart, error) {
	if r.Recording != nil {
		return drawAll(append(r.Recording.charts(), r.costCharts()...))
	}
	return drawAll(append(r.costCharts(), r.clusterCharts()...))
}

// againstLoad returns a chart with no curves yet.
func (r *Report) againstLoad(title string) chart {
	c := chart{Title: title, failsFrom: r.SmallestFailing}
	for _, step := range r.ByLoad() {
		c.loads = append(c.loads, step.Load)
	}
	const crowdedFrom = 16
	c.logLoads = len(c.loads) > 0 && c.loads[0] > 0 && c.loads[len(c.loads)-1] > crowdedFrom*c.loads[0]
	return c
}

func (r *Report) curve(name string, read reading) curve {
	c := curve{Name: name}
	for _, step := range r.ByLoad() {
		y, known := read(step)
		if known {
			c.points = append(c.points, point{x: float64(step.Load), y: y, saturated: step.Saturated})
		}
	}
	return c
}

func (r *Report) costCharts() []chart {
	mean := func(title string, figure Figure, scale float64) chart {
		c := r.againstLoad(title)
		c.Curves = []curve{r.curve("mean of the rounds, with its 95% confidence interval", func(s Step) (Estimate, bool) {
			if s.Cost == nil {
				return Estimate{}, false
			}
			e := s.Cost.Mean(figure)
			return Estimate{Value: scale * e.Value, Low: scale * e.Low, High: scale * e.High}, e.Value > 0
		})}
		return c
	}
	return []chart{mean("CPU for one "+r.Per()+", in ms", CPU, 1000), mean("Allocated for one "+r.Per()+", in KiB", AllocatedBytes, 1.0/1024)}
}

func (r *Report) clusterCharts() []chart {
	latency := r.againstLoad("Latency: 99th percentile, in seconds, with each objective dashed")
	latency.logarithmic = true
	for _, m := range Judged {
		name := m.Title()
		for _, step := range r.Steps {
			if step.Latencies[m].P99Is != "" {
				name = m.Title() + " (its bucket's edge)"
			}
		}
		c := r.curve(name, func(s Step) (Estimate, bool) {
			return Estimate{Value: max(s.Latencies[m].P99, 0.001)}, s.Latencies[m].Samples > 0
		})
		c.objective = r.Objectives[m]
		latency.Curves = append(latency.Curves, c)
	}
	queue := r.againstLoad("Work queue: greatest depth")
	queue.Curves = []curve{r.curve("controllers under test", func(s Step) (Estimate, bool) {
		_, seen := s.Usage[Controller]
		return Estimate{Value: float64(s.QueueDepth)}, seen
	})}
	usage := func(title string, of func(Usage) float64) chart {
		c := r.againstLoad(title)
		for _, process := range Processes {
			c.Curves = append(c.Curves, r.curve(string(process), func(s Step) (Estimate, bool) {
				u, seen := s.Usage[process]
				return Estimate{Value: of(u)}, seen
			}))
		}
		return c
	}
	return []chart{
		latency, queue,
		usage("CPU, in cores", func(u Usage) float64 { return u.Cores }),
		usage("Resident memory, in MiB", func(u Usage) float64 { return u.MemoryMiB }),
	}
}

func (r *Recording) charts() []chart {
	overTime := func(title string, of func(Interval) float64) chart {
		c := curve{Name: "against the seconds since the recording began"}
		for _, interval := range r.Intervals {
			c.points = append(c.points, point{x: interval.EndSeconds, y: Estimate{Value: of(interval)}, saturated: interval.Saturated})
		}
		return chart{Title: title, Curves: []curve{c}}
	}
	return []chart{
		overTime("The controller manager's CPU, in cores", func(i Interval) float64 { return i.CPUSeconds / i.Seconds }),
		overTime("Pods", func(i Interval) float64 { return float64(i.Pods) }),
		overTime("Syncs a second", func(i Interval) float64 { return i.Syncs / i.Seconds }),
		overTime("Live heap, in MiB", func(i Interval) float64 { return i.HeapBytes / (1 << 20) }),
	}
}
