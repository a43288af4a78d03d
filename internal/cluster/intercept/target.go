package intercept

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// podPatience is how long a workload that has just been made gets for its first pod.
const podPatience = 30 * time.Second

// workload is what tells a workload's pods.
type workload struct {
	selector *metav1.LabelSelector
	// replicas is nil for a DaemonSet.
	replicas *int32
	// ownerKind is that of its pods' controller.
	ownerKind string
}

// findPod returns the pod that target names, or the newest of the workload that it names. It need not be ready.
func findPod(ctx context.Context, client kubernetes.Interface, namespace, target string) (*v1.Pod, error) {
	kind, name, _ := strings.Cut(target, "/")
	kind = strings.TrimSuffix(strings.ToLower(kind), ".apps")
	if name == "" {
		return nil, fmt.Errorf("%q is no KIND/NAME; write, for example, deployment/operator", target)
	}
	explain := func(err error) error {
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("%w in the namespace %s; check the name and --namespace", err, namespace)
		}
		return err
	}
	if slices.Contains([]string{"pod", "pods", "po"}, kind) {
		pod, err := client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
		return pod, explain(err)
	}
	w, err := readWorkload(ctx, client, namespace, kind, name)
	if err != nil {
		return nil, explain(err)
	}
	if w.replicas != nil && *w.replicas == 0 {
		return nil, fmt.Errorf("%s has no replicas, and so no pod to take the place of; scale it to 1", target)
	}
	var pods []v1.Pod
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, podPatience, true, func(context.Context) (bool, error) {
		list, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(w.selector)})
		if err != nil {
			return false, err
		}
		pods = slices.DeleteFunc(list.Items, func(pod v1.Pod) bool { return !w.runs(name, &pod) })
		return len(pods) > 0, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return nil, fmt.Errorf("%s has no pod after %s; \"kubectl events -n %s\" says why", target, podPatience, namespace)
	}
	if err != nil {
		return nil, err
	}
	newest := slices.MinFunc(pods, func(a, b v1.Pod) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	return &newest, nil
}

func readWorkload(ctx context.Context, client kubernetes.Interface, namespace, kind, name string) (workload, error) {
	apps := client.AppsV1()
	switch kind {
	case "deployment", "deployments", "deploy":
		found, err := apps.Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
		return workload{found.Spec.Selector, found.Spec.Replicas, "ReplicaSet"}, err
	case "statefulset", "statefulsets", "sts":
		found, err := apps.StatefulSets(namespace).Get(ctx, name, metav1.GetOptions{})
		return workload{found.Spec.Selector, found.Spec.Replicas, "StatefulSet"}, err
	case "daemonset", "daemonsets", "ds":
		found, err := apps.DaemonSets(namespace).Get(ctx, name, metav1.GetOptions{})
		return workload{found.Spec.Selector, nil, "DaemonSet"}, err
	}
	return workload{}, fmt.Errorf("cannot intercept a %q; name a deployment, statefulset, daemonset or pod", kind)
}

// runs looks at the owner too, since a chart often gives its Jobs and other workloads the same labels.
func (w workload) runs(name string, pod *v1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != w.ownerKind || pod.DeletionTimestamp != nil || podspec.Terminal(pod.Status.Phase) {
		return false
	}
	return owner.Name == name || owner.Name == name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
}

// findContainer returns an index in the pod's Containers. With no name it chooses as kubectl does.
func findContainer(pod *v1.Pod, name string) (int, error) {
	var names []string
	for _, container := range pod.Spec.Containers {
		names = append(names, container.Name)
	}
	if name == "" {
		return max(slices.Index(names, pod.Annotations[fault.DefaultContainerAnnotation]), 0), nil
	}
	index := slices.Index(names, name)
	if index < 0 {
		return 0, fmt.Errorf("pod %s has no container %q; it has %s", pod.Name, name, strings.Join(names, ", "))
	}
	return index, nil
}
