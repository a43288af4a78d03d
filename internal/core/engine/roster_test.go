package engine_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

// newShard is the second of three, which runs sim-1 and sim-4.
func newShard(t *testing.T) (*engine.Engine, map[string]engine.Presence) {
	roster := map[string]engine.Presence{}
	config := simcluster.Group(6, profile.Lean(), 0, func(message string) { t.Error(message) })
	config.Shard, config.Shards, config.Roster = 1, 3, func(node string, p engine.Presence) { roster[node] = p }
	e := engine.New(config)
	e.Apply(1, engine.NodeList{Nodes: []*nodespec.Node{ownedBy("sim-4", 1, nodespec.Owner{Group: "sim", Epoch: 1})}})
	return e, roster
}

func ownedBy(name string, version uint64, owner nodespec.Owner) *nodespec.Node {
	return &nodespec.Node{Name: name, UID: "1", ResourceVersion: version, Marks: nodespec.Marks{Owner: owner}}
}

func TestNoNodeBeginsUntilAllHaveTheirPods(t *testing.T) {
	for _, last := range []engine.Input{engine.NodePods{Node: "sim-4"}, engine.NodeDeleted{Node: ownedBy("sim-4", 2, nodespec.Owner{})}} {
		g := NewWithT(t)
		e, roster := newShard(t)
		g.Expect(roster).To(Equal(map[string]engine.Presence{"sim-1": engine.Silent, "sim-4": engine.Silent}))
		e.Advance(1e10, 10)
		g.Expect(roster).To(HaveKeyWithValue("sim-1", engine.Connected))
		e.Apply(1e10, engine.NodePods{Node: "sim-1"})
		e.Apply(1e10, engine.NodePods{Node: "sim-1"})
		g.Expect(e.Census().Listed).To(BeFalse())
		e.Apply(1e10, last)
		g.Expect(e.Census().Listed).To(BeTrue())
	}
}

func TestOnlyItsOwnSuccessorOrADeletionEndsAShard(t *testing.T) {
	newer, deleter := nodespec.Owner{Group: "sim", Epoch: 9}, nodespec.Owner{Group: "sim", Epoch: 9, ID: nodespec.Deleter}
	for node, want := range map[*nodespec.Node]OmegaMatcher{
		ownedBy("sim-0", 2, newer): Succeed(), ownedBy("sim-4", 2, newer): MatchError(engine.ErrSuperseded), ownedBy("sim-0", 2, deleter): MatchError(engine.ErrDeleted),
	} {
		e, _ := newShard(t)
		e.Apply(2, engine.NodeChanged{Node: node})
		NewWithT(t).Expect(e.Err()).To(want)
	}
}
