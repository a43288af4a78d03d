package testfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
)

var small = Params{Load: 6, Replicas: 2, Namespaces: 3, Nodes: 4, Group: "sim", RunID: "scale-abc"}

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "f.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func TestEachBuiltinTestIsAFileThatGivesValidObjects(t *testing.T) {
	g := NewWithT(t)
	g.Expect(len(Builtin())).To(BeNumerically(">=", 16))
	for _, builtin := range Builtin() {
		test, err := Load(file(t, "\uFEFF"+strings.ReplaceAll(string(builtin.Source), "\n", "\r\n")))
		g.Expect(err).NotTo(HaveOccurred())
		confined := small
		confined.Confine = true
		for _, params := range []Params{small, confined} {
			w, err := test.Workload(params)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(len(w.Objects)).To(BeNumerically(">", 1))
			for _, o := range w.Objects {
				g.Expect(o.Typed()).Error().NotTo(HaveOccurred())
				g.Expect(o.MarshalJSON()).NotTo(ContainSubstring("${{"))
			}
		}
	}
}

func TestWhatALoadComesTo(t *testing.T) {
	for name, want := range map[string][]int{
		"deployments": {6, 3, 15, 0, 2}, "endpoints": {6, 3, 12, 0, 4}, "quotas": {6, 6, 15, 0, 3}, "joining-nodes": {1, 1, 12, 6, 3}, "node-failure": {4, 3, 10, 0, 2},
	} {
		g := NewWithT(t)
		test, err := Load(name)
		g.Expect(err).NotTo(HaveOccurred())
		w, err := test.Workload(small)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect([]int{w.Copies, w.Namespaces, w.Pods, w.Nodes, len(w.Objects)}).To(Equal(want), name)
	}
}

func TestATemplateTakesThePlaceOfThePod(t *testing.T) {
	g := NewWithT(t)
	template, _, err := ReadTemplate(file(t, `
apiVersion: v1
kind: Pod
metadata: {name: mine, labels: {app: mine, tier: db}}
spec:
  restartPolicy: Never
  serviceAccountName: db
  volumes: [{name: data, persistentVolumeClaim: {claimName: old}}]
  containers: [{name: db, image: postgres, command: [sh, -c, "echo ${{ not ours }}"]}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}`))
	g.Expect(err).NotTo(HaveOccurred())
	params := small
	params.Template = template
	params.Confine = true
	test, _ := Load("claims")
	w, err := test.Workload(params)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(w.Objects).To(HaveExactElements(HaveField("GetKind()", "Namespace"), HaveField("GetKind()", "StatefulSet"), HaveField("GetName()", "db"), HaveField("GetName()", "settings")))
	typed, err := w.Objects[1].Typed()
	g.Expect(err).NotTo(HaveOccurred())
	set := typed.(*appsv1.StatefulSet)
	g.Expect(set.Spec.VolumeClaimTemplates).To(ConsistOf(HaveField("Name", "data")))
	g.Expect(set.Spec.Template.Labels).To(Equal(map[string]string{"app": "load", "tier": "db"}))
	g.Expect(set.Spec.Template.Spec).To(And(
		HaveField("RestartPolicy", v1.RestartPolicy("")), HaveField("Volumes", BeEmpty()), HaveField("NodeSelector", HaveKeyWithValue("kubeletsim.dev/group", "sim")),
		HaveField("Containers", ConsistOf(HaveField("Command", ContainElement("echo ${{ not ours }}"))))))

	test, _ = Load("deployments")
	g.Expect(test.Workload(params)).Error().To(MatchError(ContainSubstring("cannot give each pod its own")))
}

func TestMistakesNameTheirCause(t *testing.T) {
	deployments, _ := Load("deployments")
	for _, c := range [][3]string{
		{"kubeletsim.dev/v1", "kubeletsim.dev/v2", "upgrade kubeletsim"},
		{"kind: ScaleTest", "kind: Test", "does not start with a document of kind ScaleTest"},
		{"name: deployments", "name: ../up", "metadata.name"},
		{"unit:", "units:", `f.yaml:1: ScaleTest "deployments": unknown field "units"`},
		{"watch:", "resyncSeconds: 36000\nwatch:", "give from 1 to 600"},
		{"apps/v1/deployments", "deployments", "as in apps/v1/deployments"},
		{"reacted: deleted > 0", "reacted: removed > 0", "disturbances[0].undo.reacted: \"removed > 0\" is not valid CEL: undeclared reference to 'removed'"},
		{"reacted: deleted > 0", "reacted: deleted", "gives a int; write an expression that gives a bool"},
		{"reacted: deleted > 0", "reacted: true", "put quotes around"},
		{"replicas + 1", "replicas +", "disturbances[0].requests[0].with"},
		{"- delete: pods[0]", "- {delete: 'pods[0]', patch: 'pods[0]'}", "give one of patch, delete and create"},
		{"- delete: pods[0]", "- {create: job, with: {}}", "is not among the watched resources"},
		{"replicas: ${{ replicas }}", "replicas: ${{ ready }}", `Deployment "load": " ready " is not valid CEL`},
		{"watch:", "size: {copies: load - 6}\nwatch:", "size.copies comes to 0"},
		{"watch:", "size: {pods: 'size(lists.range(9999).map(i, lists.range(9999)))'}\nwatch:", "cost limit exceeded"},
		{"watch:", "validations: [{rule: replicas > 2, message: give more}]\nwatch:", "give more"},
	} {
		test, err := Load(file(t, strings.Replace(string(deployments.Source), c[0], c[1], 1)))
		if err == nil {
			_, err = test.Workload(small)
		}
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c[2])), c[1])
	}
	NewWithT(t).Expect(Load("statefulset")).Error().To(MatchError(ContainSubstring(`did you mean "statefulsets"?`)))
}
