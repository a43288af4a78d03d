package cli

import (
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// defineMachine declares the flags that say what kind of machine a node is.
func (f *SimulatorFlags) defineMachine() {
	s := f.set
	define(f, s.StringToString, "reserved", "groups.reserved", nil, "what each node keeps from pods of its cpu, memory and ephemeral-storage, as `name=amount,...`")
	define(f, s.StringToString, "huge-pages", "groups.hugePages", nil, "how much of each node's memory is in huge pages, as `size=amount,...`")
	define(f, s.String, "os", "groups.os", nodespec.Linux, "the nodes' operating `system`: linux or windows")
	define(f, s.String, "arch", "groups.architecture", nodespec.DefaultArchitecture, "the nodes' `architecture`")
	define(f, s.String, "kubelet-version", "groups.kubeletVersion", nodespec.KubeletVersion, "the `version` that the nodes report")
	define(f, s.String, "provider-id", "groups.providerID", "", "`pattern` for the nodes' provider IDs, with {name}, {index} or {id}, and perhaps {group} and {zone}")
	define(f, s.String, "boot-delay", "groups.bootDelay", "", "how long a new or rebooted machine takes to start its kubelet: a `duration`, or a range such as 20s..40s")
	define(f, s.Bool, "dual-stack", "groups.dualStack", false, "give nodes and pods an IPv4 and an IPv6 address; a local cluster's Services can then have both too")
	define(f, s.String, "address-type", "groups.addressType", "",
		"the `type` under which nodes list their addresses: InternalIP or ExternalIP (default InternalIP, but ExternalIP beside kindnet)")

	// A local cluster has a flag of this name for all its components.
	declareGates := func(name string, gates map[string]bool, usage string) *map[string]bool {
		f.runOnly.Var(cliflag.NewMapStringBool(&gates), name, usage)
		return &gates
	}
	define(f, declareGates, "feature-gates", "groups.featureGates", nil, "the kubelets' feature `gates`, such as A=true,B=false")
}
