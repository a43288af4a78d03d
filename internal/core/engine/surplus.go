package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// ErrSurplusHasPods is the end of a process that would have to delete pods in order to have so few Nodes.
var ErrSurplusHasPods = errors.New("refusing to remove Nodes that hold pods")

// surplus is the Nodes that the group made before, and that lie beyond Config.Nodes.
//
// A start first lists the pods of each, and writes nothing until all have
// proved empty. Each is listed once more just before it goes, since the
// scheduler may have used it meanwhile.
type surplus struct {
	// unchecked counts the lists that the start waits for.
	unchecked int
	// occupied names the Nodes on which those lists found pods.
	occupied []string
	// needed is the least Config.Nodes that leaves no surplus.
	needed int
	// leaving holds the latest version of each Node that this process is to remove.
	leaving map[string]*nodespec.Node
	// spared holds the Nodes that got a pod after the start. They are run.
	spared map[string]types.UID
}

// checking reports whether the start has yet to learn that it may take the group over.
func (s *surplus) checking() bool { return s.unchecked > 0 }

// numbered reports whether a Node has one of the names that the group runs as its own.
func (e *Engine) numbered(api *nodespec.Node) bool {
	c := &e.config
	index, named := c.Shape.Index(api.Name)
	sparedUID, spared := e.surplus.spared[api.Name]
	return named && (index < c.Nodes || c.KeepSurplus && api.Owner.Group == c.Shape.Group && (api.Made != "" || !api.Selected) || spared && sparedUID == api.UID)
}

func (e *Engine) isSurplus(api *nodespec.Node) bool {
	c := &e.config
	_, named := c.Shape.Index(api.Name)
	return named && c.Nodes > 0 && api.Owner.Group == c.Shape.Group && api.Made != "" && !api.Real && !e.numbered(api)
}

// checkSurplus begins the start's lists. A shard checks the others' Nodes too, so that all shards refuse or none does.
func (e *Engine) checkSurplus(list []*nodespec.Node) {
	for _, api := range list {
		if e.isSurplus(api) && !e.config.RemoveNodesWithPods {
			index, _ := e.config.Shape.Index(api.Name)
			e.surplus.needed = max(e.surplus.needed, index+1)
			e.surplus.unchecked++
			e.chores.add(&request.ListPods{Node: api.Name})
		}
	}
}

// noteSurplus takes a version of any Node, and has it removed if it is surplus and falls to this shard.
func (e *Engine) noteSurplus(api *nodespec.Node) {
	s := &e.surplus
	if !e.isSurplus(api) || !e.config.holds(api.Name) {
		delete(s.leaving, api.Name)
		return
	}
	if old := s.leaving[api.Name]; !s.checking() && (old == nil || old.UID != api.UID) {
		e.chores.add(&request.ListPods{Node: api.Name})
	}
	s.leaving[api.Name] = api
}

// surplusListed takes the pods of a surplus Node.
func (e *Engine) surplusListed(now simtime.Time, name string, result request.Result) {
	// A DaemonSet's pod belongs to its node, and a deleted pod was given up already.
	occupied := slices.ContainsFunc(result.Pods, func(p request.Pod) bool { return !p.OfDaemonSet && !p.Deleted })
	s := &e.surplus
	switch api := s.leaving[name]; {
	case result.Outcome != request.OK && s.checking():
		e.err = fmt.Errorf("cannot tell whether the surplus Node %s holds pods: %w", name, result.Err)
	case s.checking():
		e.surplusChecked(name, occupied)
	case api == nil:
	case result.Outcome != request.OK, occupied && !e.config.RemoveNodesWithPods:
		e.Warn(fmt.Sprintf("Keeping the surplus Node %s, and running it: it may have got a pod since the start", name))
		s.spared[name] = api.UID
		NodeChanged{api}.apply(e, now)
	default:
		e.Warn(fmt.Sprintf("Removing Node %s, since the group is to have only %d; pods that go with it: %d", name, e.config.Nodes, len(result.Pods)))
		e.chores.addUrgent(&request.RemoveNode{Name: name, UID: api.UID})
	}
}

func (e *Engine) surplusChecked(name string, occupied bool) {
	s := &e.surplus
	s.unchecked--
	if occupied {
		s.occupied = append(s.occupied, name)
	}
	switch {
	case s.checking():
	case len(s.occupied) > 0:
		e.err = fmt.Errorf("%w: group %s is to have only %d, and there are pods on %s. Nothing was changed. "+
			"To keep the Nodes, give --nodes %d. To run a group of your own beside this one, give --group NAME. "+
			"To delete the Nodes with their pods, give --remove-nodes-with-pods (in Go, Config.RemoveNodesWithPods)",
			ErrSurplusHasPods, e.config.Shape.Group, e.config.Nodes, firstNames(s.occupied), s.needed)
	default:
		for _, name := range slices.Sorted(maps.Keys(s.leaving)) {
			e.chores.add(&request.ListPods{Node: name})
		}
	}
}

// firstNames lists the lowest of the numbered names, and counts the rest.
func firstNames(names []string) string {
	const most = 10
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) })
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
