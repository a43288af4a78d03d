package dump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// pieceBytes is the size from which a list is cut between two items. A parser
// of YAML builds the tree of a whole document, at some 30 times its size.
const pieceBytes = 1 << 20

// yamlSplitter cuts YAML into documents, and large lists into runs of items.
// It goes by indentation alone, and leaves the parsing to others.
type yamlSplitter struct {
	emit func(*piece) error
	line int
	document
}

// document is what is known of the one that is being read.
type document struct {
	// text has the lines that were not yet passed on, of which the first has the number firstLine.
	text      []byte
	firstLine int
	list      metav1.TypeMeta
	// inItems is true inside the list's items, and dash is how each starts, with its indentation.
	inItems bool
	dash    []byte
	// cut is true once a run of items has been passed on.
	cut bool
}

func splitYAML(text io.Reader, emit func(*piece) error) error {
	s := yamlSplitter{emit: emit}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, MaxObjectBytes)
	for lines.Scan() {
		s.line++
		// Files that were joined with cat have a byte order mark in the middle.
		if err := s.take(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errObjectTooLarge
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return s.endDocument()
}

func (s *yamlSplitter) take(line []byte) (err error) {
	content := bytes.TrimLeft(line, " ")
	switch {
	case len(content) == 0 || content[0] == '#':
	case startsWithWord(line, "---"), startsWithWord(line, "..."):
		err = s.endDocument()
		line = bytes.TrimLeft(line[len("---"):], " \t")
	case line[0] == '%':
		line = nil // A directive belongs to the marker that follows it.
	case s.inItems && startsWithWord(content, "-"):
		err = s.takeDash(line[:len(line)-len(content)+1])
	case len(content) == len(line):
		err = s.takeKey(string(line))
	}
	if len(s.text) == 0 {
		s.firstLine = s.line
	}
	s.text = append(append(s.text, line...), '\n')
	if len(s.text) > pieceBytes+MaxObjectBytes {
		return errObjectTooLarge
	}
	return err
}

func startsWithWord(line []byte, word string) bool {
	rest, found := bytes.CutPrefix(line, []byte(word))
	return found && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t')
}

// takeDash may cut the list before the item that starts with this dash.
func (s *yamlSplitter) takeDash(dash []byte) error {
	if s.dash == nil {
		s.dash = bytes.Clone(dash)
	}
	if len(s.text) < pieceBytes || !bytes.Equal(dash, s.dash) {
		return nil
	}
	return s.emitItems()
}

// takeKey takes a line that is not indented.
func (s *yamlSplitter) takeKey(line string) (err error) {
	if s.cut && s.inItems {
		err = s.emitItems()
	}
	line, _, _ = strings.Cut(line, " #")
	key, value, _ := strings.Cut(line, ":")
	value = strings.Trim(value, " \t\"'")
	s.inItems = key == "items" && value == "" && mayBeList(s.list.Kind)
	// The outputs of several commands that were appended to one file have nothing between them.
	if err == nil && (key == "apiVersion" && s.list.APIVersion != "" || key == "kind" && s.list.Kind != "") {
		err = s.endDocument()
	}
	switch key {
	case "apiVersion":
		s.list.APIVersion = value
	case "kind":
		s.list.Kind = value
	}
	return err
}

// emitItems passes on the items so far. The first run still has the head of the list, which may lack its kind.
func (s *yamlSplitter) emitItems() error {
	p := &piece{text: s.text, isYAML: true, line: s.firstLine, list: s.list}
	if !s.cut && s.list.Kind == "" {
		p.text = append(p.text, "kind: List\n"...)
	}
	s.text = nil
	s.cut = true
	return s.emit(p)
}

func (s *yamlSplitter) endDocument() (err error) {
	switch {
	case s.cut && !strings.HasSuffix(s.list.Kind, "List"):
		err = errCutList
	case s.cut && s.inItems:
		err = s.emitItems()
	case !s.cut && len(s.text) > 0:
		err = s.emit(&piece{text: s.text, isYAML: true, line: s.firstLine})
	}
	s.document = document{}
	return err
}

var lineNumber = regexp.MustCompile(`\bline \d+`)

// shiftLines turns the line numbers in a parser's message about a piece into those of the file.
func shiftLines(message string, by int) string {
	return lineNumber.ReplaceAllStringFunc(strings.TrimPrefix(message, "yaml: "), func(found string) string {
		number, _ := strconv.Atoi(strings.TrimPrefix(found, "line "))
		return "line " + strconv.Itoa(number+by)
	})
}
