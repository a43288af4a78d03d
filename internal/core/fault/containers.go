package fault

import (
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// DefaultContainerAnnotation is how a pod tells kubectl which container is meant when none is named.
const DefaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// Container is what a fault needs to know of one.
type Container struct {
	*v1.Container
	// Instance is empty unless it runs, and Idle then says why not.
	Instance, Idle string
	// Started is true once its startup probe has passed.
	Started bool
}

// Containers are a pod's, in the order in which they are tried for a fault that names none.
type Containers []Container

// ContainersOf goes by a pod's status. The default container comes first, then the regular ones, and then the rest.
func ContainersOf(pod *v1.Pod) Containers {
	var containers Containers
	statuses := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses)
	add := func(spec *v1.Container) {
		c := Container{Container: spec, Idle: "it has not started"}
		i := slices.IndexFunc(statuses, func(s v1.ContainerStatus) bool { return s.Name == spec.Name })
		switch {
		case i < 0:
		case statuses[i].State.Running != nil:
			c.Instance = Instance(pod.UID, statuses[i].RestartCount)
			c.Started = ptr.Deref(statuses[i].Started, false)
		case statuses[i].State.Terminated != nil:
			c.Idle = fmt.Sprintf("it has exited with %d", statuses[i].State.Terminated.ExitCode)
		case statuses[i].State.Waiting != nil:
			c.Idle = "it waits with " + usertext.Quote(statuses[i].State.Waiting.Reason)
		}
		if spec.Name == pod.Annotations[DefaultContainerAnnotation] {
			containers = slices.Insert(containers, 0, c)
		} else {
			containers = append(containers, c)
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	for i := range pod.Spec.InitContainers {
		add(&pod.Spec.InitContainers[i])
	}
	for i := range pod.Spec.EphemeralContainers {
		add((*v1.Container)(&pod.Spec.EphemeralContainers[i].EphemeralContainerCommon))
	}
	return containers
}

// shows reports whether the fault would make a difference to the container's status.
func (c Container) shows(f PodFault) bool {
	switch f.Kind {
	case Unready:
		return c.ReadinessProbe != nil
	case Hang:
		// A hang that is in force stays valid when the startup probe, which was under way, passes.
		return c.ReadinessProbe != nil || c.LivenessProbe != nil || c.StartupProbe != nil && (!c.Started || f.Instance != "")
	default:
		return true
	}
}

// target returns the container that a fault names, or else the first that would show it.
func (cs Containers) target(f PodFault) (Container, error) {
	var names []string
	for _, c := range cs {
		if (f.Container == "" || f.Container == c.Name) && c.shows(f) {
			return c, nil
		}
		names = append(names, c.Name)
	}
	subject := "no container has a"
	switch {
	case len(cs) == 0:
		return Container{}, errors.New("the pod has no containers")
	case f.Container != "" && !slices.Contains(names, f.Container):
		return Container{}, fmt.Errorf("the pod has no container %s; %s", usertext.Quote(f.Container), usertext.Suggest(f.Container, names))
	case f.Container != "" || len(cs) == 1:
		subject = "container " + cs[max(0, slices.Index(names, f.Container))].Name + " has no"
	}
	if f.Kind == Unready {
		return Container{}, fmt.Errorf("%s readiness probe, and is ready while it runs; add a readinessProbe, or use crash", subject)
	}
	return Container{}, fmt.Errorf("%s readiness or liveness probe, so no kubelet would notice a hang; "+
		"add one, or annotate the pod with kubeletsim.dev/stop-time=forever to have it only ignore SIGTERM", subject)
}

// Bind completes a fault with its container and instance, or says why it cannot strike now.
func (cs Containers) Bind(f PodFault) (PodFault, error) {
	c, err := cs.target(f)
	if err != nil {
		return f, err
	}
	f.Container = c.Name
	if !f.Unbound() {
		return f, nil
	}
	if c.Instance != "" {
		f.Instance = c.Instance
		return f, nil
	}
	cure := "wait until it does"
	running := slices.IndexFunc(cs, func(other Container) bool { return other.Instance != "" && other.shows(f) })
	if running >= 0 {
		cure += ", or name the container " + cs[running].Name
	}
	return f, fmt.Errorf("container %s does not run: %s; %s", c.Name, c.Idle, cure)
}

// await reports whether a fault is for the instance that runs, or for one that has taken its place unseen.
func (cs Containers) await(f PodFault) bool {
	return f.Instance != "" && slices.ContainsFunc(cs, func(c Container) bool {
		return c.Name == f.Container && c.Instance != "" && (c.Instance == f.Instance || Later(f.Instance, c.Instance))
	})
}

// PodState is what the annotations of one version of a pod say.
type PodState struct {
	// Accepted is the annotation that counts: Annotation, unless that has a Problem, and then SeenAnnotation.
	Accepted, Seen string
	Problem        error
	// Faults are those of Accepted.
	Faults PodSet
	// Completed, unless it is empty, is to replace Annotation. It binds faults whose containers have come to run.
	Completed string
	// Awaited are those of Faults whose instance is not over, as far as the status tells.
	Awaited PodSet
	// Unreported is true if one of those ends its instance.
	Unreported bool
}

// ReadPod returns nil for a pod that has neither annotation.
func ReadPod(pod *v1.Pod) *PodState {
	asked, seen := pod.Annotations[Annotation], pod.Annotations[SeenAnnotation]
	if asked == "" && seen == "" {
		return nil
	}
	containers := ContainersOf(pod)
	s := &PodState{Accepted: asked, Seen: seen}
	s.Faults, s.Problem = ParsePod(asked, containers)
	if s.Problem != nil {
		s.Accepted = seen
		s.Faults, _ = ParsePod(seen, containers) // If that makes no sense either, there are none.
		return s
	}
	completed := s.Faults
	for _, f := range s.Faults {
		if containers.await(f) {
			s.Awaited = append(s.Awaited, f)
			s.Unreported = s.Unreported || f.Kind.Ends()
		}
		bound, err := containers.Bind(f)
		if f.Unbound() && err == nil {
			completed = completed.With(bound)
			s.Completed = completed.String()
		}
	}
	return s
}
