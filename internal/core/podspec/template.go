package podspec

import (
	"iter"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
)

// Template is a normalised pod spec, with all that can be worked out from it once.
type Template struct {
	Spec v1.PodSpec
	QOS  v1.PodQOSClass
	// Containers lists the init, regular and ephemeral containers, in that order
	// and each in the spec's. A container keeps its index for the life of its pod; see Pod.InOrderOf.
	Containers []Container
	// Inits and Regulars count the first two kinds. Sidecars are init containers.
	Inits, Regulars int
	// Volumes are those that a container uses; the kubelet ignores the others.
	Volumes []Volume
	// ImageVolumes has each volume of that kind, used or not, as a container with only a name and an image.
	ImageVolumes []Container
	Refs         []Ref
	// PullSecrets are indices in Refs.
	PullSecrets []int
	Resources

	// ReadsMetadata is true if the downward API shows labels or annotations.
	ReadsMetadata bool
	// CanRestartAll is true if a rule can restart all containers.
	CanRestartAll bool
	HasProbes     bool

	behaviors *behavior.Pod
	// reorders is the template of which this one has the ephemeral containers in another order, or nil.
	reorders *Template
	// programMemory and programWork are what the programs that it holds have cost.
	programMemory, programWork int
}

// systemCritical is the lowest priority of a critical pod.
const systemCritical = 2_000_000_000

func compile(spec v1.PodSpec, qos v1.PodQOSClass, behaviors *behavior.Pod) *Template {
	t := &Template{Spec: spec, QOS: qos, behaviors: behaviors, Inits: len(spec.InitContainers), Regulars: len(spec.Containers)}
	// Volumes and claims first: their indices must survive a new ephemeral container.
	t.compileVolumes()
	t.compileResourceClaims()
	for _, secret := range spec.ImagePullSecrets {
		if secret.Name != "" {
			t.PullSecrets = append(t.PullSecrets, t.addRef(Ref{Kind: Secret, Name: secret.Name}))
		}
	}
	for c := range containers(&t.Spec) {
		// These come late, since a pod pays for each index up to the last that it reads.
		if t.Containers = append(t.Containers, t.compileContainer(c, len(t.Containers))); len(t.Containers) == t.Inits+t.Regulars {
			t.compileOnDemand()
		}
	}
	t.Resources = sumResources(&t.Spec)
	return t
}

// Derive returns a template that differs from t by edit. It is for the rare pod
// that runs on something other than its spec, and is not shared.
func (t *Template) Derive(edit func(index int, c *v1.Container), podLevel *v1.ResourceRequirements) *Template {
	spec := t.Spec.DeepCopy()
	spec.Resources = podLevel
	i := 0
	for c := range containers(spec) {
		edit(i, c)
		i++
	}
	return compile(*spec, t.QOS, t.behaviors)
}

// Regular returns the regular containers.
func (t *Template) Regular() []Container { return t.Containers[t.Inits : t.Inits+t.Regulars] }

// HasSidecars reports whether some init container runs on.
func (t *Template) HasSidecars() bool {
	return slices.ContainsFunc(t.Containers[:t.Inits], func(c Container) bool { return c.Kind == Sidecar })
}

// indexOf returns the place in Containers of the one with that name, or nil.
func (t *Template) indexOf(name string) *int {
	i := slices.IndexFunc(t.Containers, func(c Container) bool { return c.Name == name })
	if i < 0 {
		return nil
	}
	return &i
}

// SharesProcesses reports whether the containers are in the PID namespace of their sandbox.
func (t *Template) SharesProcesses() bool { return ptr.Deref(t.Spec.ShareProcessNamespace, false) }

// Priority returns the pod's priority.
func (t *Template) Priority() int32 { return ptr.Deref(t.Spec.Priority, 0) }

// Critical reports whether the pod may preempt others and is safe from eviction.
func (t *Template) Critical() bool { return t.Priority() >= systemCritical }

// GraceSeconds returns the spec's termination grace period.
func (t *Template) GraceSeconds() int64 {
	return ptr.Deref(t.Spec.TerminationGracePeriodSeconds, v1.DefaultTerminationGracePeriodSeconds)
}

func (t *Template) noteField(field *v1.ObjectFieldSelector) {
	if field != nil && slices.ContainsFunc([]string{"metadata.labels", "metadata.annotations"}, func(prefix string) bool {
		return strings.HasPrefix(field.FieldPath, prefix)
	}) {
		t.ReadsMetadata = true
	}
}

// containers yields a spec's containers in the order of Template.Containers.
func containers(spec *v1.PodSpec) iter.Seq[*v1.Container] {
	return func(yield func(*v1.Container) bool) {
		for _, list := range [][]v1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
		for i := range spec.EphemeralContainers {
			if !yield((*v1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon)) {
				return
			}
		}
	}
}
