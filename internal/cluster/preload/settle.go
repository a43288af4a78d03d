package preload

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	jobutil "k8s.io/kubernetes/pkg/controller/job/util"
	nodeutil "k8s.io/kubernetes/pkg/util/node"
	"k8s.io/utils/ptr"
)

// These are how long the rehearsal may stand still, by what it waits for.
const (
	// forRefusal is for a controller that has said no. Only another object's change could alter that.
	forRefusal = 4 * time.Second
	// forController is for one that owes an answer. It covers the scheduler's and a Job's back-off of 10 seconds.
	forController = 20 * time.Second
	// forProgram is for what a pod's commands and probes take.
	forProgram = time.Minute
)

// unreadyCluster lists what the rehearsal lacks before the manifest can be applied.
func (v view) unreadyCluster(nodes int, storage bool) (delays []delay) {
	ready := 0
	for _, node := range only[*v1.Node](v) {
		tainted := slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool { return taint.Key == v1.TaintNodeNotReady })
		if nodeutil.IsNodeReady(node) && !tainted {
			ready++
		}
	}
	heartbeats := 0
	for _, lease := range only[*coordinationv1.Lease](v) {
		if lease.Namespace == v1.NamespaceNodeLease {
			heartbeats++
		}
	}
	if ready = min(ready, heartbeats); ready < nodes {
		delays = append(delays, delay{fmt.Sprintf("%d of its %d nodes are Ready", ready, nodes), forProgram, true})
	}
	if storage && len(only[*storagev1.StorageClass](v)) == 0 {
		delays = append(delays, delay{"the simulator has not made its StorageClass", forProgram, true})
	}
	registered := slices.DeleteFunc(only[*storagev1.CSINode](v), func(n *storagev1.CSINode) bool { return len(n.Spec.Drivers) == 0 })
	if storage && len(registered) < nodes {
		delays = append(delays, delay{"the simulator has not made its CSINodes", forProgram, true})
	}
	return delays
}

// review collects the reasons why the original has not settled.
type review struct {
	view
	pods   []*v1.Pod
	stage  *stage
	delays []delay
}

func (s *stage) unsettled(v view) []delay {
	r := &review{view: v, pods: only[*v1.Pod](v), stage: s}
	// A pod's reason says more than that of its owner, so it comes first.
	for _, pod := range r.pods {
		r.pod(pod)
	}
	for _, object := range v {
		r.workload(object)
		r.companion(object)
	}
	return r.delays
}

func (r *review) waitFor(object metav1.Object, kind string, patience time.Duration, format string, args ...any) *delay {
	why := fmt.Sprintf("%s %s %s", kind, object.GetName(), fmt.Sprintf(format, args...))
	r.delays = append(r.delays, delay{why: why, patience: patience})
	return &r.delays[len(r.delays)-1]
}

// insistOn is waitFor for a state that cannot be copied.
func (r *review) insistOn(object metav1.Object, kind string, patience time.Duration, format string, args ...any) {
	r.waitFor(object, kind, patience, format, args...).fatal = true
}

// lastWarning returns the newest complaint about an object, as the end of a sentence.
func (r *review) lastWarning(object metav1.Object) (text string) {
	// An event's name ends in its time.
	for _, event := range only[*v1.Event](r.view) {
		if event.InvolvedObject.UID == object.GetUID() && event.Type == v1.EventTypeWarning {
			text = ": " + event.Message
		}
	}
	return text
}

func (r *review) pod(pod *v1.Pod) {
	_, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	switch {
	case len(pod.Spec.ResourceClaims) > 0, pod.Status.ExtendedResourceClaimStatus != nil:
		r.insistOn(pod, "Pod", 0, "has resource claims, whose devices only the scheduler can allocate; apply such pods to the running cluster")
	case pod.DeletionTimestamp != nil, slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer) && podutil.IsPodTerminal(pod):
		r.waitFor(pod, "Pod", forProgram, "is being cleared away")
	case pod.Status.Phase == v1.PodFailed && pod.Status.Reason != "" && len(pod.Status.ContainerStatuses) == 0:
		r.insistOn(pod, "Pod", 0, "is rejected by its node: %s", pod.Status.Message)
	case podutil.IsPodTerminal(pod), len(pod.Spec.SchedulingGates) > 0:
	case pod.Spec.NodeName == "" && scheduled == nil && pod.Spec.SchedulerName != v1.DefaultSchedulerName:
		r.waitFor(pod, "Pod", forRefusal, "waits for the scheduler %s", pod.Spec.SchedulerName)
	case pod.Spec.NodeName == "" && scheduled != nil && scheduled.Reason == v1.PodReasonUnschedulable:
		patience := forRefusal
		if strings.Contains(strings.ToLower(scheduled.Message), "volume") {
			patience = forController
		}
		r.insistOn(pod, "Pod", patience, "does not fit on any node: %s", scheduled.Message)
	default:
		r.containers(pod)
	}
}

func (r *review) containers(pod *v1.Pod) {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := ptr.Deref(c.State.Waiting, v1.ContainerStateWaiting{})
		if c.RestartCount >= 2 && !c.Ready && pod.Spec.RestartPolicy == v1.RestartPolicyAlways {
			r.insistOn(pod, "Pod", 0, "keeps restarting its container %s; \"kubeletsim explain\" shows why", c.Name)
		} else if strings.Contains(waiting.Reason, "Err") || strings.Contains(waiting.Reason, "Image") {
			r.insistOn(pod, "Pod", forRefusal, "cannot start its container %s: %s: %s", c.Name, waiting.Reason, waiting.Message)
		}
	}
	patience := forProgram + probeDelay(pod)
	switch {
	case pod.Status.Phase != v1.PodRunning:
		warning := r.lastWarning(pod)
		if strings.HasSuffix(warning, "not found") {
			// The manifest has been applied, so what it lacks will not come.
			patience = forController
		}
		r.insistOn(pod, "Pod", patience, "is still Pending%s", warning)
	case !podutil.IsPodReady(pod) && len(pod.Spec.ReadinessGates) > 0:
		r.waitFor(pod, "Pod", forRefusal+probeDelay(pod), "waits at a readiness gate")
	case !podutil.IsPodReady(pod):
		r.waitFor(pod, "Pod", patience, "is not Ready%s", r.lastWarning(pod))
	case pod.Spec.RestartPolicy != v1.RestartPolicyAlways:
		patience = forRefusal
		if runTime := r.stage.runTimeOf(pod, r.view); runTime > 0 {
			patience = runTime + forController
		}
		r.waitFor(pod, "Pod", patience, "has not finished")
	}
	r.attachments(pod)
}

// probeDelay is the longest that a healthy container's probes take to pass.
func probeDelay(pod *v1.Pod) time.Duration {
	var longest int32
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, probe := range []*v1.Probe{c.StartupProbe, c.ReadinessProbe} {
			if probe != nil {
				longest = max(longest, probe.InitialDelaySeconds+probe.PeriodSeconds*probe.SuccessThreshold)
			}
		}
	}
	return time.Duration(longest) * time.Second
}

// attachments matters for lean nodes, whose pods run without waiting for their volumes.
func (r *review) attachments(pod *v1.Pod) {
	if len(claimsOf(pod)) == 0 {
		return
	}
	for _, volume := range volumesOf(pod, r.view) {
		if volume.Spec.CSI == nil || !r.attaches(volume) {
			continue
		}
		attached := slices.ContainsFunc(only[*storagev1.VolumeAttachment](r.view), func(a *storagev1.VolumeAttachment) bool {
			return ptr.Deref(a.Spec.Source.PersistentVolumeName, "") == volume.Name && a.Status.Attached
		})
		if !attached {
			r.waitFor(volume, "PersistentVolume", forController, "is not attached")
		}
	}
}

// progress is how far a controller has come with a workload.
type progress struct {
	observed                int64
	wanted, have, available int32
	// lag is minReadySeconds.
	lag int32
}

func (r *review) workload(object runtime.Object) {
	switch o := object.(type) {
	case *appsv1.Deployment:
		s := &o.Status
		if o.Spec.Paused && s.ObservedGeneration >= o.Generation {
			return
		}
		r.replicas(o, "Deployment", progress{s.ObservedGeneration, *o.Spec.Replicas, s.Replicas, s.AvailableReplicas, o.Spec.MinReadySeconds})
	case *appsv1.ReplicaSet:
		s := &o.Status
		r.replicas(o, "ReplicaSet", progress{s.ObservedGeneration, *o.Spec.Replicas, s.Replicas, s.AvailableReplicas, o.Spec.MinReadySeconds})
	case *v1.ReplicationController:
		s := &o.Status
		r.replicas(o, "ReplicationController", progress{s.ObservedGeneration, *o.Spec.Replicas, s.Replicas, s.AvailableReplicas, o.Spec.MinReadySeconds})
	case *appsv1.StatefulSet:
		s := &o.Status
		r.replicas(o, "StatefulSet", progress{s.ObservedGeneration, *o.Spec.Replicas, s.Replicas, s.AvailableReplicas, o.Spec.MinReadySeconds})
	case *appsv1.DaemonSet:
		s := &o.Status
		r.replicas(o, "DaemonSet", progress{s.ObservedGeneration, s.DesiredNumberScheduled, s.CurrentNumberScheduled, s.NumberAvailable, o.Spec.MinReadySeconds})
	case *batchv1.Job:
		r.job(o)
	}
}

func (r *review) replicas(o metav1.Object, kind string, p progress) {
	switch {
	case p.observed < o.GetGeneration():
		r.insistOn(o, kind, forProgram, "has not been taken up by its controller%s", r.lastWarning(o))
	case p.have != p.wanted:
		// Its pods may have to come one by one, each when the last is available.
		patience := 2*forProgram + time.Duration(p.lag)*time.Second
		warning := r.lastWarning(o)
		if warning != "" {
			patience = forController
		}
		r.insistOn(o, kind, patience, "has %d of its %d pods%s", p.have, p.wanted, warning)
	case p.available != p.wanted:
		r.waitFor(o, kind, forController+time.Duration(p.lag)*time.Second, "has %d of its %d pods available", p.available, p.wanted)
	}
}

func (r *review) job(job *batchv1.Job) {
	switch {
	case jobutil.IsJobFinished(job), ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName:
	case ptr.Deref(job.Spec.Suspend, false) && len(job.Status.Conditions) > 0:
	case job.Status.Active+job.Status.Succeeded+job.Status.Failed == 0 && r.lastWarning(job) != "":
		r.insistOn(job, "Job", forController, "has no pods%s", r.lastWarning(job))
	case job.Status.Active == 0 || ptr.Deref(job.Status.Ready, 0) != job.Status.Active:
		r.waitFor(job, "Job", forController, "is not under way")
	}
}

// companion reviews the objects that controllers keep in step with the pods.
func (r *review) companion(object runtime.Object) {
	switch o := object.(type) {
	case *v1.Service:
		r.service(o)
	case *policyv1.PodDisruptionBudget:
		selector, err := metav1.LabelSelectorAsSelector(o.Spec.Selector)
		if err != nil {
			return
		}
		_, ready := r.serving(o.Namespace, selector, v1.IPFamilyUnknown)
		if o.Status.ObservedGeneration < o.Generation || int(o.Status.CurrentHealthy) != ready {
			r.waitFor(o, "PodDisruptionBudget", forController, "counts %d of %d healthy pods%s", o.Status.CurrentHealthy, ready, r.lastWarning(o))
		}
	case *autoscalingv2.HorizontalPodAutoscaler:
		r.autoscaler(o)
	case *v1.PersistentVolumeClaim:
		if o.Status.Phase != v1.ClaimBound && !r.waitsForPod(o) {
			r.waitFor(o, "PersistentVolumeClaim", forController, "is not bound%s", r.lastWarning(o))
		}
	case *v1.PersistentVolume:
		if o.Status.Phase == v1.VolumePending {
			r.waitFor(o, "PersistentVolume", forController, "is pending")
		}
	case *v1.ResourceQuota:
		if len(o.Status.Used) < len(o.Spec.Hard) {
			r.waitFor(o, "ResourceQuota", forController, "has not been counted")
		}
	case *v1.Secret:
		if o.Type == v1.SecretTypeServiceAccountToken && len(o.Data[v1.ServiceAccountTokenKey]) == 0 {
			r.waitFor(o, "Secret", forController, "has no token")
		}
	}
}

// serving counts the selected pods that have an address, of a family unless that is unknown, and those of them that are Ready.
func (r *review) serving(namespace string, selector labels.Selector, family v1.IPFamily) (all, ready int) {
	for _, pod := range r.pods {
		if pod.Namespace != namespace || pod.Status.PodIP == "" || podutil.IsPodTerminal(pod) || !selector.Matches(labels.Set(pod.Labels)) {
			continue
		}
		if family != v1.IPFamilyUnknown && addressOf(pod, family) == "" {
			continue
		}
		all++
		if podutil.IsPodReady(pod) {
			ready++
		}
	}
	return all, ready
}

func (r *review) service(service *v1.Service) {
	if len(service.Spec.Selector) == 0 || service.Spec.Type == v1.ServiceTypeExternalName {
		return
	}
	all, ready := 0, 0
	for _, family := range service.Spec.IPFamilies {
		allOfFamily, readyOfFamily := r.serving(service.Namespace, labels.SelectorFromSet(service.Spec.Selector), family)
		all += allOfFamily
		ready += readyOfFamily
	}
	sliced, listed, serving := false, 0, 0
	for _, slice := range only[*discoveryv1.EndpointSlice](r.view) {
		if !metav1.IsControlledBy(slice, service) {
			continue
		}
		sliced = true
		for _, endpoint := range slice.Endpoints {
			listed++
			if ptr.Deref(endpoint.Conditions.Serving, false) {
				serving++
			}
		}
	}
	if !sliced || listed != all || serving != ready {
		r.waitFor(service, "Service", forController, "has %d of its %d endpoints", serving, all)
	}
}

func (r *review) autoscaler(o *autoscalingv2.HorizontalPodAutoscaler) {
	index := slices.IndexFunc(o.Status.Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
		return c.Type == autoscalingv2.ScalingActive
	})
	switch {
	case index < 0:
		r.waitFor(o, "HorizontalPodAutoscaler", forController, "has not looked at its target%s", r.lastWarning(o))
	case o.Status.Conditions[index].Status != v1.ConditionTrue && r.stage.cluster.ServesMetrics():
		r.waitFor(o, "HorizontalPodAutoscaler", forRefusal, "is not active: %s", o.Status.Conditions[index].Message)
	case o.Status.CurrentReplicas < o.Status.DesiredReplicas:
		r.waitFor(o, "HorizontalPodAutoscaler", forController, "is scaling up")
	}
}

// waitsForPod reports whether a claim is one that only a pod's scheduling would bind.
func (r *review) waitsForPod(claim *v1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(only[*storagev1.StorageClass](r.view), func(class *storagev1.StorageClass) bool {
		return class.Name == ptr.Deref(claim.Spec.StorageClassName, "") &&
			ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	})
}
