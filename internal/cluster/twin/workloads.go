package twin

import (
	"cmp"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
)

const moreReplicas = "given as many replicas as they have pods"

// adaptReplicas keeps a controller from deleting a pod as one too many. The lists of a dump are not from one moment.
func (t *Twin) adaptReplicas(k key, replicas *int32) {
	switch active := t.family(k).active(); {
	case active > *replicas:
		*replicas = active
		t.Report.add(changed, k, moreReplicas)
	case active < *replicas:
		t.Report.add(noted, k, "they have fewer pods than they want, and will make more")
	}
}

// adaptTemplate sees to it that a workload can replace its pods. It changes equal templates alike.
func (t *Twin) adaptTemplate(k key, template *corev1.PodTemplateSpec) {
	spec := &template.Spec
	t.needReferences(k.namespace, spec)
	// The real nodes allowed these. Ours would reject each new pod, for ever.
	if context := spec.SecurityContext; context != nil {
		all := len(context.Sysctls)
		context.Sysctls = slices.DeleteFunc(context.Sysctls, func(s corev1.Sysctl) bool { return !kubelet.IsSafeSysctl(s.Name) })
		if len(context.Sysctls) < all {
			t.Report.add(changed, k, "their templates have lost their unsafe sysctls")
		}
	}
	if spec.SchedulerName != corev1.DefaultSchedulerName {
		t.Report.add(noted, k, "their new pods stay Pending, unless you run the scheduler that they name")
	}
	if len(spec.ReadinessGates) > 0 {
		t.Report.add(noted, k, "their new pods have readiness gates, which nothing in the twin opens")
	}
}

func (t *Twin) adaptJob(k key, job *batchv1.Job) {
	t.adaptTemplate(k, &job.Spec.Template)
	if job.Spec.TTLSecondsAfterFinished != nil || job.Spec.ActiveDeadlineSeconds != nil {
		job.Spec.TTLSecondsAfterFinished = nil
		job.Spec.ActiveDeadlineSeconds = nil
		t.Report.add(changed, k, "they have lost their deadlines and TTLs")
	}
	if active := t.family(k).active(); active > *job.Spec.Parallelism {
		job.Spec.Parallelism = &active
	}
	t.standInForCronJob(k, job)
}

func (t *Twin) adaptCronJob(k key, cronJob *batchv1.CronJob) {
	spec := &cronJob.Spec
	t.adaptTemplate(k, &spec.JobTemplate.Spec.Template)
	if !*spec.Suspend {
		spec.Suspend = new(true)
		t.Report.add(changed, k, "suspended")
	}
	// Even a suspended CronJob deletes the Jobs that are beyond its limits.
	jobs := int32(len(t.family(k).children))
	if jobs > min(*spec.SuccessfulJobsHistoryLimit, *spec.FailedJobsHistoryLimit) {
		spec.SuccessfulJobsHistoryLimit = new(max(jobs, *spec.SuccessfulJobsHistoryLimit))
		spec.FailedJobsHistoryLimit = new(max(jobs, *spec.FailedJobsHistoryLimit))
	}
}

// adaptAutoscaler keeps it from scaling down pods that are idle only because they are simulated.
func (t *Twin) adaptAutoscaler(k key, autoscaler *autoscalingv2.HorizontalPodAutoscaler) {
	spec := &autoscaler.Spec
	spec.Behavior = cmp.Or(spec.Behavior, &autoscalingv2.HorizontalPodAutoscalerBehavior{})
	for _, rules := range []**autoscalingv2.HPAScalingRules{&spec.Behavior.ScaleUp, &spec.Behavior.ScaleDown} {
		*rules = cmp.Or(*rules, &autoscalingv2.HPAScalingRules{})
		(*rules).SelectPolicy = new(autoscalingv2.DisabledPolicySelect)
	}
	// Its limits hold whatever its policies say.
	if d := t.deployments[key{deploymentKind, k.namespace, spec.ScaleTargetRef.Name}]; d != nil && spec.ScaleTargetRef.Kind == deploymentKind.Kind {
		total, _ := d.replicas()
		spec.MaxReplicas = max(spec.MaxReplicas, total)
	}
	t.Report.add(changed, k, "their scaling is disabled")
}
