package scalereport

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"time"
)

//go:embed report.html.tmpl
var pageText string

func (r *Report) html() ([]byte, error) {
	page, err := template.New("report").Funcs(template.FuncMap{
		"seconds":  Seconds,
		"p99":      Step.p99,
		"percent":  func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"duration": func(seconds float64) time.Duration { return time.Duration(seconds) * time.Second },
	}).Parse(pageText)
	if err != nil {
		return nil, err
	}
	figures, err := r.figures()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, struct {
		*Report
		Figures []figure
		Judged  []Measure
	}{r, figures, Judged})
	return out.Bytes(), err
}
