package podspec

import (
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// HoldAnnotation asks that a pod stay as its status says. Its value comes from HoldValue.
const HoldAnnotation = "twin.kubeletsim.dev/held"

// HoldValue names the boot of the pod's node and the pod's generation, since a reboot or a new spec ends the hold for good.
func HoldValue(bootID string, generation int64) string {
	return bootID + "/" + strconv.FormatInt(generation, 10)
}

// heldAtBoot returns the boot ID in a pod's HoldAnnotation, if that is about this generation.
func heldAtBoot(pod *v1.Pod) string {
	value := pod.Annotations[HoldAnnotation]
	bootID, _, _ := strings.Cut(value, "/")
	if bootID == "" || value != HoldValue(bootID, pod.Generation) {
		return ""
	}
	return bootID
}
