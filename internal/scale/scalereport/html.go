package scalereport

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"time"
)

//go:embed report.html.tmpl
var pageText string

// page is what the template shows. The first row of each table is its heading.
type page struct {
	*Report
	Charts                    []chart
	Judged                    []Measure
	Functions, Costs, Details [][]string
	AnySaturated              bool
}

func (r *Report) html() ([]byte, error) {
	text, err := template.New("report").Funcs(template.FuncMap{
		"seconds":  Seconds,
		"count":    Count,
		"p99":      Step.p99,
		"outcome":  Step.markedOutcome,
		"percent":  func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"duration": func(seconds float64) time.Duration { return time.Duration(seconds) * time.Second },
	}).Parse(pageText)
	if err != nil {
		return nil, err
	}
	p := page{Report: r, Judged: Judged, Functions: r.functionTable(), Costs: r.costTable(), Details: r.detailTable()}
	p.AnySaturated = slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Saturated })
	p.Charts, err = r.charts()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = text.Execute(&out, p)
	return out.Bytes(), err
}

// Headline returns the page's heading.
func (p page) Headline() string {
	switch {
	case p.Recording != nil:
		return "A recording of the controller manager"
	case p.Growth != nil && p.Growth.Class == Growing && !p.Searched:
		return p.Unit + ": the cost grows"
	case p.Growth != nil && p.Growth.Class == Flat && !p.Searched:
		return p.Unit + ": the cost is flat"
	case p.LargestPassing == 0:
		return "No load passed"
	case p.AtLeast:
		return "At least " + Count(p.LargestPassing) + " " + p.Unit
	default:
		return Count(p.LargestPassing) + " " + p.Unit
	}
}
