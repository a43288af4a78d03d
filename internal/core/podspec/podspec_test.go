package podspec_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

func parse(t *testing.T, manifest string) *v1.Pod {
	t.Helper()
	var pod v1.Pod
	if err := yaml.UnmarshalStrict([]byte(manifest), &pod); err != nil {
		t.Fatal(err)
	}
	return &pod
}

// member returns the nth pod of a workload, as admission and the scheduler leave it. In spec, # stands for n.
func member(t *testing.T, n int, spec string) *v1.Pod {
	pod := parse(t, "spec: {"+strings.ReplaceAll(spec, "#", fmt.Sprint(n))+"}")
	pod.Name, pod.UID, pod.Spec.NodeName = fmt.Sprint("pod-", n), types.UID(fmt.Sprint(n)), fmt.Sprint("node-", n)
	pod.Labels = map[string]string{"index": fmt.Sprint(n)}
	token := fmt.Sprintf("kube-api-access-%05d", n)
	pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: token, VolumeSource: v1.VolumeSource{Projected: &v1.ProjectedVolumeSource{}}})
	for _, list := range [][]v1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			list[i].VolumeMounts = append(list[i].VolumeMounts, v1.VolumeMount{Name: token, MountPath: "/token"})
		}
	}
	return pod
}

const app = "containers: [{name: app, image: nginx}]"

func TestPodsOfAWorkloadShareATemplate(t *testing.T) {
	for name, c := range map[string]struct {
		spec string
		// own is what the second pod keeps for itself: its hostname, labels and claims.
		own string
	}{
		"ReplicaSet": {"initContainers: [{name: init, image: busybox}], " + app, " map[] []"},
		"StatefulSet": {app + `, hostname: pod-#, subdomain: web, volumes: [
			{name: a, persistentVolumeClaim: {claimName: a-#}}, {name: b, persistentVolumeClaim: {claimName: b-#}}]`, "pod-2 map[] [a-2 b-2]"},
		"DaemonSet": {app + `, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
			{nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [node-#]}]}]}}}`, " map[] []"},
		"Job": {app + ", restartPolicy: Never, volumes: [{name: scratch, ephemeral: {}}]", " map[] [pod-2-scratch]"},
		"Indexed Job": {`hostname: job-#, containers: [{name: app, image: busybox,
			env: [{name: JOB_COMPLETION_INDEX, valueFrom: {fieldRef: {fieldPath: "metadata.labels['index']"}}}]}]`, "job-2 map[index:2] []"},
	} {
		var converter podspec.Converter
		spec := strings.NewReplacer("\n", " ", "\t", "").Replace(c.spec)
		first, second := member(t, 1, spec), member(t, 2, spec)
		// The StatefulSet controller lists claims in any order.
		slices.Reverse(second.Spec.Volumes[:len(second.Spec.Volumes)-1])
		a, b := converter.Convert(first), converter.Convert(second)
		var claims []string
		for i, ref := range b.Template.Refs {
			if ref.Kind < podspec.Token {
				claims = append(claims, b.RefName(i))
			}
		}
		if own := fmt.Sprintf("%s %v %v", b.Rare().Hostname, b.Rare().Labels, claims); a.Template != b.Template || own != c.own {
			t.Errorf("%s: shared: %v; own parts %q, want %q", name, a.Template == b.Template, own, c.own)
		}
		if got := b.VolumeName(b.Template.Regular()[0].VolumeMounts[0].Name); got != "kube-api-access-00002" {
			t.Errorf("%s: the token volume is %q", name, got)
		}
	}
}

func TestPodsThatDifferDoNot(t *testing.T) {
	var converter podspec.Converter
	seen := map[*podspec.Template]int{}
	pinTo := func(node string) func(*v1.Pod) {
		return func(p *v1.Pod) {
			p.Spec.Affinity = parse(t, `spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: `+
				`[{matchFields: [{key: metadata.name, operator: In, values: [`+node+`]}]}]}}}}`).Spec.Affinity
		}
	}
	for i, change := range []func(*v1.Pod){
		func(*v1.Pod) {},
		func(p *v1.Pod) { p.Spec.Containers[0].Image = "nginx:2" },
		func(p *v1.Pod) { p.Spec.Containers[0].Args = []string{"-v"} },
		func(p *v1.Pod) { p.Spec.Containers[0].VolumeMounts = nil },
		func(p *v1.Pod) {
			p.Spec.Containers[0].Resources.Limits = v1.ResourceList{"a/b": resource.MustParse("1")}
		},
		func(p *v1.Pod) { p.Spec.ActiveDeadlineSeconds = new(int64(1)) },
		func(p *v1.Pod) { p.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true },
		func(p *v1.Pod) { p.Spec.EphemeralContainers = make([]v1.EphemeralContainer, 1) },
		func(p *v1.Pod) { p.Annotations = map[string]string{"kubeletsim.dev/exit-code": "1"} },
		func(p *v1.Pod) { p.Annotations = map[string]string{"kubeletsim.dev/exit-code": "2"} },
		func(p *v1.Pod) { p.Status.QOSClass = v1.PodQOSGuaranteed },
		pinTo("node-1"), pinTo("node-2"),
	} {
		pod := member(t, 1, app+", volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]")
		change(pod)
		template := converter.Convert(pod).Template
		if other, shared := seen[template]; shared {
			t.Errorf("changes %d and %d share a template", other, i)
		}
		seen[template] = i
	}
}

func randomResources(r *rand.Rand) v1.ResourceRequirements {
	out, style := v1.ResourceRequirements{Requests: v1.ResourceList{}, Limits: v1.ResourceList{}}, r.IntN(4)
	for _, name := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, "example.com/gpu"} {
		q := *resource.NewQuantity(r.Int64N(4), resource.DecimalSI)
		if style > 1 || style == 1 && r.IntN(2) == 0 {
			out.Requests[name] = q
		}
		if style > 1 || style == 1 && r.IntN(2) == 0 {
			out.Limits[name] = q
		}
	}
	return out
}

func TestAgreesWithUpstream(t *testing.T) {
	var converter podspec.Converter
	r, classes := rand.New(rand.NewPCG(1, 0)), map[v1.PodQOSClass]bool{}
	for range 1000 {
		pod := &v1.Pod{Spec: v1.PodSpec{RestartPolicy: []v1.RestartPolicy{"Always", "OnFailure", "Never"}[r.IntN(3)]}}
		all := make([]v1.Container, 1+r.IntN(3))
		for i := range all {
			all[i] = v1.Container{Name: fmt.Sprint(i), Image: "nginx", Resources: randomResources(r)}
			if r.IntN(2) == 0 {
				all[i].RestartPolicy = new([]v1.ContainerRestartPolicy{"Always", "OnFailure", "Never"}[r.IntN(3)])
				for range r.IntN(3) {
					all[i].RestartPolicyRules = append(all[i].RestartPolicyRules, v1.ContainerRestartRule{
						Action: []v1.ContainerRestartRuleAction{"Restart", "RestartAllContainers"}[r.IntN(2)],
						ExitCodes: &v1.ContainerRestartRuleOnExitCodes{
							Operator: []v1.ContainerRestartRuleOnExitCodesOperator{"In", "NotIn"}[r.IntN(2)], Values: []int32{r.Int32N(3)},
						},
					})
				}
			}
		}
		inits := r.IntN(len(all))
		pod.Spec.InitContainers, pod.Spec.Containers = all[:inits], all[inits:]
		switch r.IntN(5) {
		case 0:
			pod.Spec.Resources = new(randomResources(r))
		case 1:
			pod.Spec.Overhead = randomResources(r).Requests
		}
		got := converter.Convert(pod.DeepCopy()).Template
		classes[got.QOS] = true

		requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
		cpu, _ := podspec.Find(got.Demand, v1.ResourceCPU)
		gpus, _ := podspec.Find(got.Demand, "example.com/gpu")
		if got.QOS != qos.ComputePodQOS(pod) || !equality.Semantic.DeepEqual(got.Effective.Requests, requests) ||
			cpu != requests.Cpu().MilliValue() || gpus != requests.Name("example.com/gpu", "").Value() ||
			got.Demand[0] != (podspec.Amount{Name: v1.ResourcePods, Value: 1}) || got.CanRestartAll != podutil.AllContainersCouldRestart(&pod.Spec) {
			t.Fatalf("got %s, %v and %v for %v", got.QOS, got.Demand, got.CanRestartAll, &pod.Spec)
		}
		for i, c := range got.Containers {
			for code := range int32(3) {
				if c.RestartsAfter(code) != podutil.ContainerShouldRestart(all[i], pod.Spec, code) ||
					(c.Kind == podspec.Sidecar) != (i < inits && podutil.IsRestartableInitContainer(&all[i])) {
					t.Fatalf("container %d, exit code %d, of %v", i, code, &pod.Spec)
				}
			}
		}
	}
	if len(classes) != 3 {
		t.Errorf("only %v were compared", classes)
	}
}

// A kubelet keeps the limit that it showed before when the pod's cgroup has none.
func TestPartialLimitStaysShown(t *testing.T) {
	got := new(podspec.Converter).Convert(parse(t, "spec: {containers: [{name: a, resources: {limits: {memory: 64Mi}}}, {name: b}]}")).Template
	if got.Cgroup != got.Effective {
		t.Errorf("%v becomes %v", got.Effective, got.Cgroup)
	}
}

func TestEphemeralContainerKeepsIndices(t *testing.T) {
	const spec = `imagePullSecrets: [{name: ""}, {name: pull}], resourceClaims: [{name: gpu, resourceClaimName: shared}], ` +
		`volumes: [{name: unused, secret: {secretName: a}}], containers: [{name: app, envFrom: [{configMapRef: {name: b}}]}]`
	var converter podspec.Converter
	before := converter.Convert(member(t, 1, spec)).Template
	after := converter.Convert(member(t, 1, spec+
		`, ephemeralContainers: [{name: debug, envFrom: [{secretRef: {name: c}}], volumeMounts: [{name: unused}]}]`)).Template
	if len(before.Refs) != 5 || len(after.Refs) != 6 || !slices.Equal(before.Refs, after.Refs[:5]) ||
		len(before.Volumes) != 1 || len(after.Volumes) != 2 || !before.SameResources(after) ||
		after.Containers[1].FieldPath != "spec.ephemeralContainers{debug}" {
		t.Errorf("references %v became %v, and %d volumes %d", before.Refs, after.Refs, len(before.Volumes), len(after.Volumes))
	}
}

func TestImages(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for reference, want := range map[string]string{
		"busybox":                   "docker.io/library/busybox:latest",
		"localhost:5000/a/b:1":      "localhost:5000/a/b:1",
		"quay.io/a:1" + digest:      "quay.io/a" + digest,
		"registry.invalid:5000/a":   "missing",
		"invalid.example.com/a":     "missing",
		"example.com/a.invalid/b:1": "example.com/a.invalid/b:1",
		"UPPER":                     "malformed",
		" ":                         "malformed",
	} {
		image := podspec.ParseImage(reference)
		got := image.Name
		if image.Invalid != "" {
			got = "malformed"
		} else if !image.Exists() {
			got = "missing"
		} else if podspec.ParseImage(image.Name).ID != image.ID {
			t.Errorf("%q: a status would not lead back to the same image", reference)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", reference, got, want)
		}
	}
}

func TestUsers(t *testing.T) {
	user := func(uid, gid int64, groups ...int64) podspec.User {
		return podspec.User{LinuxContainerUser: v1.LinuxContainerUser{UID: uid, GID: gid, SupplementalGroups: groups}}
	}
	refused := func(why string) podspec.User { u := user(0, 0, 0); u.Refusal = why; return u }
	for _, c := range []struct {
		image, pod, own string
		want            podspec.User
	}{
		{"nginx", "", "", user(0, 0, 0)},
		{"nginx", "runAsUser: 1, runAsGroup: 9, fsGroup: 3, supplementalGroups: [4, 3]", "runAsUser: 2", user(2, 9, 9, 3, 4)},
		{"nginx", "runAsNonRoot: true", "", user(65532, 65532, 65532)},
		{"registry.k8s.io/pause:3.10", "runAsNonRoot: true", "", user(65535, 65535, 65535)},
		{"busybox", "runAsNonRoot: true", "runAsNonRoot: false", user(0, 0, 0)},
		{"busybox", "runAsNonRoot: true", "", refused("container has runAsNonRoot and image will run as root")},
		{"nginx", "runAsNonRoot: true", "runAsUser: 0", refused("container's runAsUser breaks non-root policy")},
	} {
		pod := parse(t, fmt.Sprintf("spec: {securityContext: {%s}, containers: [{image: %q, securityContext: {%s}}]}", c.pod, c.image, c.own))
		if got := new(podspec.Converter).Convert(pod).Template.Containers[0].User; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestOddPods(t *testing.T) {
	p := new(podspec.Converter).Convert(parse(t, `
metadata: {resourceVersion: opaque, annotations: {kubeletsim.dev/exit-code: never}}
spec:
  readinessGates: [{conditionType: a}, {conditionType: b}]
  resourceClaims: [{name: made}, {name: needless}, {name: pending}]
  volumes: [{name: kube-api-access-abcde, emptyDir: {}}]
  containers:
  - {name: shell, image: busybox, command: [sh, -c, "echo $(date)"], env: [{name: A}], lifecycle: {}}
  - {name: variable, image: busybox, command: [echo, $(A)], env: [{name: A}], volumeMounts: [{name: kube-api-access-abcde}]}
  - {name: empty, image: busybox, readinessProbe: {exec: {}}, lifecycle: {preStop: {exec: {}}}, resources: {limits: {memory: 8Ei}}}
status:
  conditions: [{type: b, status: "True"}]
  resourceClaimStatuses: [{name: made, resourceClaimName: made-x}, {name: needless}]
`))
	template := p.Template
	got := fmt.Sprintf("%q %q %v %v %d %v", p.Rare().Gates, []string{p.RefName(0), p.RefName(1), p.RefName(2)},
		template.Containers[0].Program != nil, template.Containers[1].Program != nil, len(p.Rare().Problems), template.Volumes[0].IsToken())
	if want := `["" "True"] ["made-x" "(none)" ""] true false 1 false`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
