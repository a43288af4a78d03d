package simcluster

import (
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/patch"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// Node returns a Node, or nil. The caller must not change it.
func (c *Cluster) Node(name string) *v1.Node { return c.nodes[name] }

// CreateNode stores a copy of a Node as a new one.
func (c *Cluster) CreateNode(node *v1.Node) {
	node = node.DeepCopy()
	node.UID = ""
	c.storeNode(node)
}

func (c *Cluster) convertNode(node *v1.Node) *nodespec.Node {
	converted := nodespec.Convert(node, nil)
	converted.Selected = c.config.AdoptionLabel != "" && node.Labels[c.config.AdoptionLabel] == c.config.Group.Shape.Group
	return converted
}

// EditNode writes a changed copy of a Node.
func (c *Cluster) EditNode(name string, edit func(*v1.Node)) {
	node := c.nodes[name].DeepCopy()
	edit(node)
	c.storeNode(node)
}

// SetFaults asks for exactly these faults, as the fault command does.
func (c *Cluster) SetFaults(name string, faults ...fault.Fault) {
	c.EditNode(name, func(node *v1.Node) { node.Annotations[fault.Annotation] = fault.Set(faults).String() })
}

// Acknowledged reports whether the faults that were asked of a Node are in force.
func (c *Cluster) Acknowledged(name string) bool {
	annotations := c.nodes[name].Annotations
	return annotations[fault.Annotation] == annotations[fault.SeenAnnotation]
}

// DeleteNode leaves the Node's pods, as the API server does.
func (c *Cluster) DeleteNode(name string) {
	if node := c.nodes[name]; node != nil {
		delete(c.nodes, name)
		c.send(engine.NodeDeleted{Node: c.convertNode(node)})
	}
}

func (c *Cluster) storeNode(node *v1.Node) {
	c.stamp(&node.ObjectMeta)
	c.nodes[node.Name] = node
	c.send(engine.NodeChanged{Node: c.convertNode(node)})
}

func (c *Cluster) serveNode(r request.Request) request.Result {
	switch r := r.(type) {
	case *request.Register:
		if c.nodes[r.Node.Name] != nil {
			return request.Result{Outcome: request.Conflict}
		}
		c.storeNode(r.Node.DeepCopy())
		return c.nodeResult(r.Node.Name)
	case *request.GetNode:
		return c.nodeResult(r.Name)
	case *request.RemoveNode:
		c.DeleteNode(r.Name)
		return request.Result{}
	case *request.NodeStatus:
		body, err := patch.NodeStatus(r)
		return c.patchNode(r.Name, body, err)
	case *request.MarkNode:
		if node := c.nodes[r.Name]; node != nil && r.IfVersion != 0 && r.IfVersion != podspec.ParseVersion(node.ResourceVersion) {
			return request.Result{Outcome: request.Conflict}
		}
		body, err := patch.MarkNode(r)
		return c.patchNode(r.Name, body, err)
	default:
		return request.Result{Outcome: request.Refused, Err: fmt.Errorf("unknown request %T", r)}
	}
}

func (c *Cluster) patchNode(name string, body []byte, err error) request.Result {
	if node := c.nodes[name]; node != nil && err == nil {
		if node, err = patched(node, body); err == nil {
			c.storeNode(node)
		}
	}
	if err != nil {
		return request.Result{Outcome: request.Refused, Err: err}
	}
	return c.nodeResult(name)
}

func (c *Cluster) nodeResult(name string) request.Result {
	if node := c.nodes[name]; node != nil {
		return request.Result{Node: c.convertNode(node)}
	}
	return request.Result{Outcome: request.Gone}
}

const monitorPeriod, monitorGrace = 5 * time.Second, 50 * time.Second

// monitorNodes is the node controller, less its taints and evictions: it marks
// a silent Node as unknown, and the pods of one that stops being Ready as unready.
func (c *Cluster) monitorNodes() {
	c.after(monitorPeriod, c.monitorNodes)
	for _, node := range c.Nodes() {
		seen := nodespec.Convert(node, nil)
		ready := seen.Conditions[nodespec.Ready].Status
		if silent := min(c.now.Sub(c.leases[node.Name]), c.now.Std().Sub(seen.Heartbeat)); silent > monitorGrace && ready != v1.ConditionUnknown {
			ready = v1.ConditionUnknown
			c.EditNode(node.Name, c.markUnknown)
		}
		if c.wasReady[node.Name] && ready != v1.ConditionTrue {
			c.markPodsUnready(node.Name)
		}
		c.wasReady[node.Name] = ready == v1.ConditionTrue
	}
}

func (c *Cluster) markUnknown(node *v1.Node) {
	for i := range node.Status.Conditions {
		if own := &node.Status.Conditions[i]; slices.Contains(nodespec.ConditionTypes[:], own.Type) {
			own.Status, own.LastTransitionTime = v1.ConditionUnknown, c.timestamp()
			own.Reason, own.Message = "NodeStatusUnknown", "Kubelet stopped posting node status."
		}
	}
}

func (c *Cluster) markPodsUnready(node string) {
	for _, pod := range c.Pods() {
		i := slices.IndexFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == v1.PodReady && c.Status == v1.ConditionTrue })
		if pod.Spec.NodeName == node && i >= 0 {
			pod = pod.DeepCopy()
			pod.Status.Conditions[i].Status, pod.Status.Conditions[i].LastTransitionTime = v1.ConditionFalse, c.timestamp()
			c.storePod(pod)
		}
	}
}
