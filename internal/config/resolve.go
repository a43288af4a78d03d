package config

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kwok"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Resolved is a Config that has its defaults and has been checked.
type Resolved struct {
	// Groups are those that have nodes to make or to adopt.
	Groups    []ResolvedGroup
	Profile   Profile
	Rules     *behavior.Rules
	Disregard kwok.Disregard
	// OwnWatches is true if each node has a watch of its pods.
	OwnWatches bool
	// Storage is true if this process runs the CSI driver.
	Storage      bool
	Provisioners Provisioners
	LocalCluster bool
	// The addresses of Server and Metrics are ready for net.Listen, or empty.
	Server  Server
	Metrics Metrics
}

// ResolvedGroup is what an engine needs of a Group.
type ResolvedGroup struct {
	engine.Config
	// Selector is nil unless the group adopts Nodes.
	Selector *nodespec.Selector
}

// Nodes counts the Nodes that the groups make.
func (r *Resolved) Nodes() (count int) {
	for _, g := range r.Groups {
		count += g.Nodes
	}
	return count
}

// Resolve is the one place that gives settings their defaults and checks them. Its error is of type Errors.
func (c *Config) Resolve() (*Resolved, error) {
	var errs Errors
	root := field{errs: &errs}
	r := &Resolved{Profile: cmp.Or(c.Profile, Faithful), LocalCluster: c.LocalCluster}
	oneOf(root.at("profile"), "profile", r.Profile, Profiles())

	common := c.commonToGroups(root)
	r.Groups = c.resolveGroups(root, common)
	r.Rules = c.compileRules(root.at("rules"))
	for i, churn := range c.Faults {
		c.addChurn(root.at("faults", i), churn, r)
	}
	r.Disregard.Labels, r.Disregard.Annotations = root.at("disregard").selectors(c.Disregard)
	r.OwnWatches = c.hasOwnWatches(root.at("podWatch"))
	// One driver serves all shards.
	r.Storage = common.Shape.Storage && common.Shard == 0
	r.Provisioners = c.resolveProvisioners(root.at("storageProvisioners"), common.Shape.Storage)
	r.Server = c.Server.resolve(root.at("server"))
	r.Metrics = c.Metrics.resolve(root.at("metrics"))
	if errs != nil {
		return nil, errs
	}
	return r, nil
}

// maxShards leaves each shard a thousand addresses of the default range.
const maxShards = 256

// commonToGroups returns the settings that are the same for all groups.
func (c *Config) commonToGroups(root field) engine.Config {
	common := engine.Config{Seed: draw.Key(c.Seed), Profile: profile.Faithful()}
	switch c.Profile {
	case Lean:
		common.Profile = profile.Lean()
	case Wire:
		common.Profile = profile.Wire()
	}

	lease := root.at("leaseDuration").duration(c.LeaseDuration, common.Profile.LeaseDuration, time.Second)
	if lease > 24*time.Hour || lease%time.Second != 0 {
		root.at("leaseDuration").failf("a Lease cannot last %v; give whole seconds, up to a day", lease)
	}
	common.Profile.LeaseDuration = lease

	common.Shape.Storage = ptr.Deref(c.Storage, c.LocalCluster)
	common.Shards = root.at("shards").between(cmp.Or(c.Shards, 1), 1, maxShards)
	common.Shard = ptr.Deref(c.Shard, 0)
	if c.Shard == nil && common.Shards > 1 {
		root.at("shards").failf("say which of the %d shards this process is, with --shard 0 to --shard %d", c.Shards, c.Shards-1)
	} else if common.Shard < 0 || common.Shard >= common.Shards {
		root.at("shard").failf("there is no shard %d of %d; they count from 0", common.Shard, common.Shards)
	}

	common.Shape.Gates = c.ClusterFeatureGates

	at := root.at("advertise")
	common.Shape.Advertise = nodespec.Advertise{
		IP:       at.at("ip").nodeIP(c.Advertise.IP),
		Hostname: at.at("hostname").hostname(c.Advertise.Hostname),
		Port:     uint16(at.at("port").between(c.Advertise.Port, 0, math.MaxUint16)),
	}
	return common
}

func (c *Config) hasOwnWatches(f field) bool {
	if c.PodWatch == "" {
		return c.Shards > 1 || c.Profile == Wire
	}
	oneOf(f, "way to watch pods", c.PodWatch, PodWatches())
	if c.PodWatch == Shared && c.Profile == Wire {
		f.failf("the profile %s has a watch for each node, as kubelets do; leave this out", Wire)
	}
	return c.PodWatch == PerNode
}

func (c *Config) compileRules(f field) *behavior.Rules {
	rules, err := behavior.Compile(c.Rules)
	if mistake, ok := errors.AsType[*behavior.RuleError](err); ok {
		f.at(mistake.Index).below(mistake.Field).failf("%v", mistake.Err)
	}
	return rules
}

// addChurn gives a background fault to the groups that it strikes.
func (c *Config) addChurn(f field, churn Churn, r *Resolved) {
	if churn.Action == "" {
		f.failf("the fault has no action; add one of %v", fault.AllKinds())
		return
	}
	oneOf(f.at("action"), "action", churn.Action, fault.AllKinds())
	var add func(*ResolvedGroup)
	switch {
	case churn.Action.OfPods():
		resolved := churn.resolveForPods(f, r.Rules)
		add = func(g *ResolvedGroup) { g.PodChurn = append(g.PodChurn, resolved) }
	case slices.Contains(fault.Kinds(), churn.Action):
		resolved := churn.resolveForNodes(f)
		add = func(g *ResolvedGroup) { g.Churn = append(g.Churn, resolved) }
	default:
		return
	}

	var names []string
	for _, g := range c.Groups {
		names = append(names, g.Name)
	}
	for i, name := range churn.Groups {
		oneOf(f.at("groups", i), "group", name, names)
	}
	for i, g := range r.Groups {
		if len(churn.Groups) == 0 || slices.Contains(churn.Groups, g.Shape.Group) {
			add(&r.Groups[i])
		}
	}
}

func (s Server) resolve(f field) Server {
	const pair = "a certificate and its key go together; give both, or neither"
	if s.CertFile != "" && s.KeyFile == "" {
		f.at("certFile").failf(pair)
	} else if s.KeyFile != "" && s.CertFile == "" {
		f.at("keyFile").failf(pair)
	}
	// The port is for a kubelet's probes too, so no host means all interfaces.
	s.Address = f.at("address").listenAddress(s.Address, "")
	return s
}

func (m Metrics) resolve(f field) Metrics {
	if m.Pprof && m.Address == "" {
		f.at("pprof").failf("profiles need an address; add --metrics-address :8080")
	}
	m.Address = f.at("address").listenAddress(m.Address, "127.0.0.1")
	return m
}

// resolveGroups checks all groups, and returns those that run.
func (c *Config) resolveGroups(root field, common engine.Config) (running []ResolvedGroup) {
	named := map[string]bool{}
	for i, g := range c.Groups {
		f := root.at("groups", i)
		if g.Name != "" && named[g.Name] {
			f.at("name").failf("an earlier group is named %s too; rename one", usertext.Quote(g.Name))
		}
		named[g.Name] = true
		if g.Taint == nil && c.LocalCluster {
			g.Taint = new(false)
		}
		resolved := g.resolve(f, common)
		if resolved.Nodes > 0 || resolved.Selector != nil {
			resolved.checkApartFrom(f, running)
			running = append(running, resolved)
		}
	}
	return running
}
