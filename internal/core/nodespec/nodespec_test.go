package nodespec

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

func decode(t *testing.T, text string) (node *v1.Node) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &node); err != nil {
		t.Fatal(err)
	}
	return node
}

func TestIsReal(t *testing.T) {
	const (
		ours, fake = `annotations: {kubeletsim.dev/owner: sim/1/a}`, `name: copy, annotations: {kwok.x-k8s.io/node: fake}`
		reported   = `nodeInfo: {bootID: b}`
	)
	for text, want := range map[string]bool{
		`{}`: false,
		`{status: {capacity: {cpu: 1}, conditions: [{type: Ready, status: Unknown, reason: NodeStatusNeverUpdated}]}}`: false,
		`{metadata: {managedFields: [{manager: kubelet}]}}`:                                                            true,
		`{status: {` + reported + `}}`:                                                                                 true,
		`{status: {nodeInfo: {machineID: m}}}`:                                                                         true,
		`{status: {conditions: [{type: Ready, status: "True", reason: KubeletReady}]}}`:                                true,
		`{status: {nodeInfo: {kubeletVersion: fake}, conditions: [{type: Ready, reason: KubeletReady}]}}`:              false,
		`{metadata: {` + ours + `}, status: {` + reported + `}}`:                                                       false,
		`{metadata: {annotations: {kubeletsim.dev/owner: released}}, status: {` + reported + `}}`:                      false,
		`{metadata: {` + ours + `, managedFields: [{manager: kubelet}]}}`:                                              true,
		`{metadata: {` + fake + `}, status: {` + reported + `, addresses: [{type: Hostname, address: template}]}}`:     false,
		`{metadata: {` + fake + `}, status: {` + reported + `, addresses: [{type: Hostname, address: copy}]}}`:         true,
	} {
		if got := IsReal(decode(t, text)); got != want {
			t.Errorf("IsReal(%s) = %t", text, got)
		}
	}
}

func TestOwners(t *testing.T) {
	g := NewWithT(t)
	ordered := []Owner{{"sim", 2, "z"}, {"sim", 10, "a"}, {"sim", 10, "b"}}
	for i, a := range ordered {
		g.Expect(ParseOwner(a.String())).To(Equal(a))
		g.Expect(Owner{"other", 99, "z"}.Supersedes(a)).To(BeFalse())
		for j, b := range ordered {
			g.Expect(a.Supersedes(b)).To(Equal(i > j), "%s over %s", a, b)
		}
	}
	g.Expect(ParseOwner(Released)).To(BeZero())
	g.Expect(ParseOwner("")).To(BeZero())
	g.Expect(ParseOwner("keep off")).To(Equal(Owner{Group: "keep off"}))
}

func TestIndexKnowsOnlyTheGroupsNames(t *testing.T) {
	s := Shape{Group: "sim"}
	if index, ok := s.Index("sim-12"); !ok || index != 12 {
		t.Errorf("sim-12 has the index %d, %t", index, ok)
	}
	for _, name := range []string{"12", "sim-", "sim-012", "sim--1", "sim-+1", "sim-1-0", "sim-a-1", "simple-1"} {
		if _, ok := s.Index(name); ok {
			t.Errorf("%s is taken for the group's", name)
		}
	}
}

func TestMeta(t *testing.T) {
	g := NewWithT(t)
	s := Shape{Group: "sim", Zones: []string{"a", "b"}, Labels: map[string]string{v1.LabelArchStable: "arm64"}}
	meta := s.Meta("sim-3", Owner{"sim", 1, "a"})
	g.Expect(meta.Labels).To(And(HaveKeyWithValue(v1.LabelTopologyZone, "b"), HaveKeyWithValue("beta.kubernetes.io/arch", "arm64")))
	g.Expect(s.KubeletLabels(strings.Repeat("n", 64), nil)).NotTo(HaveKey(v1.LabelHostname))

	made := func() string { return s.Meta("sim-3", Owner{"sim", 2, "b"}).Annotations[MadeAnnotation] }
	g.Expect(made()).To(Equal(meta.Annotations[MadeAnnotation]), "another process, the same shape")
	s.Taints = []v1.Taint{{Key: "k"}}
	g.Expect(made()).NotTo(Equal(meta.Annotations[MadeAnnotation]))
}

func TestConvert(t *testing.T) {
	g := NewWithT(t)
	in := decode(t, `
metadata: {name: node, resourceVersion: "7", labels: {pool: a}, annotations: {type: fake, kubeletsim.dev/fault: stop}}
spec: {podCIDR: 10.1.0.0/24}
status:
  capacity: {cpu: 2}
  allocatable: {cpu: 1}
  conditions: [{type: KernelDeadlock, status: "False"}, {type: Ready, status: "True"}]
  addresses: [{type: ExternalIP, address: 10.0.0.1}, {type: InternalIP, address: 10.0.0.2}, {type: InternalIP, address: 10.0.0.3}]`)
	n := Convert(in, nil)
	g.Expect([]any{n.ResourceVersion, n.PodCIDR.String(), n.InternalIP.String(), n.IsReady(), n.Fault, n.Capacity.Cpu().String(), n.Selected}).
		To(Equal([]any{uint64(7), "10.1.0.0/24", "10.0.0.2", true, "stop", "2", false}))

	pool, fake := labels.Set{"pool": "a"}.AsSelector(), labels.Set{"type": "fake"}.AsSelector()
	for selector, want := range map[*Selector]bool{
		{}: true, {Name: "node"}: true, {Name: "other"}: false,
		{Labels: pool, Annotations: fake}: true, {Labels: fake}: false, {Labels: pool, Annotations: pool}: false,
	} {
		g.Expect(Convert(in, selector).Selected).To(Equal(want), "%+v", selector)
	}
}
