package twin

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	revisionAnnotation = "deployment.kubernetes.io/revision"
	// distinctAnnotation keeps an old ReplicaSet's template from being equal to its Deployment's.
	distinctAnnotation = "twin.kubeletsim.dev/replica-set"
	hashLabel          = appsv1.DefaultDeploymentUniqueLabelKey
)

// deployment is one that the dump has, or that one of its ReplicaSets names.
type deployment struct {
	// selector is nil for a stand-in.
	selector labels.Selector
	template [sha256.Size]byte
	sets     []*replicaSet
	// current is the set that has the Deployment's template, if any does.
	current *replicaSet
}

// replicaSet is one that the dump has, or that one of its pods names.
type replicaSet struct {
	key
	standIn  bool
	labels   map[string]string
	template [sha256.Size]byte
	// replicas is no less than its active pods.
	replicas          int32
	revision, created int64
	// controlled is true if it names a controller, and owner is the Deployment that has or will adopt it.
	controlled bool
	owner      key
}

// templateDigest is equal for templates that the Deployment controller takes for equal.
func templateDigest(template corev1.PodTemplateSpec) [sha256.Size]byte {
	template.Labels = maps.Clone(template.Labels)
	delete(template.Labels, hashLabel)
	encoded, _ := json.Marshal(template) // What was decoded encodes again.
	return sha256.Sum256(encoded)
}

func (t *Twin) indexDeployment(k key, d *appsv1.Deployment) {
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	if err != nil || selector.Empty() {
		selector = labels.Nothing()
	}
	t.deployments[k] = &deployment{selector: selector, template: templateDigest(d.Spec.Template)}
}

func (t *Twin) indexReplicaSet(k key, rs *appsv1.ReplicaSet) {
	set := &replicaSet{key: k, template: templateDigest(rs.Spec.Template), replicas: *rs.Spec.Replicas, created: rs.CreationTimestamp.Unix()}
	set.revision, _ = strconv.ParseInt(rs.Annotations[revisionAnnotation], 10, 64)
	if ref := metav1.GetControllerOfNoCopy(rs); ref != nil {
		set.controlled = true
		set.owner = t.ownerKey(k.namespace, ref)
	} else {
		set.labels = rs.Labels
	}
	t.replicaSets[k] = set
}

// planDeployments gives each Deployment one current ReplicaSet: the one that has its pods.
func (t *Twin) planDeployments() {
	for k, f := range t.families {
		if k.GroupKind == replicaSetKind && f.model != (key{}) {
			t.replicaSets[k] = &replicaSet{key: k, standIn: true, labels: f.labels, created: f.newest().created}
		}
	}
	byNamespace := map[string][]key{}
	for _, k := range sortedKeys(t.deployments) {
		byNamespace[k.namespace] = append(byNamespace[k.namespace], k)
	}
	for _, k := range sortedKeys(t.replicaSets) {
		set := t.replicaSets[k]
		set.replicas = max(set.replicas, t.family(k).active())
		if !set.controlled {
			set.owner = t.adopterOf(set, byNamespace[k.namespace])
		}
		if set.owner.GroupKind == deploymentKind {
			d := ensure(t.deployments, set.owner)
			d.sets = append(d.sets, set)
		}
	}
	for k, d := range t.deployments {
		standIn := d.selector == nil
		candidates := slices.DeleteFunc(slices.Clone(d.sets), func(set *replicaSet) bool {
			return !standIn && !set.standIn && set.template != d.template
		})
		if len(candidates) == 0 {
			continue
		}
		d.current = slices.MaxFunc(candidates, func(a, b *replicaSet) int {
			return cmp.Or(compareFlags(a.replicas > 0, b.replicas > 0), cmp.Compare(a.revision, b.revision), cmp.Compare(a.created, b.created))
		})
		if standIn {
			d.template = d.current.template
			t.family(k).model = d.current.key
		}
		if f := t.family(d.current.key); d.current.standIn && f.labels[hashLabel] == "" {
			f.addLabel(hashLabel, string(derivedUID(d.current.key)))
		}
	}
}

// adopterOf returns the Deployment that would adopt a ReplicaSet, if there is one.
func (t *Twin) adopterOf(set *replicaSet, deployments []key) key {
	// The name tells in nearly all cases, which spares a search.
	namesake := key{deploymentKind, set.namespace, set.name[:max(strings.LastIndexByte(set.name, '-'), 0)]}
	adopts := func(k key) bool { return t.has(k) && t.deployments[k].selector.Matches(labels.Set(set.labels)) }
	if adopts(namesake) {
		return namesake
	}
	if i := slices.IndexFunc(deployments, adopts); i >= 0 {
		return deployments[i]
	}
	return key{}
}

// replicas returns how many pods its sets want, and whether a set other than the current one wants any.
func (d *deployment) replicas() (total int32, rolling bool) {
	for _, set := range d.sets {
		total += set.replicas
		rolling = rolling || set != d.current && set.replicas > 0
	}
	return total, rolling
}

func (t *Twin) adaptDeployment(k key, o *appsv1.Deployment) {
	d := t.deployments[k]
	t.adaptTemplate(k, &o.Spec.Template)
	total, rolling := d.replicas()
	switch surplus := total - *o.Spec.Replicas; {
	case rolling:
		o.Spec.Paused = true
		t.Report.add(changed, k, "paused in the middle of a rollout")
		// Even a paused Deployment scales its sets until they add up to its replicas and its surge.
		if update := o.Spec.Strategy.RollingUpdate; update != nil && surplus > 0 {
			update.MaxSurge = new(intstr.FromInt32(surplus))
		} else if update != nil {
			update.MaxSurge = new(intstr.FromInt32(0))
			update.MaxUnavailable = new(intstr.FromInt32(1))
		}
	case surplus > 0:
		o.Spec.Replicas = &total
		t.Report.add(changed, k, moreReplicas)
	}
	if set := d.current; set != nil && set.standIn {
		hash := t.family(set.key).labels[hashLabel]
		template := *o.Spec.Template.DeepCopy()
		template.Labels = with(template.Labels, hashLabel, hash)
		selector := o.Spec.Selector.DeepCopy()
		selector.MatchLabels = with(selector.MatchLabels, hashLabel, hash)
		t.emitStandIn(set.key, &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Labels: template.Labels, Generation: 1, OwnerReferences: t.controllerRef(k, "apps/v1")},
			Spec:       appsv1.ReplicaSetSpec{Replicas: &set.replicas, Selector: selector, Template: template, MinReadySeconds: o.Spec.MinReadySeconds},
		})
	}
}

// standInForReplicaSet writes one from its pod's template, unless it is to have its Deployment's.
func (t *Twin) standInForReplicaSet(k key, meta metav1.ObjectMeta, template corev1.PodTemplateSpec) {
	set := t.replicaSets[k]
	if d := t.deployments[set.owner]; d != nil {
		if d.current == set {
			return
		}
		meta.OwnerReferences = t.controllerRef(set.owner, "apps/v1")
		template.Annotations = with(template.Annotations, distinctAnnotation, k.name)
	}
	t.emitStandIn(k, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
		Replicas: &set.replicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
	}})
}

func (t *Twin) adaptReplicaSet(k key, o *appsv1.ReplicaSet) {
	set := t.replicaSets[k]
	t.adaptReplicas(k, o.Spec.Replicas)
	t.adaptTemplate(k, &o.Spec.Template)
	switch d := t.deployments[set.owner]; {
	case d == nil:
	case d.current != set && d.template == set.template:
		// Of equal sets the controller takes the oldest. They become equal when somebody blanks the values in a dump.
		o.Spec.Template.Annotations = with(o.Spec.Template.Annotations, distinctAnnotation, k.name)
	case d.current == set && d.selector == nil:
		t.standInForDeployment(set.owner, d, o)
	}
}

func (t *Twin) standInForDeployment(k key, d *deployment, model *appsv1.ReplicaSet) {
	spec := appsv1.DeploymentSpec{
		Selector: model.Spec.Selector.DeepCopy(), Template: *model.Spec.Template.DeepCopy(), MinReadySeconds: model.Spec.MinReadySeconds,
		RevisionHistoryLimit: new(int32(max(len(d.sets), 10))),
	}
	delete(spec.Selector.MatchLabels, hashLabel)
	delete(spec.Template.Labels, hashLabel)
	total, rolling := d.replicas()
	spec.Replicas = &total
	if rolling {
		// With this strategy, a paused Deployment leaves the sizes of its sets alone.
		spec.Paused = true
		spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	}
	t.emitStandIn(k, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Labels: spec.Template.Labels, Generation: 1}, Spec: spec})
}
