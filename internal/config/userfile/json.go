package userfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// notJSON says that a text is for the YAML parser to try.
type notJSON struct {
	// likely is the error to show if that fails too, when the text was clearly meant as JSON.
	likely *Error
}

func (*notJSON) Error() string { return "not JSON" }

// jsonBuilder reads JSON. The YAML parser takes most of it, but not escaped
// surrogate pairs, every tab, comments, or the stream of objects that jq prints.
type jsonBuilder struct {
	builder
	text         []byte
	decoder      *json.Decoder
	offset, line int
}

var (
	opensAsJSON = regexp.MustCompile(`^\s*([{\[]|/[/*])`)
	meantAsJSON = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)
)

func parseJSON(name string, text []byte) ([]*Node, error) {
	if !opensAsJSON.Match(text) {
		return nil, &notJSON{}
	}
	text = blankExtensions(text)
	b := jsonBuilder{builder: builder{file: name}, text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	b.decoder.UseNumber()
	var docs []*Node
	for end := len(bytes.TrimRight(text, " \t\n")); b.offset < end; {
		n, err := b.build(1)
		if err != nil {
			return nil, err
		}
		if n.kind != nullKind {
			docs = append(docs, n)
		}
	}
	return docs, nil
}

// token returns the next token, and moves b.line to it.
func (b *jsonBuilder) token() (json.Token, error) {
	token, err := b.decoder.Token()
	offset := int(b.decoder.InputOffset())
	b.line += bytes.Count(b.text[b.offset:offset], []byte("\n"))
	b.offset = offset
	switch {
	case err == nil:
		return token, nil
	case !meantAsJSON.Match(b.text) || bytes.Contains(b.text, []byte("\n---")):
		return nil, &notJSON{}
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, &notJSON{&Error{b.file, b.line, "the JSON ends too early; look for a bracket or a quote that is not closed"}}
	}
	return nil, &notJSON{&Error{b.file, b.line, fmt.Sprintf("not valid JSON: %v; check the commas, brackets and quotes", err)}}
}

func (b *jsonBuilder) build(depth int) (*Node, error) {
	token, err := b.token()
	if err != nil {
		return nil, err
	}
	if err := b.count(b.line, 1, depth); err != nil {
		return nil, err
	}
	n := &Node{file: b.file, line: b.line}
	switch token := token.(type) {
	case nil:
	case json.Delim:
		if token == '{' {
			err = b.buildFields(n, depth+1)
		} else {
			err = b.buildItems(n, depth+1)
		}
		if err == nil {
			_, err = b.token() // the closing bracket
		}
	default:
		_, n.quoted = token.(string)
		n.kind, n.text = scalarKind, fmt.Sprint(token)
	}
	return n, err
}

func (b *jsonBuilder) buildItems(n *Node, depth int) error {
	n.kind = listKind
	for b.decoder.More() {
		item, err := b.build(depth)
		if err != nil {
			return err
		}
		n.items = append(n.items, item)
	}
	return nil
}

func (b *jsonBuilder) buildFields(n *Node, depth int) error {
	n.kind = mapKind
	lines := map[string]int{}
	for b.decoder.More() {
		key, err := b.build(depth)
		if err != nil {
			return err
		}
		if err := b.claim(lines, key.text, key.line); err != nil {
			return err
		}
		value, err := b.build(depth)
		if err != nil {
			return err
		}
		n.fields = append(n.fields, field{key.text, key.line, value})
	}
	return nil
}

// blankExtensions returns text with spaces in place of the comments and trailing
// commas that editors allow in JSON.
func blankExtensions(text []byte) []byte {
	text = bytes.Clone(text)
	previous := 0 // the last byte that is neither space nor comment
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == ' ' || c == '\t' || c == '\n':
			continue
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '/' && commentLength(text[i:]) < 0:
			return text
		case c == '/':
			for j, c := range text[i : i+commentLength(text[i:])] {
				if c != '\n' {
					text[i+j] = ' '
				}
			}
			continue
		case (c == '}' || c == ']') && text[previous] == ',':
			text[previous] = ' '
		}
		previous = i
	}
	return text
}

// commentLength is the length of the comment that starts text, or -1.
func commentLength(text []byte) int {
	if bytes.HasPrefix(text, []byte("//")) {
		line, _, _ := bytes.Cut(text, []byte("\n"))
		return len(line)
	}
	if body, ok := bytes.CutPrefix(text, []byte("/*")); ok {
		if end := bytes.Index(body, []byte("*/")); end >= 0 {
			return end + len("/**/")
		}
	}
	return -1
}
