// Package profile holds what differs between a faithful node and a lean one,
// and the few kubelet settings that users can change.
package profile

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Profile is shared by all nodes of a group, and never changes.
type Profile struct {
	Latency Latencies

	// Events, LookUps and ImageList turn on events, the reading of objects
	// that pods refer to, and the Node's list of images.
	Events, LookUps, ImageList bool
	// SettledOnly leaves out the statuses of a deleted pod that nothing can be waiting for.
	SettledOnly bool
	// KubeletLimits turns on the limit on image pulls a second, and the random
	// delay of a young kubelet's first probes.
	KubeletLimits bool

	// StopSignals is the feature gate ContainerStopSignals.
	StopSignals bool

	// Drafts is how many times more a kubelet builds its new Node before it registers it. Each repeats the conditions' events.
	// Its container manager and its CSI plugin each ask for the Node as they start, and get a draft while the informer has none
	// (getNodeAnyWay in pkg/kubelet/kubelet_getters.go). For a new Node that is always so, and nothing else of their start is
	// visible, so simulating them would give this same number. For a Node that exists they race the informer, which is taken to win.
	Drafts int

	// LeaseDuration is four times the period of the heartbeats.
	LeaseDuration time.Duration
	// RunTime is how long an unknown program runs in a pod that is meant to end.
	RunTime time.Duration
	// FirstCrashBackOff is the first delay between restarts, and MaxCrashBackOff caps the later ones.
	FirstCrashBackOff, MaxCrashBackOff time.Duration
	// BootDelay is the least, and MaxBootDelay the most, that a machine takes to boot on top of a kubelet's own latencies.
	BootDelay, MaxBootDelay time.Duration
	// ShutdownGrace is the whole of a graceful node shutdown, of which the last
	// ShutdownGraceCritical is for critical pods.
	ShutdownGrace, ShutdownGraceCritical time.Duration
}

// Latencies are the times that a kubelet and its runtime take.
type Latencies struct {
	// Relist is the period of the sync loop's work queue, and the PLEG's rest between two relists.
	Relist time.Duration
	// Listing is how long a relist takes. The PLEG so falls ever further behind the probes, whose ticks keep time.
	Listing time.Duration
	// RelistOnDemand is from the end of a sync that acted to the next look at its pod.
	RelistOnDemand time.Duration
	// Wake is by how much a pod's worker can be ahead of the status manager, or behind it, when both are woken.
	Wake time.Duration
	// VolumeLoop is the period of the volume reconciler, and MountPoll that at
	// which a pod looks whether its volumes are there, or gone.
	VolumeLoop, MountPoll time.Duration

	StartSandbox, StopSandbox time.Duration
	Pull                      time.Duration
	StartContainer            time.Duration
	// Listen is how long a known server takes to open its port.
	Listen time.Duration
	// Exit is from the end of a process until the runtime reports it.
	Exit time.Duration
	// Exec is how long the runtime takes to start a probe's or a hook's command, and Dial what a request takes on top of the server's own time.
	Exec, Dial time.Duration
	Resize     time.Duration

	// Register is from a kubelet's start to its first request, NodeReady to its
	// first Ready status, StartLoops to its first relist, and FirstPodList to its first sight of its pods.
	Register, NodeReady, StartLoops, FirstPodList time.Duration
	// Boot is from a reboot to the kubelet's start.
	Boot time.Duration
}

// Lean returns the profile for the most pods per core.
func Lean() Profile {
	return Profile{
		// Even a lean reboot takes time, or nobody could see it.
		Latency:               Latencies{Boot: time.Second},
		SettledOnly:           true,
		LeaseDuration:         40 * time.Second,
		RunTime:               10 * time.Second,
		FirstCrashBackOff:     10 * time.Second,
		MaxCrashBackOff:       5 * time.Minute,
		ShutdownGrace:         30 * time.Second,
		ShutdownGraceCritical: 10 * time.Second,
	}
}

// Faithful returns the profile that a controller cannot tell from a kubelet.
// Its latencies are the medians of the recordings behind conformance/.
func Faithful() Profile {
	const ms = time.Millisecond
	p := Lean()
	p.Events, p.LookUps, p.ImageList, p.KubeletLimits, p.SettledOnly = true, true, true, true, false
	p.Latency = Latencies{
		Relist:         time.Second,
		Listing:        12 * ms,
		RelistOnDemand: 10 * ms,
		Wake:           1 * ms,
		VolumeLoop:     100 * ms,
		MountPoll:      300 * ms,
		StartSandbox:   170 * ms,
		StopSandbox:    220 * ms,
		// Not the recorded 17 ms, which is a registry on loopback: at that speed
		// any burst of pods would run into the limit of five pulls a second.
		Pull:           200 * ms,
		StartContainer: 110 * ms,
		Listen:         50 * ms,
		Exit:           80 * ms,
		Exec:           50 * ms,
		// This is from the kubelet's own histogram, since no status shows so short a time.
		Dial:         2 * ms,
		Resize:       50 * ms,
		Register:     100 * ms,
		NodeReady:    450 * ms,
		StartLoops:   200 * ms,
		FirstPodList: 1100 * ms,
		Boot:         3500 * ms,
	}
	return p
}

// Wire returns the core's part of the profile that has all of a kubelet's requests.
func Wire() Profile {
	p := Faithful()
	p.Drafts = 2
	return p
}

// Loops is the timing of one run of one kubelet.
type Loops struct {
	// Started is zero for a kubelet that is taken to have run for ever.
	Started simtime.Time
	// Relist is the PLEG, and Queue the loop that drains the work queue.
	Relist, Queue simtime.Ticker
	// Housekeeping cleans up after pods that have stopped.
	Housekeeping simtime.Ticker
	// LastAlive is when an earlier simulator last vouched for the node's pods.
	LastAlive simtime.Time
}
