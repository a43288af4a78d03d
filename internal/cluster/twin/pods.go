package twin

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"net/netip"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

func (t *Twin) indexPod(pod *corev1.Pod) {
	if metav1.GetControllerOfNoCopy(pod) == nil && len(pod.Labels) > 0 {
		t.barePods[pod.Namespace] = append(t.barePods[pod.Namespace], pod.Labels)
	}
	if pod.Spec.NodeName != "" {
		t.nodes.indexPod(pod)
	}
}

func (t *Twin) adaptPod(k key, pod *corev1.Pod) {
	t.joinFamilies(k, pod)
	pod.Generation = max(pod.Generation, 1)
	pod.Status.QOSClass = qos.GetPodQOS(pod)
	delete(pod.Annotations, podspec.HoldAnnotation)
	hadAddress := pod.Status.PodIP != ""
	hadOnlyOne := len(pod.Status.PodIPs) == 1
	setAddresses(&pod.Status, nil, nil)
	ended := podspec.Terminal(pod.Status.Phase)
	if !ended {
		t.needReferences(k.namespace, &pod.Spec)
	}
	if pod.Spec.ActiveDeadlineSeconds != nil && !ended {
		pod.Spec.ActiveDeadlineSeconds = nil
		t.Report.add(changed, k, "they have lost their deadlines")
	}
	n := t.nodes.byName[pod.Spec.NodeName]
	if n == nil {
		pod.Status.Phase = cmp.Or(pod.Status.Phase, corev1.PodPending)
		// It may be scheduled in the twin, but not at the cost of another pod.
		pod.Spec.PreemptionPolicy = new(corev1.PreemptNever)
		pod.Status.NominatedNodeName = ""
		if !ended {
			t.Report.add(noted, k, "they have no node, and get one if they fit")
		}
		return
	}
	t.tolerate(k, pod, n)
	if ended {
		setAddresses(&pod.Status, n.addresses, nil)
		return
	}
	t.needClaims(pod)
	if pod.DeletionTimestamp != nil {
		t.Report.add(noted, k, "they were terminating, and will end")
	}
	if pod.Status.Phase == "" && len(pod.Status.ContainerStatuses)+len(pod.Status.Conditions) == 0 {
		pod.Status.Phase = corev1.PodPending
		t.Report.add(noted, k, "they have no status, and will start")
		return
	}
	t.completeStatus(pod)
	var addresses []netip.Addr
	switch {
	case pod.Spec.HostNetwork:
		addresses = n.addresses
	case hadAddress || pod.Status.Phase != corev1.PodPending || slices.ContainsFunc(pod.Status.InitContainerStatuses, hasRun):
		families := t.ipFamiliesOf(n)
		if hadOnlyOne {
			families = families[:1]
		}
		// A pod that finds a range used up does without an address.
		addresses = n.group.pods.take(families)
	}
	setAddresses(&pod.Status, n.addresses, addresses)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, podspec.HoldAnnotation, podspec.HoldValue(n.bootID, pod.Generation))
}

// joinFamilies gives a pod the labels by which its owners are to know it.
func (t *Twin) joinFamilies(k key, pod *corev1.Pod) {
	for _, ref := range pod.OwnerReferences {
		owner := t.ownerKey(k.namespace, &ref)
		if added := t.family(owner).added; added != nil {
			labels := maps.Clone(added)
			maps.Copy(labels, pod.Labels)
			pod.Labels = labels
		}
		// A stand-in would count a pod that had ended as one of the completions that it waits for.
		if owner.GroupKind == jobKind && !t.has(owner) && podspec.Terminal(pod.Status.Phase) {
			pod.Finalizers = slices.DeleteFunc(pod.Finalizers, func(name string) bool { return name == batchv1.JobTrackingFinalizer })
		}
	}
}

// tolerate keeps a pod from being evicted for a taint that its node had in the dump.
func (t *Twin) tolerate(k key, pod *corev1.Pod, n *node) {
	var added []corev1.Toleration
	for _, taint := range n.evicting {
		// Only the first toleration that matches counts.
		i := slices.IndexFunc(pod.Spec.Tolerations, func(toleration corev1.Toleration) bool { return tolerates(&toleration, &taint) })
		if i < 0 || pod.Spec.Tolerations[i].TolerationSeconds != nil {
			added = append(added, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists, Effect: taint.Effect})
		}
	}
	if added != nil {
		pod.Spec.Tolerations = append(added, pod.Spec.Tolerations...)
		t.Report.add(changed, k, "they tolerate their nodes' NoExecute taints for ever")
	}
}

func hasRun(c corev1.ContainerStatus) bool {
	return c.State.Waiting == nil || c.LastTerminationState.Terminated != nil
}

func conditionOf(status *corev1.PodStatus, kind corev1.PodConditionType) *corev1.PodCondition {
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		return nil
	}
	return &status.Conditions[i]
}

// completeStatus fills in what an old kubelet, another runtime or a cut-down dump leaves out. The simulator rebuilds a pod from its status.
func (t *Twin) completeStatus(pod *corev1.Pod) {
	status := &pod.Status
	status.Phase = cmp.Or(status.Phase, corev1.PodRunning)
	status.StartTime = cmp.Or(status.StartTime, &pod.CreationTimestamp)
	status.ObservedGeneration = pod.Generation
	started := status.Phase != corev1.PodPending
	ready := started
	if condition := conditionOf(status, corev1.PodReady); condition != nil {
		ready = condition.Status == corev1.ConditionTrue
	}
	status.InitContainerStatuses = completeContainers(pod, pod.Spec.InitContainers, status.InitContainerStatuses, true, started)
	status.ContainerStatuses = completeContainers(pod, pod.Spec.Containers, status.ContainerStatuses, false, ready)

	allReady := !slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })
	// A kubelet derives the pod's readiness from its containers', so they must account for it.
	if !ready && allReady && len(pod.Spec.ReadinessGates) == 0 && t.nodes.byName[pod.Spec.NodeName].ready &&
		!slices.ContainsFunc(status.InitContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready }) {
		status.ContainerStatuses[0].Ready = false
		allReady = false
	}
	add := func(kind corev1.PodConditionType, holds bool) {
		if conditionOf(status, kind) != nil {
			return
		}
		condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: *status.StartTime}
		if holds {
			condition.Status = corev1.ConditionTrue
		}
		status.Conditions = append(status.Conditions, condition)
	}
	add(corev1.PodReadyToStartContainers, started || slices.ContainsFunc(status.InitContainerStatuses, hasRun))
	add(corev1.PodInitialized, started || len(pod.Spec.InitContainers) == 0)
	add(corev1.PodReady, ready && allReady)
	add(corev1.ContainersReady, allReady)
	add(corev1.PodScheduled, true)
}

// completeContainers returns a status for each container. One that is made up is ready if ready says so.
func completeContainers(pod *corev1.Pod, specs []corev1.Container, known []corev1.ContainerStatus, init, ready bool) (all []corev1.ContainerStatus) {
	since := *pod.Status.StartTime
	for _, spec := range specs {
		c := corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, Ready: ready}
		if i := slices.IndexFunc(known, func(c corev1.ContainerStatus) bool { return c.Name == spec.Name }); i >= 0 {
			c = known[i]
		}
		switch {
		case c.State != corev1.ContainerState{}:
		case pod.Status.Phase == corev1.PodPending:
			c.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
		case init && spec.RestartPolicy == nil:
			c.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: since, FinishedAt: since}
		default:
			c.State.Running = &corev1.ContainerStateRunning{}
		}
		if running := c.State.Running; running != nil {
			c.Started = cmp.Or(c.Started, new(true))
			if running.StartedAt.IsZero() {
				running.StartedAt = since
			}
		}
		if hasRun(c) && fakeruntime.ParseID(c.ContainerID) == (fakeruntime.ID{}) {
			c.ContainerID = fakeruntime.ID(sha256.Sum256([]byte(string(pod.UID) + c.Name + c.ContainerID))).String()
		}
		all = append(all, c)
	}
	return all
}
