// Package explain says what the pods of a manifest would do on a simulated
// node, and why. It runs them, on the simulated clock.
package explain

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

// Options are the settings of the node.
type Options struct {
	Profile profile.Profile
	Seed    int64
	Rules   *behavior.Rules
	// For is how long each pod is followed.
	For time.Duration
}

// Workload returns the report on one of a file's workloads. It fails if the API server would refuse it, or its pod.
func Workload(file *manifest.File, w manifest.Workload, o Options) (string, error) {
	if err := simcluster.ValidateWorkload(w.Object); err != nil {
		return "", fmt.Errorf("the API server would refuse it: %s", printable(err.Error()))
	}
	var out strings.Builder
	pod := placed(w)
	group := simcluster.Group(1, o.Profile, o.Seed, func(warning string) { fmt.Fprintf(&out, "  %s\n", printable(warning)) })
	pod.Spec.NodeName = group.Shape.Name(0)
	growToFit(&group.Shape, pod)
	taken := readings{}
	group.Narrate = taken.add

	c := simcluster.New(simcluster.Config{Group: group, Rules: o.Rules, AssumeObjects: true})
	for _, m := range file.ConfigMaps {
		c.SetObject(podspec.ConfigMap, cmp.Or(m.Namespace, pod.Namespace), m.Name, podspec.ConfigMapObject(m))
	}
	for _, s := range file.Secrets {
		c.SetObject(podspec.Secret, cmp.Or(s.Namespace, pod.Namespace), s.Name, &podspec.Object{Data: s.Data})
	}
	// A young kubelet delays its first probes.
	c.Run(15 * time.Minute)

	story := follow(c)
	if err := c.CreatePod(pod); err != nil {
		return "", fmt.Errorf("the API server would refuse its pod: %s", printable(err.Error()))
	}
	spec := (&podspec.Converter{Rules: o.Rules}).Convert(c.Find(pod.Namespace, pod.Name).DeepCopy())
	// The readings are known only once the pod has run.
	var told strings.Builder
	story.tell(&told, pod, o.For)
	describe(&out, spec, o.Profile, taken)
	out.WriteString(told.String())
	return out.String(), nil
}

// placed returns the pod as it would be after its controller and the scheduler.
func placed(w manifest.Workload) *v1.Pod {
	pod := w.Pod.DeepCopy()
	pod.Namespace, pod.Name = cmp.Or(pod.Namespace, v1.NamespaceDefault), cmp.Or(strings.TrimRight(pod.Name, "-."), "pod")
	switch custom := w.Embedding != nil; {
	case custom && w.Embedding.OfJob, !custom && (w.Kind == "Job" || w.Kind == "CronJob"):
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Name: pod.Name, UID: "job"}}
	case w.Kind == "StatefulSet":
		// Its scripts often take the ordinal from the host name.
		pod.Name += "-0"
	}
	pod.Finalizers = nil
	pod.Spec.NodeSelector, pod.Spec.Affinity, pod.Spec.SchedulingGates, pod.Spec.ResourceClaims = nil, nil, nil, nil
	if pod.Spec.Resources != nil {
		pod.Spec.Resources.Claims = nil
	}
	for _, list := range [][]v1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			list[i].Resources.Claims = nil
		}
	}
	return pod
}

// growToFit makes the node one that the scheduler would have chosen.
func growToFit(shape *nodespec.Shape, pod *v1.Pod) {
	shape.Platform.OS = pod.Labels[v1.LabelOSStable]
	if pod.Spec.OS != nil {
		shape.Platform.OS = string(pod.Spec.OS.Name)
	}
	wanted := resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})
	maps.Copy(wanted, resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	for name, q := range wanted {
		// The scheduler would have found devices for a class's resource, which no Node lists.
		ofClass := strings.HasPrefix(string(name), resourcev1.ResourceDeviceClassPrefix)
		if has, listed := shape.Capacity[name]; ofClass || listed && q.Cmp(has) > 0 {
			shape.Capacity[name] = q
		}
	}
}

// printable bounds a user's text to what a line of the report has room for.
func printable(text string) string { return usertext.Excerpt(text, 300) }
