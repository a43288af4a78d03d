package configfile

import (
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeletsim/kubeletsim/internal/config/userfile"
	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

var (
	profiles = []string{"faithful", "lean", "wire"}
	actions  = []string{"stop", "reboot", "partition", "not-ready", "memory-pressure", "disk-pressure", "pid-pressure", "shutdown"}
	effects  = []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
)

// maxErrors bounds what one run reports.
const maxErrors = 20

// checker reports faults in the value at path.
type checker struct {
	root *userfile.Node
	path userfile.Path
	errs *[]error
}

func (c checker) at(steps ...any) checker {
	c.path = slices.Concat(c.path, steps)
	return c
}

func (c checker) failf(format string, args ...any) {
	if len(*c.errs) < maxErrors {
		*c.errs = append(*c.errs, c.root.Errorf(c.path, format, args...))
	}
}

// check finds the faults that lie in the file alone, while their lines are known.
// What depends on flags or defaults is for the caller.
func check(f *File, root *userfile.Node) error {
	var errs []error
	c := checker{root: root, errs: &errs}
	if f.Profile != "" {
		c.at("profile").oneOf("profile", f.Profile, profiles)
	}
	groups := map[string]bool{}
	for i, g := range f.Groups {
		if g.Name != "" && groups[g.Name] {
			c.at("groups", i, "name").failf("an earlier group is named %s too; rename one", usertext.Quote(g.Name))
		}
		groups[g.Name] = true
		c.at("groups", i).group(&g)
	}
	if _, err := behavior.Compile(f.Rules); err != nil {
		at := c.at("rules")
		if e, ok := errors.AsType[*behavior.RuleError](err); ok {
			at, err = at.at(e.Index), e.Err
			for _, name := range e.Field {
				at = at.at(name)
			}
		}
		at.failf("%v", err)
	}
	names := slices.Sorted(maps.Keys(groups))
	for i, churn := range f.Faults {
		c.at("faults", i).churn(churn, names)
	}
	return errors.Join(errs...)
}

func (c checker) oneOf(what, word string, names []string) {
	if len(*c.errs) < maxErrors && !slices.Contains(names, word) {
		c.failf("unknown %s %s; %s", what, usertext.Quote(word), usertext.Suggest(word, names))
	}
}

func (c checker) group(g *Group) {
	if g.Name == "" {
		c.failf("the group has no name; add one, as in name: workers")
	} else if len(validation.IsDNS1123Label(g.Name)) > 0 {
		c.at("name").failf("%s cannot start a node's name; use up to 63 lower-case letters and digits, with hyphens between them", usertext.Quote(g.Name))
	}
	c.at("nodes").count(g.Nodes)
	c.at("cpu").quantity(g.CPU)
	c.at("memory").bytes(g.Memory)
	c.at("ephemeralStorage").bytes(g.EphemeralStorage)
	c.at("pods").count(g.Pods)
	for _, name := range slices.Sorted(maps.Keys(g.ExtendedResources)) {
		at := c.at("extendedResources", name)
		if len(validation.IsQualifiedName(name)) > 0 || !strings.Contains(name, "/") && !strings.HasPrefix(name, "hugepages-") {
			at.failf("not the name of an extended resource; write one with a domain, such as nvidia.com/gpu")
		}
		at.quantity(new(g.ExtendedResources[name]))
	}
	for _, key := range slices.Sorted(maps.Keys(g.Labels)) {
		c.at("labels", key).labelKey(key)
		c.at("labels", key).labelValue(g.Labels[key])
	}
	for i, taint := range g.Taints {
		c.at("taints", i).taint(taint)
	}
	for i, zone := range g.Zones {
		if zone == "" {
			c.at("zones", i).failf("the zone has no name; give it one, or remove it")
		}
		c.at("zones", i).labelValue(zone)
	}
	c.at("podCIDR").cidr(g.PodCIDR)
	c.at("nodeCIDR").cidr(g.NodeCIDR)
	c.at("runTime").duration(g.RunTime, 0)
	c.at("maxCrashBackOff").duration(g.MaxCrashBackOff, time.Second)
	c.at("shutdownGracePeriod").duration(g.ShutdownGracePeriod, 0)
	c.at("shutdownGracePeriodCriticalPods").duration(g.ShutdownGracePeriodCriticalPods, 0)
	if all, critical := g.ShutdownGracePeriod, g.ShutdownGracePeriodCriticalPods; all != nil && critical != nil && critical.Duration > all.Duration {
		c.at("shutdownGracePeriodCriticalPods").failf("%v is longer than the shutdownGracePeriod of %v, of which it is the last part; shorten it", critical.Duration, all.Duration)
	}
}

func (c checker) churn(churn Churn, groups []string) {
	if churn.Action == "" {
		c.failf("the fault has no action; add one of %s", strings.Join(actions, ", "))
	} else {
		c.at("action").oneOf("action", churn.Action, actions)
	}
	if churn.PerNodeHour < 0 {
		c.at("perNodeHour").failf("%v is negative; write 0 or more", churn.PerNodeHour)
	} else if c.node().Get("perNodeHour") == nil {
		c.failf("the fault has no rate; add one, as in perNodeHour: 0.5")
	}
	switch {
	case churn.Action == "reboot":
		c.at("for").duration(churn.For, 0)
	case churn.For != nil:
		c.at("for").duration(churn.For, time.Millisecond)
	case slices.Contains(actions, churn.Action):
		c.failf("%s would never end; add how long it lasts, as in for: 2m", churn.Action)
	}
	// With no groups in the file, the flags name the only one.
	if len(groups) > 0 {
		for i, name := range churn.Groups {
			if _, found := slices.BinarySearch(groups, name); !found {
				c.at("groups", i).oneOf("group", name, groups)
			}
		}
	}
}

// node returns what the file has at the checker's path, which must exist.
func (c checker) node() *userfile.Node {
	n := c.root
	for _, step := range c.path {
		switch step := step.(type) {
		case string:
			n = n.Get(step)
		case int:
			n = n.Items()[step]
		}
	}
	return n
}

func (c checker) count(n *int) {
	if n != nil && *n < 0 {
		c.failf("%d is negative; write 0 or more", *n)
	}
}

func (c checker) quantity(q *resource.Quantity) {
	if q != nil && q.Sign() < 0 {
		c.failf("%s is negative; write 0 or more", q)
	}
}

func (c checker) bytes(q *resource.Quantity) {
	c.quantity(q)
	if q == nil {
		return
	}
	if text := strings.TrimSpace(c.node().Text()); strings.HasSuffix(text, "m") {
		c.failf("%s is in thousandths of a byte; write Mi or M for megabytes", usertext.Quote(text))
	}
}

func (c checker) duration(d *metav1.Duration, least time.Duration) {
	if d != nil && d.Duration < least {
		c.failf("%v is too short; write %v or more", d.Duration, least)
	}
}

func (c checker) cidr(text string) {
	if _, err := netip.ParsePrefix(text); text != "" && err != nil {
		c.failf("%s is not an address range; write one such as 10.128.0.0/9", usertext.Quote(text))
	}
}

const labelSyntax = "up to 63 letters and digits, with '-', '_' or '.' between them"

func (c checker) labelKey(key string) {
	if len(validation.IsQualifiedName(key)) > 0 {
		c.failf("%s is not a valid key; write %s, after an optional domain and slash", usertext.Quote(key), labelSyntax)
	}
}

func (c checker) labelValue(value string) {
	if len(validation.IsValidLabelValue(value)) > 0 {
		c.failf("%s is not a valid value; write %s", usertext.Quote(value), labelSyntax)
	}
}

func (c checker) taint(text string) {
	pair, effect, found := strings.Cut(text, ":")
	if !found {
		c.failf("%s has no effect; write key=value:NoSchedule or key:NoSchedule", usertext.Quote(text))
		return
	}
	key, value, _ := strings.Cut(pair, "=")
	c.labelKey(key)
	c.labelValue(value)
	c.oneOf("effect", effect, effects)
}
