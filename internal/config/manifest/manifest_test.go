package manifest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func read(t *testing.T, text string) (*File, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("f", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read("f")
}

func TestReadsAsKubernetesDoes(t *testing.T) {
	f, err := Read("testdata/app.yaml")
	if err != nil || len(f.Workloads) != 1 || len(f.ConfigMaps) != 1 || len(f.Secrets) != 1 {
		t.Fatalf("got %+v, %v", f, err)
	}
	data, err := os.ReadFile("testdata/app.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var upstream appsv1.Deployment
	if err := yaml.UnmarshalStrict([]byte(strings.Split(string(data), "---\n")[3]), &upstream); err != nil {
		t.Fatal(err)
	}
	upstream.Spec.Template.Name, upstream.Spec.Template.Namespace = "web", "shop"
	w := f.Workloads[0]
	want := []any{"Deployment", "web", 23, upstream.Spec.Template.ObjectMeta, upstream.Spec.Template.Spec,
		map[string]string{"mode": "fast"}, map[string][]byte{"a": []byte("one"), "b": []byte("two")},
		[]string{`testdata/app.yaml:18: Service "web": skipped, since it has no pod`}}
	if diff := cmp.Diff(want, []any{w.Kind, w.Name, w.Line, w.Pod.ObjectMeta, w.Pod.Spec, f.ConfigMaps[0].Data, f.Secrets[0].Data, f.Notes}); diff != "" {
		t.Error(diff)
	}
}

const podSpec = "spec: {containers: [{name: main}]}"

const (
	podHead = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
	jsonPod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"},` + "\n\t" + `"spec": {"priority": 3.0, "containers": [{"name": "main"}]}}`
)

func TestEveryKind(t *testing.T) {
	const inTemplate = "spec: {template: {" + podSpec + "}}"
	bodies := map[string]string{"Pod": podSpec, "PodTemplate": "template: {" + podSpec + "}", "CronJob": "spec: {jobTemplate: {" + inTemplate + "}}"}
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"} {
		bodies[kind] = inTemplate
	}
	for kind, body := range bodies {
		object := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a}, %s}", versions[kind], kind, body)
		for _, text := range []string{
			object,
			"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: List, items: [" + object + "]}]}",
			fmt.Sprintf("{apiVersion: %s, kind: %sList, items: [{metadata: {name: a}, %s}]}", versions[kind], kind, body),
		} {
			f, err := read(t, text)
			if err != nil || len(f.Notes) != 0 || len(f.Workloads) != 1 {
				t.Fatalf("%s: got %+v, %v", text, f, err)
			}
			if w := f.Workloads[0]; w.Kind != kind || w.Pod.Name != "a" || w.Pod.Spec.Containers[0].Name != "main" {
				t.Errorf("%s: got %+v", text, w)
			}
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "# two pods\n---\n" + podHead + podSpec + "\n--- # next\n---\n\n" + podHead + podSpec + "\n---\n"
	wide := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		return text
	}
	for name, c := range map[string]struct {
		text  string
		lines []int
	}{
		"clean":            {clean, []int{3, 10}},
		"a BOM":            {"\uFEFF" + clean, []int{3, 10}},
		"CRLF":             {strings.ReplaceAll(clean, "\n", "\r\n"), []int{3, 10}},
		"UTF-16LE":         {wide(unicode.LittleEndian), []int{3, 10}},
		"UTF-16BE":         {wide(unicode.BigEndian), []int{3, 10}},
		"a JSON stream":    {"\uFEFF\n" + jsonPod + "\r\n\n" + jsonPod + jsonPod, []int{2, 5, 6}},
		"JSON, then YAML":  {jsonPod + "\n---\n" + podHead + podSpec, []int{1, 4}},
		"a merge":          {podHead + "spec: {containers: [&c {name: a, image: b}, {<<: *c, name: b}]}", []int{1}},
		"a hash as a text": {podHead + "spec: {containers: [{name: a, image: '1e-999999999'}]}", []int{1}},
		"an empty list":    {"apiVersion: v1\nkind: List\nitems:\n", nil},
	} {
		f, err := read(t, c.text)
		var lines []int
		for _, w := range f.Workloads {
			lines = append(lines, w.Line)
		}
		if err != nil || !cmp.Equal(lines, c.lines) {
			t.Errorf("%s: got pods on lines %v and %v, want %v", name, lines, err, c.lines)
		}
	}
}

func TestTheLastOfARepeatedKeyCounts(t *testing.T) {
	for _, text := range []string{
		podHead + podSpec + "\nmetadata: {name: b}",
		strings.Replace(jsonPod, `"name": "a"`, `"name": "a", "name": "b"`, 1),
	} {
		f, err := read(t, text)
		if err != nil || len(f.Workloads) != 1 || f.Workloads[0].Name != "b" {
			t.Errorf("%q: got %+v, %v", text, f, err)
		}
	}
}

func TestNotes(t *testing.T) {
	for text, want := range map[string]string{
		"apiVersion: batch/v1\nkind: Job\nmetadata:\n  annotations: {kubeletsim.dev/run-time: 1s}\nspec: {template: {" + podSpec + "}}": `f:1: Job "": its pods do not get`,
		"kind: Job\napiVersion: batch.volcano.sh/v1alpha1": `f:1: Job "": skipped, since kubeletsim does not know this kind in batch.volcano.sh/v1alpha1`,
		"kind: Node\napiVersion: v1":                       `f:1: Node "": skipped`,
	} {
		f, err := read(t, text)
		if err != nil || len(f.Notes) != 1 || !strings.HasPrefix(f.Notes[0], want) {
			t.Errorf("%q:\n got %+v, %v\nwant %s", text, f, err, want)
		}
	}
	f, err := read(t, strings.Repeat("apiVersion: v1\nkind: Service\n---\n", maxNotes+3))
	if err != nil || len(f.Notes) != maxNotes+1 || f.Notes[maxNotes] != "and 3 more notes" {
		t.Errorf("many notes: %+v, %v", f, err)
	}
}

func TestErrors(t *testing.T) {
	const container, claim = podHead + "spec:\n  containers:\n  - ", "apiVersion: v1\nkind: PersistentVolumeClaim\n"
	for _, c := range [][2]string{
		{container + "comand: [a]", `f:1: Pod "a": unknown field "spec.containers[0].comand"; did you mean "command"?`},
		{container + "Name: a", `f:1: Pod "a": unknown field "spec.containers[0].Name"; did you mean "name"?`},
		{container + "command: sleep 1", `f:1: Pod "a": spec.containers[0].command: found text; write a list`},
		{container + "env: [{name: A, value: 1}]", `f:1: Pod "a": spec.containers[0].env[0].value: found a number; write text, in quotes`},
		{container + "args: [yes]", `f:1: Pod "a": spec.containers[0].args[0]: found a boolean; write text, in quotes`},
		{container + `ports: [{containerPort: "80"}]`, `f:1: Pod "a": spec.containers[0].ports[0].containerPort: found text; write a whole number`},
		{container + `resources: {limits: {cpu: "1e-999999999"}}`, `f:1: Pod "a": spec.containers[0].resources.limits[cpu]: "1e-999999999" is not a quantity`},
		{podHead + `spec: {volumes: [{emptyDir: {sizeLimit: " 1E999999999"}}]}`, `f:1: Pod "a": spec.volumes[0].emptyDir.sizeLimit: "1E999999999" is not a quantity`},
		{claim + `spec: {resources: {requests: {storage: 1GB}}}`, `f:1: PersistentVolumeClaim "": spec.resources.requests[storage]: "1GB" is not`},
		{claim + "spek: {}", `f:1: PersistentVolumeClaim "": unknown field "spek"`},
		{"{apiVersion: v1, kind: Secret, data: {a: '!'}}", `f:1: Secret "": data[a]: found text; write it in base64`},
		{"apiVersion: v1\nkind: PodList\nitems: [{" + podSpec + "}, {}]", `f:1: item 2: Pod "": it has no containers`},
		{"apiVersion: v1\nkind: List\nitems:\n  kind: Pod", "f:1: items: not a list"},
		{strings.ReplaceAll(podHead+"---\n"+podHead, "\n", "\r"), "f:1: lines end with only CR"},
		{"#\n---\n" + podHead + "a: b: c", "f:6: not valid YAML or JSON: mapping values"},
		{"a\x00:\x00", "f:1: not valid YAML or JSON: control characters are not allowed; save the file as UTF-8"},
		{podHead + "spec:\n\ta: b", "f:5: not valid YAML or JSON: found character that cannot start any token; indent with spaces"},
		{"kind: Job", `f:1: Job "": it has no apiVersion; add one, as in apiVersion: batch/v1`},
		{"apiVersion: v1", "f:1: this object has no kind"},
		{"[" + jsonPod + "]", "f:1: this is no Kubernetes object"},
		{"apiVersion: extensions/v1beta1\nkind: Deployment", `f:1: Deployment "": a cluster has no Deployment in "extensions/v1beta1"; write apiVersion: apps/v1`},
		{"apiVersion: apps/v1\nkind: \"deployment\\e\"", `f:1: deployment\x1b "": a cluster has no such kind; did you mean "Deployment"?`},
		{strings.Repeat("#", 17<<20), "f:1: this document is larger than the limit of 16 MiB"},
	} {
		if _, err := read(t, c[0]); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%.200q:\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestReadGoesOnAfterARefusedObject(t *testing.T) {
	f, err := read(t, podHead+"spek: {}\n---\n"+podHead+podSpec)
	if err == nil || len(f.Workloads) != 1 || f.Workloads[0].Line != 6 {
		t.Errorf("got %+v, %v", f, err)
	}
}
