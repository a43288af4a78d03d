package scalereport

import (
	"bytes"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// figure is one plot against load. All its text is the page's, so the SVG holds only numbers.
type figure struct {
	Title  string
	Curves []curve
	SVG    template.HTML
	// logarithmic is for values that span several orders.
	logarithmic bool
}

type curve struct {
	Name  string
	Color template.CSS
	// value returns false for a step that lacks it.
	value func(Step) (float64, bool)
	// objective is drawn as a dashed line, unless it is 0.
	objective float64
}

// palette is Okabe and Ito's, which the colour-blind can tell apart.
var palette = []color.RGBA{{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {86, 180, 233, 255}}

func (r *Report) figures() ([]figure, error) {
	latency := figure{Title: "Latency: 99th percentile, in seconds, with each objective dashed", logarithmic: true}
	for _, m := range Judged {
		latency.Curves = append(latency.Curves, curve{Name: m.Title(), objective: r.Objectives[m], value: func(s Step) (float64, bool) {
			return max(s.Latencies[m].P99, 0.001), s.Latencies[m].Samples > 0
		}})
	}
	queue := figure{Title: "Work queue: greatest depth", Curves: []curve{{Name: "controllers under test", value: func(s Step) (float64, bool) {
		_, seen := s.Usage[Controller]
		return float64(s.QueueDepth), seen
	}}}}
	usage := func(title string, of func(Usage) float64) figure {
		f := figure{Title: title}
		for _, process := range Processes {
			f.Curves = append(f.Curves, curve{Name: string(process), value: func(s Step) (float64, bool) {
				u, seen := s.Usage[process]
				return of(u), seen
			}})
		}
		return f
	}
	all := []figure{
		latency, queue,
		usage("CPU, in cores", func(u Usage) float64 { return u.Cores }),
		usage("Resident memory, in MiB", func(u Usage) float64 { return u.MemoryMiB }),
	}
	for i := range all {
		if err := all[i].draw(r); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(all, func(f figure) bool { return len(f.Curves) == 0 }), nil
}

// draw also drops the curves that have no points.
func (f *figure) draw(r *Report) error {
	steps, p := r.ByLoad(), plot.New()
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{230}, color.Gray{230}
	p.Add(grid)
	var drawn []curve
	for i, c := range f.Curves {
		var points plotter.XYs
		for _, step := range steps {
			if y, ok := c.value(step); ok {
				points = append(points, plotter.XY{X: float64(step.Load), Y: y})
			}
		}
		if points == nil {
			continue
		}
		line, marks, err := plotter.NewLinePoints(points)
		if err != nil {
			return err
		}
		ink := palette[i]
		line.Color, line.Width, marks.Color, marks.Shape = ink, 1.5, ink, draw.CircleGlyph{}
		if p.Add(line, marks); c.objective > 0 {
			level := plotter.NewFunction(func(float64) float64 { return c.objective })
			level.Color, level.Dashes = ink, plotutil.Dashes(1)
			p.Add(level)
			p.Y.Min, p.Y.Max = min(p.Y.Min, c.objective), max(p.Y.Max, c.objective)
		}
		c.Color = template.CSS("rgb(" + strconv.Itoa(int(ink.R)) + "," + strconv.Itoa(int(ink.G)) + "," + strconv.Itoa(int(ink.B)) + ")")
		drawn = append(drawn, c)
	}
	if f.Curves = drawn; drawn == nil {
		return nil
	}
	f.scaleAxes(p, steps)
	if r.SmallestFailing > 0 {
		x := float64(r.SmallestFailing)
		zone, err := plotter.NewPolygon(plotter.XYs{{X: x, Y: p.Y.Min}, {X: x, Y: p.Y.Max}, {X: p.X.Max, Y: p.Y.Max}, {X: p.X.Max, Y: p.Y.Min}})
		if err != nil {
			return err
		}
		zone.Color, zone.Width = color.NRGBA{213, 94, 0, 28}, 0
		p.Add(zone)
	}

	canvas := vgsvg.New(14*vg.Centimeter, 7.5*vg.Centimeter)
	p.Draw(draw.Crop(draw.New(canvas), 4, -8, 2, -6))
	var svg bytes.Buffer
	_, err := canvas.WriteTo(&svg)
	_, inline, _ := bytes.Cut(svg.Bytes(), []byte("<svg"))
	f.SVG = template.HTML("<svg" + string(inline))
	return err
}

func (f *figure) scaleAxes(p *plot.Plot, steps []Step) {
	const margin = 1.15
	p.X.Scale, p.X.Min, p.X.Max = plot.LogScale{}, float64(steps[0].Load)/margin, float64(steps[len(steps)-1].Load)*margin
	// The steps near the limit are too close for a label each.
	var loads plot.ConstantTicks
	labelled, room := math.Inf(-1), math.Log(p.X.Max/p.X.Min)/12
	for _, step := range steps {
		tick := plot.Tick{Value: float64(step.Load)}
		if at := math.Log(tick.Value); at-labelled > room {
			tick.Label, labelled = strconv.Itoa(step.Load), at
		}
		loads = append(loads, tick)
	}
	p.X.Tick.Marker = loads
	if f.logarithmic {
		p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
		p.Y.Min, p.Y.Max = math.Pow(10, math.Floor(math.Log10(p.Y.Min/margin))), math.Pow(10, math.Ceil(math.Log10(p.Y.Max*margin)))
	} else if p.Y.Min, p.Y.Max = 0, p.Y.Max*margin; p.Y.Max == 0 {
		p.Y.Max = 1
	}
	p.X.Tick.Label.Font.Variant, p.Y.Tick.Label.Font.Variant = "Sans", "Sans"
}
