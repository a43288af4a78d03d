package kubelet

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	"k8s.io/component-helpers/nodedeclaredfeatures/features"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// checkPodLevelResources refuses them on Windows, and where their gate is off.
// It mirrors isPodLevelResourcesSupported in pkg/kubelet/lifecycle/features_linux.go.
// It mirrors isPodLevelResourcesSupported in pkg/kubelet/lifecycle/features_windows.go.
func (a *admission) checkPodLevelResources(t *podspec.Template) refusal {
	const reason = "PodLevelResourcesNotSupported"
	switch {
	case t.Spec.Resources == nil || !resourcehelper.IsPodLevelResourcesSet(&v1.Pod{Spec: t.Spec}):
		return refusal{}
	case a.node.machine.OS == nodespec.Windows:
		return refusal{reason, "pod-level resources are not supported on Windows"}
	case !a.node.group.Shape.Gates.Enabled(nodespec.PodLevelResources):
		return refusal{reason, "PodLevelResources feature gate is disabled"}
	default:
		return refusal{}
	}
}

// checkDeclaredFeatures refuses a pod that needs a feature which the node does not declare.
// It mirrors Admit in pkg/kubelet/lifecycle/handlers.go.
func (a *admission) checkDeclaredFeatures(t *podspec.Template) refusal {
	pod := &nodedeclaredfeatures.PodInfo{Spec: &t.Spec}
	var missing []string
	for _, feature := range features.AllFeatures {
		if !slices.Contains(a.node.machine.DeclaredFeatures, feature.Name()) && feature.InferForScheduling(pod) {
			missing = append(missing, feature.Name())
		}
	}
	if missing == nil {
		return refusal{}
	}
	return refusal{"PodFeatureUnsupported", "Pod requires node features that are not available: " + strings.Join(missing, ", ")}
}
