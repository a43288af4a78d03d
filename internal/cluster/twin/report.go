package twin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Report says how a twin differs from its dump.
type Report struct {
	// Notes are an export's own, about what it could not list.
	Notes   []string
	entries map[topic]*tally
}

type heading int

const (
	stoodIn heading = iota
	leftOut
	changed
	noted
)

var headings = [...]string{stoodIn: "Stood in for", leftOut: "Left out", changed: "Changed", noted: "Worth knowing"}

// topic is one line of the report.
type topic struct {
	heading
	kind, remark string
}

type tally struct {
	count    int
	examples []string
}

const maxExamples = 3

func (r *Report) add(h heading, k key, remark string) {
	if r.entries == nil {
		r.entries = map[topic]*tally{}
	}
	entry := ensure(r.entries, topic{h, k.Kind, remark})
	entry.count++
	if len(entry.examples) < maxExamples {
		entry.examples = append(entry.examples, usertext.Excerpt(k.String(), 100))
	}
}

// String returns the report as lines for a terminal.
func (r *Report) String() string {
	var text strings.Builder
	for _, note := range r.Notes {
		text.WriteString("When the export was made, " + usertext.Excerpt(note, 2000) + "\n")
	}
	topics := slices.SortedFunc(maps.Keys(r.entries), func(a, b topic) int {
		return cmp.Or(cmp.Compare(a.heading, b.heading), cmp.Compare(a.kind, b.kind), cmp.Compare(a.remark, b.remark))
	})
	for i, topic := range topics {
		if i == 0 || topics[i-1].heading != topic.heading {
			text.WriteString(headings[topic.heading] + ":\n")
		}
		entry := r.entries[topic]
		examples := strings.Join(entry.examples, ", ")
		if entry.count > len(entry.examples) {
			examples += ", ..."
		}
		line := fmt.Sprintf("%7d %s (%s)", entry.count, usertext.Excerpt(topic.kind, 100), examples)
		if topic.remark != "" {
			line += ": " + topic.remark
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}
