package main

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	plain, heavy = "plain", "heavy"
	// heavyShare is how many plain pods a heavy one stands for.
	heavyShare = 5
)

var workloads = map[string]func() v1.PodSpec{
	plain: func() v1.PodSpec {
		return v1.PodSpec{Containers: []v1.Container{{Name: "app", Image: "registry.k8s.io/pause:3.10.2"}}}
	},
	heavy: heavySpec,
}

// heavySpec is 10 KB of JSON, with two init containers and two probed containers.
func heavySpec() v1.PodSpec {
	container := func(name string, probed bool) v1.Container {
		c := v1.Container{Name: name, Image: "example.com/" + name + ":1", Resources: v1.ResourceRequirements{
			Requests: v1.ResourceList{v1.ResourceCPU: resource.MustParse("50m"), v1.ResourceMemory: resource.MustParse("64Mi")},
			Limits:   v1.ResourceList{v1.ResourceMemory: resource.MustParse("128Mi")},
		}}
		for i := range 24 {
			c.Env = append(c.Env, v1.EnvVar{Name: fmt.Sprintf("SETTING_%02d", i), Value: strings.Repeat("value-", 11)})
		}
		if probed {
			get := v1.ProbeHandler{HTTPGet: &v1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(8080)}}
			c.LivenessProbe, c.ReadinessProbe = &v1.Probe{ProbeHandler: get}, &v1.Probe{ProbeHandler: get}
		}
		return c
	}
	return v1.PodSpec{
		InitContainers: []v1.Container{container("fetch", false), container("migrate", false)},
		Containers:     []v1.Container{container("app", true), container("proxy", true)},
	}
}

// probedSpec has three steady probes, and a command that idles.
func probedSpec() v1.PodSpec {
	probe := &v1.Probe{ProbeHandler: v1.ProbeHandler{Exec: &v1.ExecAction{Command: []string{"true"}}}}
	return v1.PodSpec{Containers: []v1.Container{{
		Name: "app", Image: "busybox:1.37", Command: []string{"sh", "-c", "while true; do sleep 1; done"},
		StartupProbe: probe, LivenessProbe: probe, ReadinessProbe: probe,
	}}}
}
