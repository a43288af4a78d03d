package peers

import (
	"fmt"
	"os/exec"
	"path/filepath"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Stages names one of KWOK's stock pod lifecycles.
type Stages string

const (
	// Fast makes a pod Ready in one write.
	Fast Stages = "fast"
	// General goes through creation and init containers, with delays.
	General Stages = "general"
)

// Command prepares a KWOK that manages every Node of the cluster, so the cluster must be one made for it. KWOK
// registers no nodes: create them from [KWOKNode].
func (k KWOK) Command(kubeconfig string, stages Stages) (*exec.Cmd, error) {
	args := []string{"--kubeconfig", kubeconfig, "--manage-all-nodes", "--node-lease-duration-seconds", "40", "--node-ip", "10.0.0.1"}
	for _, pattern := range []string{"node/fast/node-*.yaml", "node/heartbeat-with-lease/node-*.yaml", "pod/" + string(stages) + "/pod-*.yaml"} {
		files, err := filepath.Glob(filepath.Join(k.stages, pattern))
		if err != nil || len(files) == 0 {
			return nil, fmt.Errorf("KWOK has no stages %s in %s", pattern, k.stages)
		}
		for _, file := range files {
			args = append(args, "--config", file)
		}
	}
	return exec.Command(k.binary, args...), nil
}

// KWOKNode returns a Node of kubeletsim's default size for KWOK to manage.
func KWOKNode(name string) *v1.Node {
	size := v1.ResourceList{
		v1.ResourceCPU:    resource.MustParse("32"),
		v1.ResourceMemory: resource.MustParse("256Gi"),
		v1.ResourcePods:   resource.MustParse("110"),
	}
	return &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			v1.LabelHostname: name, v1.LabelOSStable: "linux", v1.LabelArchStable: "amd64",
		}},
		Status: v1.NodeStatus{Capacity: size, Allocatable: size.DeepCopy()},
	}
}
