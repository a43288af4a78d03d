package podworker

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
)

// prepareClaims goes on to the sandbox if the pod may use all its claims.
// It mirrors prepareResources in pkg/kubelet/cm/dra/manager.go.
func (w *Worker) prepareClaims() {
	for _, ref := range w.refsOfKind(podspec.ResourceClaim) {
		if problem := w.claimProblem(ref); problem != "" {
			w.warn(nil, "FailedPrepareDynamicResources", "Failed to prepare dynamic resources: prepare dynamic resources: "+problem)
			// A kubelet does not count this as a failure of the sync, so only the periodic one tries again.
			w.end()
			return
		}
	}
	w.then((*Worker).configureSandbox)
}

func (w *Worker) claimProblem(ref int) string {
	pod, object := w.rt.Spec, w.rt.Object(ref)
	switch {
	case object == nil || object.Unknown:
		return ""
	case object.Problem != "":
		return object.Problem
	case !object.Claim.IsReservedFor(pod):
		return fmt.Sprintf("pod %s (%s) is not allowed to use ResourceClaim %s (%s)", pod.Name, pod.UID, pod.RefName(ref), object.Claim.UID)
	default:
		return ""
	}
}

// DevicesChanged says that the health of the node's devices has changed.
func (w *Worker) DevicesChanged() {
	w.pending = w.pending || w.status.Devices != nil && w.state == syncing
}

// devices returns the pod's, with their present health. Admission has put those of plugins
// into the status. Those of claims are shown from the making of the sandbox until the pod has stopped.
// It mirrors UpdateAllocatedResourcesStatus in pkg/kubelet/cm/devicemanager/manager.go.
// It mirrors UpdateAllocatedResourcesStatus in pkg/kubelet/cm/dra/manager.go.
func (w *Worker) devices(stopped bool) *podstatus.Devices {
	old := w.status.Devices
	if old == nil && len(w.rt.Template.Spec.ResourceClaims) == 0 {
		return nil
	}
	var claimed []podstatus.Grant
	if !stopped && w.rt.Sandbox != fakeruntime.NoSandbox {
		claimed = w.claimedDevices()
	}
	// After a restart of the simulator the claims are not read again, and the status is all that tells of them.
	grants := slices.DeleteFunc(slices.Clone(old.Grants()), func(g podstatus.Grant) bool { return g.FromClaim() && (stopped || claimed != nil) })
	grants = append(grants, claimed...)
	for i := range grants {
		grant := &grants[i]
		grant.Resources = slices.Clone(grant.Resources)
		for j, device := range grant.Resources {
			grant.Resources[j] = v1.ResourceHealth{ResourceID: device.ResourceID, Health: w.host.DeviceHealth(grant, device.ResourceID)}
		}
	}
	return old.Replaced(grants)
}

// claimedDevices returns what each regular container has of the claims that were read.
func (w *Worker) claimedDevices() (grants []podstatus.Grant) {
	t := w.rt.Template
	for _, c := range t.Regular() {
		for _, use := range c.Resources.Claims {
			ref := slices.IndexFunc(t.Refs, func(r podspec.Ref) bool { return r.Kind == podspec.ResourceClaim && r.Alias == use.Name })
			if ref < 0 {
				continue
			}
			if status := shownOf(w.rt.Object(ref), use); len(status.Resources) > 0 {
				grants = append(grants, podstatus.Grant{Container: c.Index, ResourceStatus: status})
			}
		}
	}
	return grants
}

// shownOf returns the devices that one use of a claim stands for, each once and with no health yet.
func shownOf(object *podspec.Object, use v1.ResourceClaim) v1.ResourceStatus {
	status := v1.ResourceStatus{Name: v1.ResourceName(podstatus.ClaimPrefix + use.Name)}
	if use.Request != "" {
		status.Name += v1.ResourceName("/" + use.Request)
	}
	if object == nil || object.Claim == nil {
		return status
	}
	for _, device := range object.Claim.Devices {
		shown := v1.ResourceHealth{ResourceID: device.ID}
		if (use.Request == "" || use.Request == device.Request) && !slices.Contains(status.Resources, shown) {
			status.Resources = append(status.Resources, shown)
		}
	}
	return status
}
