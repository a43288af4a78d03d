package scale

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
)

const (
	// runLabel is on all that a run makes, and indexLabel says which object it is part of.
	runLabel, indexLabel = "kubeletsim.dev/scale-run", "kubeletsim.dev/scale-index"
	rollAnnotation       = "scale.kubeletsim.dev/roll"
	readinessGate        = "scale.kubeletsim.dev/serving"

	// evictAfter takes the place of the default toleration of 5 minutes, so that a step sees evictions.
	evictAfter = 5
)

// DefaultTemplate returns the pod that is used if the user gives none.
func DefaultTemplate(t *Test) Template {
	spec := v1.PodSpec{Containers: []v1.Container{{Name: "app", Image: "registry.k8s.io/pause:3.10.2"}}}
	if t.FailsNodes {
		spec.Tolerations = []v1.Toleration{{
			Key: v1.TaintNodeUnreachable, Operator: v1.TolerationOpExists, Effect: v1.TaintEffectNoExecute, TolerationSeconds: new(int64(evictAfter)),
		}}
	}
	return Template{PodTemplateSpec: v1.PodTemplateSpec{Spec: spec}}
}

// NamesClaims reports whether the template refers to a claim that it does not make.
func (t Template) NamesClaims() bool {
	return slices.ContainsFunc(t.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// HasClaims reports whether a volume of the template is a claim, of either kind.
func (t Template) HasClaims() bool {
	return t.NamesClaims() || slices.ContainsFunc(t.Spec.Volumes, func(v v1.Volume) bool { return v.Ephemeral != nil })
}

// blueprint is one object of the load.
type blueprint struct {
	*Options
	*Cluster
	index int
}

func (c *Cluster) namespace(i int) string { return fmt.Sprint(c.ID, "-", i) }

func (c *Cluster) nodeName(i int) string { return (&nodespec.Shape{Group: c.Group}).Name(i % c.Nodes) }

func (b blueprint) labels() map[string]string {
	return map[string]string{runLabel: b.ID, indexLabel: strconv.Itoa(b.index)}
}

func (b blueprint) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: fmt.Sprint("load-", b.index), Namespace: b.namespace(b.index % b.Namespaces), Labels: b.labels()}
}

func (b blueprint) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: b.labels()}
}

// podTemplate has the restart policy that its controller demands.
func (b blueprint) podTemplate() v1.PodTemplateSpec {
	own := b.Template.DeepCopy()
	t := v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{}, Annotations: own.Annotations}, Spec: own.Spec}
	maps.Copy(t.Labels, own.Labels)
	maps.Copy(t.Labels, b.labels())
	if b.Test.kind.name != jobs.name {
		t.Spec.RestartPolicy = v1.RestartPolicyAlways
	} else if t.Spec.RestartPolicy != v1.RestartPolicyOnFailure {
		t.Spec.RestartPolicy = v1.RestartPolicyNever
	}
	if b.Confine {
		selector := map[string]string{}
		maps.Copy(selector, t.Spec.NodeSelector)
		selector[nodespec.GroupLabel], t.Spec.NodeSelector = b.Group, selector
		t.Spec.Tolerations = append(t.Spec.Tolerations, v1.Toleration{Key: nodespec.TaintKey, Operator: v1.TolerationOpExists})
	}
	return t
}

// statefulSet gives each pod a claim of its own for each that the template names.
func (b blueprint) statefulSet() runtime.Object {
	spec := appsv1.StatefulSetSpec{Replicas: new(int32(b.Replicas)), Selector: b.selector(), Template: b.podTemplate()}
	pod := &spec.Template.Spec
	claim := func(name string) {
		spec.VolumeClaimTemplates = append(spec.VolumeClaimTemplates, v1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: v1.PersistentVolumeClaimSpec{
				StorageClassName: new(csi.ClassName), AccessModes: []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce},
				Resources: v1.VolumeResourceRequirements{Requests: v1.ResourceList{v1.ResourceStorage: apiresource.MustParse("1Gi")}},
			},
		})
	}
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(v v1.Volume) bool {
		if v.PersistentVolumeClaim != nil {
			claim(v.Name)
		}
		return v.PersistentVolumeClaim != nil
	})
	if b.Test.Claims && !b.Template.HasClaims() {
		const name = "scale-data"
		claim(name)
		pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, v1.VolumeMount{Name: name, MountPath: "/" + name})
	}
	return &appsv1.StatefulSet{ObjectMeta: b.meta(), Spec: spec}
}

func (b blueprint) deployment() runtime.Object {
	return &appsv1.Deployment{ObjectMeta: b.meta(), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(b.Replicas)), Selector: b.selector(), Template: b.podTemplate(),
	}}
}

// job never completes: a pod that ends is counted and replaced, so the load stays in place.
func (b blueprint) job() runtime.Object {
	return &batchv1.Job{ObjectMeta: b.meta(), Spec: batchv1.JobSpec{
		Parallelism: new(int32(b.Replicas)), Completions: new(int32(math.MaxInt32)), BackoffLimit: new(int32(math.MaxInt32)),
		// Otherwise a deleted pod counts as failed however it exits, and the Job backs off.
		PodReplacementPolicy: new(batchv1.Failed), Template: b.podTemplate(),
	}}
}

func (b blueprint) daemonSet() runtime.Object {
	t := b.podTemplate()
	if b.Replicas < b.Nodes {
		hosts := v1.NodeSelectorRequirement{Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn}
		for i := range b.Replicas {
			hosts.Values = append(hosts.Values, b.nodeName(b.index*b.Replicas+i))
		}
		required := ensure(&ensure(&ensure(&t.Spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution)
		if len(required.NodeSelectorTerms) == 0 {
			required.NodeSelectorTerms = make([]v1.NodeSelectorTerm, 1)
		}
		for i := range required.NodeSelectorTerms {
			term := &required.NodeSelectorTerms[i]
			term.MatchExpressions = append(term.MatchExpressions, hosts)
		}
	}
	spec := appsv1.DaemonSetSpec{Selector: b.selector(), Template: t}
	// One node at a time would make a roll last as long as the cluster is large.
	spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("25%"))}
	return &appsv1.DaemonSet{ObjectMeta: b.meta(), Spec: spec}
}

func ensure[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

func (b blueprint) service() runtime.Object {
	return &v1.Service{ObjectMeta: b.meta(), Spec: v1.ServiceSpec{Selector: b.labels(), Ports: []v1.ServicePort{{Port: 80}}}}
}

// barePod is one of a Service's. A readiness gate lets the test decide whether it is ready, whatever its probes.
func (b blueprint) barePod(replica int) *v1.Pod {
	t := b.podTemplate()
	pod := &v1.Pod{ObjectMeta: t.ObjectMeta, Spec: t.Spec}
	pod.Name, pod.Namespace = fmt.Sprint(b.meta().Name, "-", replica), b.meta().Namespace
	pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, v1.PodReadinessGate{ConditionType: readinessGate})
	return pod
}
