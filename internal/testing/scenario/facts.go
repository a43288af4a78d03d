package scenario

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// facts is a run reduced to what the checks look at. Digests and verdicts are both made from it.
type facts struct {
	outcome  string
	visits   []Visit           // in order of appearance
	delays   map[Visit]Seconds // since the last step that acted
	writes   int
	events   sets.Set[string]
	fields   sets.Set[string]
	messages sets.Set[string]
}

// Visit is one stay in a state, which is a [Summary] or "gone".
type Visit struct {
	State string `yaml:"state"`
	// Earlier counts the run's earlier stays in the same state.
	Earlier int `yaml:"earlier,omitempty"`
}

func factsOf(run *Run) facts {
	f := facts{
		outcome: outcomeOf(run), delays: map[Visit]Seconds{}, writes: len(run.statuses()),
		events: sets.New[string](), fields: sets.New[string](), messages: messagesOf(run),
	}
	var origin Seconds
	stays := map[string]int{}
	for _, entry := range run.Log {
		if entry.Step != "" {
			origin = entry.T
			continue
		}
		state := entry.String()
		if len(f.visits) > 0 && f.visits[len(f.visits)-1].State == state {
			continue
		}
		visit := Visit{state, stays[state]}
		stays[state]++
		f.visits = append(f.visits, visit)
		f.delays[visit] = (entry.T - origin).rounded()
	}
	for _, e := range run.Events {
		f.events.Insert(e.kind())
	}
	if last := run.lastStatus(); last != nil {
		var tree any
		_ = json.Unmarshal(statusJSON(last), &tree) // It was marshalled just now.
		addFields(f.fields, "status", tree)
	}
	return f
}

func (e Event) kind() string { return strings.TrimSpace(e.Type + " " + e.Reason + " " + e.Part) }

func outcomeOf(run *Run) string {
	last := run.lastStatus()
	if last == nil {
		return "no status"
	}
	var ends []string
	for _, c := range slices.Concat(last.InitContainerStatuses, last.ContainerStatuses) {
		end := fmt.Sprintf("%s[restarts=%d", c.Name, c.RestartCount)
		if c.State.Terminated != nil {
			end += fmt.Sprintf(" exit=%d", c.State.Terminated.ExitCode)
		}
		ends = append(ends, end+"]")
	}
	slices.Sort(ends)
	readiness := "unready"
	if isReady(last) {
		readiness = "ready"
	}
	return strings.Join(append([]string{string(last.Phase), readiness}, ends...), " ")
}

// addFields adds the path of everything in a JSON tree that is not null. The items of a list share its path.
func addFields(fields sets.Set[string], path string, tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		for key, child := range tree {
			if child != nil {
				fields.Insert(path + "." + key)
				addFields(fields, path+"."+key, child)
			}
		}
	case []any:
		for _, child := range tree {
			addFields(fields, path, child)
		}
	}
}

// messagesOf returns each message of the run behind the name of its place.
func messagesOf(run *Run) sets.Set[string] {
	messages := sets.New[string]()
	add := func(place, message string) {
		if message != "" {
			messages.Insert(place + ": " + normalize(message))
		}
	}
	for _, e := range run.Events {
		add("event "+strings.TrimSpace(e.Reason+" "+e.Part), e.Message)
	}
	for _, status := range run.statuses() {
		add("pod", status.Message)
		for _, c := range status.Conditions {
			add("condition "+string(c.Type), c.Message)
		}
		for _, c := range AllContainers(status) {
			if s := c.State.Waiting; s != nil {
				add("container "+c.Name+" waiting", s.Message)
			}
			if s := c.State.Terminated; s != nil {
				add("container "+c.Name+" terminated", s.Message)
			}
			if s := c.LastTerminationState.Terminated; s != nil {
				add("container "+c.Name+" last terminated", s.Message)
			}
		}
	}
	return messages
}

// NamespacePrefix starts the name of a scenario's namespace. Letters and digits follow. Messages are compared with
// such names taken out.
const NamespacePrefix = "fidelity-"

// particulars are the parts of a message that belong to one run, node or registry. Lengths of time that the kubelet
// chooses, such as a back-off, are not among them.
var particulars = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "<uid>"},
	{regexp.MustCompile(`[0-9a-f]{64}`), "<id>"},
	{regexp.MustCompile(NamespacePrefix + `[a-z0-9]+`), "<namespace>"},
	{regexp.MustCompile(`kube-api-access-[a-z0-9]{5}`), "kube-api-access-<suffix>"},
	{regexp.MustCompile(`\b\d{1,3}(\.\d{1,3}){3}\b`), "<address>"},
	{regexp.MustCompile(`in \S+ \(\S+ including waiting\)\. Image size: \d+`), "in <time> (<time> including waiting). Image size: <size>"},
	{regexp.MustCompile(`used: \d+, capacity: \d+`), "used: <amount>, capacity: <amount>"},
	// The length of a pod's full name depends on that of its namespace.
	{regexp.MustCompile(`\d+ characters requested`), "<length> characters requested"},
	// Why a reference does not resolve, and so the code of the error, depends on the network around the node.
	{regexp.MustCompile(`(?:rpc error: code = \w+ desc = )?(failed to pull and unpack image "[^"]*": failed to resolve reference "[^"]*"): .*`), "$1: <cause>"},
}

// normalize returns a message on one line, without its particulars.
func normalize(message string) string {
	for _, p := range particulars {
		message = p.pattern.ReplaceAllString(message, p.with)
	}
	return strings.ReplaceAll(message, "\n", `\n`)
}
