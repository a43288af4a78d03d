package placement

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	volumehelper "k8s.io/component-helpers/storage/volume"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"
	kubevolume "k8s.io/kubernetes/pkg/volume"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
)

// demand is what a pod asks of a node.
type demand struct {
	Pod
	// finished is true if it has ended, and so takes up nothing.
	finished bool
	choice   *choice
	requests []request
	// share is the largest part of a node's resource that it takes.
	share float64
	ports []v1.ContainerPort
	// exclusive names its volumes that can be attached to only one node.
	exclusive []string
	topology
	// nodes is the result: its node in each copy.
	nodes []int32
}

// request is a pod's request for one resource.
type request struct {
	amount int64
	// free is the cluster's account of that resource.
	free     []int64
	shortage string
}

// choice is the nodes that a pod could have in an empty cluster.
type choice struct {
	// rings holds them from the most preferred to the least.
	rings []*ring
	size  int
	// ruledOut counts the others, by reason.
	ruledOut map[string]int
}

// ring deals out nodes in turn.
type ring struct {
	nodes  []int32
	cursor int
}

func (r *ring) next() int32 {
	node := r.nodes[r.cursor]
	r.cursor = (r.cursor + 1) % len(r.nodes)
	return node
}

func (c *cluster) demandOf(pod Pod) (*demand, error) {
	d := &demand{Pod: pod, finished: podutil.IsPodTerminal(pod.Pod), ports: schedulerutil.GetHostPorts(pod.Pod)}
	requests := resourcehelper.PodRequests(pod.Pod, resourcehelper.PodResourcesOptions{})
	requests[v1.ResourcePods] = resource.MustParse("1")
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		r := request{amount: amountOf(name, requests), free: c.account(name), shortage: "with too little " + string(name) + " left"}
		if name == v1.ResourcePods {
			r.shortage = "with as many pods as they may have"
		}
		d.requests = append(d.requests, r)
	}
	for _, volume := range pod.Volumes {
		if volume.Spec.CSI != nil && !volumeutil.IsMultiAttachAllowed(&kubevolume.Spec{PersistentVolume: volume}) {
			d.exclusive = append(d.exclusive, volume.Name)
		}
	}
	var err error
	d.choice, err = c.choiceOf(d, requests)
	if err != nil || d.choice.size == 0 {
		return d, err
	}
	example := d.choice.rings[0].nodes[0]
	for _, r := range d.requests {
		d.share = max(d.share, float64(r.amount)/float64(max(r.free[example], 1)))
	}
	return d, nil
}

// amountOf counts as the scheduler does: CPU in thousandths, and all else in whole units.
func amountOf(name v1.ResourceName, list v1.ResourceList) int64 {
	quantity := list[name]
	if name == v1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

func (c *cluster) account(name v1.ResourceName) []int64 {
	if c.free[name] == nil {
		c.free[name] = make([]int64, len(c.nodes))
		for i, node := range c.nodes {
			c.free[name][i] = amountOf(name, node.Status.Allocatable)
		}
	}
	return c.free[name]
}

// choiceOf must be called before any pod is placed.
func (c *cluster) choiceOf(d *demand, requests v1.ResourceList) (*choice, error) {
	if d.Pinned {
		only := &ring{nodes: []int32{c.byName[d.Spec.NodeName]}}
		return &choice{rings: []*ring{only}, size: 1, ruledOut: map[string]int{}}, nil
	}
	affinity := nodeAffinityOf(d.Pod.Pod)
	inputs := []any{d.Spec.NodeSelector, affinity, d.Spec.Tolerations, requests}
	for _, volume := range d.Volumes {
		inputs = append(inputs, volume.Spec.NodeAffinity, volume.Labels)
	}
	key, err := json.Marshal(inputs)
	if err != nil {
		return nil, err
	}
	if known := c.choices[string(key)]; known != nil {
		return known, nil
	}
	preferred, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if err != nil {
		return nil, err
	}
	required := nodeaffinity.GetRequiredNodeAffinity(d.Pod.Pod)
	found := &choice{ruledOut: map[string]int{}}
	byScore := map[int64][]int32{}
	for i, node := range c.nodes {
		if reason := d.misfit(required, node, i); reason != "" {
			found.ruledOut[reason]++
			continue
		}
		score := preferred.Score(node)
		if !tolerates(d.Pod.Pod, node, v1.TaintEffectPreferNoSchedule) {
			// The scheduler too weighs such a taint above any preference.
			score -= 1 << 32
		}
		byScore[score] = append(byScore[score], int32(i))
		found.size++
	}
	for _, score := range slices.Backward(slices.Sorted(maps.Keys(byScore))) {
		found.rings = append(found.rings, c.ringOf(byScore[score]))
	}
	c.choices[string(key)] = found
	return found, nil
}

// ringOf gives workloads with the same nodes one ring, so that each goes on where the last one ended.
func (c *cluster) ringOf(nodes []int32) *ring {
	key := fmt.Sprint(nodes)
	if c.rings[key] == nil {
		c.rings[key] = &ring{nodes: nodes}
	}
	return c.rings[key]
}

// misfit says why a pod could not have a node even if that were empty.
func (d *demand) misfit(required nodeaffinity.RequiredNodeAffinity, node *v1.Node, index int) string {
	// A selector that cannot be parsed matches nothing, as in the scheduler.
	if matches, _ := required.Match(node); !matches {
		return "outside its node selector or affinity"
	}
	if !tolerates(d.Pod.Pod, node, v1.TaintEffectNoSchedule, v1.TaintEffectNoExecute) {
		return "with a taint that it does not tolerate"
	}
	for _, volume := range d.Volumes {
		if !reaches(node, volume) {
			return "out of its volume's reach"
		}
	}
	for _, r := range d.requests {
		if r.free[index] < r.amount {
			return r.shortage
		}
	}
	return ""
}

func nodeAffinityOf(pod *v1.Pod) *v1.NodeAffinity {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return &v1.NodeAffinity{}
	}
	return pod.Spec.Affinity.NodeAffinity
}

func tolerates(pod *v1.Pod, node *v1.Node, effects ...v1.TaintEffect) bool {
	counts := func(taint *v1.Taint) bool { return slices.Contains(effects, taint.Effect) }
	// The API server admits the operators Lt and Gt only where they are turned on.
	const comparisons = true
	_, found := schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, counts, comparisons)
	return !found
}

// reaches reports whether a node can use a volume, by the volume's affinity and by its older labels of topology.
func reaches(node *v1.Node, volume *v1.PersistentVolume) bool {
	for _, key := range []string{v1.LabelTopologyZone, v1.LabelTopologyRegion} {
		wanted, restricted := volume.Labels[key]
		has, labelled := node.Labels[key]
		if restricted && labelled && !slices.Contains(strings.Split(wanted, "__"), has) {
			return false
		}
	}
	return volumehelper.CheckNodeAffinity(volume, node.Labels) == nil
}
