// Package placement finds nodes for many copies of a set of pods, far quicker
// than the scheduler would. It keeps every rule that the scheduler's default
// profile filters by, and deals the pods out in turn where the scheduler scores.
//
// A pod's affinity and spread must select only pods of its own copy.
package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kube-scheduler/framework"
)

// Pod is one pod of each copy.
type Pod struct {
	*v1.Pod
	// Pinned is true if each copy of the pod belongs on the node that its spec names.
	Pinned bool
	// Volumes are those that its claims are bound to.
	Volumes []*v1.PersistentVolume
	// Drivers are the CSI drivers to which a node's limit of attachments applies.
	Drivers []string
	// NamespaceLabels are those of its namespace.
	NamespaceLabels map[string]string
}

// NoRoomError says which pod found no node, and why.
type NoRoomError struct {
	Pod  *v1.Pod
	Copy int
	// Reasons counts the nodes by what ruled each out.
	Reasons map[string]int
}

func (e *NoRoomError) Error() string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(e.Reasons)) {
		parts = append(parts, fmt.Sprintf("%d %s", e.Reasons[reason], reason))
	}
	return "no node can take it: " + cmp.Or(strings.Join(parts, ", "), "there is none")
}

// Place returns, for each pod and each copy, the index of its node. Its error is a *NoRoomError,
// unless a pod's spec is not valid.
func Place(nodes []*v1.Node, pods []Pod, copies int) ([][]int32, error) {
	c := newCluster(nodes)
	demands := make([]*demand, len(pods))
	for i := range pods {
		var err error
		demands[i], err = c.demandOf(pods[i])
		if err != nil {
			return nil, err
		}
		demands[i].nodes = make([]int32, copies)
	}
	if err := c.relate(demands); err != nil {
		return nil, err
	}
	// All copies of a workload go before the next workload, so that each is dealt out evenly.
	for _, workload := range inOrder(demands) {
		for copyIndex := range copies {
			for _, d := range workload {
				if err := c.place(d, copyIndex); err != nil {
					return nil, err
				}
			}
		}
	}
	placed := make([][]int32, len(pods))
	for i, d := range demands {
		placed[i] = d.nodes
	}
	return placed, nil
}

// cluster is the nodes, and what has been placed on them.
type cluster struct {
	nodes  []*v1.Node
	byName map[string]int32
	// free holds what is left of each resource on each node.
	free  map[v1.ResourceName][]int64
	ports []framework.HostPortInfo
	// choices and rings are shared among pods that are alike.
	choices map[string]*choice
	rings   map[string]*ring
	// attached holds the node of each volume that only one node may have.
	attached    map[volumeOfCopy]int32
	attachments attachments
}

type volumeOfCopy struct {
	name      string
	copyIndex int
}

func newCluster(nodes []*v1.Node) *cluster {
	c := &cluster{
		nodes:    nodes,
		byName:   map[string]int32{},
		free:     map[v1.ResourceName][]int64{},
		ports:    make([]framework.HostPortInfo, len(nodes)),
		choices:  map[string]*choice{},
		rings:    map[string]*ring{},
		attached: map[volumeOfCopy]int32{},
	}
	c.attachments = newAttachments(nodes)
	for i, node := range nodes {
		c.byName[node.Name] = int32(i)
		c.ports[i] = framework.HostPortInfo{}
	}
	return c
}

// inOrder groups the pods by workload. Those with the least choice and the
// largest requests come first, and a pod comes after those that attract it.
func inOrder(demands []*demand) (ordered [][]*demand) {
	type workloadKey struct {
		owner  string
		choice *choice
	}
	indices := map[workloadKey]int{}
	var workloads [][]*demand
	for _, d := range demands {
		key := workloadKey{cmp.Or(d.GenerateName, d.Name), d.choice}
		index, known := indices[key]
		if !known {
			index = len(workloads)
			indices[key] = index
			workloads = append(workloads, nil)
		}
		workloads[index] = append(workloads[index], d)
	}
	slices.SortStableFunc(workloads, func(a, b []*demand) int {
		return cmp.Or(cmp.Compare(a[0].choice.size, b[0].choice.size), cmp.Compare(b[0].share, a[0].share))
	})
	present := map[*tally]bool{}
	canStart := func(workload []*demand) bool {
		d := workload[0]
		return !slices.ContainsFunc(d.near, func(t *tally) bool { return !present[t] && !slices.Contains(d.countsIn, t) })
	}
	for len(workloads) > 0 {
		// If none can start, the first is refused with its reason.
		next := max(slices.IndexFunc(workloads, canStart), 0)
		for _, d := range workloads[next] {
			for _, t := range d.countsIn {
				present[t] = true
			}
		}
		ordered = append(ordered, workloads[next])
		workloads = slices.Delete(workloads, next, next+1)
	}
	return ordered
}

// place gives one copy of a pod the next node, of the most preferred ones, that can take it.
func (c *cluster) place(d *demand, copyIndex int) error {
	floors := d.floors(copyIndex)
	for _, r := range d.choice.rings {
		for range r.nodes {
			node := r.next()
			if c.obstacle(d, copyIndex, floors, node) == "" {
				c.assign(d, copyIndex, node)
				return nil
			}
		}
	}
	reasons := maps.Clone(d.choice.ruledOut)
	for _, r := range d.choice.rings {
		for _, node := range r.nodes {
			reasons[c.obstacle(d, copyIndex, floors, node)]++
		}
	}
	return &NoRoomError{Pod: d.Pod.Pod, Copy: copyIndex, Reasons: reasons}
}

// obstacle says what keeps a pod off a node, given the pods so far. It is empty if nothing does.
func (c *cluster) obstacle(d *demand, copyIndex int, floors []int, node int32) string {
	if d.finished {
		return ""
	}
	for _, r := range d.requests {
		if r.free[node] < r.amount {
			return r.shortage
		}
	}
	for _, port := range d.ports {
		if c.ports[node].CheckConflict(port.HostIP, string(port.Protocol), port.HostPort) {
			return "with its host port in use"
		}
	}
	for _, volume := range d.exclusive {
		if holder, held := c.attached[volumeOfCopy{volume, copyIndex}]; held && holder != node {
			return "with its ReadWriteOnce volume attached elsewhere"
		}
	}
	if !c.attachments.haveRoom(d, copyIndex, node) {
		return "with as many volumes as they may have"
	}
	return d.topologyObstacle(copyIndex, floors, node)
}

func (c *cluster) assign(d *demand, copyIndex int, node int32) {
	d.nodes[copyIndex] = node
	if d.finished {
		return
	}
	for _, r := range d.requests {
		r.free[node] -= r.amount
	}
	for _, port := range d.ports {
		c.ports[node].Add(port.HostIP, string(port.Protocol), port.HostPort)
	}
	for _, volume := range d.exclusive {
		c.attached[volumeOfCopy{volume, copyIndex}] = node
	}
	c.attachments.add(d, copyIndex, node)
	for _, t := range d.countsIn {
		t.add(copyIndex, node)
	}
}
