package twin

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A StatefulSet or DaemonSet knows its pods' template by the name of a
// ControllerRevision, whose bytes it compares with its own template's. Redaction
// and another version's defaults change those bytes, and a dump may have no
// revisions at all. So the current revision keeps its name, and is made anew.

const templateGenerationLabel = "pod-template-generation"

// history is what is known of a set's revisions.
type history struct {
	// updateRevision is how the set's pods name the revision that has its template.
	updateRevision string
	// generation is a DaemonSet's other name for its template.
	generation string
	// latest is the revision in the dump with the highest number.
	latest       string
	latestNumber int64
}

// revisionName undoes the difference that a DaemonSet's pods carry only the end of the name.
func revisionName(set key, label string) string {
	if set.GroupKind == daemonSetKind {
		return set.name + "-" + label
	}
	return label
}

func (t *Twin) indexRevision(revision *appsv1.ControllerRevision) {
	ref := metav1.GetControllerOfNoCopy(revision)
	if ref == nil {
		return
	}
	set := t.ownerKey(revision.Namespace, ref)
	if f := t.family(set); revision.Revision >= f.latestNumber {
		f.latest = strings.TrimPrefix(revision.Name, revisionName(set, ""))
		f.latestNumber = revision.Revision
	}
}

func (t *Twin) indexDaemonSet(k key, set *appsv1.DaemonSet) {
	t.family(k).generation = set.Annotations[appsv1.DeprecatedTemplateGeneration]
	t.nodes.indexDaemonSet(k, &set.Spec.Template.Spec)
}

func (t *Twin) planRevisions() {
	for k, f := range t.families {
		if k.GroupKind != statefulSetKind && k.GroupKind != daemonSetKind || !t.has(k) || len(f.pods) == 0 {
			f.updateRevision = ""
			continue
		}
		if i := slices.IndexFunc(f.pods, f.ofThisGeneration); i >= 0 {
			f.updateRevision = f.pods[i].revision
		}
		f.updateRevision = cmp.Or(f.updateRevision, f.latest, f.newest().revision, string(derivedUID(k)))
		f.addLabel(appsv1.ControllerRevisionHashLabelKey, f.updateRevision)
	}
}

func (f *family) ofThisGeneration(pod member) bool {
	return pod.generation != "" && pod.generation == f.generation
}

func (f *family) outdated(pod member) bool {
	return pod.active && pod.revision != "" && pod.revision != f.updateRevision && !f.ofThisGeneration(pod)
}

func (t *Twin) isCurrentRevision(revision *appsv1.ControllerRevision) bool {
	ref := metav1.GetControllerOfNoCopy(revision)
	if ref == nil {
		return false
	}
	set := t.ownerKey(revision.Namespace, ref)
	current := t.family(set).updateRevision
	return current != "" && revision.Name == revisionName(set, current)
}

// writeRevision mirrors getPatch in the controllers of both kinds.
func (t *Twin) writeRevision(set key, template *corev1.PodTemplateSpec) {
	f := t.family(set)
	if f.updateRevision == "" {
		return
	}
	// What was decoded converts and encodes again.
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	fields["$patch"] = "replace"
	patch, _ := json.Marshal(map[string]any{"spec": map[string]any{"template": fields}})
	k := key{revisionKind, set.namespace, revisionName(set, f.updateRevision)}
	revision := &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: k.namespace, Name: k.name, UID: t.uidOf(k), CreationTimestamp: t.now, OwnerReferences: t.controllerRef(set, "apps/v1"),
			Labels: with(template.Labels, appsv1.ControllerRevisionHashLabelKey, f.updateRevision),
		},
		Data:     runtime.RawExtension{Raw: patch},
		Revision: f.latestNumber,
	}
	if f.latest != f.updateRevision {
		revision.Revision++
	}
	if t.has(k) {
		t.emit(revision)
	} else {
		t.emitStandIn(k, revision)
	}
}

func (t *Twin) adaptStatefulSet(k key, set *appsv1.StatefulSet) {
	f := t.family(k)
	t.adaptTemplate(k, &set.Spec.Template)
	t.writeRevision(k, &set.Spec.Template)
	start := cmp.Or(set.Spec.Ordinals, &appsv1.StatefulSetOrdinals{}).Start
	if numbers := ordinals(k, f, isActive); numbers != nil && slices.Max(numbers)-start >= *set.Spec.Replicas {
		set.Spec.Replicas = new(slices.Max(numbers) - start + 1)
		t.Report.add(changed, k, moreReplicas)
	}
	strategy := &set.Spec.UpdateStrategy
	outdated := ordinals(k, f, f.outdated)
	if outdated == nil || strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return
	}
	partition := slices.Max(outdated) - start + 1
	strategy.RollingUpdate = cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
	if has := strategy.RollingUpdate.Partition; has == nil || *has < partition {
		strategy.RollingUpdate.Partition = &partition
		t.Report.add(changed, k, "given a partition in the middle of a rollout")
	}
}

func (t *Twin) adaptDaemonSet(k key, set *appsv1.DaemonSet) {
	f := t.family(k)
	t.adaptTemplate(k, &set.Spec.Template)
	t.writeRevision(k, &set.Spec.Template)
	if set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType && slices.ContainsFunc(f.pods, f.outdated) {
		set.Spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType}
		t.Report.add(changed, k, "set to OnDelete in the middle of a rollout")
	}
}
