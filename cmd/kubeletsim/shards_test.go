package main_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

func TestAShardIsKilledAndStartedAgain(t *testing.T) {
	killAShard(newWorldOn(t, "sim", testcluster.Options{APIServerOnly: true}), 0)
}

// killAShard judges the nodes once a time has passed since the kill.
func killAShard(w *world, judgeAfter time.Duration) {
	const nodes = 300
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
	time.Sleep(time.Until(killed.Add(judgeAfter)))

	list, err := w.nodes.List(w.ctx, metav1.ListOptions{})
	w.Expect(list, err).To(HaveField("Items", HaveLen(nodes)))
	for _, node := range list.Items {
		w.Eventually(w.lease).WithArguments(node.Name).Should(HaveField("Spec.RenewTime.Time", BeTemporally(">", killed)))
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
