package placement_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload/placement"
)

// nodes returns six of 4 CPUs and 10 pods. Zone a has four of them, and zone b the last two. The last is tainted.
func nodes() (list []*v1.Node) {
	for i, zone := range []string{"a", "a", "a", "a", "b", "b"} {
		name := fmt.Sprint("n", i)
		node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"host": name, "zone": zone}}}
		node.Status.Allocatable = v1.ResourceList{v1.ResourceCPU: resource.MustParse("4"), v1.ResourcePods: resource.MustParse("10")}
		list = append(list, node)
	}
	for _, node := range list {
		node.Annotations = map[string]string{"kubeletsim.dev/max-volumes": "1"}
	}
	list[5].Spec.Taints = []v1.Taint{{Key: "special", Effect: v1.TaintEffectNoSchedule}}
	return list
}

// workload is so many pods with the label app and one spec.
type workload struct {
	app      string
	replicas int
	spec     string
	change   func(*placement.Pod)
}

func cpus(amount string) string {
	return `containers: [{resources: {requests: {cpu: "` + amount + `"}}}]`
}

func required(kind, key, app string) string {
	return fmt.Sprintf(`affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: %s}}}]}}`, kind, key, app)
}

func spread(more string) string {
	return `topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: x}}` + more + `}]`
}

func withVolume(text string) func(*placement.Pod) {
	text = strings.ReplaceAll(text, "\t", " ")
	volume := &v1.PersistentVolume{}
	if err := yaml.UnmarshalStrict([]byte(text), volume); err != nil {
		panic(err)
	}
	return func(pod *placement.Pod) { pod.Volumes = []*v1.PersistentVolume{volume} }
}

func TestPlace(t *testing.T) {
	limited := func(pod *placement.Pod) {
		withVolume(`spec: {csi: {driver: disks}, accessModes: [ReadWriteOnce]}`)(pod)
		pod.Drivers = []string{"disks"}
	}
	finished := func(pod *placement.Pod) { pod.Status.Phase = v1.PodSucceeded }
	pinned := func(pod *placement.Pod) { pod.Pinned = true }
	for _, c := range []struct {
		name      string
		copies    int
		workloads []workload
		// want is each copy's nodes, in the order of its pods, or else a part of the refusal.
		want string
	}{
		{"in turn, past the taint", 3, []workload{{"x", 2, ``, nil}}, "01 23 40"},
		{"a toleration", 3, []workload{{"x", 2, `tolerations: [{operator: Exists}]`, nil}}, "01 23 45"},
		{"a selector", 2, []workload{{"x", 1, `nodeSelector: {zone: b}`, nil}}, "4 4"},
		{"a selector of nothing", 1, []workload{{"x", 1, `nodeSelector: {zone: c}`, nil}}, "6 outside its node selector"},
		{"the large before the small", 5, []workload{{"x", 1, cpus("1"), nil}, {"y", 1, cpus("3"), nil}}, "00 11 22 33 44"},
		{"too little CPU", 6, []workload{{"x", 1, cpus("3"), nil}}, "1 with a taint that it does not tolerate, 5 with too little cpu"},
		{"an init container's CPU", 6, []workload{{"x", 1, "initC" + cpus("3")[1:], nil}}, "too little cpu"},
		{"too many pods", 51, []workload{{"x", 1, ``, nil}}, "5 with as many pods"},
		{"finished pods take nothing", 6, []workload{{"x", 1, cpus("3"), finished}}, "0 1 2 3 4 0"},
		{"the least choice first", 1, []workload{{"x", 4, cpus("4"), nil}, {"y", 1, cpus("4") + `, nodeSelector: {host: n0}`, nil}}, "12340"},
		{"a named node", 2, []workload{{"x", 1, `nodeName: n5`, pinned}}, "5 5"},
		{"a host port", 6, []workload{{"x", 1, `containers: [{ports: [{hostPort: 80}]}]`, nil}}, "5 with its host port in use"},
		{"a preference, while it has room", 3, []workload{{"x", 1, cpus("2") + `, affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution:
			[{weight: 1, preference: {matchExpressions: [{key: zone, operator: In, values: [b]}]}}]}}`, nil}}, "4 4 0"},
		{"anti-affinity within each copy", 2, []workload{{"x", 2, required("podAntiAffinity", "zone", "x"), nil}}, "04 04"},
		{"anti-affinity with too few zones", 1, []workload{{"x", 3, required("podAntiAffinity", "zone", "x"), nil}}, "5 ruled out by pod anti-affinity"},
		{"anti-affinity binds the other pod too", 1, []workload{{"x", 1, required("podAntiAffinity", "zone", "'y'"), nil}, {"y", 2, ``, nil}}, "044"},
		{"affinity to a later workload", 2, []workload{{"x", 2, required("podAffinity", "host", "'y'"), nil}, {"y", 1, ``, nil}}, "000 111"},
		{"affinity to itself", 2, []workload{{"x", 3, required("podAffinity", "host", "x"), nil}}, "000 111"},
		{"affinity to nothing", 1, []workload{{"x", 1, required("podAffinity", "host", "z"), nil}}, "5 outside its pod affinity"},
		{"spread over unequal zones", 1, []workload{{"x", 4, spread(""), nil}}, "0404"},
		{"spread that lacks domains", 1, []workload{{"x", 3, spread(", minDomains: 3"), nil}}, "5 against its topology spread"},
		{"spread within a selector", 1, []workload{{"x", 3, spread("") + `, nodeSelector: {zone: a}`, nil}}, "012"},
		{"spread beyond a selector", 1, []workload{{"x", 2, spread(", nodeAffinityPolicy: Ignore") + `, nodeSelector: {zone: a}`, nil}}, "4 against its topology spread"},
		{"a volume for one node", 2, []workload{{"x", 2, ``, withVolume(`spec: {csi: {}, accessModes: [ReadWriteOnce]}`)}}, "00 11"},
		{"a volume for many", 1, []workload{{"x", 2, ``, withVolume(`spec: {csi: {}, accessModes: [ReadWriteMany]}`)}}, "01"},
		{"a limit of attachments", 2, []workload{{"x", 2, `nodeSelector: {zone: a}`, limited}}, "00 11"},
		{"beyond that limit", 5, []workload{{"x", 1, `nodeSelector: {zone: a}`, limited}}, "4 with as many volumes as they may have"},
		{"a volume in one zone", 2, []workload{{"x", 1, ``, withVolume(`spec: {nodeAffinity: {required: {nodeSelectorTerms:
			[{matchExpressions: [{key: zone, operator: In, values: [b]}]}]}}}`)}}, "4 4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var pods []placement.Pod
			for _, w := range c.workloads {
				pod := placement.Pod{Pod: &v1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: w.app, Labels: map[string]string{"app": w.app}}}}
				if err := yaml.UnmarshalStrict([]byte("{"+strings.ReplaceAll(w.spec, "\t", " ")+"}"), &pod.Spec); err != nil {
					t.Fatal(err)
				}
				if w.change != nil {
					w.change(&pod)
				}
				pods = append(pods, slices.Repeat([]placement.Pod{pod}, w.replicas)...)
			}
			placed, err := placement.Place(nodes(), pods, c.copies)
			if _, noRoom := errors.AsType[*placement.NoRoomError](err); noRoom && strings.Contains(err.Error(), c.want) {
				return
			}
			got := make([]string, c.copies)
			for _, nodes := range placed {
				for i, node := range nodes {
					got[i] += fmt.Sprint(node)
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}
