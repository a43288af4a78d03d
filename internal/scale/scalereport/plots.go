package scalereport

import (
	"bytes"
	"fmt"
	"html/template"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// chart is one plot. All its text is the page's, so the SVG holds only numbers.
type chart struct {
	Title  string
	Curves []curve
	SVG    template.HTML
	// logarithmic is for values that span several orders.
	logarithmic bool
	// loads are marked on the X axis, in rising order. Without any, that axis is time.
	loads []int
	// logLoads is for loads of which most would crowd at the left. On a plain axis a cost in proportion to the load is a straight line.
	logLoads bool
	// failsFrom is the load from which the plot is shaded, or 0.
	failsFrom int
}

type curve struct {
	Name   string
	Color  template.CSS
	points points
	// objective is drawn as a dashed line, unless it is 0.
	objective float64
}

type point struct {
	x float64
	y Estimate
	// saturated is drawn as a ring.
	saturated bool
}

type points []point

func (p points) Len() int                { return len(p) }
func (p points) XY(i int) (x, y float64) { return p[i].x, p[i].y.Value }

func (p points) YError(i int) (below, above float64) {
	y := p[i].y
	if y.High == 0 {
		return 0, 0
	}
	return y.Value - y.Low, y.High - y.Value
}

// palette is Okabe and Ito's, which the colour-blind can tell apart.
var palette = []color.RGBA{{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {86, 180, 233, 255}}

// drawAll drops the curves that have no points, and the charts that have no curves.
func drawAll(charts []chart) (drawn []chart, err error) {
	for _, c := range charts {
		if !slices.ContainsFunc(c.Curves, func(one curve) bool { return len(one.points) > 0 }) {
			continue
		}
		err = c.draw()
		if err != nil {
			return nil, err
		}
		drawn = append(drawn, c)
	}
	return drawn, nil
}

func (c *chart) draw() error {
	p := plot.New()
	grid := plotter.NewGrid()
	grid.Horizontal.Color = color.Gray{230}
	grid.Vertical.Color = color.Gray{230}
	p.Add(grid)
	for i := range c.Curves {
		ink := palette[i]
		c.Curves[i].Color = template.CSS(fmt.Sprintf("rgb(%d,%d,%d)", ink.R, ink.G, ink.B))
		err := c.Curves[i].addTo(p, ink)
		if err != nil {
			return err
		}
	}
	c.Curves = slices.DeleteFunc(c.Curves, func(one curve) bool { return len(one.points) == 0 })
	c.scaleX(p)
	c.scaleY(p)
	if c.failsFrom > 0 {
		x := float64(c.failsFrom)
		zone, err := plotter.NewPolygon(plotter.XYs{{X: x, Y: p.Y.Min}, {X: x, Y: p.Y.Max}, {X: p.X.Max, Y: p.Y.Max}, {X: p.X.Max, Y: p.Y.Min}})
		if err != nil {
			return err
		}
		zone.Color = color.NRGBA{213, 94, 0, 28}
		zone.Width = 0
		p.Add(zone)
	}
	p.X.Tick.Label.Font.Variant = "Sans"
	p.Y.Tick.Label.Font.Variant = "Sans"

	canvas := vgsvg.New(14*vg.Centimeter, 6.5*vg.Centimeter)
	p.Draw(draw.Crop(draw.New(canvas), 4, -8, 2, -6))
	var svg bytes.Buffer
	_, err := canvas.WriteTo(&svg)
	_, inline, _ := bytes.Cut(svg.Bytes(), []byte("<svg"))
	c.SVG = template.HTML("<svg" + string(inline))
	return err
}

func (c curve) addTo(p *plot.Plot, ink color.RGBA) error {
	if len(c.points) == 0 {
		return nil
	}
	line, marks, err := plotter.NewLinePoints(c.points)
	if err != nil {
		return err
	}
	line.Color = ink
	line.Width = 1.5
	marks.GlyphStyleFunc = func(i int) draw.GlyphStyle {
		if c.points[i].saturated {
			return draw.GlyphStyle{Color: ink, Radius: 4.5, Shape: draw.RingGlyph{}}
		}
		return draw.GlyphStyle{Color: ink, Radius: 2.5, Shape: draw.CircleGlyph{}}
	}
	p.Add(line, marks)
	if slices.ContainsFunc(c.points, func(at point) bool { return at.y.High > 0 }) {
		bars, err := plotter.NewYErrorBars(c.points)
		if err != nil {
			return err
		}
		bars.Color = ink
		p.Add(bars)
	}
	if c.objective > 0 {
		level := plotter.NewFunction(func(float64) float64 { return c.objective })
		level.Color = ink
		level.Dashes = plotutil.Dashes(1)
		p.Add(level)
		p.Y.Min = min(p.Y.Min, c.objective)
		p.Y.Max = max(p.Y.Max, c.objective)
	}
	return nil
}

// margin is the factor by which an axis goes beyond its values.
const margin = 1.15

func (c *chart) scaleX(p *plot.Plot) {
	p.X.Min = 0
	if len(c.loads) == 0 {
		return
	}
	p.X.Max = float64(slices.Max(c.loads)) * margin
	if c.logLoads {
		p.X.Scale = plot.LogScale{}
		p.X.Min = float64(c.loads[0]) / margin
	}
	// Some steps are too close for a label each.
	const room = 1.0 / 12
	var ticks plot.ConstantTicks
	labelled := math.Inf(-1)
	for _, load := range c.loads {
		tick := plot.Tick{Value: float64(load)}
		at := p.X.Norm(tick.Value)
		if at-labelled > room {
			tick.Label = Count(load)
			labelled = at
		}
		ticks = append(ticks, tick)
	}
	p.X.Tick.Marker = ticks
}

func (c *chart) scaleY(p *plot.Plot) {
	if c.logarithmic {
		p.Y.Scale = plot.LogScale{}
		p.Y.Tick.Marker = plot.LogTicks{Prec: -1}
		p.Y.Min = math.Pow(10, math.Floor(math.Log10(p.Y.Min/margin)))
		p.Y.Max = math.Pow(10, math.Ceil(math.Log10(p.Y.Max*margin)))
		return
	}
	p.Y.Min = 0
	p.Y.Max *= margin
	if p.Y.Max == 0 {
		p.Y.Max = 1
	}
}
