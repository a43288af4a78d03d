package kubeletsim

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/kwok"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
)

// resolved is a Config that has been checked and has its defaults.
type resolved struct {
	engine.Config
	selector *nodespec.Selector
	rules    *behavior.Rules
	// ownWatches is true if each node has a watch of its pods.
	ownWatches bool
	disregard  kwok.Disregard
}

// Validate returns what New would find wrong with the Config. It needs no cluster.
func (c Config) Validate() error {
	_, err := c.resolve()
	return err
}

func (c Config) resolve() (*resolved, error) {
	r := &resolved{Config: engine.Config{
		Nodes: c.Nodes, Seed: draw.Key(c.Seed), NodeRange: c.NodeCIDR.Masked(), PodRange: c.PodCIDR.Masked(),
		Shard: c.Shard, Shards: c.Shards, PodRangeOverflows: c.PodCIDROverflows,
		ProcessID: strings.ToLower(rand.Text()[:8]),
	}}
	if r.Nodes == 0 && c.Adopt == nil {
		r.Nodes = 1
	}
	for _, step := range []func(*resolved) error{
		c.resolveShape, c.resolveRanges, c.resolveShards, c.resolveAdoption, c.resolveDisregard, c.resolveProfile, c.resolveRules, c.resolveChurn,
	} {
		if err := step(r); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func invalid(what, value string, problems []string) error {
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("%s %.100q is not valid: %s", what, value, problems[0])
}

// maxGroupName leaves room for a node's number in its hostname label.
const maxGroupName = validation.LabelValueMaxLength - len("-1000000")

func (c Config) resolveShape(r *resolved) error {
	s := nodespec.Shape{
		Group: cmp.Or(c.Group, "sim"), Capacity: nodespec.DefaultCapacity(),
		Labels: maps.Clone(c.Labels), Taints: slices.Clone(c.Taints), Zones: slices.Clone(c.Zones), Advertise: nodespec.Advertise(c.Advertise),
	}
	maps.Copy(s.Capacity, c.Capacity.DeepCopy())
	if !c.Untainted {
		s.Taints = append(s.Taints, v1.Taint{Key: nodespec.TaintKey, Effect: v1.TaintEffectNoSchedule})
	}
	r.Shape = s

	errs := []error{invalid("group name", s.Group, validation.IsDNS1123Label(s.Group))}
	if len(s.Group) > maxGroupName {
		errs = append(errs, fmt.Errorf("the group's name has %d characters; use at most %d", len(s.Group), maxGroupName))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Capacity)) {
		errs = append(errs, checkCapacity(name, c.Capacity[name]))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		errs = append(errs, checkLabel(key, s.Labels[key]))
	}
	for i, taint := range s.Taints {
		errs = append(errs, checkTaint(taint, s.Taints[:i]))
	}
	for _, zone := range s.Zones {
		errs = append(errs, invalid("zone", zone, validation.IsValidLabelValue(zone)))
	}
	if name := s.Advertise.Hostname; name != "" {
		errs = append(errs, invalid("host name", name, validation.IsDNS1123Subdomain(name)))
	}
	if ip := s.Advertise.IP; ip.IsUnspecified() || ip.IsMulticast() || ip.Zone() != "" || ip.Is4In6() {
		errs = append(errs, fmt.Errorf("a node cannot have the address %s; give one such as 10.0.0.1", ip))
	}
	return cmp.Or(errs...)
}

func checkCapacity(name v1.ResourceName, q resource.Quantity) error {
	_, standard := nodespec.DefaultCapacity()[name]
	switch {
	case !standard && !nodespec.IsExtended(name) && !strings.HasPrefix(string(name), v1.ResourceHugePagesPrefix):
		return fmt.Errorf("%.100q is no resource; an extended resource has a domain, like example.com/gpu", name)
	case q.Sign() < 0 || q.AsApproximateFloat64() > math.MaxInt64/1000:
		return fmt.Errorf("%s cannot be %s; give an amount from 0 to 8Pi", name, &q)
	case (name == v1.ResourcePods || nodespec.IsExtended(name)) && q.MilliValue()%1000 != 0:
		return fmt.Errorf("%s cannot be %s; give a whole number", name, &q)
	default:
		return invalid("resource name", string(name), validation.IsQualifiedName(string(name)))
	}
}

func checkLabel(key, value string) error {
	if key == nodespec.GroupLabel {
		return fmt.Errorf("the label %s is set from the group's name; leave it out", key)
	}
	return cmp.Or(invalid("label key", key, validation.IsQualifiedName(key)), invalid("label value", value, validation.IsValidLabelValue(value)))
}

func checkTaint(taint v1.Taint, earlier []v1.Taint) error {
	effects := []v1.TaintEffect{v1.TaintEffectNoSchedule, v1.TaintEffectPreferNoSchedule, v1.TaintEffectNoExecute}
	switch {
	case !slices.Contains(effects, taint.Effect):
		return fmt.Errorf("taint %.100q has the effect %.40q; use one of %v", taint.Key, taint.Effect, effects)
	case slices.ContainsFunc(earlier, func(other v1.Taint) bool { return other.MatchTaint(&taint) }):
		return fmt.Errorf("taint %.100q is given twice with the effect %s; leave one out", taint.Key, taint.Effect)
	default:
		return cmp.Or(invalid("taint key", taint.Key, validation.IsQualifiedName(taint.Key)), invalid("taint value", taint.Value, validation.IsValidLabelValue(taint.Value)))
	}
}

func (c Config) resolveRanges(r *resolved) error {
	if c.Nodes < 0 {
		return fmt.Errorf("the number of nodes cannot be %d; give 1 or more", c.Nodes)
	}
	for _, prefix := range []netip.Prefix{r.NodeRange, r.PodRange} {
		if prefix.IsValid() && !prefix.Addr().Next().IsGlobalUnicast() {
			return fmt.Errorf("the API server does not take the addresses of %s for nodes or pods; use a range such as 10.128.0.0/14", prefix)
		}
	}
	nodes := cmp.Or(r.NodeRange, ipam.Block(0).Nodes())
	if room := ipam.NewPool(nodes).Size(); r.Nodes > room {
		return fmt.Errorf("the nodes' address range has room for %d nodes, not %d; set a wider node CIDR", room, r.Nodes)
	}
	for shard := range min(c.Shards, maxShards) {
		if room, own := ipam.NewPool(nodes).Share(shard, c.Shards).Size(), (r.Nodes+c.Shards-1-shard)/c.Shards; own > room {
			return fmt.Errorf("shard %d's part of the nodes' address range has room for %d nodes, not %d; set a wider node CIDR", shard, room, own)
		}
	}
	if r.NodeRange.Overlaps(r.PodRange) {
		return fmt.Errorf("the node CIDR %s and the pod CIDR %s overlap; give ranges that are apart", r.NodeRange, r.PodRange)
	}
	return nil
}

// maxShards leaves each shard a thousand addresses of the default range.
const maxShards = 256

func (c Config) resolveShards(r *resolved) error {
	switch {
	case c.Shards < 0 || c.Shards > maxShards:
		return fmt.Errorf("there cannot be %d shards; give a number from 1 to %d", c.Shards, maxShards)
	case c.Shard < 0 || c.Shard >= max(c.Shards, 1):
		return fmt.Errorf("there is no shard %d of %d; they count from 0", c.Shard, max(c.Shards, 1))
	case r.Nodes > 0 && r.Nodes < c.Shards:
		return fmt.Errorf("%d nodes are too few for %d shards; give more nodes or fewer shards", r.Nodes, c.Shards)
	case c.PodWatch != "" && c.PodWatch != Shared && c.PodWatch != PerNode:
		return fmt.Errorf("%.40q is no way to watch pods; use %s or %s", c.PodWatch, Shared, PerNode)
	case c.PodWatch == Shared && c.Profile == Wire:
		return fmt.Errorf("the profile %s has a watch for each node, as kubelets do; leave out the pod watch %s", Wire, Shared)
	}
	r.ownWatches = c.PodWatch == PerNode || c.PodWatch == "" && (c.Shards > 1 || c.Profile == Wire)
	return nil
}

func (c Config) resolveDisregard(r *resolved) (err error) {
	r.disregard.Labels, r.disregard.Annotations, err = parseSelectors(c.Disregard.LabelSelector, c.Disregard.AnnotationSelector)
	return err
}

func parseSelectors(labelText, annotationText string) (byLabel, byAnnotation labels.Selector, err error) {
	if byLabel, err = labels.Parse(labelText); err != nil {
		return nil, nil, fmt.Errorf("the label selector is not valid: %w; write it like type=fake,zone!=b", err)
	}
	if byAnnotation, err = labels.Parse(annotationText); err != nil {
		return nil, nil, fmt.Errorf("the annotation selector is not valid: %w; write it like kwok.x-k8s.io/node=fake", err)
	}
	return byLabel, byAnnotation, nil
}

func (c Config) resolveAdoption(r *resolved) (err error) {
	if c.Adopt == nil {
		return nil
	}
	r.selector = &nodespec.Selector{Name: c.Adopt.Name}
	r.selector.Labels, r.selector.Annotations, err = parseSelectors(c.Adopt.LabelSelector, c.Adopt.AnnotationSelector)
	if err != nil || c.Adopt.Name == "" {
		return err
	}
	return invalid("node name", c.Adopt.Name, validation.IsDNS1123Subdomain(c.Adopt.Name))
}

func (c Config) resolveProfile(r *resolved) error {
	switch c.Profile {
	case Wire:
		r.Profile = profile.Wire()
	case "", Faithful:
		r.Profile = profile.Faithful()
	case Lean:
		r.Profile = profile.Lean()
	default:
		return fmt.Errorf("%.40q is no profile; use %s or %s, or %s", c.Profile, Faithful, Lean, Wire)
	}
	if min(c.RunTime, c.MaxCrashBackOff, c.ShutdownGracePeriod, c.ShutdownGracePeriodCriticalPods) < 0 {
		return errors.New("a run time, back-off or shutdown grace period is negative; give a duration such as 30s")
	}
	p := &r.Profile
	p.RunTime, p.MaxCrashBackOff = cmp.Or(c.RunTime, p.RunTime), cmp.Or(c.MaxCrashBackOff, p.MaxCrashBackOff)
	p.ShutdownGrace = cmp.Or(c.ShutdownGracePeriod, p.ShutdownGrace)
	p.ShutdownGraceCritical = cmp.Or(c.ShutdownGracePeriodCriticalPods, p.ShutdownGrace/3)
	p.LeaseDuration = cmp.Or(c.LeaseDuration, p.LeaseDuration)
	switch {
	case p.LeaseDuration < time.Second || p.LeaseDuration > 24*time.Hour || p.LeaseDuration%time.Second != 0:
		return fmt.Errorf("a Lease cannot last %v; give whole seconds, up to a day", p.LeaseDuration)
	case p.MaxCrashBackOff < time.Second:
		return fmt.Errorf("the longest crash back-off cannot be %v; give 1s or more, as for a kubelet", p.MaxCrashBackOff)
	case p.ShutdownGraceCritical > p.ShutdownGrace:
		return fmt.Errorf("critical pods' shutdown grace period, %v, is part of the whole one, %v; make it no longer", p.ShutdownGraceCritical, p.ShutdownGrace)
	default:
		return nil
	}
}

func (c Config) resolveRules(r *resolved) (err error) {
	rules := make([]behavior.Rule, len(c.Rules))
	for i, rule := range c.Rules {
		rules[i] = behavior.Rule{Name: rule.Name, Set: rule.Set, Match: behavior.Match{
			Namespaces: rule.Namespaces, Labels: behavior.Selector(rule.LabelSelector), Image: rule.Image, Container: rule.Container,
		}}
	}
	r.rules, err = behavior.Compile(rules)
	return err
}

func (c Config) resolveChurn(r *resolved) error {
	for _, churn := range c.Churn {
		switch f := churn.Fault; {
		case f.check() != nil:
			return fmt.Errorf("churn: %w", f.check())
		case !(churn.PerNodeHour >= 0) || math.IsInf(churn.PerNodeHour, 0):
			return fmt.Errorf("churn cannot strike %v times in a node-hour; give a number such as 0.1", churn.PerNodeHour)
		case f.For == 0 && f.Kind != Reboot:
			return fmt.Errorf("churn of %s would in time take every node for good; say for how long it lasts", f.Kind)
		}
		r.Churn = append(r.Churn, kubelet.Churn{Kind: fault.Kind(churn.Fault.Kind), For: churn.Fault.For, PerNodeHour: churn.PerNodeHour})
	}
	return nil
}
