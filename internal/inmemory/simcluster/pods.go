package simcluster

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

func keyOf(pod *v1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

// Find returns a pod, or nil. The caller must not change it.
func (c *Cluster) Find(namespace, name string) *v1.Pod {
	return c.pods[types.NamespacedName{Namespace: namespace, Name: name}]
}

// CreatePod stores a copy of a pod that names its node, with the API server's defaults, if that would take it.
func (c *Cluster) CreatePod(pod *v1.Pod) error {
	if c.pods[keyOf(pod)] != nil {
		return fmt.Errorf("pod %s exists", keyOf(pod))
	}
	pod, err := admit(pod)
	if err != nil {
		return err
	}
	if c.Bind {
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionTrue, LastTransitionTime: c.timestamp()}}
	}
	c.storePod(pod)
	return nil
}

// PatchPod applies a strategic merge patch. It does not check which fields may change.
func (c *Cluster) PatchPod(pod *v1.Pod, patch []byte) error {
	next, err := patched(pod, patch)
	if err != nil {
		return err
	}
	if corev1.SetObjectDefaults_Pod(next); !equality.Semantic.DeepEqual(next.Spec, pod.Spec) {
		next.Generation++
	}
	c.storePod(next)
	return nil
}

// AskPod writes a request for a fault to a pod's annotation, as the command does.
func (c *Cluster) AskPod(pod *v1.Pod, r fault.PodRequest) (fault.PodChange, error) {
	change, err := r.Apply(pod, c.now.Std())
	if err != nil {
		return change, err
	}
	pod = pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, fault.Annotation, change.Faults.String())
	c.storePod(pod)
	return change, nil
}

// EvictPod is the eviction API, for a pod that no budget protects.
func (c *Cluster) EvictPod(pod *v1.Pod) {
	pod = pod.DeepCopy()
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == v1.DisruptionTarget })
	pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{
		Type: v1.DisruptionTarget, Status: v1.ConditionTrue, Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting",
		LastTransitionTime: c.timestamp(),
	})
	c.storePod(pod)
	c.DeletePod(pod, nil)
}

// DeletePod begins a pod's grace period, or shortens it. With no graceSeconds, the spec's hold.
func (c *Cluster) DeletePod(pod *v1.Pod, graceSeconds *int64) {
	grace := *cmp.Or(graceSeconds, pod.Spec.TerminationGracePeriodSeconds)
	if podspec.Terminal(pod.Status.Phase) {
		grace = 0
	}
	next := *pod
	switch {
	case pod.DeletionTimestamp == nil:
		next.DeletionTimestamp = new(c.timestamp())
		next.Generation++
	case graceSeconds == nil || grace >= *pod.DeletionGracePeriodSeconds:
		return
	}
	next.DeletionGracePeriodSeconds = &grace
	c.storePod(&next)
}

// storePod takes the pod for its own, and removes it if nothing holds its deletion up any more.
func (c *Cluster) storePod(pod *v1.Pod) {
	before := c.pods[keyOf(pod)]
	c.stamp(&pod.ObjectMeta)
	c.pods[keyOf(pod)] = pod
	if c.process != nil {
		c.send(engine.PodChanged{Pod: c.process.convert(pod)})
	}
	if c.Pod != nil {
		c.Pod(before, pod)
	}
	if pod.DeletionTimestamp == nil || *pod.DeletionGracePeriodSeconds > 0 || len(pod.Finalizers) > 0 {
		return
	}
	delete(c.pods, keyOf(pod))
	if c.send(engine.PodDeleted{Node: pod.Spec.NodeName, UID: pod.UID}); c.Pod != nil {
		c.Pod(pod, nil)
	}
}
