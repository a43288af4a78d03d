// Package scrape reads a process's Prometheus metrics.
package scrape

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Endpoint is where a process serves /metrics and /debug/pprof/.
type Endpoint struct {
	URL    string
	Client *http.Client
}

// Get returns the body at a path.
func (e Endpoint) Get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.URL+path, nil)
	if err != nil {
		return nil, err
	}
	// Compressing its answer would cost the process more than making it.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := e.Client.Do(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s", path, response.Status)
	}
	return body, errors.Join(err, response.Body.Close())
}

// Metrics returns those whose names begin with one of prefixes. Parsing all of an
// API server's would take CPU from the machine that is being measured.
func (e Endpoint) Metrics(ctx context.Context, prefixes ...string) (Snapshot, error) {
	text, err := e.Get(ctx, "/metrics")
	if err != nil {
		return nil, err
	}
	var wanted bytes.Buffer
	for line := range bytes.Lines(text) {
		name := bytes.TrimPrefix(line, []byte("# TYPE "))
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(name, []byte(prefix)) }) {
			wanted.Write(line)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err != nil {
		return nil, err
	}
	snapshot := Snapshot{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			s := series{labels: Labels{}, value: m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetSummary().GetSampleCount())}
			for _, label := range m.GetLabel() {
				s.labels[label.GetName()] = label.GetValue()
			}
			h := m.GetHistogram()
			s.histogram = Histogram{Count: float64(h.GetSampleCount()), Sum: h.GetSampleSum()}
			for _, b := range h.GetBucket() {
				if !math.IsInf(b.GetUpperBound(), 1) {
					s.histogram.buckets = append(s.histogram.buckets, bucket{b.GetUpperBound(), float64(b.GetCumulativeCount())})
				}
			}
			snapshot[name] = append(snapshot[name], s)
		}
	}
	return snapshot, nil
}

// Snapshot holds metrics by name. A nil one has none.
type Snapshot map[string][]series

// Labels are those of one series.
type Labels = map[string]string

type series struct {
	labels    Labels
	value     float64
	histogram Histogram
}

// Filter chooses series. A nil one takes all.
type Filter func(Labels) bool

// Where chooses the series that have one of values for a label.
func Where(label string, values ...string) Filter {
	return func(l Labels) bool { return slices.Contains(values, l[label]) }
}

// Sum adds up the series of a gauge or a counter, or the counts of a summary.
func (s Snapshot) Sum(name string, keep Filter) (sum float64) {
	for _, one := range s[name] {
		if keep == nil || keep(one.labels) {
			sum += one.value
		}
	}
	return sum
}

// Least returns the smallest value among the series of a gauge, if it has any.
func (s Snapshot) Least(name string, keep Filter) (least float64, found bool) {
	for _, one := range s[name] {
		if (keep == nil || keep(one.labels)) && (!found || one.value < least) {
			least = one.value
			found = true
		}
	}
	return least, found
}

// Label returns a label of a metric that has one series, or "".
func (s Snapshot) Label(name, label string) string {
	if len(s[name]) == 0 {
		return ""
	}
	return s[name][0].labels[label]
}

// Since returns what a histogram's series have gained since an earlier snapshot.
func (s Snapshot) Since(earlier Snapshot, name string, keep Filter) Histogram {
	return s.SinceBy(earlier, name, keep, func(Labels) string { return "" })[""]
}

// SinceBy is Since for each group of series that have the same key.
func (s Snapshot) SinceBy(earlier Snapshot, name string, keep Filter, key func(Labels) string) map[string]Histogram {
	groups := map[string]Histogram{}
	add := func(from Snapshot, sign float64) {
		for _, one := range from[name] {
			if keep == nil || keep(one.labels) {
				k := key(one.labels)
				groups[k] = groups[k].plus(one.histogram, sign)
			}
		}
	}
	add(s, 1)
	add(earlier, -1)
	return groups
}
