package podenv_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	upstream "k8s.io/kubernetes/pkg/api/v1/resource"
	"k8s.io/kubernetes/pkg/fieldpath"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

var (
	allocatable = v1.ResourceList{
		"cpu": resource.MustParse("32"), "memory": resource.MustParse("256Gi"),
		"ephemeral-storage": resource.MustParse("1Ti"), "hugepages-2Mi": resource.MustParse("1Gi"),
	}
	objects = map[string]*podspec.Object{
		"map":    podspec.ConfigMapObject(&v1.ConfigMap{Data: map[string]string{"a": "1", "b": "$(a)"}, BinaryData: map[string][]byte{"bin": []byte("2")}}),
		"secret": {Data: map[string][]byte{"a": []byte("3")}},
		"large":  {Data: map[string][]byte{"a": make([]byte, 1<<20)}},
		"gone":   {Missing: true, Problem: "not found"},
	}
)

func parse(t *testing.T, spec string) *v1.Pod {
	t.Helper()
	var pod v1.Pod
	const metadata = `metadata: {name: pod, namespace: ns, uid: uid, labels: {l: "1", k: "2"}, annotations: {a: "two\nlines"}}`
	if err := yaml.UnmarshalStrict([]byte(metadata+"\nspec: {"+spec+"}"), &pod); err != nil {
		t.Fatal(err)
	}
	return &pod
}

func scopeOf(pod *v1.Pod) *podenv.Scope {
	p := new(podspec.Converter).Convert(pod.DeepCopy())
	s := &podenv.Scope{Pod: p, Template: p.Template, NodeName: "node", NodeIP: netip.MustParseAddr("240.0.0.2"), Allocatable: podspec.Amounts(allocatable)}
	for _, ref := range p.Template.Refs {
		s.Objects = append(s.Objects, objects[ref.Name])
	}
	return s
}

func envOf(pod *v1.Pod) (map[string]string, error) {
	s := scopeOf(pod)
	return s.Env(&s.Template.Regular()[0])
}

func TestEnv(t *testing.T) {
	from := func(source string) string { return "env: [{name: X, valueFrom: {" + source + "}}]" }
	for container, want := range map[string]string{
		`envFrom: [{configMapRef: {name: map}}, {secretRef: {name: secret}}]`:                  "a=3 b=$(a)",
		`envFrom: [{configMapRef: {name: map}, prefix: p}], env: [{name: pb, value: $(pa)}]`:   "pa=1 pb=1",
		`envFrom: [{configMapRef: {name: gone, optional: true}}, {secretRef: {name: unread}}]`: "",
		`envFrom: [{secretRef: {name: gone}}]`:                                                 "not found",
		`envFrom: [` + strings.Repeat("{secretRef: {name: large}},", 3) + `]`:                  "argument list too long",
		from("configMapKeyRef: {name: map, key: b}"):                                           "X=$(a)",
		from("configMapKeyRef: {name: map, key: bin}"):                                         "couldn't find key bin in ConfigMap ns/map",
		from("configMapKeyRef: {name: unread, key: c}"):                                        "X=" + shell.UnknownValue,
		from("secretKeyRef: {name: secret, key: c}"):                                           "couldn't find key c in Secret ns/secret",
		from("secretKeyRef: {name: secret, key: c, optional: true}"):                           "",
		from("secretKeyRef: {name: gone, key: c}"):                                             "not found",
		from("fieldRef: {fieldPath: spec.nodeName}"):                                           "X=node",
		from("fieldRef: {fieldPath: status.hostIPs}"):                                          "X=240.0.0.2",
		from("fieldRef: {fieldPath: status.podIP}"):                                            "X=",
	} {
		env, err := envOf(parse(t, "containers: [{"+container+"}]"))
		got := strings.Join(podenv.List(env), " ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %.100q, want %q", container, got, want)
		}
	}
}

func TestExpansionAgreesWithUpstream(t *testing.T) {
	r, parts := rand.New(rand.NewPCG(1, 0)), []string{"$(A)", "$(B)", "$(C)", "$", "$$", "(", ")", "A", "é"}
	for range 500 {
		pod, want := &v1.Pod{Spec: v1.PodSpec{Containers: []v1.Container{{}}}}, map[string]string{}
		for range 4 {
			e := v1.EnvVar{Name: string(rune('A' + r.IntN(3)))}
			for range r.IntN(6) {
				e.Value += parts[r.IntN(len(parts))]
			}
			pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, e)
			want[e.Name] = expansion.Expand(e.Value, expansion.MappingFuncFor(want))
		}
		if got, err := envOf(pod); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%v: got %v, %v; want %v", pod.Spec.Containers[0].Env, got, err, want)
		}
	}
}

func TestDoublingVariablesMeetALimit(t *testing.T) {
	pod := parse(t, "containers: [{env: [{name: A, value: x}"+strings.Repeat(", {name: A, value: $(A)$(A)}", 100)+"]}]")
	if _, err := envOf(pod); err == nil {
		t.Error("no error")
	}
}

func files(s *podenv.Scope) string {
	list, err := s.Files(&s.Template.Volumes[0])
	if err != nil {
		return err.Error()
	}
	var out []string
	for _, f := range list {
		out = append(out, fmt.Sprintf("%s:%o=%s", f.Path, f.Mode, f.Data))
	}
	return strings.Join(out, " ")
}

func TestDownwardAPIAgreesWithUpstream(t *testing.T) {
	pod := parse(t, `initContainers: [{name: init}], volumes: [{name: v, downwardAPI: {items: [{path: f}]}}], containers: [`+
		`{name: bare, volumeMounts: [{name: v}]}, `+
		`{name: set, resources: {requests: {cpu: 250m, memory: 1500Ki}, limits: {cpu: 1001m, memory: 1G, hugepages-2Mi: 4Mi}}}]`)
	item := &pod.Spec.Volumes[0].DownwardAPI.Items[0]
	check := func(want string, err error) {
		t.Helper()
		if got := files(scopeOf(pod)); err != nil || got != "f:644="+want {
			t.Errorf("%v: got %q, want %q (%v)", item, got, want, err)
		}
	}
	for _, path := range []string{"name", "namespace", "uid", "labels", "annotations", "labels['l']", "annotations['a']", "labels['none']"} {
		item.FieldRef = &v1.ObjectFieldSelector{FieldPath: "metadata." + path}
		check(fieldpath.ExtractFieldPathAsString(pod, item.FieldRef.FieldPath))
	}
	item.FieldRef = nil
	defaulted := pod.DeepCopy()
	for i := range defaulted.Spec.Containers {
		upstream.MergeContainerResourceLimits(&defaulted.Spec.Containers[i], allocatable)
	}
	for _, container := range []string{"init", "bare", "set"} {
		for name := range allocatable {
			divisors := []string{"0", "1", "1k", "1Mi"}
			if name == v1.ResourceCPU {
				divisors = []string{"0", "1", "1m"}
			}
			for _, divisor := range divisors {
				for _, side := range []string{"requests.", "limits."} {
					item.ResourceFieldRef = &v1.ResourceFieldSelector{ContainerName: container, Resource: side + string(name), Divisor: resource.MustParse(divisor)}
					check(upstream.ExtractResourceValueByContainerName(item.ResourceFieldRef, defaulted, container))
				}
			}
		}
	}
	pod.Spec.Resources = &v1.ResourceRequirements{Limits: v1.ResourceList{"cpu": resource.MustParse("3")}}
	item.ResourceFieldRef = &v1.ResourceFieldSelector{ContainerName: "bare", Resource: "limits.cpu"}
	check("3", nil)
}

func TestFiles(t *testing.T) {
	for volume, want := range map[string]string{
		"configMap: {name: map, defaultMode: 0400}":                                          "a:400=1 b:400=$(a) bin:400=2",
		"configMap: {name: map, items: [{key: bin, path: x/y, mode: 0755}]}":                 "x/y:755=2",
		"configMap: {name: map, items: [{key: c, path: c}]}":                                 "configmap references non-existent config key: c",
		"configMap: {name: map, items: [{key: c, path: c}], optional: true}":                 "",
		"configMap: {name: unread, items: [{key: c, path: c}]}":                              "c:644=" + shell.UnknownValue + " opaque",
		"secret: {secretName: secret, items: [{key: c, path: c}]}":                           "references non-existent secret key: c",
		"secret: {secretName: gone}":                                                         "not found",
		"secret: {secretName: gone, optional: true}":                                         "",
		"projected: {sources: [{secret: {name: secret}}, {serviceAccountToken: {path: t}}]}": "a:644=3 t:644=simulated-token",
	} {
		s := scopeOf(parse(t, "containers: [{volumeMounts: [{name: v}]}], volumes: [{name: v, "+volume+"}]"))
		got := files(s)
		if s.Opaque(&s.Template.Volumes[0]) {
			got += " opaque"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", volume, got, want)
		}
	}
}

func TestHostname(t *testing.T) {
	long := strings.Repeat("x", 62)
	for spec, want := range map[string]string{
		"":                                 "pod",
		"hostname: own, subdomain: web":    "own",
		"hostname: own, hostNetwork: true": "node",
		"subdomain: web, setHostnameAsFQDN: true":         "pod.web.ns.svc.cluster.local",
		"hostname: own, hostnameOverride: " + long + ".y": long,
	} {
		if got := scopeOf(parse(t, spec)).Hostname(); got != want {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}
