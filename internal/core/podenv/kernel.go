package podenv

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

// cgroupRoot is where a container sees its own cgroup.
const cgroupRoot = "/sys/fs/cgroup"

const (
	// cpuPeriod and minQuota are in microseconds.
	cpuPeriod, minQuota  = 100_000, 1000
	minShares, maxShares = 2, 262_144
)

// CgroupFile returns the value in one of the files that show a container's resources, or "" for any other name.
// A node is not said to have one version of cgroups, so the files of both are there.
// It mirrors calculateLinuxResources in pkg/kubelet/kuberuntime/kuberuntime_container_linux.go.
func CgroupFile(c *podspec.Container, name string) string {
	file, inside := shell.Within(name, cgroupRoot)
	if !inside {
		return ""
	}
	switch file {
	case "/memory.max":
		return memoryLimit(c, "max")
	case "/memory/memory.limit_in_bytes":
		return memoryLimit(c, strconv.FormatInt(wholePages(math.MaxInt64), 10))
	case "/cpu.max":
		return cpuQuota(c, "max") + " " + strconv.Itoa(cpuPeriod)
	case "/cpu/cpu.cfs_quota_us", "/cpu,cpuacct/cpu.cfs_quota_us":
		return cpuQuota(c, "-1")
	case "/cpu/cpu.cfs_period_us", "/cpu,cpuacct/cpu.cfs_period_us":
		return strconv.Itoa(cpuPeriod)
	case "/cpu.weight":
		return strconv.FormatInt(cpuWeight(cpuShares(c)), 10)
	case "/cpu/cpu.shares", "/cpu,cpuacct/cpu.shares":
		return strconv.FormatInt(cpuShares(c), 10)
	}
	return ""
}

func wholePages(bytes int64) int64 { return bytes / shell.PageSize * shell.PageSize }

func memoryLimit(c *podspec.Container, none string) string {
	limit := c.Limit(v1.ResourceMemory)
	if limit == 0 {
		return none
	}
	return strconv.FormatInt(wholePages(limit), 10)
}

// cpuQuota returns the microseconds of each period that the container may use.
// It mirrors MilliCPUToQuota in pkg/kubelet/cm/helpers_linux.go.
func cpuQuota(c *podspec.Container, none string) string {
	limit := c.Limit(v1.ResourceCPU)
	if limit == 0 {
		return none
	}
	return strconv.FormatInt(max(limit*cpuPeriod/1000, minQuota), 10)
}

// cpuShares goes by the limit if there is no request.
// It mirrors MilliCPUToShares in pkg/kubelet/cm/helpers_linux.go.
func cpuShares(c *podspec.Container) int64 {
	milliCPU := c.Limit(v1.ResourceCPU)
	if request, set := c.Resources.Requests[v1.ResourceCPU]; set {
		milliCPU = request.MilliValue()
	}
	return min(max(milliCPU*1024/1000, minShares), maxShares)
}

// cpuWeight is runc's conversion, a curve through the least, the default and the most of both scales.
func cpuWeight(shares int64) int64 {
	switch shares {
	case minShares:
		return 1
	case maxShares:
		return 10_000
	}
	l := math.Log2(float64(shares))
	return int64(math.Ceil(math.Pow(10, (l*l+125*l)/612-7.0/34)))
}

// OOMScoreAdjust returns what a container that starts now gets, on a node with that much memory.
// It mirrors GetContainerOOMScoreAdjust in pkg/kubelet/qos/policy.go.
func OOMScoreAdjust(t *podspec.Template, c *podspec.Container, capacity int64) int64 {
	const guaranteed, bestEffort = -997, 1000
	switch {
	case t.QOS == v1.PodQOSGuaranteed, t.Critical() && t.Spec.PriorityClassName == "system-node-critical":
		return guaranteed
	case t.QOS == v1.PodQOSBestEffort:
		return bestEffort
	}
	request := c.Resources.Requests.Memory().Value()
	if c.Kind == podspec.Sidecar {
		// A sidecar must not be killed before the containers that it serves.
		least := int64(math.MaxInt64)
		for _, regular := range t.Spec.Containers {
			least = min(least, regular.Resources.Requests.Memory().Value())
		}
		request = max(request, least)
	}
	request += unclaimedMemory(t) / int64(t.Inits+t.Regulars)
	return min(max(bestEffort-1000*request/max(capacity, 1), bestEffort+guaranteed), bestEffort-1)
}

// unclaimedMemory is what the pod as a whole requests beyond its containers.
func unclaimedMemory(t *podspec.Template) int64 {
	if t.Spec.Resources == nil {
		return 0
	}
	claimed := resourcehelper.AggregateContainerRequests(&v1.Pod{Spec: t.Spec}, resourcehelper.PodResourcesOptions{})
	return max(t.Spec.Resources.Requests.Memory().Value()-claimed.Memory().Value(), 0)
}

// ProcessStatus returns /proc/self/status, of which only the lines that the security context decides are known.
func ProcessStatus(t *podspec.Template, c *podspec.Container) string {
	pod := cmp.Or(t.Spec.SecurityContext, &v1.PodSecurityContext{})
	own := cmp.Or(c.SecurityContext, &v1.SecurityContext{})
	noNewPrivileges, seccompMode := 0, 0
	if !ptr.Deref(own.AllowPrivilegeEscalation, true) {
		noNewPrivileges = 1
	}
	profile := cmp.Or(own.SeccompProfile, pod.SeccompProfile)
	if profile != nil && profile.Type != v1.SeccompProfileTypeUnconfined && !ptr.Deref(own.Privileged, false) {
		seccompMode = 2 // a filter
	}
	return fmt.Sprintf("%[1]s\nNoNewPrivs:\t%[2]d\nSeccomp:\t%[3]d\n%[1]s", shell.UnknownValue, noNewPrivileges, seccompMode)
}
