package kubeletsim

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
)

// Validate returns what New would find wrong with the Config. It needs no cluster.
func (c Config) Validate() error {
	_, err := c.resolve()
	return err
}

// resolve fills the one configuration, as the flags and the config file do.
func (c Config) resolve() (*config.Resolved, error) {
	all := config.Config{
		Seed:          c.Seed,
		Profile:       config.Profile(c.Profile),
		Groups:        []config.Group{c.group()},
		Storage:       &c.Storage,
		Shards:        c.Shards,
		Shard:         &c.Shard,
		PodWatch:      config.PodWatch(c.PodWatch),
		LeaseDuration: textOf[config.Duration](c.LeaseDuration),
		Disregard:     config.Selectors(c.Disregard),
		Advertise:     config.Advertise{IP: textOf[string](c.Advertise.IP), Hostname: c.Advertise.Hostname, Port: int(c.Advertise.Port)},
		Server:        config.Server{Address: c.ServerAddress},
	}
	all.StorageProvisioners = c.StorageProvisioners
	for _, rule := range c.Rules {
		match := behavior.Match{Namespaces: rule.Namespaces, Labels: behavior.Selector(rule.LabelSelector), Image: rule.Image, Container: rule.Container}
		all.Rules = append(all.Rules, behavior.Rule{Name: rule.Name, Match: match, Set: rule.Set})
	}
	for _, churn := range c.Churn {
		all.Faults = append(all.Faults, churn.entry())
	}
	resolved, err := all.Resolve()
	if mistakes, ok := errors.AsType[config.Errors](err); ok {
		return nil, errors.New(mistakes.Describe(withoutGroup))
	}
	return resolved, err
}

func (c Churn) entry() config.Churn {
	entry := config.Churn{
		Action: fault.Kind(c.Fault.Kind), For: textOf[config.Duration](c.Fault.For), ExitCode: c.Fault.ExitCode, Devices: c.Fault.Devices, Of: c.Fault.Of,
		Match: behavior.Match{Namespaces: c.Namespaces, Labels: behavior.Selector(c.LabelSelector), Image: c.Image, Container: c.Fault.Container},
	}
	// The rate of the other kind is passed on only if it is set, so that it is refused.
	if !entry.Action.OfPods() || c.PerNodeHour != 0 {
		entry.PerNodeHour = &c.PerNodeHour
	}
	if entry.Action.OfPods() || c.PerPodHour != 0 {
		entry.PerPodHour = &c.PerPodHour
	}
	return entry
}

func (c Config) group() config.Group {
	g := config.Group{
		Name:                            cmp.Or(c.Group, config.DefaultGroup),
		Nodes:                           c.Nodes,
		RemoveNodesWithPods:             c.RemoveNodesWithPods,
		ExtendedResources:               map[string]config.Quantity{},
		Labels:                          c.Labels,
		MaxVolumes:                      c.MaxVolumes,
		Zones:                           c.Zones,
		NodeCIDR:                        textOf[string](c.NodeCIDR),
		PodCIDR:                         textOf[string](c.PodCIDR),
		PodCIDROverflows:                c.PodCIDROverflows,
		RunTime:                         textOf[config.Duration](c.RunTime),
		MaxCrashBackOff:                 textOf[config.Duration](c.MaxCrashBackOff),
		ShutdownGracePeriod:             textOf[config.Duration](c.ShutdownGracePeriod),
		ShutdownGracePeriodCriticalPods: textOf[config.Duration](c.ShutdownGracePeriodCriticalPods),
	}
	c.describeMachine(&g)
	if a := c.Adopt; a != nil {
		g.Adopt = config.Adoption{All: *a == Adoption{}, Name: a.Name}
		g.Adopt.LabelSelector = a.LabelSelector
		g.Adopt.AnnotationSelector = a.AnnotationSelector
	} else if g.Nodes == 0 {
		g.Nodes = 1
	}
	if c.Untainted {
		g.Taint = new(false)
	}
	for name, amount := range c.Capacity {
		g.ExtendedResources[string(name)] = config.Quantity(amount.String())
	}
	for _, taint := range c.Taints {
		g.Taints = append(g.Taints, config.Taint(taint.ToString()))
	}
	c.addDevices(&g)
	return g
}

func (c Config) describeMachine(g *config.Group) {
	g.Reserved = map[string]config.Quantity{}
	for name, amount := range c.Reserved {
		g.Reserved[string(name)] = config.Quantity(amount.String())
	}
	g.OS = c.Platform.OS
	g.Architecture = c.Platform.Architecture
	g.KubeletVersion = c.Platform.KubeletVersion
	g.OSImage = c.Platform.OSImage
	g.KernelVersion = c.Platform.KernelVersion
	g.ProviderID = c.ProviderID
	g.FeatureGates = c.FeatureGates
	g.BootDelay = config.Duration(c.BootDelay.String() + ".." + cmp.Or(c.MaxBootDelay, c.BootDelay).String())
	g.AddressType = string(c.AddressType)
	if c.DualStack {
		g.DualStack = new(true)
	}
	if c.SecondNodeCIDR.IsValid() {
		g.NodeCIDR += "," + c.SecondNodeCIDR.String()
	}
	if c.SecondPodCIDR.IsValid() {
		g.PodCIDR += "," + c.SecondPodCIDR.String()
	}
}

// textOf spells a value as a config file would. The zero value stands for the default, and so for no text.
func textOf[Text ~string, Value interface {
	comparable
	fmt.Stringer
}](value Value) Text {
	var zero Value
	if value == zero {
		return ""
	}
	return Text(value.String())
}

// withoutGroup leaves "groups[0]" out of a path, since a Config has no list of groups.
func withoutGroup(path config.Path) string {
	if path[0] == "groups" && len(path) > 2 {
		path = path[2:]
	}
	return path.String()
}
