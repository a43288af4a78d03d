// Package configfile reads the file that --config names. docs/config.md
// describes the format, and docs/config.schema.json is its JSON Schema.
package configfile

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
)

// The format's version and kind. A file that names no version is of this one, for ever.
const (
	APIVersion = "kubeletsim.dev/v1"
	Kind       = "Config"
)

// File is a config file as written: what it leaves out is nil or empty, and the
// caller supplies the defaults.
type File struct {
	Seed *int64 `json:"seed,omitempty"`
	// Profile is "faithful", "lean" or "wire".
	Profile string          `json:"profile,omitempty"`
	Groups  []Group         `json:"groups,omitempty"`
	Rules   []behavior.Rule `json:"rules,omitempty"`
	Faults  []Churn         `json:"faults,omitempty"`
}

// Group is a set of nodes that are alike.
type Group struct {
	Name  string `json:"name"`
	Nodes *int   `json:"nodes,omitempty"`

	// The capacity of each node.
	CPU               *resource.Quantity           `json:"cpu,omitempty"`
	Memory            *resource.Quantity           `json:"memory,omitempty"`
	EphemeralStorage  *resource.Quantity           `json:"ephemeralStorage,omitempty"`
	Pods              *int                         `json:"pods,omitempty"`
	ExtendedResources map[string]resource.Quantity `json:"extendedResources,omitempty"`

	Labels map[string]string `json:"labels,omitempty"`
	// Taint says whether the nodes get the taint that marks them as simulated.
	Taint *bool `json:"taint,omitempty"`
	// Taints are further taints, each key=value:Effect or key:Effect.
	Taints   []string `json:"taints,omitempty"`
	Zones    []string `json:"zones,omitempty"`
	PodCIDR  string   `json:"podCIDR,omitempty"`
	NodeCIDR string   `json:"nodeCIDR,omitempty"`

	// RunTime is how long an unknown program runs in a pod that is not restartPolicy Always.
	RunTime                         *metav1.Duration `json:"runTime,omitempty"`
	MaxCrashBackOff                 *metav1.Duration `json:"maxCrashBackOff,omitempty"`
	ShutdownGracePeriod             *metav1.Duration `json:"shutdownGracePeriod,omitempty"`
	ShutdownGracePeriodCriticalPods *metav1.Duration `json:"shutdownGracePeriodCriticalPods,omitempty"`
}

// Churn is a fault that strikes nodes at random.
type Churn struct {
	// Action is stop, reboot, partition, not-ready, memory-pressure,
	// disk-pressure, pid-pressure or shutdown.
	Action string `json:"action"`
	// PerNodeHour is how often it strikes one node in an hour, on average.
	PerNodeHour float64 `json:"perNodeHour"`
	// For is how long it lasts. Only a reboot may leave it out.
	For *metav1.Duration `json:"for,omitempty"`
	// Groups are the groups that it strikes; all of them if empty.
	Groups []string `json:"groups,omitempty"`
}
