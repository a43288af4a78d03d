// Package patch writes requests as strategic merge patches.
//
// A kubelet reads an object and sends the difference. We do not keep whole
// objects, so a patch states all that the kubelet owns, with null for what must
// go, and so has the same effect whatever it is applied to.
package patch

import (
	"encoding/json"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

type podPatch struct {
	Metadata struct {
		// The server refuses to change a UID, which makes it a precondition.
		UID             types.UID `json:"uid"`
		ResourceVersion uint64    `json:"resourceVersion,omitempty,string"`
	} `json:"metadata"`
	Status podStatus `json:"status"`
}

// podStatus omits only its directive: any field that is nil is sent as null.
type podStatus struct {
	ObservedGeneration int64                `json:"observedGeneration"`
	Phase              v1.PodPhase          `json:"phase"`
	Reason             *string              `json:"reason"`
	Message            *string              `json:"message"`
	Conditions         []any                `json:"conditions"`
	Order              []conditionKey       `json:"$setElementOrder/conditions,omitempty"`
	HostIP             *string              `json:"hostIP"`
	HostIPs            []address            `json:"hostIPs"`
	PodIP              *string              `json:"podIP"`
	PodIPs             []address            `json:"podIPs"`
	StartTime          *metav1.Time         `json:"startTime"`
	Init               []v1.ContainerStatus `json:"initContainerStatuses"`
	Regular            []v1.ContainerStatus `json:"containerStatuses"`
	Ephemeral          []v1.ContainerStatus `json:"ephemeralContainerStatuses"`
	Resources          *resources           `json:"resources"`
	Allocated          amounts              `json:"allocatedResources"`
}

type condition struct {
	Type               v1.PodConditionType `json:"type"`
	Status             v1.ConditionStatus  `json:"status"`
	ObservedGeneration int64               `json:"observedGeneration"`
	LastProbeTime      metav1.Time         `json:"lastProbeTime"`
	LastTransitionTime metav1.Time         `json:"lastTransitionTime"`
	Reason             *string             `json:"reason"`
	Message            *string             `json:"message"`
}

type conditionKey struct {
	Type v1.PodConditionType `json:"type"`
}

type deletedCondition struct {
	Type      v1.PodConditionType `json:"type"`
	Directive string              `json:"$patch"`
}

type address struct {
	IP        string `json:"ip,omitempty"`
	Directive string `json:"$patch,omitempty"`
}

type resources struct {
	Limits   amounts `json:"limits"`
	Requests amounts `json:"requests"`
}

type amounts map[v1.ResourceName]*resource.Quantity

// PodStatus returns the patch for pods/status. It leaves other owners' conditions and fields as they are.
func PodStatus(r *request.PodStatus) ([]byte, error) {
	in := r.Status
	var p podPatch
	p.Metadata.UID = r.Pod.UID
	p.Metadata.ResourceVersion = r.IfVersion
	p.Status = podStatus{
		ObservedGeneration: in.ObservedGeneration, Phase: in.Phase, Reason: orNull(&in.Reason), Message: orNull(&in.Message),
		Conditions: conditions(in.Conditions), StartTime: in.StartTime,
		HostIP: orNull(&in.HostIP), HostIPs: only(in.HostIPs), PodIP: orNull(&in.PodIP), PodIPs: only(in.PodIPs),
		Init: nonEmpty(in.InitContainerStatuses), Regular: nonEmpty(in.ContainerStatuses), Ephemeral: nonEmpty(in.EphemeralContainerStatuses),
	}
	if r.Pod.Rare().Disrupted {
		p.Status.Order = disruptionFirst(in.Conditions)
	}
	all := r.Pod.Template.Effective
	if len(in.AllocatedResources) > 0 {
		p.Status.Allocated = exactly(in.AllocatedResources, all.Requests)
	}
	if shown := in.Resources; shown != nil {
		p.Status.Resources = &resources{Limits: exactly(shown.Limits, all.Limits), Requests: exactly(shown.Requests, all.Requests)}
	}
	return json.Marshal(&p)
}

// MarkPod returns the patch for a pod's annotations.
func MarkPod(r *request.MarkPod) ([]byte, error) {
	return json.Marshal(object{"metadata": marked(r.Pod.UID, r.IfVersion, r.Annotations)})
}

func orNull(s *string) *string {
	if *s == "" {
		return nil
	}
	return s
}

func nonEmpty(list []v1.ContainerStatus) []v1.ContainerStatus {
	if len(list) == 0 {
		return nil
	}
	return list
}

// only replaces a list that would otherwise be merged by address.
func only[IP v1.HostIP | v1.PodIP](ips []IP) []address {
	if len(ips) == 0 {
		return nil
	}
	list := make([]address, 0, len(ips)+1)
	for _, ip := range ips {
		list = append(list, address{IP: v1.PodIP(ip).IP})
	}
	return append(list, address{Directive: "replace"})
}

// exactly sets a map to shown, given all the keys that it may have had.
func exactly(shown, all v1.ResourceList) amounts {
	if len(shown) == 0 {
		return nil
	}
	out := amounts{}
	for name := range all {
		out[name] = nil
	}
	for name, q := range shown {
		out[name] = &q
	}
	return out
}

func conditions(in []v1.PodCondition) []any {
	out := make([]any, 0, len(podstatus.OwnedConditions)+1)
	for i := range in {
		c := &in[i]
		out = append(out, &condition{c.Type, c.Status, c.ObservedGeneration, c.LastProbeTime, c.LastTransitionTime, orNull(&c.Reason), orNull(&c.Message)})
	}
	for _, owned := range podstatus.OwnedConditions {
		if !slices.ContainsFunc(in, func(c v1.PodCondition) bool { return c.Type == owned }) {
			out = append(out, deletedCondition{owned, "delete"})
		}
	}
	return out
}

// disruptionFirst returns the order in which a kubelet has another client's DisruptionTarget, ahead of its own conditions.
// It returns nil if that condition is among them, since an order must agree with the patch's list.
// It mirrors mergePodStatus in pkg/kubelet/status/status_manager.go.
func disruptionFirst(own []v1.PodCondition) []conditionKey {
	order := []conditionKey{{v1.DisruptionTarget}}
	for _, c := range own {
		if c.Type == v1.DisruptionTarget {
			return nil
		}
		order = append(order, conditionKey{c.Type})
	}
	return order
}
