// Package conformance is a black-box suite that judges whatever runs a node against recordings of a real kubelet. It
// knows a kubeconfig and a node's name, and exports nothing.
//
// With no flags it starts the local cluster and kubeletsim:
//
//	go test ./conformance
//
// With flags it judges a node that is already there:
//
//	go test ./conformance -timeout 30m -args -kubeconfig "$HOME/.kube/config" -node worker-1
//
// See docs/fidelity.md for the checks, the other flags, and how to add a scenario.
package conformance
