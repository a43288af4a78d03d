package podspec

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// Resources are the sums over a pod's containers.
type Resources struct {
	// Effective is what the pod asks for as a whole.
	Effective *v1.ResourceRequirements
	// Cgroup is what a kubelet reads back from a running pod's cgroup: CPU and
	// memory only. Where the cgroup has no limit, the kubelet goes on showing the
	// sum. It is the same pointer as Effective if they are equal.
	Cgroup *v1.ResourceRequirements
	// Demand is Effective.Requests and one pod, in the order in which admission checks them.
	Demand []Amount
	// MemoryLimit is that of the pod's cgroup, in bytes, or 0 if it has none.
	MemoryLimit int64
	// StorageLimit is nil unless a container has a limit on ephemeral storage.
	StorageLimit *resource.Quantity
}

// Amount is a quantity as admission counts it: CPU in millicores, all else in units.
type Amount struct {
	Name  v1.ResourceName
	Value int64
}

// Amounts converts a resource list, in the order in which admission checks it.
func Amounts(list v1.ResourceList) []Amount {
	first := []v1.ResourceName{v1.ResourcePods, v1.ResourceCPU, v1.ResourceMemory, v1.ResourceEphemeralStorage}
	amounts := make([]Amount, 0, len(list))
	for _, name := range append(first, slices.Sorted(maps.Keys(list))...) {
		_, listed := list[name]
		if _, seen := Find(amounts, name); !listed || seen {
			continue
		}
		amounts = append(amounts, Amount{name, ValueOf(list, name)})
	}
	return amounts
}

// ValueOf returns the Value of one resource's Amount, or 0.
func ValueOf(list v1.ResourceList, name v1.ResourceName) int64 {
	q := list[name]
	if name == v1.ResourceCPU {
		return q.MilliValue()
	}
	return q.Value()
}

// Find returns the amount of one resource, and whether it is listed.
func Find(amounts []Amount, name v1.ResourceName) (int64, bool) {
	for _, a := range amounts {
		if a.Name == name {
			return a.Value, true
		}
	}
	return 0, false
}

// minShares is the CPU request, in millicores, that a cgroup cannot tell from none.
const minShares = 2

func sumResources(spec *v1.PodSpec) Resources {
	pod := &v1.Pod{Spec: *spec}
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	limits := resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})

	cgroup := &v1.ResourceRequirements{Requests: v1.ResourceList{}, Limits: v1.ResourceList{}}
	if spec.Resources != nil {
		maps.Copy(cgroup.Requests, spec.Resources.Requests)
		maps.Copy(cgroup.Limits, spec.Resources.Limits)
	}
	if cpu := requests[v1.ResourceCPU]; cpu.MilliValue() > minShares {
		cgroup.Requests[v1.ResourceCPU] = cpu
	}
	if memory, ok := requests[v1.ResourceMemory]; ok {
		cgroup.Requests[v1.ResourceMemory] = memory
	}
	for _, name := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory} {
		if limit, ok := limits[name]; ok {
			cgroup.Limits[name] = limit
		}
	}
	effective := &v1.ResourceRequirements{Requests: requests, Limits: limits}
	if equality.Semantic.DeepEqual(cgroup, effective) {
		cgroup = effective
	}
	sums := Resources{
		Effective: effective,
		Cgroup:    cgroup,
		Demand:    append([]Amount{{v1.ResourcePods, 1}}, Amounts(requests)...),
	}
	if limitsMemory(spec) {
		sums.MemoryLimit = limits.Memory().Value()
	}
	if limit, set := limits[v1.ResourceEphemeralStorage]; set {
		sums.StorageLimit = &limit
	}
	return sums
}

// limitsMemory reports whether the pod has a limit on memory, or each of its containers has.
func limitsMemory(spec *v1.PodSpec) bool {
	if spec.Resources != nil && !spec.Resources.Limits.Memory().IsZero() {
		return true
	}
	unlimited := func(c v1.Container) bool { return c.Resources.Limits.Memory().IsZero() }
	return !slices.ContainsFunc(spec.InitContainers, unlimited) && !slices.ContainsFunc(spec.Containers, unlimited)
}

// SameResources reports whether going from t to other is no resize.
func (t *Template) SameResources(other *Template) bool {
	if t == other {
		return true
	}
	for i := range t.Inits + t.Regulars {
		if !t.Containers[i].SameResources(&other.Containers[i]) {
			return false
		}
	}
	return t.SamePodLevel(other)
}

// SamePodLevel reports whether two versions have the same resources for the pod as a whole.
func (t *Template) SamePodLevel(other *Template) bool {
	return t.Spec.Resources == other.Spec.Resources || equality.Semantic.DeepEqual(t.Spec.Resources, other.Spec.Resources)
}

// WithResourcesOf returns t as it runs while a resize away from allocated waits.
func (t *Template) WithResourcesOf(allocated *Template) *Template {
	return t.Derive(func(i int, c *v1.Container) {
		if i < len(allocated.Containers) {
			c.Resources = allocated.Containers[i].Resources
		}
	}, allocated.Spec.Resources)
}

// SameResources reports whether two versions of a container have the same CPU and memory.
func (c *Container) SameResources(other *Container) bool {
	return !c.Resized(other, v1.ResourceCPU) && !c.Resized(other, v1.ResourceMemory)
}

// Resized reports whether two versions of a container differ in one resource.
func (c *Container) Resized(other *Container, name v1.ResourceName) bool {
	a, b := &c.Resources, &other.Resources
	return a != b && (!a.Requests[name].Equal(b.Requests[name]) || !a.Limits[name].Equal(b.Limits[name]))
}

// inheritLimits gives the container its pod's limits where it has none of its own.
// Its status shows them only if it has some limit itself.
// It mirrors convertToAPIContainerStatuses in pkg/kubelet/kubelet_pods.go.
func (c *Container) inheritLimits(pod *v1.ResourceRequirements) {
	c.Shown = &c.Resources
	if pod == nil {
		return
	}
	c.podLimits = pod.Limits
	if len(c.Resources.Limits) == 0 {
		return
	}
	c.Shown = c.Resources.DeepCopy()
	for _, name := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory} {
		if ValueOf(c.Resources.Limits, name) == 0 && ValueOf(pod.Limits, name) != 0 {
			c.Shown.Limits[name] = pod.Limits[name]
		}
	}
}

// Limit returns the Value of the limit that holds for the container: its own, or else its pod's, or else 0.
// It mirrors GetLimits in pkg/kubelet/util/util.go.
func (c *Container) Limit(name v1.ResourceName) int64 {
	return cmp.Or(ValueOf(c.Resources.Limits, name), ValueOf(c.podLimits, name))
}

// CgroupDiffers is Resized, with the limit that the container inherits.
// It mirrors containerResourcesFromRequirements in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (c *Container) CgroupDiffers(other *Container, name v1.ResourceName) bool {
	return c != other && (c.Limit(name) != other.Limit(name) || !c.Resources.Requests[name].Equal(other.Resources.Requests[name]))
}

// SameCgroup reports whether a running container needs no resize to become the other version.
func (c *Container) SameCgroup(other *Container) bool {
	return !c.CgroupDiffers(other, v1.ResourceCPU) && !c.CgroupDiffers(other, v1.ResourceMemory)
}

// CgroupWhile returns Cgroup as a kubelet shows it while another version is allocated.
// No cgroup holds a request for memory, so that is the allocated one at once.
func (t *Template) CgroupWhile(allocated *Template) *v1.ResourceRequirements {
	memory, requested := allocated.Cgroup.Requests[v1.ResourceMemory]
	if !requested || memory.Equal(t.Cgroup.Requests[v1.ResourceMemory]) {
		return t.Cgroup
	}
	shown := &v1.ResourceRequirements{Requests: v1.ResourceList{}, Limits: t.Cgroup.Limits}
	maps.Copy(shown.Requests, t.Cgroup.Requests)
	shown.Requests[v1.ResourceMemory] = memory
	return shown
}

// WithoutCgroup returns what is left of Cgroup when there is none to read.
func (t *Template) WithoutCgroup() *v1.ResourceRequirements {
	shown := &v1.ResourceRequirements{Requests: v1.ResourceList{}}
	if own := t.Spec.Resources; own != nil {
		shown.Limits = own.Limits
		maps.Copy(shown.Requests, own.Requests)
	}
	if memory, requested := t.Cgroup.Requests[v1.ResourceMemory]; requested {
		shown.Requests[v1.ResourceMemory] = memory
	}
	return shown
}

// WithoutShares returns Cgroup as it reads once the cgroup has the least share of the CPU.
func (t *Template) WithoutShares() *v1.ResourceRequirements {
	return &v1.ResourceRequirements{Requests: t.WithoutCgroup().Requests, Limits: t.Cgroup.Limits}
}
