package nodespec

import (
	"maps"
	"slices"

	"k8s.io/component-helpers/nodedeclaredfeatures"
)

// Gates are the feature gates that a group's kubelets were given. The others have their defaults.
type Gates map[string]bool

// The gates that change more than the features that a node declares.
const (
	ContainerStopSignals               = "ContainerStopSignals"
	KubeletCrashLoopBackOffMax         = "KubeletCrashLoopBackOffMax"
	KubeletInUserNamespace             = "KubeletInUserNamespace"
	PodLevelResources                  = "PodLevelResources"
	ReduceDefaultCrashLoopBackOffDecay = "ReduceDefaultCrashLoopBackOffDecay"
)

// The gates that stand for all of one maturity that are not named.
const (
	AllAlpha = "AllAlpha"
	AllBeta  = "AllBeta"
)

// Maturity says what a gate's default is, and what can change it.
type Maturity uint8

const (
	// Alpha is off by default, and follows AllAlpha.
	Alpha Maturity = iota + 1
	// Beta is on by default, and follows AllBeta.
	Beta
	// Locked is always on.
	Locked
)

// KnownGates returns those that a simulated kubelet obeys. Kubernetes' own table
// cannot be imported, since it registers every gate in the importer's process.
func KnownGates() map[string]Maturity {
	return map[string]Maturity{
		"DRANodeAllocatableResources":                  Alpha,
		"DRAOptionalNodeOperations":                    Alpha,
		"ExtendWebSocketsToKubelet":                    Beta,
		"InPlacePodLevelResourcesVerticalScaling":      Beta,
		"InPlacePodVerticalScalingInitContainers":      Locked,
		"InPlacePodVerticalScalingMemoryBackedVolumes": Alpha,
		"RestartAllContainersOnContainerExits":         Beta,
		"UserNamespacesHostNetworkSupport":             Alpha,
		"VolumeBindMountOptions":                       Alpha,
		ContainerStopSignals:                           Alpha,
		KubeletCrashLoopBackOffMax:                     Beta,
		KubeletInUserNamespace:                         Beta,
		PodLevelResources:                              Beta,
		ReduceDefaultCrashLoopBackOffDecay:             Alpha,
	}
}

var knownGates = KnownGates()

// GateNames returns the names that Gates may hold, in order.
func GateNames() []string {
	return append([]string{AllAlpha, AllBeta}, slices.Sorted(maps.Keys(knownGates))...)
}

// Enabled reports whether one of the KnownGates is on.
func (g Gates) Enabled(name string) bool {
	maturity := knownGates[name]
	on, given := g[name]
	switch {
	case maturity == Locked:
		return true
	case given:
		return on
	case maturity == Beta:
		on, given = g[AllBeta]
		return on || !given
	default:
		return maturity == Alpha && g[AllAlpha]
	}
}

// declaredFeatures returns what a node with these gates declares. Its runtime is taken to support all that they ask of it.
// It mirrors discoverNodeDeclaredFeatures in pkg/kubelet/kubelet_node_declared_features.go.
func (g Gates) declaredFeatures() []string {
	return nodedeclaredfeatures.DefaultFramework.DiscoverNodeFeatures(&nodedeclaredfeatures.NodeConfiguration{
		FeatureGates:    g,
		RuntimeFeatures: nodedeclaredfeatures.RuntimeFeatures{UserNamespacesHostNetwork: true, MountOptions: true},
	})
}
