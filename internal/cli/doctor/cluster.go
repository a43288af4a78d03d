package doctor

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	corev1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// oldestServer is the oldest that "make test-skew" runs against.
const oldestServer = "v1.34"

func (e *exam) checkVersion(ctx context.Context) error {
	reply, err := e.Typed().Discovery().RESTClient().Get().AbsPath("/version").SetHeader("Accept", "application/json").DoRaw(ctx)
	var info version.Info
	if err == nil {
		err = json.Unmarshal(reply, &info)
	}
	if err == nil {
		e.judgeVersion(info.GitVersion)
	}
	return err
}

func (e *exam) judgeVersion(text string) {
	oldest, newest := utilversion.MustParseMajorMinor(oldestServer), utilversion.MustParseMajorMinor(nodespec.KubeletVersion)
	if server, err := utilversion.ParseMajorMinor(text); err != nil || server.LessThan(oldest) || server.GreaterThan(newest) {
		e.note("If pods misbehave, try a cluster in that range, such as that of: kubeletsim-cluster up",
			"The API server is %.40q, and this kubeletsim supports %s to %s.", text, oldest, newest)
	}
}

func (e *exam) checkOwnGrants(ctx context.Context) error {
	lacking, err := e.Lacking(ctx, rbac.Needs{MakesNodes: true}.Required())
	if lacking != nil {
		// If a simulator runs, or is installed, it has credentials of its own.
		needed := len(e.pods.simulators) == 0 && !slices.ContainsFunc(e.simulated, e.beats)
		e.add(needed, "Use an administrator's kubeconfig, or have an administrator type: kubeletsim manifests --image IMAGE | kubectl apply -f -",
			"'kubeletsim run --nodes N' would be refused: these credentials are not allowed to %s.", strings.Join(lacking, ", "))
	}
	return err
}

// untolerated returns the first taint that keeps a pod from being scheduled.
func untolerated(taints []v1.Taint, spec *v1.PodSpec) (v1.Taint, bool) {
	return corev1.FindMatchingUntoleratedTaint(logr.Discard(), taints, spec.Tolerations, func(t *v1.Taint) bool {
		return t.Effect != v1.TaintEffectPreferNoSchedule
	}, true)
}

// followsCondition reports whether a taint is one that comes and goes with the state of its node.
func followsCondition(t v1.Taint) bool { return strings.HasPrefix(t.Key, "node.kubernetes.io/") }

// realNodesOnly is the term of a node affinity that no simulated node matches.
const realNodesOnly = "{key: " + nodespec.GroupLabel + ", operator: DoesNotExist}"

func (e *exam) checkDaemonSets(ctx context.Context) error {
	nodes, which := e.simulated, ""
	if len(nodes) == 0 {
		shape := nodespec.Shape{Group: "sim"}
		name := shape.Name(0)
		nodes, which = []*nodespec.Node{{
			Name: name, Labels: shape.KubeletLabels(name, nil), Taints: []v1.Taint{{Key: nodespec.TaintKey, Effect: v1.TaintEffectNoSchedule}},
		}}, "every simulated node that you make"
	}
	_, err := operate.Each(ctx, e.Typed().AppsV1().DaemonSets("").List, metav1.ListOptions{}, func(set *appsv1.DaemonSet) {
		pod, count := &v1.Pod{Spec: set.Spec.Template.Spec}, 0
		affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
		for _, n := range nodes {
			_, repelled := untolerated(slices.DeleteFunc(slices.Clone(n.Taints), followsCondition), &pod.Spec)
			if fits, _ := affinity.Match(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}}); fits && !repelled {
				count++
			}
		}
		if where := which; count > 0 {
			if where == "" {
				where = operate.Count(count, "simulated node")
			}
			e.note("To keep it off them, require "+realNodesOnly+" in its node affinity: kubectl -n "+set.Namespace+" edit daemonset/"+set.Name,
				"DaemonSet %s/%s lands on %s. Its pods there only seem to run.", set.Namespace, set.Name, where)
		}
	})
	return err
}
