package survival

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// TestDeaths has a control plane to itself, since it kills it and then fills it.
func TestDeaths(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{APIServerOnly: true})
	t.Run("server", func(t *testing.T) {
		killServer(newScene(t, cluster, "server", 5), time.Second, localcluster.APIServer, localcluster.Etcd)
	})
	t.Run("simulator", func(t *testing.T) { killUnderSettledPods(newScene(t, cluster, "simulator", 20), 500) })
}

// killServer kills components while pods start and stop. It leaves out the proxy, so connections are refused.
func killServer(s *scene, downFor time.Duration, components ...localcluster.Component) {
	s.writeKubeconfig(s.cluster.RESTConfig())
	s.begin()
	before := s.versions("old")
	s.change()
	for _, component := range components {
		s.cluster.KillComponent(component)
	}
	s.simulator.WaitForOutput("is not answering", patience)
	for killed := time.Now(); time.Since(killed) < downFor; time.Sleep(time.Second) {
		s.expectBounded()
	}
	for i := range components {
		s.Expect(s.cluster.StartComponent(s.t.Context(), components[len(components)-1-i])).To(Succeed())
	}
	// The API server backs off from a dead etcd too, for up to two minutes.
	s.Eventually(func() error {
		ctx, cancel := context.WithTimeout(s.t.Context(), 10*time.Second)
		defer cancel()
		_, podErr := s.pods.Get(ctx, "old-0", metav1.GetOptions{})
		_, leaseErr := s.cluster.Client.CoordinationV1().Leases(v1.NamespaceNodeLease).Get(ctx, s.node(0), metav1.GetOptions{})
		_, mapErr := s.cluster.Client.CoreV1().ConfigMaps(s.name).Get(ctx, "settings", metav1.GetOptions{})
		return errors.Join(podErr, leaseErr, mapErr)
	}).WithTimeout(2*time.Minute + patience).Should(Succeed())
	healed := time.Now()
	s.create("later", 2)
	s.converge(healed)
	s.Expect(s.versions("old")).To(Equal(before))
}

// killAtRandom strikes from before the first request until the pods of the round are Ready.
func killAtRandom(s *scene, seed uint64) {
	const rounds = 12
	random := rand.New(rand.NewPCG(seed, 1))
	for round := range rounds {
		s.launch()
		s.create(fmt.Sprint("round", round), 3)
		if round%3 == 2 {
			s.remove(fmt.Sprint("round", round-1-random.IntN(2)), metav1.DeleteOptions{})
		}
		time.Sleep(time.Duration(random.Float64() * float64(round+1) * float64(250*time.Millisecond)))
		s.simulator.Kill()
	}
	s.launch()
	s.converge(time.Now())
}

func killUnderSettledPods(s *scene, count int) {
	plain := func(pod *v1.Pod) {
		pod.Spec.Volumes, pod.Spec.Containers[0].VolumeMounts, pod.Spec.Containers[0].ReadinessProbe = nil, nil, nil
	}
	events := func() map[string]int32 {
		list, err := s.cluster.Client.CoreV1().Events(s.name).List(s.t.Context(), metav1.ListOptions{})
		s.Expect(err).To(Succeed())
		counts := map[string]int32{}
		for _, e := range list.Items {
			if strings.HasPrefix(e.InvolvedObject.Name, "settled-") {
				counts[e.Name] = e.Count
			}
		}
		return counts
	}
	s.launch()
	s.create("settled", count, plain)
	s.awaitPods()
	s.Eventually(s.metrics).Should(SatisfyAll(HaveKeyWithValue("kubeletsim_queued_events", BeZero()), HaveKeyWithValue("kubeletsim_queued_statuses", BeZero())))
	s.simulator.Kill()
	// Their names come first in the list, so that they would be first to ask for addresses.
	s.create("queued", count, plain)
	versions, told := s.versions("settled"), events()

	restarted := time.Now()
	s.launch()
	s.simulator.WaitForOutput(`"Running"`, patience)
	running := time.Now()
	s.converge(restarted)
	time.Sleep(time.Until(running.Add(11 * time.Second))) // until each node has had its ten-second pass
	s.Expect(s.requests(restarted, "/pods/queued-")).NotTo(BeEmpty())
	s.Expect(s.requests(restarted, "/pods/settled-")).To(BeEmpty())
	s.Expect(s.versions("settled")).To(SatisfyAll(HaveLen(count), Equal(versions)))
	s.Expect(events()).To(Equal(told))
}
