package engine_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// resize returns the answer.
func (s *site) resize(r nodespec.Resize) *nodespec.Resize {
	r.ID = fmt.Sprint(s.Now())
	s.EditNode("sim-0", func(node *v1.Node) { node.Annotations[nodespec.ResizeKey] = r.String() })
	s.Run(15 * time.Second)
	return nodespec.Convert(s.Node("sim-0"), nil).Resize
}

// The loop counts a lane's requests in flight by that. With another lane, each resize would cost the look-ups a place for good.
func TestTheAnswerToAResizeNamesTheLaneThatCarriesIt(t *testing.T) {
	s := newSite(t, 1)
	s.Run(time.Minute)
	asking := s.Node("sim-0").DeepCopy()
	asking.Annotations[nodespec.ResizeKey] = (&nodespec.Resize{ID: "a", Nodes: 1}).String()
	s.Engine().Apply(s.Now(), engine.NodeChanged{Node: nodespec.Convert(asking, nil)})
	job, _ := s.Engine().Next(s.Now(), request.LookUps)
	s.Expect(job.Request).To(BeAssignableToTypeOf(&request.MarkNode{}))
	s.Expect(job.Lane()).To(Equal(request.LookUps))
}

func TestResize(t *testing.T) {
	s := newSite(t, 3)
	s.addPod("stays", "sim-0", "")
	s.DeleteNode("sim-1")
	s.addRealNode("sim-4", "")
	s.Run(time.Minute)
	untouched := s.pod("stays").ResourceVersion

	s.Expect(s.resize(nodespec.Resize{Nodes: 6})).To(And(HaveField("Answered", true), HaveField("Refusal", "")))
	s.Expect(s.nodeNames()).To(HaveLen(6))
	s.Expect(s.Engine().Census()).To(HaveField("Serving", 5))

	s.addPod("agent", "sim-3", "", daemonSet)
	s.addPod("late", "sim-5", "")
	s.resize(nodespec.Resize{Nodes: 2})
	s.Expect(s.nodeNames()).To(ConsistOf("sim-0", "sim-1", "sim-4", "sim-5"))
	s.Expect(s.pod("late").Status.Phase).To(Equal(v1.PodRunning))

	s.resize(nodespec.Resize{Nodes: 2, RemoveNodesWithPods: true})
	s.Expect(s.nodeNames()).To(ConsistOf("sim-0", "sim-1", "sim-4"))

	s.resize(nodespec.Resize{Nodes: 4})
	s.addPod("again", "sim-3", "")
	s.Run(time.Minute)
	s.Expect(s.pod("again").Status.Phase).To(Equal(v1.PodRunning))
	s.Expect(s.pod("stays").ResourceVersion).To(Equal(untouched))
	s.Expect(s.Node("sim-4").Annotations).To(BeEmpty())

	// A request that no process has seen does not overrule the next one's configuration.
	s.KillProcess()
	s.resize(nodespec.Resize{Nodes: 1, RemoveNodesWithPods: true})
	s.restart(func(c *engine.Config) { c.Nodes = 4 })
	s.Relist()
	s.Run(time.Minute)
	s.Expect(s.Engine().Census()).To(HaveField("Serving", 4))
}

func TestResizeOfAShard(t *testing.T) {
	s := newSite(t, 2)
	s.restart(func(c *engine.Config) {
		c.Shards = 2
		c.NodeRange = netip.MustParsePrefix("192.0.2.0/28")
	})
	s.Expect(s.resize(nodespec.Resize{Nodes: 1}).Refusal).To(ContainSubstring("give 2 or more"))
	s.Expect(s.resize(nodespec.Resize{Nodes: 13}).Refusal).To(ContainSubstring("room for 12"))
	s.Expect(s.nodeNames()).To(HaveLen(2))
	s.resize(nodespec.Resize{Nodes: 6})
	s.Expect(s.nodeNames()).To(ConsistOf("sim-0", "sim-1", "sim-2", "sim-4"))
}
