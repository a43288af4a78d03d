package userfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

type sample struct {
	Name   string             `json:"name"`
	Count  *int32             `json:"count"`
	On     bool               `json:"on"`
	Labels map[string]string  `json:"labels"`
	Items  []sample           `json:"items"`
	Rate   float64            `json:"rate"`
	Mode   int32              `json:"mode"`
	Size   resource.Quantity  `json:"size"`
	Wait   metav1.Duration    `json:"wait"`
	Port   intstr.IntOrString `json:"port"`
	Time   metav1.Time        `json:"time"`
	Data   []byte             `json:"data"`
	Raw    metav1.FieldsV1    `json:"raw"`
}

// decodeAll treats unknown fields as errors.
func decodeAll(text string) ([]sample, error) {
	docs, err := ReadFrom("f", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	samples := make([]sample, len(docs))
	for i, doc := range docs {
		unknown, err := doc.Decode(&samples[i])
		if err != nil {
			return nil, err
		}
		if len(unknown) > 0 {
			return nil, unknown[0]
		}
	}
	return samples, nil
}

func encode(order binary.ByteOrder, units any) string {
	var b bytes.Buffer
	if err := binary.Write(&b, order, units); err != nil {
		panic(err)
	}
	return b.String()
}

const (
	cleanYAML = "name: é/😀\ncount: 1000\non: true\nlabels:\n  version: \"1.10\"\n"
	cleanJSON = `{"name": "\u00e9\/\ud83d\ude00", "count": 1000, "on": true, "labels": {"version": "1.10"}}`
)

var forms = map[string]string{
	"clean":           cleanYAML,
	"BOM":             byteOrderMark + cleanYAML,
	"CRLF":            strings.ReplaceAll(cleanYAML, "\n", "\r\n"),
	"CR":              strings.ReplaceAll(cleanYAML, "\n", "\r"),
	"UTF-16LE":        encode(binary.LittleEndian, utf16.Encode([]rune(byteOrderMark+cleanYAML))),
	"UTF-16BE":        encode(binary.BigEndian, utf16.Encode([]rune(byteOrderMark+cleanJSON))),
	"UTF-16, no BOM":  encode(binary.LittleEndian, utf16.Encode([]rune(cleanYAML))),
	"UTF-32LE":        encode(binary.LittleEndian, []rune(byteOrderMark+cleanYAML)),
	"UTF-32BE":        encode(binary.BigEndian, []rune(cleanYAML)),
	"empty documents": "# a\n---\n---\n" + byteOrderMark + cleanYAML + "---\n# b\n",
	"directive":       "%YAML 1.2\n---\n" + cleanYAML + "...\n",
	"quotes swapped":  "name: 'é/😀'\ncount: '1000'\non: \"Yes\"\nlabels: {version: 1.10}",
	"merges":          "<<: [&a {count: 1_000, name: other}, {count: 2, on: true}, *a]\nname: é/😀\nlabels: {version: 1.10}",
	"flow":            "{name: é/😀, count: 1e3, on: on, labels: {version: 1.10}, items: null}",
	"JSON":            cleanJSON,
	"JSON with tabs":  "\t" + strings.ReplaceAll(cleanJSON, " ", "\n\t"),
	"JSON, loosely":   "// a\n" + strings.NewReplacer("}", ", /* \" */ }", "1000", "1000.0").Replace(cleanJSON) + " // b",
}

func TestEveryFormReadsAlike(t *testing.T) {
	want := []sample{{Name: "é/😀", Count: new(int32(1000)), On: true, Labels: map[string]string{"version": "1.10"}}}
	for name, text := range forms {
		got, err := decodeAll(text)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestManyDocuments(t *testing.T) {
	for text, line := range map[string]int{"name: a\n---\nname: b": 3, `{"name":"a"}` + "\n" + `{"name":"b"}`: 2, `{"name":"a"}` + "\n---\n" + `{"name":"b"}`: 3} {
		docs, err := ReadFrom("f", strings.NewReader(text))
		if err != nil || len(docs) != 2 || docs[1].Get("name").Text() != "b" || docs[1].Line() != line {
			t.Errorf("%q: %v, %v", text, docs, err)
		}
	}
}

func TestScalars(t *testing.T) {
	got, err := decodeAll(`{rate: "0.5", mode: 0644, size: 1.5, wait: 1m, port: "80", data: aGk=, time: 2026-01-02 04:04:05+0100,
  items: [{port: http}, {port: 80.0}, {port: 25%}, {name: "http://a//b"}]}`)
	want := []sample{{
		Rate: .5, Mode: 0o644, Size: resource.MustParse("1500m"), Wait: metav1.Duration{Duration: time.Minute},
		Port: intstr.FromInt32(80), Data: []byte("hi"), Time: metav1.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Items: []sample{{Port: intstr.FromString("http")}, {Port: intstr.FromInt32(80)}, {Port: intstr.FromString("25%")}, {Name: "http://a//b"}},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

// chain returns anchors that each refer to the one before.
func chain(n int, value string) string {
	text := "a0: &a0 {k: v}\n"
	for i := range n {
		text += fmt.Sprintf("a%d: &a%[1]d %s\n", i+1, strings.ReplaceAll(value, "*", fmt.Sprint("*a", i)))
	}
	return text
}

func TestErrors(t *testing.T) {
	for _, c := range [][2]string{
		{"items:\n- name: a\n  cuont: 1", `f:3: items[0]: unknown field "cuont"; did you mean "count"?`},
		{"{\n\"name\": \"a\",\n\n\"Count\": 1}", `f:4: unknown field "Count"; did you mean "count"?`},
		{"name: a\r\nname: b", `f:2: the key "name" is also on line 1`},
		{"{\"name\": 1,\n\"name\": 2}", `f:2: the key "name" is also on line 1`},
		{"\ncount: 1.5", `f:2: count: found "1.5"; write a whole number`},
		{"count: 1.000", `f:1: count: found "1.000"`},
		{"count: 010", `f:1: count: "010" could be octal`},
		{"count: 3000000000", `f:1: count: "3000000000" does not fit`},
		{"count: 3e9", `f:1: count: found "3e9"`},
		{"rate: NaN", `f:1: rate: found "NaN"`},
		{"on: maybe", `f:1: on: found "maybe"; write true or false`},
		{"wait: 5", `f:1: wait: found "5"; write a duration with its unit`},
		{"size: 1e-999999999", `f:1: size: "1e-999999999" is not a quantity`},
		{"data: hunter2!", "f:1: data: the value is not base64;"},
		{"items: a", `f:1: items: found "a"; write a list`},
		{"labels: [a]", "f:1: labels: found a list; write a map"},
		{`labels: {"a\nb": [c]}`, `f:1: labels["a\nb"]: found a list`},
		{"name: !env HOME", `f:1: name: the YAML tag "!env"`},
		{"name: {{ .Name }}", "f:1: a key is a map; if this is a {{ template }}"},
		{"labels:\n\ta: b", "f:2: the line is indented with a tab"},
		{"labels:\n\u00a0\u00a0a: b", "f:2: the line has a no-break space"},
		{"name:\u00a0a\ncount: 1", "f:1: the line has a no-break space"},
		{"```yaml\nname: a\n```", "f:1: the line is a Markdown fence"},
		{"on: true\n\nname: a: b", "f:3: not valid YAML: mapping values"},
		{"on: true\n\nitems: [a\nname: b", "f:3: not valid YAML: did not find expected ','"},
		{"on: true\nname: *nginx", `f:2: no anchor named "nginx"`},
		{"on: true\nname: */nginx", "f:2: not valid YAML: did not find expected alphabetic or numeric character; put quotes"},
		{"{\"name\": \"a\"\n\"on\": true}", "f:2: not valid JSON"},
		{"{\"name\": \"a\",\n\"on\": true", "f:2: the JSON ends too early"},
		{"on: true\nname: caf\xe9", "f:2: the byte 0xE9 is not UTF-8"},
		{"\x7fELF\x02", "f:1: the control character U+0002"},
		{"<<: a", "f:1: << merges maps only"},
		{"items: &a [*a]", `f:1: the alias "a" is inside its own anchor`},
		{chain(30, "[*, *, *, *, *, *, *, *, *, *]"), "f:7: more than the limit of 1000000 values"},
		{chain(30, "{<<: [*, *, *, *, *, *, *, *, *, *]}"), "f:7: more than the limit of 1000000 values"},
		{"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "f:2: more than the limit of 1000000 values"},
		{chain(200, "[*]"), "f:99: nested deeper than the limit"},
		{strings.Repeat("[", 1e5), "f:1: nested deeper than the limit"},
		{strings.Repeat("- ", 1e5), "f:1: nested deeper than the limit"},
		{"[" + strings.Repeat("a,", MaxValues+1), "f: more than the limit of 1000000 lines, list items"},
		{strings.Repeat("- - - - - - - - - - a\n", MaxValues/10), "f: more than the limit of 1000000 lines, list items"},
	} {
		if _, err := decodeAll(c[0]); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%.60q:\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestWhatIsNotAFile(t *testing.T) {
	if _, err := ReadFrom("f", endless{}); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("endless stream: %v", err)
	}
	if _, err := Read(t.TempDir()); err == nil || !strings.Contains(err.Error(), "name a YAML or JSON file") {
		t.Errorf("directory: %v", err)
	}
	if _, err := Read(filepath.Join(t.TempDir(), "missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range forms {
		f.Add(text)
	}
	f.Add(chain(3, "{<<: *, items: [*]}"))
	f.Add("{size: 1Gi, wait: 1s, port: 1, data: aGk=, raw: {a: [1, null]}, time: 2026-01-02T03:04:05Z}")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := decodeAll(text)
		if err == nil {
			return
		}
		e, ok := errors.AsType[*Error](err)
		if !ok || e.File != "f" || e.Line < 0 || e.Line > len(text)+1 || strings.ContainsAny(e.Message, "\n\r\x1b") {
			t.Fatalf("bad error %#v", err)
		}
	})
}
