package manifest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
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
		[]string{`testdata/app.yaml:18: skipped "web", of kind "Service"`}}
	if diff := cmp.Diff(want, []any{w.Kind, w.Name, w.Line, w.Pod.ObjectMeta, w.Pod.Spec, f.ConfigMaps[0].Data, f.Secrets[0].Data, f.Notes}); diff != "" {
		t.Error(diff)
	}
}

const podSpec = "spec: {containers: [{name: main}]}"

func TestEveryKind(t *testing.T) {
	const inTemplate = "spec: {template: {" + podSpec + "}}"
	bodies := map[string]string{"Pod": podSpec, "PodTemplate": "template: {" + podSpec + "}", "CronJob": "spec: {jobTemplate: {" + inTemplate + "}}"}
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"} {
		bodies[kind] = inTemplate
	}
	for kind, body := range bodies {
		object := fmt.Sprintf("{kind: %s, metadata: {name: a}, %s}", kind, body)
		for _, text := range []string{
			object,
			"[" + object + "]",
			"{kind: List, items: [{kind: List, items: [" + object + "]}]}",
			fmt.Sprintf("{kind: %sList, items: [{metadata: {name: a}, %s}]}", kind, body),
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

func TestNotes(t *testing.T) {
	const job = "\nspec: {template: {" + podSpec + "}}"
	for _, c := range []struct {
		text      string
		workloads int
		note      string
	}{
		{"kind: Pod\nspec:\n  containers:\n  - comand: [a]", 1, `f:4: spec.containers[0]: unknown field "comand"; did you mean "command"?`},
		{"kind: Job\napiVersion: v1" + job, 1, `f:2: apiVersion: a cluster has no Job in "v1"; read as batch/v1`},
		{"kind: Job\nmetadata:\n  annotations: {kubeletsim.dev/run-time: 1s}" + job, 1, "f:3: metadata.annotations.kubeletsim.dev/run-time: the pods of a Job do not get"},
		{"kind: Job\napiVersion: batch.volcano.sh/v1alpha1", 0, `f:1: skipped "", of kind "Job" in "batch.volcano.sh/v1alpha1"`},
		{"kind: deployment", 0, `f:1: skipped "", of kind "deployment"; did you mean "Deployment"?`},
		{"kind: AllowList\nspec: {}", 0, `f:1: skipped "", of kind "AllowList"`},
		{"kind: ReplicationController", 0, `f:1: skipped ReplicationController "", which has no containers`},
		{"kind: List\nitems: []", 0, "f:1: skipped a list with no items"},
		{"just words", 0, "f:1: skipped a document with no kind"},
	} {
		f, err := read(t, c.text)
		if err != nil || len(f.Workloads) != c.workloads || len(f.Notes) != 1 || !strings.HasPrefix(f.Notes[0], c.note) {
			t.Errorf("%q:\n got %+v, %v\nwant %s", c.text, f, err, c.note)
		}
	}
	f, err := read(t, strings.Repeat("kind: Service\n---\n", maxNotes+3))
	if err != nil || len(f.Notes) != maxNotes+1 || f.Notes[maxNotes] != "and 3 more notes" {
		t.Errorf("many notes: %+v, %v", f, err)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"kind: Pod\nspec:\n  containers:\n  - command: sleep 1": `f:4: spec.containers[0].command: found "sleep 1"; write a list`,
		"kind: List\nitems:\n  kind: Pod":                       "f:2: items: not a list",
		"kind: Pod\n" + podSpec + "\nkind: Pod":                 `f:3: the key "kind" is also on line 1; remove one, or put a line of ---`,
	} {
		if _, err := read(t, text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}
