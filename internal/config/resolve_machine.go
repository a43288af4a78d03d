package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// resolveMachine says what kind of machine the group's nodes are. The shape must have its capacity, and the cluster's gates.
func (g *Group) resolveMachine(f field, c *engine.Config) {
	shape := &c.Shape
	shape.Platform = g.platform(f)
	g.addHugePages(f.at("hugePages"), shape)
	g.reserve(f, shape)
	shape.ProviderID = g.providerID(f.at("providerID"))
	gates := nodespec.Gates{}
	maps.Copy(gates, shape.Gates)
	maps.Copy(gates, g.FeatureGates)
	shape.Gates = gates
	for _, name := range slices.Sorted(maps.Keys(g.FeatureGates)) {
		if names := nodespec.GateNames(); !slices.Contains(names, name) {
			f.at("featureGates", name).failf("the gate %s changes nothing in a simulated kubelet; leave it out, or see docs/machines.md: %s",
				usertext.Quote(name), usertext.Suggest(name, names))
		}
	}
	c.Profile.StopSignals = gates.Enabled(nodespec.ContainerStopSignals)
	g.followCrashBackOffGates(f, shape.Gates, &c.Profile)
	c.Profile.BootDelay, c.Profile.MaxBootDelay = f.at("bootDelay").durationRange(g.BootDelay)
}

func (g *Group) platform(f field) nodespec.Platform {
	agree := func(name, value, label string) {
		if labelled, has := g.Labels[label]; has && value != "" && value != labelled {
			f.at(name).failf("it is %s, but the label %s says %s; leave one of them out", usertext.Quote(value), label, usertext.Quote(labelled))
		}
	}
	agree("os", g.OS, v1.LabelOSStable)
	agree("architecture", g.Architecture, v1.LabelArchStable)
	if g.OS != "" {
		oneOf(f.at("os"), "operating system", g.OS, []string{nodespec.Linux, nodespec.Windows})
	}
	f.at("architecture").labelValue(g.Architecture)
	p := nodespec.Platform{OS: cmp.Or(g.OS, g.Labels[v1.LabelOSStable]), Architecture: g.Architecture, OSImage: g.OSImage, KernelVersion: g.KernelVersion}
	if g.KubeletVersion != "" {
		p.KubeletVersion = "v" + strings.TrimPrefix(strings.TrimSpace(g.KubeletVersion), "v")
		if _, err := version.ParseSemantic(p.KubeletVersion); err != nil {
			f.at("kubeletVersion").failf("%s is not a kubelet's version; write it like v1.35.2", usertext.Quote(g.KubeletVersion))
		}
	}
	return p
}

// addHugePages adds them to the capacity. A Windows node lists none.
func (g *Group) addHugePages(f field, shape *nodespec.Shape) {
	for _, text := range slices.Sorted(maps.Keys(g.HugePages)) {
		size, err := usertext.Quantity(strings.TrimPrefix(text, v1.ResourceHugePagesPrefix))
		if err != nil || size.Value() < 1<<10 {
			f.at(text).failf("%s is not the size of a page; write it like 2Mi or 1Gi", usertext.Quote(text))
			continue
		}
		name := v1.ResourceName(v1.ResourceHugePagesPrefix + resource.NewQuantity(size.Value(), resource.BinarySI).String())
		amount := f.at(text).capacity(name, g.HugePages[text])
		if amount.Value()%size.Value() != 0 {
			f.at(text).failf("%s is not a whole number of these pages; give the memory that they take, such as 4Gi", &amount)
		}
		shape.Capacity[name] = amount
	}
	if shape.Platform.OS == nodespec.Windows {
		maps.DeleteFunc(shape.Capacity, func(name v1.ResourceName, q resource.Quantity) bool { return nodespec.IsHugePages(name) && q.IsZero() })
	}
}

// reserve refuses, as a kubelet does, to keep more from pods than there is.
func (g *Group) reserve(f field, shape *nodespec.Shape) {
	shape.Reserved = v1.ResourceList{}
	for _, key := range slices.Sorted(maps.Keys(g.Reserved)) {
		at, name := f.at("reserved", key), v1.ResourceName(key)
		reservable := []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, v1.ResourceEphemeralStorage}
		oneOf(at, "resource to reserve", name, reservable)
		if !slices.Contains(reservable, name) {
			continue
		}
		amount, capacity := at.capacity(name, g.Reserved[key]), shape.Capacity[name]
		if amount.Cmp(capacity) > 0 {
			at.failf("%s is more than the node's %s; reserve less", &amount, &capacity)
			continue
		}
		shape.Reserved[name] = amount
	}
	var hugePages resource.Quantity
	for name, amount := range shape.Capacity {
		if nodespec.IsHugePages(name) {
			hugePages.Add(amount)
		}
	}
	unreserved := shape.Capacity.Memory().DeepCopy()
	unreserved.Sub(shape.Reserved[v1.ResourceMemory])
	if !hugePages.IsZero() && hugePages.Cmp(unreserved) > 0 {
		f.at("hugePages").failf("huge pages of %s do not fit in the %s of memory that is not reserved; give fewer, or more memory", &hugePages, &unreserved)
	}
}

var placeholder = regexp.MustCompile(`\{[^{}]*\}`)

func (g *Group) providerID(f field) nodespec.ProviderIDPattern {
	used := placeholder.FindAllString(g.ProviderID, -1)
	for _, word := range used {
		oneOf(f, "placeholder", word, []string{"{name}", "{index}", "{id}", "{group}", "{zone}"})
	}
	distinct := slices.ContainsFunc(used, func(word string) bool { return word != "{group}" && word != "{zone}" })
	if g.ProviderID != "" && !distinct {
		f.failf("%s would be the same for several nodes; put {name}, {index} or {id} in it, as in aws:///{zone}/i-{id}", usertext.Quote(g.ProviderID))
	}
	if slices.Contains(used, "{zone}") && len(g.Zones) == 0 && g.Labels[v1.LabelTopologyZone] == "" {
		f.failf("it has {zone}, but the group has no zones; give it some, or write the zone's name")
	}
	return nodespec.ProviderIDPattern(g.ProviderID)
}

// followCrashBackOffGates changes the defaults of the delays between a container's restarts.
// It mirrors newCrashLoopBackOff in pkg/kubelet/kubelet.go.
func (g *Group) followCrashBackOffGates(f field, gates nodespec.Gates, p *profile.Profile) {
	settable := gates.Enabled(nodespec.KubeletCrashLoopBackOffMax)
	if !settable && g.MaxCrashBackOff != "" {
		f.at("maxCrashBackOff").failf("it needs the feature gate %s, which is off; leave one of them out", nodespec.KubeletCrashLoopBackOffMax)
	}
	if !gates.Enabled(nodespec.ReduceDefaultCrashLoopBackOffDecay) {
		return
	}
	p.FirstCrashBackOff = time.Second
	// While the longest delay can be set, the default of that setting wins over the gate's.
	if !settable {
		p.MaxCrashBackOff = time.Minute
	}
}

// durationRange parses a duration of up to a day, or a range LOW..HIGH of them.
func (f field) durationRange(text Duration) (least, most time.Duration) {
	low, high, isRange := strings.Cut(string(text), "..")
	least = f.duration(Duration(low), 0, 0)
	most = f.duration(Duration(high), least, least)
	if isRange && (low == "" || high == "") {
		f.failf("the range %s lacks an end; write it like 20s..40s", usertext.Quote(string(text)))
	}
	if most > 24*time.Hour {
		f.failf("%v is too long; write 24h or less", most)
	}
	return least, most
}
