package userfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// yamlBuilder turns the parser's tree into Nodes. An alias shares its anchor's
// Node, so building is linear; it is counted in full, so that decoding is bounded too.
type yamlBuilder struct {
	builder
	anchors map[*yaml.Node]anchor // only those whose value has ended
	deepest int
}

type anchor struct {
	node           *Node
	values, height int
}

func parseYAML(name string, text []byte) ([]*Node, error) {
	// The parser reads YAML 1.2, but refuses a directive that says so.
	const directive, accepted = "%YAML 1.2", "%YAML 1.1"
	if bytes.Contains(text, []byte(directive)) {
		text = regexp.MustCompile("(?m)^"+regexp.QuoteMeta(directive)).ReplaceAllLiteral(text, []byte(accepted))
	}
	b := yamlBuilder{builder: builder{file: name}, anchors: map[*yaml.Node]anchor{}}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var docs []*Node
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, b.syntaxError(text, err)
		}
		for _, root := range doc.Content {
			n, err := b.build(root, 1)
			if err != nil {
				return nil, err
			}
			if n.kind != nullKind {
				docs = append(docs, n)
			}
		}
	}
}

func (b *yamlBuilder) build(y *yaml.Node, depth int) (*Node, error) {
	if y.Kind == yaml.AliasNode {
		a, ended := b.anchors[y.Alias]
		if !ended {
			return nil, &Error{b.file, y.Line, "the alias " + usertext.Quote(y.Value) + " is inside its own anchor; move it out"}
		}
		b.deepest = max(b.deepest, depth+a.height)
		return a.node, b.count(y.Line, a.values, depth+a.height)
	}
	valuesBefore, deepestBefore := b.values, b.deepest
	b.deepest = depth
	n, err := b.buildValue(y, depth)
	if y.Anchor != "" {
		b.anchors[y] = anchor{n, b.values - valuesBefore, b.deepest - depth}
	}
	b.deepest = max(b.deepest, deepestBefore)
	return n, err
}

// bytesPerValue makes a long scalar count as many values, since each alias of it is decoded anew.
const bytesPerValue = 64

func (b *yamlBuilder) buildValue(y *yaml.Node, depth int) (*Node, error) {
	if err := b.count(y.Line, 1+len(y.Value)/bytesPerValue, depth); err != nil {
		return nil, err
	}
	n := &Node{file: b.file, line: y.Line}
	tag := y.ShortTag()
	if !strings.HasPrefix(tag, "!!") {
		n.tag = tag
	}
	switch {
	case y.Kind == yaml.MappingNode:
		n.kind = mapKind
		return n, b.buildFields(n, y.Content, depth+1)
	case y.Kind == yaml.SequenceNode:
		n.kind = listKind
		for _, child := range y.Content {
			item, err := b.build(child, depth+1)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
	case tag != "!!null":
		n.kind, n.text, n.quoted = scalarKind, y.Value, tag == "!!str"
	}
	return n, nil
}

func (b *yamlBuilder) buildFields(n *Node, pairs []*yaml.Node, depth int) error {
	lines := map[string]int{}
	var merged []*Node
	for i := 0; i+1 < len(pairs); i += 2 {
		line := pairs[i].Line
		key, err := b.build(pairs[i], depth)
		if err != nil {
			return err
		}
		if key.kind == listKind || key.kind == mapKind {
			return &Error{b.file, line, "a key is " + key.describe() + "; if this is a {{ template }}, render it first"}
		}
		if key.kind == nullKind {
			key = &Node{text: pairs[i].Value}
		}
		if noBreakSpace.MatchString(key.text) && pairs[i].Style == 0 {
			return &Error{b.file, line, noBreakSpaceCure}
		}
		value, err := b.build(pairs[i+1], depth)
		switch {
		case err != nil:
			return err
		case pairs[i].ShortTag() != "!!merge":
			if err := b.claim(lines, key.text, line); err != nil {
				return err
			}
			n.fields = append(n.fields, field{key.text, line, value})
			continue
		}
		sources := []*Node{value}
		if value.kind == listKind {
			sources = value.items
		}
		for _, source := range sources {
			if source.kind != mapKind {
				return &Error{b.file, line, "<< merges maps only; write <<: *name, or <<: [*first, *second]"}
			}
		}
		merged = append(merged, sources...)
	}
	// A map's own keys win over merged ones, and earlier merged maps over later ones.
	for _, source := range merged {
		for _, f := range source.fields {
			if _, taken := lines[f.key]; !taken {
				lines[f.key] = f.line
				n.fields = append(n.fields, f)
			}
		}
	}
	return nil
}

const noBreakSpaceCure = "the line has a no-break space, as when pasted from a web page; replace it with a plain one"

var (
	noBreakSpace  = regexp.MustCompile(`^[ -]*\x{A0}|^[^#"']*:\x{A0}`)
	yamlMessage   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	// The parser's own errors, unlike its scanner's, count lines from 0, and
	// give the line on which the enclosing list or map starts.
	countsFromZero = regexp.MustCompile(`^did not find expected (key|node content|'-'|','|<document start>)`)
)

// syntaxError rewords the parser's error, and adds a cure.
func (b *yamlBuilder) syntaxError(text []byte, err error) error {
	m := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1]) // absent for the first line
	message := m[2]
	if strings.Contains(message, "exceeded max depth") {
		return b.tooDeep(max(line, 1))
	}
	if alias := unknownAnchor.FindStringSubmatch(message); alias != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+alias[1]))
		return &Error{b.file, 1 + bytes.Count(before, []byte("\n")), "no anchor named " + usertext.Quote(alias[1]) + " comes before this alias; define it, or put quotes around a pattern that starts with *"}
	}
	cure := "check the indentation, brackets and quotes from this line on"
	if countsFromZero.MatchString(message) {
		line++
	}
	lines := strings.Split(string(text), "\n")
	line = min(max(line, 1), len(lines))
	for i := max(line-2, 0); i < min(line+1, len(lines)); i++ {
		switch {
		case strings.HasPrefix(strings.TrimLeft(lines[i], " "), "\t"):
			return &Error{b.file, i + 1, "the line is indented with a tab, which YAML forbids; use spaces"}
		case strings.HasPrefix(lines[i], "```"):
			return &Error{b.file, i + 1, "the line is a Markdown fence; remove it"}
		case noBreakSpace.MatchString(lines[i]):
			return &Error{b.file, i + 1, noBreakSpaceCure}
		}
	}
	if strings.Contains(lines[line-1], "{{") {
		cure = "if this is a {{ template }}, render it first"
	} else if strings.Contains(lines[line-1], "*") {
		cure = "put quotes around a pattern that starts with *, and " + cure
	}
	return &Error{b.file, line, "not valid YAML: " + message + "; " + cure}
}
