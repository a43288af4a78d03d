package nodespec

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// IsKindnet reports whether a pod is one of kindnet, the network plugin of kind and of minikube.
//
// On each real node it adds a route to every other Node's podCIDR by way of that Node's InternalIP. Linux refuses
// a gateway that is not on the link, and kindnet then panics. It passes over a Node that has no InternalIP.
func IsKindnet(pod *v1.PodSpec) bool {
	return slices.ContainsFunc(pod.Containers, func(c v1.Container) bool { return isKindnetImage(c.Image) })
}

func isKindnetImage(name string) bool { return strings.Contains(name, "kindnet") }

// suggestsKindnet reports whether a Node is one of kind's, or has kindnet's image.
func suggestsKindnet(node *v1.Node) bool {
	return strings.HasPrefix(node.Spec.ProviderID, "kind://") ||
		slices.ContainsFunc(node.Status.Images, func(image v1.ContainerImage) bool { return slices.ContainsFunc(image.Names, isKindnetImage) })
}
