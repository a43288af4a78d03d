package userfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

type kind uint8

const (
	nullKind kind = iota
	scalarKind
	listKind
	mapKind
)

// Node is a document or a value in one, with aliases and merge keys resolved.
// It never changes. Get, Keys, Text, Items and IsMap also work on the nil Node.
type Node struct {
	file   string
	line   int
	kind   kind
	quoted bool   // a scalar that is a string whatever it spells
	tag    string // a YAML tag that is not a standard one
	text   string
	items  []*Node
	fields []field
}

type field struct {
	key   string
	line  int
	value *Node
}

// Line is where the value starts.
func (n *Node) Line() int { return n.line }

// IsMap reports whether n has keys and values.
func (n *Node) IsMap() bool { return n != nil && n.kind == mapKind }

// Get returns the value of a key. It is nil if that is absent or null.
func (n *Node) Get(key string) *Node {
	if f := n.field(key); f != nil && f.value.kind != nullKind {
		return f.value
	}
	return nil
}

func (n *Node) field(key string) *field {
	if n != nil {
		for i := range n.fields {
			if n.fields[i].key == key {
				return &n.fields[i]
			}
		}
	}
	return nil
}

// Keys returns those of a map, in the file's order.
func (n *Node) Keys() (keys []string) {
	if n != nil {
		for _, f := range n.fields {
			keys = append(keys, f.key)
		}
	}
	return keys
}

// Text returns a scalar as it is spelled, and "" for anything else.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.text
}

// Items returns the items of a list, and nil for anything else.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return n.items
}

// Without returns the map n less the keys that drop picks.
func (n *Node) Without(drop func(key string) bool) *Node {
	rest := *n
	rest.fields = slices.DeleteFunc(slices.Clone(n.fields), func(f field) bool { return drop(f.key) })
	return &rest
}

// Path leads from a Node to a value: a string is a key, and an int an index.
type Path []any

var plainKey = regexp.MustCompile(`^[\w./-]{1,80}$`)

func (p Path) String() string {
	var b strings.Builder
	for _, step := range p {
		key, isKey := step.(string)
		switch {
		case !isKey:
			fmt.Fprintf(&b, "[%v]", step)
		case !plainKey.MatchString(key):
			fmt.Fprintf(&b, "[%s]", usertext.Quote(key))
		case b.Len() > 0:
			b.WriteString("." + key)
		default:
			b.WriteString(key)
		}
	}
	return b.String()
}

// Errorf returns an error about the value at path, with the line of as much of
// the path as exists.
func (n *Node) Errorf(path Path, format string, args ...any) *Error {
	line, at := n.line, n
	for _, step := range path {
		if i, ok := step.(int); ok && i < len(at.items) {
			line, at = at.items[i].line, at.items[i]
		} else if key, ok := step.(string); ok && at.field(key) != nil {
			f := at.field(key)
			line, at = f.line, f.value
		} else {
			break
		}
	}
	return n.errorAt(line, path, fmt.Sprintf(format, args...))
}

func (n *Node) errorAt(line int, path Path, message string) *Error {
	if len(path) > 0 {
		message = path.String() + ": " + message
	}
	return &Error{n.file, line, message}
}

func (n *Node) describe() string {
	switch n.kind {
	case listKind:
		return "a list"
	case mapKind:
		return "a map"
	}
	return usertext.Quote(n.text)
}

// builder holds what the two parsers share: the limits, and the refusal of duplicate keys.
type builder struct {
	file   string
	values int
}

// count admits so many more values, the deepest of them at the given depth.
func (b *builder) count(line, values, depth int) error {
	if depth > MaxDepth {
		return b.tooDeep(line)
	}
	if b.values += values; b.values > MaxValues {
		return &Error{b.file, line, fmt.Sprintf("more than the limit of %d values, with aliases expanded; split the file, or use fewer aliases", MaxValues)}
	}
	return nil
}

func (b *builder) tooDeep(line int) error {
	return &Error{b.file, line, fmt.Sprintf("nested deeper than the limit of %d levels; look for brackets that are not closed", MaxDepth)}
}

// claim records a key's line in the lines of its map.
func (b *builder) claim(lines map[string]int, key string, line int) error {
	first, taken := lines[key]
	if !taken {
		lines[key] = line
		return nil
	}
	cure := "remove one"
	if key == "apiVersion" || key == "kind" {
		cure += ", or put a line of --- between two documents"
	}
	return &Error{b.file, line, fmt.Sprintf("the key %s is also on line %d; %s", usertext.Quote(key), first, cure)}
}
