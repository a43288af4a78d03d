package config

import (
	"maps"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// DefaultGroup names the group that nobody has named.
const DefaultGroup = "sim"

// maxGroupName leaves room for a node's number in its hostname label.
const maxGroupName = validation.LabelValueMaxLength - len("-1000000")

func (g *Group) resolve(f field, common engine.Config) ResolvedGroup {
	if g.Name == "" {
		f.failf("the group has no name; add one, as in name: workers")
	} else if len(validation.IsDNS1123Label(g.Name)) > 0 || len(g.Name) > maxGroupName {
		f.at("name").failf("%s cannot start a node's name; use up to %d lower-case letters and digits, with hyphens between them", usertext.Quote(g.Name), maxGroupName)
	}
	r := ResolvedGroup{Config: common, Selector: g.Adopt.resolve(f.at("adopt"))}
	r.Nodes = g.Nodes
	r.KeepTaint = g.Taint == nil
	r.KeepSurplus = g.KeepSurplus
	r.RemoveNodesWithPods = g.RemoveNodesWithPods
	g.resolveNetwork(f, &r.Config)
	r.checkNodes(f.at("nodes"))

	r.Shape.Group = g.Name
	r.Shape.Capacity = g.capacity(f)
	r.Shape.MaxVolumes = f.at("maxVolumes").between(g.MaxVolumes, 0, math.MaxInt32)
	g.resolveDevices(f, &r.Shape)
	g.resolveMarks(f, &r.Shape)
	g.resolveMachine(f, &r.Config)
	g.resolveTimes(f, &r.Profile)
	return r
}

func (a Adoption) resolve(f field) *nodespec.Selector {
	if a == (Adoption{}) {
		return nil
	}
	if a.All && a != (Adoption{All: true}) {
		f.at("all").failf("to adopt all Nodes conflicts with adopting some by a name or a selector; give one or the other")
	}
	selector := &nodespec.Selector{Name: f.at("name").hostname(a.Name)}
	selector.Labels, selector.Annotations = f.selectors(a.Selectors)
	return selector
}

func (g *Group) capacity(f field) v1.ResourceList {
	capacity := nodespec.DefaultCapacity()
	override := func(at field, name v1.ResourceName, text Quantity) {
		if text != "" {
			capacity[name] = at.capacity(name, text)
		}
	}
	override(f.at("cpu"), v1.ResourceCPU, g.CPU)
	override(f.at("memory"), v1.ResourceMemory, g.Memory)
	override(f.at("ephemeralStorage"), v1.ResourceEphemeralStorage, g.EphemeralStorage)
	if g.Pods != nil {
		override(f.at("pods"), v1.ResourcePods, Quantity(strconv.Itoa(*g.Pods)))
	}
	for _, key := range slices.Sorted(maps.Keys(g.ExtendedResources)) {
		name := v1.ResourceName(key)
		capacity[name] = f.at("extendedResources", key).capacity(name, g.ExtendedResources[key])
	}
	return capacity
}

// resolveMarks gives the shape its labels, zones and taints.
func (g *Group) resolveMarks(f field, shape *nodespec.Shape) {
	shape.Labels = maps.Clone(g.Labels)
	for _, key := range slices.Sorted(maps.Keys(g.Labels)) {
		f.at("labels", key).label(key, g.Labels[key])
		if key == nodespec.GroupLabel {
			f.at("labels", key).failf("the label %s is set from the group's name; leave it out", key)
		}
	}

	shape.Zones = slices.Clone(g.Zones)
	for i, zone := range g.Zones {
		f.at("zones", i).labelValue(zone)
		if zone == "" {
			f.at("zones", i).failf("the zone has no name; give it one, or remove it")
		}
	}

	var simulated []v1.Taint
	if ptr.Deref(g.Taint, true) {
		simulated = []v1.Taint{{Key: nodespec.TaintKey, Effect: v1.TaintEffectNoSchedule}}
	}
	for i, text := range g.Taints {
		taint := f.at("taints", i).taint(text)
		if slices.ContainsFunc(slices.Concat(shape.Taints, simulated), func(other v1.Taint) bool { return other.MatchTaint(&taint) }) {
			f.at("taints", i).failf("the taint %s is given twice with that effect; leave one out", usertext.Quote(taint.Key))
		}
		shape.Taints = append(shape.Taints, taint)
	}
	shape.Taints = append(shape.Taints, simulated...)
}

func (g *Group) resolveTimes(f field, p *profile.Profile) {
	p.RunTime = f.at("runTime").runTime(g.RunTime, p.RunTime)
	p.MaxCrashBackOff = f.at("maxCrashBackOff").duration(g.MaxCrashBackOff, p.MaxCrashBackOff, time.Second)
	p.ShutdownGrace = f.at("shutdownGracePeriod").duration(g.ShutdownGracePeriod, p.ShutdownGrace, 0)
	critical := f.at("shutdownGracePeriodCriticalPods")
	p.ShutdownGraceCritical = critical.duration(g.ShutdownGracePeriodCriticalPods, p.ShutdownGrace/3, 0)
	if p.ShutdownGraceCritical > p.ShutdownGrace {
		critical.failf("%v is longer than the shutdown grace period of %v, of which it is the last part; shorten it", p.ShutdownGraceCritical, p.ShutdownGrace)
	}
}

// checkNodes finds a number of nodes that the addresses or the shards do not allow.
func (r *ResolvedGroup) checkNodes(f field) {
	addresses := r.NarrowestNodeRange(0)
	switch room := ipam.NewPool(addresses).Size(); {
	case r.Nodes < 0:
		f.failf("it cannot be %d; give 0 or more", r.Nodes)
		return
	case r.Nodes > room:
		f.failf("the nodes' address range has room for %d nodes, not %d; set a wider node CIDR", room, r.Nodes)
		return
	case r.Nodes > 0 && r.Nodes < r.Shards:
		f.failf("%d nodes are too few for %d shards; give more nodes or fewer shards", r.Nodes, r.Shards)
		return
	}
	for shard := range r.Shards {
		room := ipam.NewPool(addresses).Share(shard, r.Shards).Size()
		own := (r.Nodes + r.Shards - 1 - shard) / r.Shards
		if own > room {
			f.failf("shard %d's part of the nodes' address range has room for %d nodes, not %d; set a wider node CIDR", shard, room, own)
			return
		}
	}
}

// checkApartFrom finds two groups of one process that would want the same addresses.
func (r *ResolvedGroup) checkApartFrom(f field, others []ResolvedGroup) {
	for _, other := range others {
		checkRange := func(name string, own netip.Prefix) {
			if slices.ContainsFunc([]netip.Prefix{other.NodeRange, other.PodRange, other.SecondNodeRange, other.SecondPodRange}, own.Overlaps) {
				f.at(name).failf("%s, of group %s, overlaps a range of group %s; give each group ranges of its own in the config file", own, r.Shape.Group, other.Shape.Group)
			}
		}
		checkRange("nodeCIDR", r.NodeRange)
		checkRange("podCIDR", r.PodRange)
		checkRange("nodeCIDR", r.SecondNodeRange)
		checkRange("podCIDR", r.SecondPodRange)
	}
}
