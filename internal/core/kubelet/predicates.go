package kubelet

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/node/util/sysctl"
	corev1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// refusal is why a pod is not admitted. The zero refusal admits it.
type refusal struct{ reason, message string }

const nodeAffinity = "NodeAffinity"

// check runs the kubelet's admission checks in its order. If resources are all
// that stand in the way, it also returns what is short.
// It mirrors canAdmitPod in pkg/kubelet/allocation/allocation_manager.go.
func (a *admission) check(p *pod, t *podspec.Template) (refusal, []shortage) {
	if r := cmp.Or(a.checkPressure(t), checkSysctls(&t.Spec), p.checkDevices(t), checkOS(p.api, t, a.node.machine.OS)); r.reason != "" {
		return r, nil
	}
	short := a.shortages(p, t)
	misfit := cmp.Or(a.checkAffinity(t), a.checkPorts(p, t), a.checkTaints(t))
	if len(short) == 0 {
		misfit = cmp.Or(misfit, a.checkPodLevelResources(t), a.checkDeclaredFeatures(t))
	}
	switch {
	case len(short) > 0 && misfit.reason == "":
		return short[0].refusal(), short
	case len(short) > 0 && !t.Critical():
		return short[0].refusal(), nil
	case misfit.reason == "" && a.node.kubelet.shutdown != nil:
		return refusal{"NodeShutdown", "Pod was rejected as the node is shutting down."}, nil
	default:
		return misfit, nil
	}
}

// checkPressure keeps pods off a node that is short of something.
// It mirrors Admit in pkg/kubelet/eviction/eviction_manager.go.
func (a *admission) checkPressure(t *podspec.Template) refusal {
	var conditions []v1.NodeConditionType
	for i, under := range a.node.faults.pressure {
		if under {
			conditions = append(conditions, nodespec.ConditionTypes[i])
		}
	}
	if conditions == nil || t.Critical() {
		return refusal{}
	}
	if len(conditions) == 1 && conditions[0] == v1.NodeMemoryPressure &&
		(t.QOS != v1.PodQOSBestEffort || tolerates(t, &v1.Taint{Key: v1.TaintNodeMemoryPressure, Effect: v1.TaintEffectNoSchedule})) {
		return refusal{}
	}
	return refusal{evicted, fmt.Sprintf("The node had condition: %v. ", conditions)}
}

func tolerates(t *podspec.Template, taint *v1.Taint) bool {
	return corev1.TolerationsTolerateTaint(logr.Discard(), t.Spec.Tolerations, taint, true)
}

// safeSysctls is the kubelet's default allowlist.
var safeSysctls = []string{
	"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports",
	"net.ipv4.ip_unprivileged_port_start", "net.ipv4.ping_group_range", "net.ipv4.tcp_fin_timeout",
	"net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes", "net.ipv4.tcp_keepalive_time",
	"net.ipv4.tcp_notsent_lowat", "net.ipv4.tcp_rmem", "net.ipv4.tcp_slow_start_after_idle",
	"net.ipv4.tcp_syncookies", "net.ipv4.tcp_wmem",
}

// IsSafeSysctl reports whether a pod may set a sysctl.
func IsSafeSysctl(name string) bool { return slices.Contains(safeSysctls, sysctl.NormalizeName(name)) }

// checkSysctls allows only the safe ones.
// It mirrors Admit in pkg/kubelet/sysctl/allowlist.go.
func checkSysctls(spec *v1.PodSpec) refusal {
	if spec.SecurityContext == nil {
		return refusal{}
	}
	for _, s := range spec.SecurityContext.Sysctls {
		name := sysctl.NormalizeName(s.Name)
		switch namespace, _, _ := sysctl.GetNamespace(name); {
		case !IsSafeSysctl(name):
			return refusal{"SysctlForbidden", fmt.Sprintf("forbidden sysctl: %q not allowlisted", name)}
		case namespace == sysctl.NetNamespace && spec.HostNetwork, namespace == sysctl.IPCNamespace && spec.HostIPC:
			return refusal{"SysctlForbidden", fmt.Sprintf("forbidden sysctl: %q not allowed with host %s enabled", name, namespace)}
		}
	}
	return refusal{}
}

// checkOS refuses a pod for another operating system.
// It mirrors rejectPodAdmissionBasedOnOSSelector in pkg/kubelet/lifecycle/predicate.go.
// It mirrors rejectPodAdmissionBasedOnOSField in pkg/kubelet/lifecycle/predicate.go.
func checkOS(pod *podspec.Pod, t *podspec.Template, system string) refusal {
	switch label := pod.Rare().OSLabel; {
	case label != "" && label != system:
		return refusal{"PodOSSelectorNodeLabelDoesNotMatch", "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label"}
	case t.Spec.OS != nil && string(t.Spec.OS.Name) != system:
		return refusal{"PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"}
	default:
		return refusal{}
	}
}

// shortage is one resource of which the node has too little for a pod.
type shortage struct {
	name                      v1.ResourceName
	requested, used, capacity int64
}

func (s shortage) refusal() refusal {
	return refusal{"OutOf" + string(s.name), fmt.Sprintf(
		"Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d", s.name, s.requested, s.used, s.capacity)}
}

// others yields what the node's other active pods were admitted with.
func (a *admission) others(p *pod) iter.Seq[*podspec.Template] {
	return func(yield func(*podspec.Template) bool) {
		for _, other := range a.node.pods {
			if other != p && other.active() && !yield(other.allocated) {
				return
			}
		}
	}
}

// shortages returns the resources of which too little is left for a pod.
// It mirrors generalFilter in pkg/kubelet/lifecycle/predicate.go.
// It mirrors removeMissingExtendedResources in pkg/kubelet/lifecycle/predicate.go.
func (a *admission) shortages(p *pod, t *podspec.Template) (short []shortage) {
	for _, want := range t.Demand {
		capacity, listed := podspec.Find(a.node.runtime.Allocatable, want.Name)
		// An extended resource that the node does not list is somebody else's to provide.
		if want.Value == 0 || !listed && nodespec.IsExtended(want.Name) {
			continue
		}
		if _, served := p.pluginFor(want.Name); served || slices.Contains(p.api.Rare().BackedByDRA, want.Name) {
			continue // The device manager or the scheduler has found the devices.
		}
		var used int64
		for other := range a.others(p) {
			amount, _ := podspec.Find(other.Demand, want.Name)
			used += amount
		}
		if want.Value > capacity-used {
			short = append(short, shortage{want.Name, want.Value, used, capacity})
		}
	}
	return short
}

func predicate(name, message string) refusal {
	return refusal{name, "Predicate " + name + " failed: " + message}
}

// checkAffinity refuses a pod that does not select this node.
// It mirrors generalFilter in pkg/kubelet/lifecycle/predicate.go.
func (a *admission) checkAffinity(t *podspec.Template) refusal {
	if t.Spec.NodeSelector == nil && t.Spec.Affinity == nil {
		return refusal{}
	}
	required := nodeaffinity.NewRequiredNodeAffinity(t.Spec.NodeSelector, t.Spec.Affinity)
	selects := func(nodeLabels map[string]string) bool {
		// A term that cannot be parsed matches nothing, as in the kubelet.
		match, _ := required.Match(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: podspec.ThisNode, Labels: nodeLabels}})
		return match
	}
	// A kubelet tries both the Node as it is, and a copy in which it has put the operating system right.
	shown := a.node.kubelet.heard.Labels
	if selects(shown) || selects(labels.Merge(shown, labels.Set{v1.LabelOSStable: a.node.machine.OS})) {
		return refusal{}
	}
	return predicate(nodeAffinity, "node(s) didn't match Pod's node affinity/selector")
}

func hostPorts(t *podspec.Template) (ports []v1.ContainerPort) {
	for i := range t.Containers {
		if c := &t.Containers[i]; c.Kind == podspec.Regular || c.Kind == podspec.Sidecar {
			for _, port := range c.Ports {
				if port.HostPort > 0 {
					ports = append(ports, port)
				}
			}
		}
	}
	return ports
}

// checkPorts refuses a pod whose host ports are in use.
// It mirrors generalFilter in pkg/kubelet/lifecycle/predicate.go.
func (a *admission) checkPorts(p *pod, t *podspec.Template) refusal {
	anyAddress := func(ip string) bool { return strings.TrimPrefix(ip, "0.0.0.0") == "" }
	for _, want := range hostPorts(t) {
		for other := range a.others(p) {
			if slices.ContainsFunc(hostPorts(other), func(has v1.ContainerPort) bool {
				return has.HostPort == want.HostPort && has.Protocol == want.Protocol &&
					(has.HostIP == want.HostIP || anyAddress(has.HostIP) || anyAddress(want.HostIP))
			}) {
				return predicate("NodePorts", "node(s) didn't have free ports for the requested pod ports")
			}
		}
	}
	return refusal{}
}

// checkTaints looks only at NoExecute taints. The others are the scheduler's business.
// It mirrors generalFilter in pkg/kubelet/lifecycle/predicate.go.
func (a *admission) checkTaints(t *podspec.Template) refusal {
	for _, taint := range a.node.kubelet.heard.Taints {
		if taint.Effect == v1.TaintEffectNoExecute && !tolerates(t, &taint) {
			return predicate("TaintToleration", "node(s) had taints that the pod didn't tolerate")
		}
	}
	return refusal{}
}
