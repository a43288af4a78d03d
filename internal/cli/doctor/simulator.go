package doctor

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/cli/install"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// labelsSimulator also knows the labels of KWOK's chart and of its kustomization.
func labelsSimulator(labels map[string]string) bool {
	return labels[install.AppLabel] == install.App || labels[install.AppLabel] == "kwok" || labels["app"] == "kwok-controller"
}

// isSimulator also knows a pod from manifests that were written by hand.
func isSimulator(pod *v1.Pod) bool {
	return labelsSimulator(pod.Labels) || slices.ContainsFunc(pod.Spec.Containers, func(c v1.Container) bool {
		words := slices.Concat(c.Command, c.Args)
		return slices.Contains(words, "run") && (strings.HasPrefix(path.Base(c.Image), install.App) || path.Base(words[0]) == install.App)
	})
}

// checkWorkloads finds a simulator whose pods are not even made.
func (e *exam) checkWorkloads(ctx context.Context) error {
	apps := e.Typed().AppsV1()
	check := func(kind string, meta *metav1.ObjectMeta, wanted, made int32, why string) {
		switch object := kind + "/" + meta.Name; {
		case !labelsSimulator(meta.Labels):
		case wanted == 0 && meta.Labels[install.AppLabel] != install.App: // KWOK was stopped to make way
		case wanted == 0:
			e.problem("Apply its manifests again.", "The simulator's %s in namespace %s is scaled to 0.", object, meta.Namespace)
		case made < wanted:
			e.problem("Its events say why: kubectl -n "+meta.Namespace+" get events", "The simulator's %s in namespace %s has %d of its %s: %s.",
				object, meta.Namespace, made, operate.Count(int(wanted), "pod"), cmp.Or(gist(why), "the controller manager has not made them"))
		}
	}
	_, err := operate.Each(ctx, apps.Deployments("").List, metav1.ListOptions{}, func(d *appsv1.Deployment) {
		why := ""
		for _, c := range d.Status.Conditions {
			if c.Type == appsv1.DeploymentReplicaFailure {
				why = c.Message
			}
		}
		check("deployment", &d.ObjectMeta, *d.Spec.Replicas, d.Status.Replicas, why)
	})
	if err == nil {
		_, err = operate.Each(ctx, apps.StatefulSets("").List, metav1.ListOptions{}, func(s *appsv1.StatefulSet) {
			check("statefulset", &s.ObjectMeta, *s.Spec.Replicas, s.Status.Replicas, "")
		})
	}
	return err
}

func (e *exam) checkSimulators(ctx context.Context) error {
	for _, pod := range e.pods.simulators {
		e.checkSimulator(pod)
	}
	checked := map[string]bool{}
	for _, pod := range e.pods.simulators {
		if account := pod.Namespace + ":" + cmp.Or(pod.Spec.ServiceAccountName, "default"); !checked[account] {
			checked[account] = true
			if err := e.checkGrantsOf(ctx, pod, account); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *exam) checkSimulator(pod *v1.Pod) {
	const subject = "The simulator's own pod, %s, "
	name, node := nameOf(pod), e.nodes[pod.Spec.NodeName]
	switch container, reason, message := trouble(pod); {
	case pod.Spec.NodeName == "":
		e.explainPending(pod)
	case node != nil && !node.Real:
		e.problem("Its manifest must keep it to real nodes, as do those of: kubeletsim manifests. Then type: "+kubectl(pod, "delete"),
			subject+"is on %s, which has no real kubelet, so it does not run at all.", name, node.Name)
	case node != nil && !node.IsReady():
		e.problem("Bring that node back, or move the pod: "+kubectl(pod, "delete")+" --force", subject+"is on %s, which is not Ready.", name, node.Name)
	case strings.Contains(reason, "Image"):
		e.problem("No image is published. Build one with 'make image', load it on the nodes or push it, and name it with: kubeletsim manifests --image IMAGE",
			subject+"cannot get its image %s: %s.", name, container.Image, gist(message))
	case container != nil:
		if last := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); last != nil {
			// The reason for a refused start is the log's last line.
			lines := strings.Split(strings.TrimSpace(last.Message), "\n")
			reason, message = last.Reason, cmp.Or(lines[len(lines)-1], message)
		}
		cure := "Its log has more: " + kubectl(pod, "logs")
		if reason == "OOMKilled" {
			cure = "Raise its memory limit, or split it: kubeletsim manifests --shards N"
		}
		e.problem(cure, subject+"keeps failing (%s): %s.", name, reason, gist(message))
	case conditionOf(pod, v1.PodReady).Status != v1.ConditionTrue:
		e.problem("If it has just started, look again. Otherwise type: "+kubectl(pod, "describe")+"; "+kubectl(pod, "logs"), subject+"is %s and not Ready.", name, pod.Status.Phase)
	}
}

func (e *exam) explainPending(pod *v1.Pod) {
	const subject = "The simulator's own pod, %s, is Pending, so nothing runs its nodes: "
	var real []*nodespec.Node
	for _, name := range slices.Sorted(maps.Keys(e.nodes)) {
		if e.nodes[name].Real {
			real = append(real, e.nodes[name])
		}
	}
	name, scheduled := nameOf(pod), conditionOf(pod, v1.PodScheduled)
	switch taint, isRepelled := repelled(pod, unlikeInTaints(real)); {
	case len(real) == 0:
		e.problem("Run the simulator outside the cluster: kubeletsim run --nodes N", subject+"the cluster has no real node.", name)
	case isRepelled && !followsCondition(taint):
		e.problem(tolerate(pod, taint), subject+"it does not tolerate the real nodes' taint %s.", name, taint.ToString())
	case scheduled.Message != "":
		e.problem("Make room on a real node, or see what the pod asks for: "+kubectl(pod, "describe"), subject+"%s.", name, gist(scheduled.Message))
	default:
		e.problem(noScheduler, subject+"no scheduler has looked at it.", name)
	}
}

func (e *exam) checkGrantsOf(ctx context.Context, pod *v1.Pod, account string) error {
	makesNodes := pod.Annotations[install.MakesNodesAnnotation] == "true" || slices.ContainsFunc(pod.Spec.Containers, func(c v1.Container) bool {
		return slices.ContainsFunc(slices.Concat(c.Command, c.Args), func(arg string) bool {
			return arg == "--nodes" || strings.HasPrefix(arg, "--nodes=") && arg != "--nodes=0"
		})
	})
	var lacking []string
	for _, grant := range (rbac.Needs{MakesNodes: makesNodes}).Required() {
		review, err := e.Typed().AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + account, ResourceAttributes: &grant,
			Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + pod.Namespace},
		}}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if !review.Status.Allowed {
			lacking = append(lacking, rbac.Describe(grant))
		}
	}
	if lacking != nil {
		e.problem("Bind it to the roles that this prints: kubeletsim manifests", "The simulator's service account, %s, is not allowed to %s.", account, strings.Join(lacking, ", "))
	}
	return nil
}
