// Package userfile is the one place that reads the YAML and JSON that people
// write. It takes files as editors and shells save them, keeps the line of every
// value for error messages, and does bounded work whatever the input.
package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// The limits of one file. Depth and values are counted with aliases expanded.
const (
	MaxBytes  = 16 << 20
	MaxDepth  = 100
	MaxValues = 1_000_000
)

// Error is a fault in a file.
type Error struct {
	File string
	// Line counts from 1. It is 0 if the fault is not in any one line.
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Read returns the documents of a file, less the empty ones. The path "-" is standard input.
func Read(path string) ([]*Node, error) {
	if path == "-" {
		return ReadFrom("standard input", os.Stdin)
	}
	f, err := os.Open(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("cannot open %q: %w", path, err)
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return nil, &Error{path, 0, "this is a directory; name a YAML or JSON file"}
	}
	return ReadFrom(path, f)
}

// ReadFrom is Read for a stream, which errors call by the given name.
func ReadFrom(name string, r io.Reader) ([]*Node, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	if len(data) > MaxBytes {
		return nil, &Error{name, 0, fmt.Sprintf("larger than the limit of %d MiB; split it, or leave out what is not needed", MaxBytes>>20)}
	}
	text, err := toText(name, data)
	if err != nil {
		return nil, err
	}
	// The YAML parser builds its whole tree, at some 200 bytes a value, before we can count.
	marks := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > MaxValues {
		return nil, &Error{name, 0, fmt.Sprintf("more than the limit of %d lines, list items and brackets; split the file", MaxValues)}
	}
	docs, err := parseJSON(name, text)
	if syntax, ok := errors.AsType[*notJSON](err); ok {
		// What only looks like JSON may be YAML's flow style.
		if docs, err = parseYAML(name, text); err != nil && syntax.likely != nil {
			err = syntax.likely
		}
	}
	return docs, err
}

const byteOrderMark = "\uFEFF"

// toText returns data as UTF-8, with no byte order marks and with Unix line ends.
func toText(name string, data []byte) ([]byte, error) {
	if wide := wideEncoding(data); wide != nil {
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			return nil, &Error{name, 0, "not valid UTF-16 or UTF-32; save the file as UTF-8"}
		}
	}
	data = bytes.TrimLeft(data, byteOrderMark)
	for _, pair := range [][2]string{
		{"\r\n", "\n"},
		{"\r", "\n"},
		{"\n" + byteOrderMark, "\n"}, // files joined with cat
	} {
		data = bytes.ReplaceAll(data, []byte(pair[0]), []byte(pair[1]))
	}
	line := 1
	for rest := data; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		switch {
		case r == '\n':
			line++
		case r == utf8.RuneError && size == 1:
			return nil, &Error{name, line, fmt.Sprintf("the byte 0x%02X is not UTF-8; save the file as UTF-8 text", rest[0])}
		case r < ' ' && r != '\t':
			return nil, &Error{name, line, fmt.Sprintf("the control character %U does not belong in YAML or JSON; remove it, or name a text file", r)}
		}
		rest = rest[size:]
	}
	return data, nil
}

// wideEncoding tells UTF-16 and UTF-32 as YAML does: by the byte order mark, or
// else by the zero bytes of a first character that is ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	switch {
	case len(data) >= 4 && data[0] == 0 && data[1] == 0:
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case len(data) >= 4 && data[2] == 0 && data[3] == 0:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case len(data) < 2:
		return nil
	case data[0] == 0 || data[0] == 0xFE && data[1] == 0xFF:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case data[1] == 0 || data[0] == 0xFF && data[1] == 0xFE:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return nil
}
