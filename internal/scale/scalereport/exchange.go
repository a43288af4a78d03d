package scalereport

import (
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// dataItems is the format of kubernetes/perf-tests, which perfdash reads.
func (r *Report) dataItems() ([]byte, error) {
	type item struct {
		Data   map[string]float64 `json:"data"`
		Unit   string             `json:"unit"`
		Labels map[string]string  `json:"labels"`
	}
	items := []item{}
	for _, step := range r.ByLoad() {
		for _, measure := range slices.Sorted(maps.Keys(step.Latencies)) {
			l := step.Latencies[measure]
			labels := map[string]string{
				"Metric": string(measure), "Test": r.Test, "Load": strconv.Itoa(step.Load), "Count": strconv.Itoa(l.Samples),
				"Perc50Is": string(l.P50Is), "Perc90Is": string(l.P90Is), "Perc99Is": string(l.P99Is),
			}
			maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
			if step.Saturated {
				labels["Saturated"] = "true"
			}
			items = append(items, item{
				Data: map[string]float64{"Perc50": l.P50 * 1000, "Perc90": l.P90 * 1000, "Perc99": l.P99 * 1000}, Unit: "ms", Labels: labels,
			})
		}
	}
	return indented(map[string]any{"version": "v1", "dataItems": items})
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Seconds  float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Seconds float64       `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
}

// junit agrees with the exit code. A search is meant to go past the limit, so
// a step that fails counts as a failure only if that load was required.
func (r *Report) junit() ([]byte, error) {
	suite := junitSuite{Name: "scale " + r.Test, Seconds: r.Seconds}
	limit := junitCase{Class: r.Test, Name: "limit", Output: r.Verdict}
	if r.LargestPassing < r.Required {
		limit.Failure = &junitMessage{fmt.Sprintf("%d %s are required. %s", r.Required, r.Unit, r.Verdict)}
		suite.Failures++
	}
	suite.Cases = append(suite.Cases, limit)
	for _, step := range r.ByLoad() {
		c := junitCase{Class: r.Test, Name: fmt.Sprint(step.Load, " ", r.Unit), Seconds: step.Seconds}
		if step.Saturated {
			c.Output = "The machine was saturated."
		}
		switch missed := (&junitMessage{strings.Join(step.Missed, "; ")}); {
		case step.Passed:
		case step.Load <= r.Required:
			c.Failure = missed
			suite.Failures++
		default:
			c.Skipped = missed
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, c)
	}
	suite.Tests = len(suite.Cases)
	data, err := xml.MarshalIndent(suite, "", "  ")
	return slices.Concat([]byte(xml.Header), data, []byte("\n")), err
}
