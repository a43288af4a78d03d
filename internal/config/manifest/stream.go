package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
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
		return fmt.Errorf("cannot open %q: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = file.Close() }()
	return stream{path, mostBytes, visit}.read(file)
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
			return s.at(line).Errorf("cannot read this document: %v", err)
		case bytes.Contains(document, []byte("\r---")):
			// The reader does not split there, and the decoder would drop all that follows.
			return s.at(line).Errorf("lines end with only CR; save the file with LF or CRLF")
		}
		if err := s.readDocument(document, line); err != nil {
			return err
		}
		// The reader has dropped the line that ended the document.
		line += countLines(document) + 1
	}
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

// preamble is what may stand before an object's first line.
var preamble = regexp.MustCompile(`^(?:\s|#.*|---)*`)

// readDocument reads one YAML document, or any number of JSON objects.
func (s stream) readDocument(rest []byte, first int) error {
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(rest), 4096)
	for line := first; ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return s.syntaxError(err, first)
		}
		skipped := preamble.Find(rest)
		line += countLines(skipped)
		if err := s.readValue(value, s.at(line)); err != nil {
			return err
		}
		// Only JSON can have another object after this one, and the decoder returns JSON as it was written.
		line += countLines(value)
		rest = bytes.TrimPrefix(rest[len(skipped):], value)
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

func (s stream) readValue(encoded []byte, place Place) error {
	if len(encoded) == 0 || string(encoded) == "null" {
		return nil
	}
	var value any
	if err := utiljson.Unmarshal(encoded, &value); err != nil {
		return place.Errorf("%v", err)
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
		return object.Errorf("it has no apiVersion; add one, as in apiVersion: %s", cmp.Or(versions[object.GetKind()], "v1"))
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
