package podstatus

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
)

// Digest stands for the kubelet's part of a status. To notice that somebody
// changed it, a pod's record needs these eight bytes and not the status.
type Digest uint64

type hasher struct{ draw.Key }

func (h *hasher) text(parts ...string) {
	for _, s := range parts {
		h.Key = h.Of(s)
	}
}

func (h *hasher) number(parts ...int64) {
	for _, n := range parts {
		h.Key = h.N(uint64(n))
	}
}

func (h *hasher) flag(b bool) {
	var n int64
	if b {
		n = 1
	}
	h.number(n)
}

func (h *hasher) time(t metav1.Time) { h.number(t.Unix()) }

// DigestOf hashes what a kubelet owns of a status.
func DigestOf(s *v1.PodStatus) Digest {
	var h hasher
	h.text(string(s.Phase), s.Reason, s.Message, s.HostIP, s.PodIP)
	h.number(s.ObservedGeneration, int64(len(s.HostIPs)), int64(len(s.PodIPs)))
	for _, a := range s.HostIPs {
		h.text(a.IP)
	}
	for _, a := range s.PodIPs {
		h.text(a.IP)
	}
	h.flag(s.StartTime != nil)
	if s.StartTime != nil {
		h.time(*s.StartTime)
	}
	// A sum, since other writers may put the conditions in another order.
	var conditions uint64
	for i := range s.Conditions {
		if c := &s.Conditions[i]; slices.Contains(OwnedConditions, c.Type) {
			var one hasher
			one.text(string(c.Type), string(c.Status), c.Reason, c.Message)
			one.number(c.ObservedGeneration)
			one.time(c.LastProbeTime)
			one.time(c.LastTransitionTime)
			conditions += one.Uint64()
		}
	}
	h.number(int64(conditions))
	h.resources(s.Resources, s.AllocatedResources)
	for _, list := range [...][]v1.ContainerStatus{s.InitContainerStatuses, s.ContainerStatuses, s.EphemeralContainerStatuses} {
		h.number(int64(len(list)))
		for i := range list {
			h.container(&list[i])
		}
	}
	return Digest(h.Uint64())
}

func (h *hasher) container(c *v1.ContainerStatus) {
	h.text(c.Name, c.Image, c.ImageID, c.ContainerID)
	h.number(int64(c.RestartCount), int64(len(c.VolumeMounts)))
	h.flag(c.Ready)
	h.flag(c.Started != nil)
	if c.Started != nil {
		h.flag(*c.Started)
	}
	for _, m := range c.VolumeMounts {
		h.text(m.Name, m.MountPath)
		h.flag(m.ReadOnly)
		if m.RecursiveReadOnly != nil {
			h.text(string(*m.RecursiveReadOnly))
		}
	}
	h.flag(c.User != nil)
	if c.User != nil && c.User.Linux != nil {
		h.number(c.User.Linux.UID, c.User.Linux.GID)
		h.number(c.User.Linux.SupplementalGroups...)
	}
	h.resources(c.Resources, c.AllocatedResources)
	h.devices(c.AllocatedResourcesStatus)
	h.state(c.State)
	h.state(c.LastTerminationState)
}

func (h *hasher) state(s v1.ContainerState) {
	// Another writer may have set more than one.
	h.flag(s.Waiting != nil)
	if s.Waiting != nil {
		h.text(s.Waiting.Reason, s.Waiting.Message)
	}
	h.flag(s.Running != nil)
	if s.Running != nil {
		h.time(s.Running.StartedAt)
	}
	h.flag(s.Terminated != nil)
	if s.Terminated != nil {
		t := s.Terminated
		h.text(t.Reason, t.Message, t.ContainerID)
		h.number(int64(t.ExitCode), int64(t.Signal), t.StartedAt.Unix(), t.FinishedAt.Unix())
	}
}

func (h *hasher) resources(r *v1.ResourceRequirements, allocated v1.ResourceList) {
	h.flag(r != nil)
	if r != nil {
		h.list(r.Requests)
		h.list(r.Limits)
	}
	h.list(allocated)
}

func (h *hasher) list(list v1.ResourceList) {
	var sum uint64
	for name, q := range list {
		sum += draw.Key(q.MilliValue()).Of(string(name)).Uint64()
	}
	h.number(int64(sum))
}
