package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kwok"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// podSurvey is what is kept of one pass over all pods.
type podSurvey struct {
	simulators []*v1.Pod
	// asked holds the pods that are not Ready because the user wants it so.
	troubles, asked alike
	// selections, lacking, cures and deviceCure hold what was looked up for one pod, for the others.
	selections map[string]selection
	lacking    map[string]bool
	cures      map[string]string
	deviceCure string
}

// starting is how long a new object may wait with nothing amiss.
const starting = 10 * time.Second

func (e *exam) readPods(ctx context.Context) error {
	e.pods.selections = map[string]selection{}
	e.pods.cures = map[string]string{}
	e.pods.lacking = map[string]bool{}
	_, err := operate.Each(ctx, e.Typed().CoreV1().Pods("").List, metav1.ListOptions{}, func(pod *v1.Pod) {
		node := e.nodes[pod.Spec.NodeName]
		onSimulated := node != nil && operate.Simulated(node)
		if onSimulated {
			e.Pods++
		}
		switch {
		case podspec.Terminal(pod.Status.Phase), pod.DeletionTimestamp != nil:
		case isSimulator(pod):
			e.pods.simulators = append(e.pods.simulators, pod.DeepCopy())
		case pod.Spec.NodeName == "":
			if len(e.simulated) > 0 {
				e.surveyUnscheduled(ctx, pod)
			}
		default:
			// The pods of a node that is down are explained with it.
			if e.addresses.addPod(pod, node); onSimulated && node.IsReady() && e.beats(node) && !(kwok.Disregard{}).Matches(&pod.ObjectMeta) {
				e.surveyBound(ctx, pod, node)
			}
		}
	})
	return err
}

func (e *exam) checkPods(context.Context) error {
	e.pods.troubles.report(e, true, "pod")
	e.pods.asked.report(e, false, "pod")
	return nil
}

// unlikeInTaints returns one node for each set of taints, the Ready ones first.
func unlikeInTaints(nodes []*nodespec.Node) (unlike []*nodespec.Node) {
	seen := map[string]bool{}
	for _, ready := range []bool{true, false} {
		for _, n := range nodes {
			var key strings.Builder
			for _, t := range n.Taints {
				key.WriteString(t.ToString() + ",")
			}
			if n.IsReady() == ready && !seen[key.String()] {
				seen[key.String()], unlike = true, append(unlike, n)
			}
		}
	}
	return unlike
}

// repelled returns a taint of the first node if every node has one that the pod does not tolerate. It prefers one that was put there on purpose.
func repelled(pod *v1.Pod, nodes []*nodespec.Node) (v1.Taint, bool) {
	if len(nodes) == 0 || slices.ContainsFunc(nodes, func(n *nodespec.Node) bool {
		_, found := untolerated(n.Taints, &pod.Spec)
		return !found
	}) {
		return v1.Taint{}, false
	}
	if taint, found := untolerated(slices.DeleteFunc(slices.Clone(nodes[0].Taints), followsCondition), &pod.Spec); found {
		return taint, true
	}
	return untolerated(nodes[0].Taints, &pod.Spec)
}

func conditionOf(pod *v1.Pod, kind v1.PodConditionType) v1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return v1.PodCondition{}
}

func nameOf(o metav1.Object) string { return o.GetNamespace() + "/" + o.GetName() }

func kubectl(pod *v1.Pod, verb string) string {
	return fmt.Sprintf("kubectl -n %s %s pod/%s", pod.Namespace, verb, pod.Name)
}

// tolerate says how to make a pod, and those that follow it, tolerate a taint.
func tolerate(pod *v1.Pod, taint v1.Taint) string {
	object := "pod/" + pod.Name
	switch owner := metav1.GetControllerOf(pod); {
	case owner == nil:
	case owner.Kind == "ReplicaSet" && pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != "":
		object = "deployment/" + strings.TrimSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	default:
		object = strings.ToLower(owner.Kind) + "/" + owner.Name
	}
	return fmt.Sprintf("Add {key: %s, operator: Exists} to the pod's tolerations: kubectl -n %s edit %s", taint.Key, pod.Namespace, object)
}

func (e *exam) young(o metav1.Object) bool {
	return e.now.Sub(o.GetCreationTimestamp().Time) < starting
}

// trouble returns the first container that is held up, and why. One that is only on its way is none.
func trouble(pod *v1.Pod) (_ *v1.ContainerStatus, reason, message string) {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting, ended := c.State.Waiting, c.State.Terminated; {
		case waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing":
			return &c, waiting.Reason, waiting.Message
		case ended != nil && ended.ExitCode != 0:
			return &c, ended.Reason, fmt.Sprint("it exited with ", ended.ExitCode)
		}
	}
	return nil, "", ""
}

// held reports whether the simulator leaves a pod without a status, because it was meant for a real node.
func (e *exam) held(pod *v1.Pod, node *nodespec.Node) bool {
	scheduled := conditionOf(pod, v1.PodScheduled).Status == v1.ConditionTrue
	return scheduled && len(pod.Status.ContainerStatuses) == 0 && !podspec.OfDaemonSet(pod) && e.realNodes.Strayed(&pod.Spec, node)
}

// lastingFault returns the kind of a fault that keeps a pod from being Ready, or "".
func (e *exam) lastingFault(pod *v1.Pod) fault.Kind {
	state := fault.ReadPod(pod)
	if state == nil {
		return ""
	}
	for _, f := range state.Faults.Live(e.now, fault.ContainersOf(pod)) {
		if !f.Kind.Ends() && !f.Unbound() {
			return f.Kind
		}
	}
	return ""
}

func (e *exam) surveyBound(ctx context.Context, pod *v1.Pod, node *nodespec.Node) {
	ready := conditionOf(pod, v1.PodReady)
	_, reason, message := trouble(pod)
	switch missing, lasting := e.missingObject(ctx, pod, message), e.lastingFault(pod); {
	case ready.Status == v1.ConditionTrue, ready.Reason == "PodCompleted":
	case e.held(pod, node):
		e.pods.troubles.add("held", nameOf(pod), "A wildcard toleration has brought %s to simulated nodes. In a cluster with real ones, the simulator does not start such a pod.",
			nodespec.StrayCure+" To see it: "+kubectl(pod, "describe"))
	case lasting != "":
		e.pods.asked.add(string(lasting), nameOf(pod), "The fault "+string(lasting)+" is in force on %s.", "To end it, type: kubeletsim fault heal -n "+pod.Namespace+" pod/"+pod.Name)
	case missing != "":
		e.pods.troubles.add(pod.Namespace+" "+missing, nameOf(pod),
			"The "+missing+" does not exist, and holds up %s. If a Job or an operator was to make it, that never happens on a simulated node.", assume(pod))
	case reason != "":
		e.pods.troubles.add(reason, nameOf(pod), "A container of %s is in "+reason+": "+gist(message)+".",
			"To see what makes it so, type: "+kubectl(pod, "get")+" -o yaml | kubeletsim explain -")
	case !e.young(pod):
		e.pods.troubles.add(string(pod.Status.Phase)+ready.Reason, nameOf(pod), "Something keeps %s "+string(pod.Status.Phase)+" and not Ready: "+gist(cmp.Or(ready.Message, "no status has been written"))+".",
			"The events name a missing volume or a failing probe: "+kubectl(pod, "describe"))
	}
}
