package configfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/jsonc"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

const maxBytes = 16 << 20

// document is one of a file's YAML documents, which is a map.
type document struct {
	file   string
	root   *yaml.Node
	fields map[string]yaml.Node
}

// text returns a field's value, or "" if it has no single one.
func (d document) text(key string) string { return d.fields[key].Value }

// at says where a field is, or else where the document starts.
func (d document) at(key string) string {
	if value, found := d.fields[key]; found {
		return fmt.Sprintf("%s:%d: %s", d.file, value.Line, usertext.Printable(key))
	}
	return fmt.Sprintf("%s:%d", d.file, d.root.Line)
}

// readDocuments leaves out the empty ones. The path "-" is standard input.
func readDocuments(path string) ([]document, error) {
	if path == "-" {
		return parseDocuments("standard input", os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	defer func() { _ = file.Close() }() // It is only read.
	return parseDocuments(path, file)
}

// The parser reads YAML 1.2, but refuses a directive that says so. Files that were joined with cat have a mark on each part.
var unparsable = strings.NewReplacer("%YAML 1.2", "%YAML 1.1", "\n\uFEFF", "\n")

func parseDocuments(name string, r io.Reader) (documents []document, _ error) {
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(r, maxBytes+1), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB; leave out what is not needed", name, maxBytes>>20)
	}
	decoder := yaml.NewDecoder(strings.NewReader(unparsable.Replace(jsonAsYAML(text))))
	for {
		var parsed yaml.Node
		err := decoder.Decode(&parsed)
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(name, text, err)
		}
		d := document{file: name, root: parsed.Content[0]}
		if isNull(d.root) {
			continue
		}
		if d.root.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("%s: found %s; %s", d.at(""), describe(d.root), wantMap)
		}
		if err := d.root.Decode(&d.fields); err != nil {
			return nil, errors.New(name + reworded(err))
		}
		documents = append(documents, d)
	}
}

// jsonAsYAML blanks what a JSON file may have and YAML may not: comments, and objects
// with no "---" between them. The lines stay where they are. Any other text is left as it is.
func jsonAsYAML(text []byte) string {
	plain := jsonc.ToJSON(text)
	decoder := json.NewDecoder(bytes.NewReader(plain))
	var out strings.Builder
	for start := 0; ; start = int(decoder.InputOffset()) {
		var object map[string]json.RawMessage
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return out.String()
		} else if err != nil {
			return string(text)
		}
		space, _, _ := bytes.Cut(plain[start:], []byte("{"))
		lines := bytes.Count(space, []byte("\n"))
		if start > 0 {
			lines = max(lines, 1)
		}
		out.WriteString(strings.Repeat("\n", lines) + "--- ")
		out.Write(bytes.TrimSpace(plain[start:decoder.InputOffset()]))
	}
}

// syntaxError quotes the line that the library names, which shows what does not meet the eye, such as a tab or a no-break space.
func syntaxError(name string, text []byte, err error) error {
	number := 1
	if parts := yamlError.FindStringSubmatch(err.Error()); parts != nil && parts[1] != "" {
		number, _ = strconv.Atoi(parts[1]) // They are digits.
	}
	lines := strings.Split(string(text), "\n")
	line := lines[min(number, len(lines))-1]
	return fmt.Errorf("%s%s, in or after %s; check the indentation, brackets and quotes, and that the file is UTF-8 with plain spaces",
		name, reworded(err), usertext.Quote(line))
}

var yamlError = regexp.MustCompile(`^yaml: (?:unmarshal errors:\s*)?(?:line (\d+): )?(.*)`)

// reworded returns what follows a file's name in an error of the YAML library: ":3: the cause".
func reworded(err error) string {
	parts := yamlError.FindStringSubmatch(err.Error())
	if parts == nil {
		return ": " + usertext.Printable(err.Error())
	}
	return strings.TrimSuffix(":"+parts[1], ":") + fmt.Sprintf(": not valid YAML: %.200s", usertext.Printable(parts[2]))
}
