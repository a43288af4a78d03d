package podstatus

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// terminationMessages is the room, in bytes, that a pod's containers share.
const terminationMessages = 12 << 10

// Codec converts between a Status and the API's form, for one pod.
type Codec struct {
	Pod *podspec.Pod
	// SecondHostIP is valid if the node has two addresses.
	HostIP, SecondHostIP netip.Addr
	// StopSignals is true if each container shows its stop signal.
	StopSignals bool
	OnWindows   bool
	Wall        *simtime.Wall
}

// Render returns the API's form. It shares memory with the template, so nobody
// may change it; other goroutines may read it.
// It mirrors normalizeStatus in pkg/kubelet/status/status_manager.go.
func (k Codec) Render(s *Status) *v1.PodStatus {
	out := &v1.PodStatus{ObservedGeneration: s.Generation, Phase: s.Phase, StartTime: new(k.stamp(s.StartTime))}
	if s.Verdict != nil {
		out.Reason, out.Message = s.Verdict.Reason, s.Verdict.Message
	}
	if len(s.Containers) == 0 {
		return out
	}
	out.Conditions = k.conditions(s)
	out.HostIP = k.HostIP.String()
	out.HostIPs = []v1.HostIP{{IP: out.HostIP}}
	if k.SecondHostIP.IsValid() {
		out.HostIPs = append(out.HostIPs, v1.HostIP{IP: k.SecondHostIP.String()})
	}
	if s.PodIP.IsValid() {
		out.PodIP = s.PodIP.String()
		out.PodIPs = []v1.PodIP{{IP: out.PodIP}}
		if s.SecondPodIP != nil {
			out.PodIPs = append(out.PodIPs, v1.PodIP{IP: s.SecondPodIP.String()})
		}
	}
	out.Resources, out.AllocatedResources = s.Resources, s.Template.Effective.Requests

	all := make([]v1.ContainerStatus, len(s.Containers))
	for i := range all {
		all[i] = k.container(&s.Containers[i], &s.Template.Containers[i], terminationMessages/len(all))
		all[i].AllocatedResourcesStatus = s.Devices.shownBy(i)
	}
	inits, others := s.Template.Inits, s.Template.Inits+s.Template.Regulars
	out.InitContainerStatuses, out.ContainerStatuses, out.EphemeralContainerStatuses = all[:inits], all[inits:others], all[others:]
	byName := func(a, b v1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) }
	slices.SortFunc(out.ContainerStatuses, byName)
	slices.SortFunc(out.EphemeralContainerStatuses, byName)
	return out
}

func (k Codec) stamp(t simtime.Time) metav1.Time {
	return metav1.NewTime(k.Wall.Stamp(t).Truncate(time.Second))
}

func (k Codec) conditions(s *Status) []v1.PodCondition {
	out := make([]v1.PodCondition, 0, conditionTypes)
	resize := func(kind v1.PodConditionType, r *Resize) {
		if r != nil {
			out = append(out, v1.PodCondition{
				Type: kind, Status: v1.ConditionTrue, ObservedGeneration: r.Generation, Reason: r.Reason.Reason, Message: r.Message,
				LastProbeTime: k.stamp(r.Probed), LastTransitionTime: k.stamp(r.Since),
			})
		}
	}
	resize(v1.PodResizePending, s.ResizePending)
	resize(v1.PodResizeInProgress, s.ResizeInProgress)
	for i, c := range s.Conditions {
		if c.State == Absent {
			continue
		}
		condition := v1.PodCondition{Type: conditionNames[i], Status: v1.ConditionFalse, LastTransitionTime: k.stamp(c.Since)}
		if c.State == True {
			condition.Status = v1.ConditionTrue
		}
		if c.Why != nil {
			condition.Reason, condition.Message = c.Why.Reason, c.Why.Message
		}
		if i != AllRestarting {
			condition.ObservedGeneration = s.Generation
		}
		out = append(out, condition)
	}
	return out
}

// DisruptionTarget returns the condition for a pod that its kubelet stopped.
func (k Codec) DisruptionTarget(s *Status, now simtime.Time) v1.PodCondition {
	return v1.PodCondition{
		Type: v1.DisruptionTarget, Status: v1.ConditionTrue, ObservedGeneration: s.Generation,
		Reason: s.Disruption.Reason, Message: s.Disruption.Message, LastTransitionTime: k.stamp(now),
	}
}

func (k Codec) container(c *Container, spec *podspec.Container, room int) v1.ContainerStatus {
	out := v1.ContainerStatus{
		Name: spec.Name, Image: spec.Image, Ready: c.Ready, RestartCount: c.Restarts,
		LastTerminationState: v1.ContainerState{Terminated: k.terminated(c.Last, room)},
	}
	if !c.NoMounts {
		out.VolumeMounts = k.mounts(spec)
	}
	if spec.Kind != podspec.Ephemeral {
		out.Started = new(c.Started)
	}
	if c.Instance != nil {
		out.Image, out.ImageID = c.Actuated.Source.Name, c.Actuated.Source.ID
		out.ContainerID = c.Instance.ID.String()
		out.Resources, out.AllocatedResources = &spec.Resources, spec.Resources.Requests
		if k.StopSignals {
			out.StopSignal = new(spec.StopSignal())
		}
		// The API server refuses a Linux user in the status of a pod for Windows.
		if system := k.Pod.Template.Spec.OS; !k.OnWindows && (system == nil || system.Name != v1.Windows) {
			out.User = &v1.ContainerUser{Linux: &c.Actuated.User.LinuxContainerUser}
		}
	}
	switch {
	case c.Waiting != nil:
		out.State.Waiting = &v1.ContainerStateWaiting{Reason: c.Waiting.Reason, Message: c.Waiting.Message}
	case c.Terminated != nil:
		out.State.Terminated = k.terminated(c.Terminated, room)
	default:
		out.State.Running = &v1.ContainerStateRunning{StartedAt: k.stamp(c.Instance.StartedAt)}
		out.Resources = c.Actuated.Shown
	}
	return out
}

func (k Codec) terminated(t *fakeruntime.Termination, room int) *v1.ContainerStateTerminated {
	if t == nil {
		return nil
	}
	out := &v1.ContainerStateTerminated{
		ExitCode: t.Code, Reason: t.Reason, Message: cut(t.Message, room), ContainerID: t.ID.String(),
		StartedAt: k.stamp(t.StartedAt), FinishedAt: k.stamp(t.FinishedAt),
	}
	if t.StartedAt == fakeruntime.NeverStarted {
		out.StartedAt = metav1.Unix(0, 0)
	}
	return out
}

// cut shortens a message. JSON would change broken UTF-8 on the way, which would
// look like drift; so would a restored message that was cut differently.
func cut(message string, room int) string {
	message = strings.ToValidUTF8(message, "\uFFFD")
	return strings.ToValidUTF8(message[:min(len(message), room)], "\uFFFD")
}

func (k Codec) mounts(spec *podspec.Container) (out []v1.VolumeMountStatus) {
	for _, m := range spec.VolumeMounts {
		status := v1.VolumeMountStatus{Name: k.Pod.VolumeName(m.Name), MountPath: m.MountPath, ReadOnly: m.ReadOnly}
		if m.ReadOnly {
			status.RecursiveReadOnly = new(v1.RecursiveReadOnlyDisabled)
			if m.RecursiveReadOnly != nil && *m.RecursiveReadOnly != v1.RecursiveReadOnlyDisabled {
				status.RecursiveReadOnly = new(v1.RecursiveReadOnlyEnabled)
			}
		}
		out = append(out, status)
	}
	return out
}
