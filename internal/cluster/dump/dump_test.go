package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// names reads a dump, and returns Kind/name of each object.
func names(t *testing.T, text io.Reader) (found []string, err error) {
	_, err = Read(t.Context(), text, func(o Object) error {
		var object metav1.PartialObjectMetadata
		err := json.Unmarshal(o.JSON, &object)
		found = append(found, o.Kind+"/"+object.Name)
		return err
	})
	return found, err
}

const (
	nodeYAML = "apiVersion: v1\nkind: Node\nmetadata:\n  name: a\n"
	podYAML  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: b\n"
	nodeJSON = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}`
	podJSON  = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}`
)

func listYAML(indent string, objects ...string) string {
	var text strings.Builder
	for _, object := range objects {
		text.WriteString(indent + "- " + strings.ReplaceAll(strings.TrimSpace(object), "\n", "\n  "+indent) + "\n")
	}
	return "apiVersion: v1\nitems:\n" + text.String() + "kind: List\nmetadata:\n  resourceVersion: \"\"\n"
}

func TestReadForms(t *testing.T) {
	for name, text := range map[string]string{
		"list":           listYAML("", nodeYAML, podYAML),
		"documents":      "# made by hand\n---\n" + nodeYAML + "---\n---\n" + podYAML + "...\n",
		"appended lists": listYAML("", nodeYAML) + listYAML("  ", podYAML),
		"empty list":     "apiVersion: v1\nitems: []\nkind: List\n" + listYAML("", nodeYAML, podYAML),
		"JSON list":      `{"apiVersion": "v1", "items": [` + nodeJSON + ",\n" + podJSON + `], "kind": "List"}`,
		"JSON lines":     nodeJSON + "\n" + podJSON + "\n",
		"JSON array":     "[" + nodeJSON + "," + podJSON + "]",
		"raw list":       nodeJSON + `{"kind": "PodList", "apiVersion": "v1", "items": [{"metadata": {"name": "b"}}]}`,
	} {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for form, saved := range map[string]string{"plain": text, "BOM": "\uFEFF" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": wide} {
			NewWithT(t).Expect(names(t, strings.NewReader(saved))).To(Equal([]string{"Node/a", "Pod/b"}), name+", "+form)
		}
	}
}

func TestReadLargeList(t *testing.T) {
	g := NewWithT(t)
	var objects, want []string
	for i := range 700 {
		// The text looks like items, documents and keys, but for its indentation.
		objects = append(objects, fmt.Sprintf("apiVersion: v1\ndata:\n  a: |\n    - x\n    ---\n    kind: y\n    %s\nkind: ConfigMap\nmetadata:\n  name: c%d", strings.Repeat("z", 4000), i))
		want = append(want, fmt.Sprint("ConfigMap/c", i))
	}
	for _, indent := range []string{"", "  "} {
		text := listYAML(indent, objects...)
		g.Expect(names(t, strings.NewReader(text+podYAML))).To(Equal(append(want, "Pod/b")))

		pieces := 0
		g.Expect(splitYAML(strings.NewReader(text), func(p *piece) error {
			pieces++
			g.Expect(len(p.text)).To(BeNumerically("<", pieceBytes+5000))
			return nil
		})).To(Succeed())
		g.Expect(pieces).To(Equal(3))

		_, err := names(t, strings.NewReader(text[:strings.LastIndex(text, "kind: List")]))
		g.Expect(err).To(MatchError(errCutList))
		before, after, _ := strings.Cut(text, "name: c699")
		_, err = names(t, strings.NewReader(before+"name: a: b"+after))
		g.Expect(err).To(MatchError(ContainSubstring("line %d:", strings.Count(before, "\n")+1)))
	}
}

func TestReadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"NAME   STATUS\nsim-0  Ready\n":             "-o yaml",
		"\x1f\x8b\x08\x00":                          "unpack it",
		"apiVersion: v1\nitems:\n- " + podJSON:      "cut short",
		`{"items": [` + podJSON:                     "cut short",
		`{"items": [` + podJSON + `}`:               "not valid JSON",
		"apiVersion: v1\nkind: list\nitems: []\n":   `write "kind: List"`,
		"metadata: {name: a}\n":                     `no "kind"`,
		`{"a": "` + strings.Repeat("x", 17<<20):     "limit of 16 MiB",
		ExportPrefix + `2,"kind":"Export","new":1}`: "upgrade",
	} {
		_, err := names(t, strings.NewReader(text))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), "%.50s", text)
	}
}

func TestDamagedExportIsRefused(t *testing.T) {
	g := NewWithT(t)
	var file bytes.Buffer
	w, err := openFrame(&file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(w.write(map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "<é>"}, "count": int64(1) << 60})).To(Succeed())
	g.Expect(w.close([]string{"a note"})).To(Succeed())
	whole := bytes.TrimSpace(file.Bytes())
	g.Expect(string(whole)).To(HavePrefix(ExportPrefix))
	g.Expect(Read(t.Context(), bytes.NewReader(whole), func(Object) error { return nil })).To(Equal([]string{"a note"}))
	for i := 1; i < len(whole); i++ {
		_, err := names(t, bytes.NewReader(whole[:i]))
		g.Expect(err).To(HaveOccurred(), "cut to %s", whole[:i])
		changed := bytes.Clone(whole)
		changed[i] ^= 1
		_, err = names(t, bytes.NewReader(changed))
		g.Expect(err).To(HaveOccurred(), "changed to %s", changed)
	}
}

// Each value in these starts with "secret" if it always goes, "value" if it goes by default, and "kept" if it stays.
const sensitive = `
- {kind: Secret, data: {kept1: secret1}, metadata: {annotations: {example.com/copy: secret2}}}
- {kind: ConfigMap, data: {kept2: value1}, binaryData: {b: value2}}
- kind: Pod
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: secret3
      example.com/template: '{"name": "kept3", "env": [{"name": "A", "value": "value3"}]}'
  spec: {initContainers: [{env: [{name: kept4, value: value4}], readinessProbe: {httpGet: {httpHeaders: [{name: a, value: value5}]}}}]}
  status: {containerStatuses: [{state: {terminated: {reason: kept5, message: secret4}}}]}
- {kind: ControllerRevision, data: {spec: {template: {spec: {containers: [{env: [{name: A, value: value6}]}]}}}}}
- kind: Release
  metadata: {labels: {env: kept6}}
  spec:
    envoy: {image: kept7}
    extraEnv: {A: value7}
    environment: [A=value8]
    resources: [{kind: Secret, stringData: {a: secret5}}]
    manifest: "kind: Secret\ndata:\n  a: secret6\n"
    chart: "app:\n  env:\n  - value: value9\n"
- {kind: CustomResourceDefinition, spec: {properties: {env: {type: kept8}}}}
`

func TestRedact(t *testing.T) {
	g := NewWithT(t)
	for _, keepValues := range []bool{false, true} {
		var objects []map[string]any
		g.Expect(yaml.Unmarshal([]byte(sensitive), &objects)).To(Succeed())
		for _, object := range objects {
			newRedactor(keepValues).redact(object)
		}
		text := fmt.Sprint(objects)
		g.Expect(text).NotTo(MatchRegexp(`secret\d`))
		g.Expect(strings.Count(text, "kept")).To(Equal(8), text)
		for i := 1; i <= 9; i++ {
			g.Expect(strings.Contains(text, fmt.Sprint("value", i))).To(Equal(keepValues), "value%d in %s", i, text)
		}
	}
	r := newRedactor(false)
	g.Expect(r.placeholder("a")).To(And(Equal(r.placeholder("a")), Not(Equal(r.placeholder("b"))), Not(Equal(newRedactor(false).placeholder("a")))))
}

// A real server takes five minutes to let a list expire.
func TestListOutlastsHistory(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.Expect(r.URL.Query().Get("limit")).To(Equal("500"))
		w.Header().Set("Content-Type", "application/json")
		const page = `{"kind": "PodList", "apiVersion": "v1", "metadata": {"continue": %q}, "items": [{"metadata": {"name": %q}}]}`
		switch r.URL.Query().Get("continue") {
		case "":
			_, _ = fmt.Fprintf(w, page, "old", "a")
		case "old":
			w.WriteHeader(http.StatusGone)
			_, _ = fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Expired", "code": 410, "metadata": {"continue": "new"}}`)
		default:
			_, _ = fmt.Fprintf(w, page, "", "b")
		}
	}))
	defer server.Close()
	var found []string
	g.Expect(eachObject(t.Context(), dynamic.NewForConfigOrDie(&rest.Config{Host: server.URL}).Resource(podResource), func(pod *unstructured.Unstructured) error {
		found = append(found, pod.GetName())
		return nil
	})).To(Succeed())
	g.Expect(found).To(Equal([]string{"a", "b"}))
}
