package main_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

func TestAShardIsKilledAndStartedAgain(t *testing.T) {
	const nodes, grace = 300, 30 * time.Second
	w := newWorldOn(t, "sim", testcluster.Options{Args: map[localcluster.Component][]string{
		localcluster.ControllerManager: {"--node-monitor-grace-period=" + grace.String(), "--node-monitor-period=1s"},
	}})
	start := func(shard int) *testcluster.Process {
		p := w.run(fmt.Sprint("--nodes=", nodes), "--shards=3", fmt.Sprint("--shard=", shard), "--profile=lean")
		w.Expect(p.Output()).To(ContainSubstring("nodes=100 ready=100"))
		return p
	}
	addresses := map[string]bool{}
	runPods := func(from, to int) {
		for i := from; i < to; i++ {
			w.createPod(fmt.Sprint("pod-", i), fmt.Sprint("sim-", i))
		}
		for i := from; i < to; i++ {
			addresses[w.awaitPod(fmt.Sprint("pod-", i)).Status.PodIP] = true
		}
	}
	shards := []*testcluster.Process{start(0), start(1), start(2)}
	runPods(0, 30)
	before := w.pod("pod-1")

	shards[1].Kill()
	killed := time.Now()
	w.createPod("meanwhile", "sim-298")
	shards[1] = start(1)
	addresses[w.awaitPod("meanwhile").Status.PodIP] = true
	runPods(30, 60)
	// By then the node controller has judged each node that the dead process ran.
	time.Sleep(time.Until(killed.Add(grace + 3*time.Second)))

	list, err := w.nodes.List(w.ctx, metav1.ListOptions{})
	w.Expect(list, err).To(HaveField("Items", HaveLen(nodes)))
	for _, node := range list.Items {
		addresses[node.Status.Addresses[0].Address] = true
		w.Expect(node.Status.Conditions).To(ContainElement(And(
			HaveField("Type", v1.NodeReady), HaveField("Status", v1.ConditionTrue), HaveField("LastTransitionTime.Time", BeTemporally("<", killed)))), node.Name)
	}
	w.Expect(addresses).To(HaveLen(nodes + 61))
	w.Expect(w.pod("pod-1")).To(Equal(before))
	w.Expect(shards[1].Output()).To(MatchRegexp(`"Running".* pods=11\b`), "it holds only its own")
	for _, p := range shards {
		w.Expect(p.Done()).NotTo(BeClosed())
	}
	w.do("delete", "--group=sim")
	for _, p := range shards {
		w.Expect(p.Wait(patience)).To(BeZero())
	}
}
