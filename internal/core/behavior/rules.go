package behavior

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Rule gives settings to the containers that it matches.
type Rule struct {
	// Name is optional, and appears in Sources.
	Name  string `json:"name,omitempty"`
	Match Match  `json:"match,omitzero"`
	// Set has the keys and values of annotations, without their Prefix.
	Set map[string]string `json:"set"`
}

// Match selects the containers that agree with every field that is not empty.
// In a pattern, * stands for any text and ? for any one character.
type Match struct {
	// Namespaces are patterns, of which one must match.
	Namespaces []string `json:"namespaces,omitempty"`
	// Labels selects by the pod's labels.
	Labels Selector `json:"labels,omitempty"`
	// Image is a pattern for the image as the pod spells it, with or without its tag and digest.
	Image string `json:"image,omitempty"`
	// Container is a pattern for the container's name.
	Container string `json:"container,omitempty"`
}

// Selector is a label selector as kubectl takes it.
type Selector string

// Rules is a compiled list of rules. The nil Rules is empty.
type Rules struct{ rules, targets []rule }

type rule struct {
	namespaces       []*regexp.Regexp
	labels           labels.Selector
	image, container *regexp.Regexp // nil matches all
	assignments      []*assignment
	// target is set, in place of assignments, on one of Rules.targets.
	target Target
}

// RuleError is the error of Compile.
type RuleError struct {
	// Index counts from 0.
	Index int
	// Field is the path of JSON names within the rule.
	Field []string
	Err   error
}

func (e *RuleError) Error() string {
	return fmt.Sprintf("rule #%d: %s: %v", e.Index+1, usertext.Quote(strings.Join(e.Field, ".")), e.Err)
}

func (e *RuleError) Unwrap() error { return e.Err }

// Compile checks rules, and prepares them for Resolve. Its error is a *RuleError.
func Compile(rules []Rule) (*Rules, error) {
	compiled := &Rules{rules: make([]rule, len(rules))}
	taken := map[string]bool{}
	for i, r := range rules {
		if r.Name == "" {
			r.Name = fmt.Sprintf("#%d", i+1)
		}
		if taken[r.Name] {
			return nil, &RuleError{i, []string{"name"}, fmt.Errorf("an earlier rule is named %s too; rename one", usertext.Quote(r.Name))}
		}
		taken[r.Name] = true
		if field, err := compiled.rules[i].compile(r); err != nil {
			return nil, &RuleError{i, field, err}
		}
	}
	return compiled, nil
}

func (c *rule) compile(r Rule) (field []string, err error) {
	if strings.ContainsFunc(r.Name, unicode.IsControl) {
		return []string{"name"}, fmt.Errorf("%s has a control character; write the name on one line", usertext.Quote(r.Name))
	}
	field, err = c.compileMatch(r.Match)
	if err != nil {
		return field, err
	}
	if len(r.Set) == 0 {
		return []string{"set"}, errors.New("the rule sets nothing; add a setting, as in set: {run-time: 30s}")
	}
	for _, key := range slices.Sorted(maps.Keys(r.Set)) {
		if strings.HasPrefix(key, Prefix) {
			return []string{"set", key}, fmt.Errorf("only annotations start with %s; leave that out", Prefix)
		}
		if r.Set[key] == "" {
			return []string{"set", key}, errors.New("there is no value; give one, and inside {braces} put quotes around a value that has a comma")
		}
		a, err := parseAssignment(key, r.Set[key], "rule "+r.Name)
		if err != nil {
			return []string{"set", key}, err
		}
		if a.container != "" && !containerName.allows(a.container) {
			return []string{"set", key}, fmt.Errorf("no container can be named %s; for a pattern, use match.container", usertext.Quote(a.container))
		}
		c.assignments = append(c.assignments, a)
	}
	return nil, nil
}

func (c *rule) compileMatch(m Match) (field []string, err error) {
	for _, namespace := range m.Namespaces {
		pattern, err := compilePattern(namespace, namePattern)
		if err != nil {
			return []string{"match", "namespaces"}, err
		}
		c.namespaces = append(c.namespaces, pattern)
	}
	if c.labels, err = labels.Parse(string(m.Labels)); err != nil {
		return []string{"match", "labels"}, fmt.Errorf(`%s is not a label selector; write one as for kubectl -l, such as "app=web,tier in (a,b)"`, usertext.Quote(string(m.Labels)))
	}
	if m.Image != "" {
		if c.image, err = compilePattern(m.Image, imagePattern); err != nil {
			return []string{"match", "image"}, err
		}
	}
	if m.Container != "" {
		if c.container, err = compilePattern(m.Container, namePattern); err != nil {
			return []string{"match", "container"}, err
		}
	}
	return nil, nil
}

// spelling is what a name or a pattern may look like. The length stands apart, since a regular
// expression holds a copy of its program for each repeat that it counts: about 1 MB for these few.
type spelling struct {
	form    *regexp.Regexp
	longest int
}

func (s spelling) allows(text string) bool {
	return len(text) <= s.longest && s.form.MatchString(text)
}

var (
	containerName = spelling{regexp.MustCompile(`^[a-z0-9-]+$`), 63}
	namePattern   = spelling{regexp.MustCompile(`^[a-z0-9*?-]+$`), 253}
	imagePattern  = spelling{regexp.MustCompile(`^[\w*?./:@+-]+$`), 1000}
	wildcards     = strings.NewReplacer(`\*`, `.*`, `\?`, `.`)
)

// compilePattern refuses a pattern that could match nothing, such as a regular
// expression or a list. Unlike in path.Match, * crosses slashes.
func compilePattern(pattern string, valid spelling) (*regexp.Regexp, error) {
	if !valid.allows(pattern) {
		return nil, fmt.Errorf("%s can match nothing; write one name, in which * stands for any text and ? for one character", usertext.Quote(pattern))
	}
	return regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
}

func (c *rule) matchesPod(pod *v1.Pod) bool {
	namespace := pod.Namespace
	if namespace == "" {
		namespace = v1.NamespaceDefault // a manifest that has not met an API server
	}
	if !c.labels.Matches(labels.Set(pod.Labels)) {
		return false
	}
	return len(c.namespaces) == 0 || slices.ContainsFunc(c.namespaces, func(p *regexp.Regexp) bool { return p.MatchString(namespace) })
}

func (c *rule) matchesContainer(m member) bool {
	if c.container != nil && !c.container.MatchString(m.name) {
		return false
	}
	if c.image == nil {
		return true
	}
	tagged, _, _ := strings.Cut(m.image, "@")
	repository := tagged
	if colon := strings.LastIndex(tagged, ":"); colon > strings.LastIndex(tagged, "/") {
		repository = tagged[:colon]
	}
	return c.image.MatchString(repository) || c.image.MatchString(tagged) || c.image.MatchString(m.image)
}
