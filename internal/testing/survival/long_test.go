//go:build long

package survival

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

func TestDownForMinutes(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for _, component := range []localcluster.Component{localcluster.APIServer, localcluster.Etcd} {
		tests[string(component)] = func(t *testing.T) {
			killServer(newScene(t, testcluster.Start(t, testcluster.Options{APIServerOnly: true}), "down", 100), 2*time.Minute, component)
		}
	}
	sideBySide(t, tests)
}

func TestKilledAtManyMoments(t *testing.T) {
	cluster := testcluster.Start(t, testcluster.Options{APIServerOnly: true})
	tests := map[string]func(*testing.T){}
	for seed := range uint64(12) {
		name := fmt.Sprintf("seed%d", seed)
		tests[name] = func(t *testing.T) { killAtRandom(newScene(t, cluster, name, 3), seed) }
	}
	sideBySide(t, tests)
}

// A busy machine can fail these two, since they judge times.
func TestRecoveryIsTimely(t *testing.T) {
	cluster := testcluster.Start(t, testcluster.Options{APIServerOnly: true})
	sideBySide(t, map[string]func(*testing.T){
		"outage": func(t *testing.T) {
			s := newScene(t, cluster, "outage", 40)
			s.Expect(outage(s)).To(BeNumerically(">", time.Second), "the nodes come back spread out")
		},
		"half-open": func(t *testing.T) {
			s := newScene(t, cluster, "half-open", 2)
			// Ten seconds until a Lease is due, and ten for its timeout. HTTP/2's pings would take 35 to 45.
			s.Expect(halfOpen(s)).To(BeNumerically("<", 33*time.Second))
		},
	})
}

// No request times out here, so only HTTP/2's pings can tell.
func TestOnlyTheWatchesAreHalfOpen(t *testing.T) {
	s := newScene(t, testcluster.Start(t, testcluster.Options{APIServerOnly: true}), "deaf", 2)
	s.begin()
	s.proxy.Silence(func(r Request) bool { return r.Watch })
	began := time.Now()
	s.change()
	s.converge(began)
	s.Expect(s.proxy.Requests(began)).To(ContainElement(HaveField("Watch", true)))
}

func TestServerKilledDuringRollout(t *testing.T) {
	const replicas = 2000
	s := newScene(t, testcluster.Start(t, testcluster.Options{}), "rollout", 100)
	s.SetDefaultEventuallyTimeout(10 * time.Minute)
	s.writeKubeconfig(s.cluster.RESTConfig())
	s.launch()
	s.simulator.WaitForOutput(`"Running"`, patience)
	labels := map[string]string{"app": "web"}
	s.Expect(s.cluster.Client.AppsV1().Deployments(s.name).Create(t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec("")},
		},
	}, metav1.CreateOptions{})).Error().To(Succeed())
	ready := func() (count int) {
		for _, pod := range s.witness.pods() {
			if isReady(pod) {
				count++
			}
		}
		return count
	}
	s.Eventually(ready).Should(BeNumerically(">=", replicas/10))

	s.cluster.KillComponent(localcluster.APIServer)
	t.Logf("killed with %d pods made and %d Ready", len(s.witness.pods()), ready())
	s.Expect(ready()).To(BeNumerically("<", replicas))
	for killed := time.Now(); time.Since(killed) < time.Minute; time.Sleep(time.Second) {
		s.expectBounded()
	}
	s.Expect(s.cluster.StartComponent(t.Context(), localcluster.APIServer)).To(Succeed())
	healed := time.Now()
	// The ReplicaSet controller may make too many, and delete them again.
	s.Eventually(func() [2]int { return [2]int{len(s.witness.pods()), ready()} }).Should(Equal([2]int{replicas, replicas}))
	for _, pod := range s.witness.pods() {
		s.wanted.Insert(pod.Name)
	}
	s.converge(healed)
}

// The server takes 40 requests a second, of which the leases need 30. With a
// fair share for statuses and events, a renewal would wait for most of the burst.
func TestNoNodeIsNotReadyUnderABurst(t *testing.T) {
	const nodes, pods, perSecond, throttledFor = 300, 1500, 40, 80 * time.Second
	s := newScene(t, testcluster.Start(t, testcluster.Options{}), "burst", nodes)
	s.SetDefaultEventuallyTimeout(10 * time.Minute)
	s.launch()
	s.simulator.WaitForOutput(`"Running"`, patience)
	s.Eventually(s.metrics).Should(HaveKeyWithValue("kubeletsim_queued_events", BeZero()))
	s.Eventually(func() error {
		_, err := s.cluster.Client.CoreV1().ServiceAccounts(s.name).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	}).Should(Succeed())

	s.proxy.Set(Throttle(perSecond))
	began := time.Now()
	s.create("burst", pods)
	for ; time.Since(began) < throttledFor; time.Sleep(time.Second) {
		s.expectBounded()
	}
	t.Logf("%d statuses got through the throttle", len(s.requests(began, "/pods/")))
	s.Expect(s.metrics()).To(HaveKeyWithValue("kubeletsim_queued_statuses", BeNumerically(">", 0)), "the server should be starved")
	s.converge(s.heal())

	var longest time.Duration
	last := map[string]time.Time{}
	for _, r := range s.requests(time.Time{}, "/leases/") {
		if r.Method != http.MethodPut || r.Status != http.StatusOK {
			continue
		}
		if before, ok := last[r.Path]; ok {
			longest = max(longest, r.At.Sub(before))
		}
		last[r.Path] = r.At
	}
	t.Logf("at most %v between two renewals of a Lease", longest.Round(100*time.Millisecond))
	s.Expect(last).To(HaveLen(nodes))
	s.Expect(longest).To(BeNumerically("<", 25*time.Second), "half of the node controller's patience")

	events, err := s.cluster.Client.CoreV1().Events("").List(t.Context(), metav1.ListOptions{FieldSelector: "reason=NodeNotReady"})
	s.Expect(err).To(Succeed())
	s.Expect(events.Items).To(BeEmpty())
	s.Expect(s.simulator.Output()).To(ContainSubstring("The API server is the bottleneck"))
	t.Log(s.simulator.Output())
}
