package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Each calls visit with each object of a YAML or JSON file, in order, and with
// the items of a List in place of the List. The path "-" is standard input.
//
// It holds one document at a time, which may have 512 MiB. It stops at the first error, and
// returns one of visit as it is. Each object has a kind and an apiVersion, and
// the quantities in one of a built-in kind are safe to parse.
func Each(path string, visit func(Object) error) error {
	return each(path, 512<<20, visit)
}

// EachIn is Each for a file that has been read already. Errors give its name.
func EachIn(name string, content []byte, visit func(Object) error) error {
	return stream{name, 512 << 20, visit}.read(bytes.NewReader(content))
}

func each(path string, mostBytes int64, visit func(Object) error) error {
	if path == "-" {
		return stream{"standard input", mostBytes, visit}.read(os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot open %q: %w", path, withoutPath(err))
	}
	defer func() { _ = file.Close() }()
	return stream{path, mostBytes, visit}.read(file)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// stream reads one file.
type stream struct {
	name string
	// mostBytes bounds a document, so that an endless file does not fill the memory.
	mostBytes int64
	visit     func(Object) error
}

func (s stream) at(line int) Place { return Place{File: s.name, Line: line} }

// read mirrors kubectl's FileVisitor. It splits the documents itself, only to count their lines.
func (s stream) read(file io.Reader) error {
	limited := &io.LimitedReader{R: transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))}
	documents := yaml.NewYAMLReader(bufio.NewReader(limited))
	for line := 1; ; {
		limited.N = s.mostBytes
		document, err := documents.Read()
		switch {
		case limited.N == 0:
			return s.at(line).Errorf("this document is larger than the limit of %d MiB; split it with lines of ---", s.mostBytes>>20)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return s.at(line).Errorf("cannot read this document: %v", withoutPath(err))
		}
		if err := s.readDocument(document, line); err != nil {
			return err
		}
		// The reader has dropped the line that ended the document.
		line += countLines(document) + 1
	}
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

// readDocument reads one YAML document, or any number of JSON objects.
func (s stream) readDocument(rest []byte, line int) error {
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(rest), 4096)
	for first := line; ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return s.syntaxError(err, first)
		}
		text := bytes.TrimLeft(rest, " \t\r\n")
		if len(value) == 0 || !bytes.HasPrefix(text, value) {
			return s.readYAML(rest, value, line)
		}
		line += countLines(rest[:len(rest)-len(text)])
		if err := s.readValue(value, s.at(line)); err != nil {
			return err
		}
		line += countLines(value)
		rest = text[len(value):]
	}
}

var yamlLine = regexp.MustCompile(`^line (\d+): `)

// syntaxError counts the parser's line from the start of the file, and adds the cure where that is known.
func (s stream) syntaxError(err error, line int) error {
	cause := strings.TrimPrefix(err.Error(), "error converting YAML to JSON: ")
	cause = strings.TrimPrefix(cause, "yaml: ")
	if found := yamlLine.FindStringSubmatch(cause); found != nil {
		inDocument, _ := strconv.Atoi(found[1])
		line += inDocument - 1
		cause = cause[len(found[0]):]
	}
	switch {
	case strings.Contains(cause, "control characters"):
		cause += "; save the file as UTF-8 text"
	case strings.Contains(cause, "cannot start any token"):
		cause += "; indent with spaces, not tabs, and put quotes around a value that starts with @, % or `"
	}
	return s.at(line).Errorf("not valid YAML or JSON: %s", cause)
}

// readYAML takes a document and the JSON that kubectl makes of it. It refuses what that conversion drops without a word.
func (s stream) readYAML(document, converted []byte, line int) error {
	decoder := yamlnode.NewDecoder(bytes.NewReader(document))
	var root, second yamlnode.Node
	if decoder.Decode(&root) != nil {
		// There are only comments, or else the parsers differ, and then kubectl's counts.
		return s.readValue(converted, s.at(line))
	}
	if key := repeatedKey(&root); key != nil {
		return s.at(line+key.Line-1).Errorf("the key %s appears twice; remove one, or put a line of --- between two objects", usertext.Quote(key.Value))
	}
	start := s.at(line + root.Content[0].Line - 1)
	if !errors.Is(decoder.Decode(&second), io.EOF) {
		return start.Errorf("more follows this object in the same document; put a line of --- between objects, and end lines with LF or CRLF")
	}
	return s.readValue(converted, start)
}

// repeatedKey returns the first key that its mapping already has. Apimachinery's strict
// YAML would also refuse a key that overrides a merged one, which kubectl takes.
func repeatedKey(node *yamlnode.Node) *yamlnode.Node {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yamlnode.MappingNode && i%2 == 0 && child.Tag != "!!merge" {
			if seen[child.Value] {
				return child
			}
			seen[child.Value] = true
		}
		if key := repeatedKey(child); key != nil {
			return key
		}
	}
	return nil
}

func (s stream) readValue(encoded []byte, place Place) error {
	if len(encoded) == 0 {
		return nil
	}
	var value any
	repeated, err := strictjson.UnmarshalStrict(encoded, &value)
	switch {
	case err != nil:
		return place.Errorf("%v", err)
	case len(repeated) > 0:
		return place.Errorf("%v; remove one", repeated[0])
	case value == nil:
		return nil
	}
	return s.flatten(value, place, &unstructured.Unstructured{})
}

// flatten visits an object, or the items of a list. The API server leaves
// the kind out of the items of a PodList and its like, so these take it from their list.
func (s stream) flatten(value any, place Place, list *unstructured.Unstructured) error {
	content, ok := value.(map[string]any)
	if !ok {
		return place.Errorf("this is no Kubernetes object; write one with apiVersion and kind, and put several in a List or between lines of ---")
	}
	object := Object{&unstructured.Unstructured{Object: content}, place}
	if object.GetKind() == "" && object.GetAPIVersion() == "" {
		object.SetKind(strings.TrimSuffix(list.GetKind(), "List"))
		object.SetAPIVersion(list.GetAPIVersion())
	}
	items, hasItems := content["items"]
	switch {
	case object.GetKind() == "":
		return place.Errorf("this object has no kind; add one, as in kind: Pod")
	case object.GetAPIVersion() == "":
		return object.Errorf("it has no apiVersion; add one, as in apiVersion: %s", exampleVersion(object.GetKind()))
	case !hasItems:
		if err := object.CheckQuantities(); err != nil {
			return object.Errorf("%v", err)
		}
		return s.visit(object)
	case items == nil:
		return nil
	case !object.IsList():
		return place.Errorf(`items: not a list; put "- " before each object`)
	}
	for i, item := range items.([]any) {
		place.Item = i + 1
		if err := s.flatten(item, place, object.Unstructured); err != nil {
			return err
		}
	}
	return nil
}
