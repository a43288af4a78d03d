package twin

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
)

// standInFor writes the missing workloads of which a pod is the model. Each
// wants just the pods that it has, and replaces one that is evicted.
func (t *Twin) standInFor(k key, pod *corev1.Pod) {
	for _, ref := range pod.OwnerReferences {
		owner := t.ownerKey(k.namespace, &ref)
		f := t.family(owner)
		if f.model != k {
			continue
		}
		template := templateOf(pod, f)
		t.adaptTemplate(owner, &template)
		selector := &metav1.LabelSelector{MatchLabels: f.labels}
		meta := metav1.ObjectMeta{Labels: f.labels, Generation: 1}
		switch owner.GroupKind {
		case replicaSetKind:
			t.standInForReplicaSet(owner, meta, template)
		case controllerKind:
			t.emitStandIn(owner, &corev1.ReplicationController{ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{
				Replicas: new(f.active()), Selector: f.labels, Template: &template,
			}})
		case statefulSetKind:
			t.emitStandIn(owner, &appsv1.StatefulSet{ObjectMeta: meta, Spec: statefulSetSpec(owner, f, pod, template)})
		case daemonSetKind:
			t.pinToNodes(&template.Spec, f)
			t.emitStandIn(owner, &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
				Selector: selector, Template: template, UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
			}})
		case jobKind:
			// One with no active pods stays idle. Its back-off limit is beyond any pod's restarts.
			t.emitStandIn(owner, &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
				Parallelism: new(f.active()), Completions: new(max(f.active(), 1)), BackoffLimit: new(int32(1 << 30)),
				ManualSelector: new(true), Selector: selector, Template: template,
			}})
		}
	}
}

// templateOf undoes what admission and the scheduler did to a pod.
func templateOf(pod *corev1.Pod, f *family) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{Spec: *pod.Spec.DeepCopy()}
	template.Labels = f.labels
	template.Annotations = maps.Clone(pod.Annotations)
	maps.DeleteFunc(template.Annotations, func(name, _ string) bool { return !behavior.IsSetting(name) })
	spec := &template.Spec
	spec.NodeName = ""
	spec.Priority = nil
	spec.PreemptionPolicy = nil
	spec.Overhead = nil
	spec.EphemeralContainers = nil
	spec.ActiveDeadlineSeconds = nil
	// Those who would open these gates, or schedule by another name, are not in the twin.
	spec.SchedulingGates = nil
	spec.ReadinessGates = nil
	spec.SchedulerName = corev1.DefaultSchedulerName
	// The API server has merged these keys into the selectors, and refuses to do so twice.
	for i := range spec.TopologySpreadConstraints {
		constraint := &spec.TopologySpreadConstraints[i]
		constraint.MatchLabelKeys = slices.DeleteFunc(constraint.MatchLabelKeys, func(name string) bool {
			return constraint.LabelSelector != nil &&
				slices.ContainsFunc(constraint.LabelSelector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == name })
		})
	}
	if affinity := spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		dropLabelKeys(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity := spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		dropLabelKeys(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return template
}

func dropLabelKeys(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
	drop := func(term *corev1.PodAffinityTerm) {
		term.MatchLabelKeys = nil
		term.MismatchLabelKeys = nil
	}
	for i := range required {
		drop(&required[i])
	}
	for i := range preferred {
		drop(&preferred[i].PodAffinityTerm)
	}
}

// ordinals returns the numbers of a StatefulSet's pods, or of those that pass a test.
func ordinals(set key, f *family, test func(member) bool) (numbers []int32) {
	for _, pod := range f.pods {
		number, err := strconv.ParseUint(strings.TrimPrefix(pod.name, set.name+"-"), 10, 30)
		if err == nil && test(pod) {
			numbers = append(numbers, int32(number))
		}
	}
	return numbers
}

func isActive(pod member) bool { return pod.active }

// statefulSetSpec takes the claims that are named after the model for those of templates.
func statefulSetSpec(set key, f *family, model *corev1.Pod, template corev1.PodTemplateSpec) appsv1.StatefulSetSpec {
	spec := appsv1.StatefulSetSpec{
		Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: f.labels}, ServiceName: model.Spec.Subdomain,
		PodManagementPolicy: appsv1.ParallelPodManagement, UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
	}
	if numbers := ordinals(set, f, func(member) bool { return true }); numbers != nil {
		spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: slices.Min(numbers)}
		spec.Replicas = new(slices.Max(numbers) - slices.Min(numbers) + 1)
	}
	template.Spec.Hostname = ""
	template.Spec.Volumes = slices.DeleteFunc(template.Spec.Volumes, func(volume corev1.Volume) bool {
		if volume.PersistentVolumeClaim == nil || volume.PersistentVolumeClaim.ClaimName != volume.Name+"-"+model.Name {
			return false
		}
		spec.VolumeClaimTemplates = append(spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: volume.Name}, Spec: standInClaimSpec(),
		})
		return true
	})
	spec.Template = template
	return spec
}

// pinToNodes gives a DaemonSet just the nodes that have its pods, since those pods do not show its own affinity.
func (t *Twin) pinToNodes(spec *corev1.PodSpec, f *family) {
	var hosts []string
	for _, pod := range f.pods {
		if n := t.nodes.byName[pod.node]; n != nil {
			hosts = append(hosts, n.hostname)
		}
	}
	slices.Sort(hosts)
	// A term that asks for nothing matches no node.
	var term corev1.NodeSelectorTerm
	if hosts != nil {
		term.MatchExpressions = []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: slices.Compact(hosts)}}
	}
	spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
	}}
	spec.NodeSelector = nil
	spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

// standInForCronJob writes the missing CronJob of which a Job is the model.
func (t *Twin) standInForCronJob(k key, job *batchv1.Job) {
	for _, ref := range job.OwnerReferences {
		owner := t.ownerKey(k.namespace, &ref)
		f := t.family(owner)
		if f.model != k {
			continue
		}
		template := corev1.PodTemplateSpec{Spec: job.Spec.Template.Spec}
		history := new(int32(len(f.children)))
		t.emitStandIn(owner, &batchv1.CronJob{Spec: batchv1.CronJobSpec{
			Schedule: "@yearly", Suspend: new(true), SuccessfulJobsHistoryLimit: history, FailedJobsHistoryLimit: history,
			JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: template}},
		}})
	}
}
