package patch

import (
	"encoding/json"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

type object = map[string]any

// NodeStatus returns the patch for nodes/status.
func NodeStatus(r *request.NodeStatus) ([]byte, error) {
	in := &r.Status
	status := object{"conditions": in.Conditions}
	if in.NodeInfo.BootID != "" {
		status["nodeInfo"], status["daemonEndpoints"], status["features"] = in.NodeInfo, in.DaemonEndpoints, in.Features
		status["runtimeHandlers"], status["declaredFeatures"] = in.RuntimeHandlers, in.DeclaredFeatures
	}
	if len(in.Capacity) > 0 {
		status["capacity"] = in.Capacity
	}
	allocatable := object{}
	for _, name := range r.Withdrawn {
		allocatable[string(name)] = nil
	}
	for name, q := range in.Allocatable {
		allocatable[string(name)] = q
	}
	if len(allocatable) > 0 {
		status["allocatable"] = allocatable
	}
	if in.Addresses != nil {
		// They would be merged by type, which loses all but one of each.
		addresses := []any{object{"$patch": "replace"}}
		for _, a := range in.Addresses {
			addresses = append(addresses, a)
		}
		status["addresses"] = addresses
	}
	if in.Images != nil {
		status["images"] = in.Images
	}
	if len(in.VolumesInUse) > 0 || r.ClearInUse {
		status["volumesInUse"] = in.VolumesInUse
	}
	metadata := object{"uid": r.UID}
	if len(r.Labels) > 0 {
		metadata["labels"] = r.Labels
	}
	return json.Marshal(object{"metadata": metadata, "status": status})
}

// marked returns the metadata that changes annotations, of one object and perhaps only of one version.
func marked(uid types.UID, ifVersion uint64, changes map[string]string) object {
	annotations := object{}
	for key, value := range changes {
		annotations[key] = orNull(&value)
	}
	metadata := object{"uid": uid, "annotations": annotations}
	if ifVersion != 0 {
		metadata["resourceVersion"] = strconv.FormatUint(ifVersion, 10)
	}
	return metadata
}

// MarkNode returns the patch for a Node's labels, annotations, taints and provider ID.
func MarkNode(r *request.MarkNode) ([]byte, error) {
	metadata := marked(r.UID, r.IfVersion, r.Annotations)
	if len(r.Labels) > 0 {
		metadata["labels"] = r.Labels
	}
	p := object{"metadata": metadata}
	spec := object{}
	if r.Taints != nil {
		spec["taints"] = r.Taints
	}
	if r.ProviderID != "" {
		spec["providerID"] = r.ProviderID
	}
	if len(spec) > 0 {
		p["spec"] = spec
	}
	return json.Marshal(p)
}
