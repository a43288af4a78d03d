package survival

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// TestTrouble has one control plane, which stays well. Each scene has its own trouble on the way to it.
func TestTrouble(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{APIServerOnly: true})
	tests := map[string]func(*testing.T){}
	for _, c := range []struct {
		name  string
		nodes int
		play  func(*scene)
	}{
		{"retry-after", 1, retryAfter},
		{"outage", 40, func(s *scene) { outage(s) }},
		{"errors", 2, eachFailsOnce(Status(apierrors.NewInternalError(errors.New("etcdserver: leader changed"))))},
		{"stray-404", 2, eachFailsOnce(Page(http.StatusNotFound))},
		{"conflicts", 2, conflicts},
		{"lost-replies", 2, eachFailsOnce(LoseReply())},
		{"lost-at-start", 3, lostAtStart},
		{"slow-replies", 2, slowReplies},
		{"late-request", 2, lateRequest},
		{"half-open", 2, func(s *scene) { halfOpen(s) }},
		{"expired-watch", 3, expiredWatch},
		{"same-name", 2, sameName},
		{"token-file", 2, rotatedToken},
		{"certificate-files", 2, rotatedCertificate(inFiles)},
		{"embedded-certificate", 2, rotatedCertificate(inKubeconfig)},
		{"slow-login", 1, slowLogin},
		{"failing-login", 1, failingLogin},
		{"expired-pages", 2, expiredPages},
		{"redirect-307", 2, redirected(http.StatusTemporaryRedirect)},
		{"redirect-308", 2, redirected(http.StatusPermanentRedirect)},
		{"warnings", 2, warned},
		{"password", 1, passwordInTheAddress},
		{"clock-step", 2, clockStep},
		{"killed", 3, func(s *scene) { killAtRandom(s, 1) }},
	} {
		tests[c.name] = func(t *testing.T) { c.play(newScene(t, cluster, c.name, c.nodes)) }
	}
	sideBySide(t, tests)
}

// notWatch spares the watches, which a busy server may end at any moment, so that the simulator has work to fail at.
func notWatch(r *http.Request) bool { return !IsWatch(r) }

func (s *scene) heal() time.Time {
	s.proxy.Set(nil)
	return time.Now()
}

// retryAfter has one node, which has one request at a time for each of these resources.
func retryAfter(s *scene) {
	const asked = 3 * time.Second
	resources := []string{"/leases/", "/pods/", "/events", "/configmaps/"}
	s.begin()
	s.proxy.Set(TooMany(asked).If(notWatch))
	began := time.Now()
	s.change()
	for _, resource := range resources {
		s.awaitRequests(began, resource, 2)
	}
	s.converge(s.heal())

	for _, resource := range resources {
		requests := s.requests(began, resource)
		s.Expect(requests[0].Status).To(Equal(http.StatusTooManyRequests))
		for i, r := range requests[1:] {
			if requests[i].Status == http.StatusTooManyRequests {
				s.Expect(r.At.Sub(requests[i].At)).To(BeNumerically(">=", asked), "the wait before %s %s", r.Method, r.Path)
			}
		}
	}
	s.Expect(s.simulator.Output()).To(ContainSubstring("asks for fewer requests"))
}

// outage is a load balancer with no server behind it. It returns the time over which the nodes came back.
func outage(s *scene) time.Duration {
	const tries = 6
	s.begin("--profile=lean")
	s.awaitLeases(time.Now().Add(-patience))
	s.proxy.Set(Page(http.StatusServiceUnavailable))
	s.proxy.Cut()
	began := time.Now()
	s.change()
	s.awaitRequests(began, "/leases/", tries*s.nodes)
	s.expectBounded()
	healed := s.heal()
	s.converge(healed)

	perNode, back := map[string][]time.Time{}, map[string]time.Time{}
	for _, r := range s.requests(began, "/leases/") {
		if _, seen := back[r.Path]; r.Status != http.StatusOK {
			perNode[r.Path] = append(perNode[r.Path], r.At)
		} else if !seen {
			back[r.Path] = r.At
		}
	}
	for lease, failures := range perNode {
		if len(failures) >= tries {
			s.Expect(failures[tries-1].Sub(failures[0])).To(BeNumerically(">", 6*time.Second), "the back-off of %s", lease)
		}
	}
	times := slices.SortedFunc(maps.Values(back), time.Time.Compare)
	s.Expect(times).To(HaveLen(s.nodes))
	spread := times[len(times)-1].Sub(times[0])
	s.t.Logf("the nodes came back over %v", spread.Round(100*time.Millisecond))
	s.Expect(s.proxy.Connections()).To(BeNumerically("<", s.nodes/2))
	s.Expect(s.simulator.Output()).To(SatisfyAll(ContainSubstring("is not answering"), ContainSubstring("answers again")))
	return spread
}

// eachFailsOnce hits the first status and the first DELETE of each pod, the
// first renewal of each Lease, the first look-up and the first event.
func eachFailsOnce(fault Fault) func(*scene) {
	return func(s *scene) {
		s.begin()
		before := s.versions("old")
		s.proxy.Set(fault.Once().If(notWatch))
		began := time.Now()
		s.change()
		s.converge(began)
		s.Expect(s.versions("old")).To(Equal(before))
		for _, resource := range []string{"/leases/", "/pods/", "/events", "/configmaps/"} {
			s.Expect(s.requests(began, resource)).To(ContainElement(HaveField("Status", Not(BeElementOf(http.StatusOK, http.StatusCreated)))))
		}
	}
}

func conflicts(s *scene) {
	s.begin()
	s.proxy.Set(Status(apierrors.NewConflict(schema.GroupResource{}, "it", errors.New("it has been modified"))).Once().
		If(func(r *http.Request) bool { return IsWrite(r) && strings.Contains(r.URL.Path, "/pods/") }))
	s.awaitLeases(time.Now().Add(-patience))
	leases := s.cluster.Client.CoordinationV1().Leases(v1.NamespaceNodeLease)
	s.Expect(leases.Patch(s.t.Context(), s.node(0), types.MergePatchType, []byte(`{"spec":{"leaseTransitions":1}}`), metav1.PatchOptions{})).Error().To(Succeed())
	s.Expect(leases.Delete(s.t.Context(), s.node(1), metav1.DeleteOptions{})).To(Succeed())
	began := time.Now()
	s.change()
	s.converge(began)
	for _, resource := range []string{"/leases/", "/pods/"} {
		s.Expect(s.requests(time.Time{}, resource)).To(ContainElement(HaveField("Status", http.StatusConflict)))
	}
}

// lostAtStart never lets the simulator hear that a Node or a Lease was made.
func lostAtStart(s *scene) {
	s.proxy.Set(LoseReply().If(func(r *http.Request) bool {
		return r.Method == http.MethodPost && (strings.HasSuffix(r.URL.Path, "/nodes") || strings.HasSuffix(r.URL.Path, "/leases"))
	}))
	s.begin()
	s.converge(time.Now())
	s.Expect(s.requests(time.Time{}, "/nodes")).To(ContainElement(SatisfyAll(HaveField("Method", http.MethodPost), HaveField("Status", 0))))
}

// slowReplies outlast the heartbeats' timeout, and those to one node's heartbeats never come.
func slowReplies(s *scene) {
	s.begin()
	slow, never := Delay(11*time.Second).If(notWatch), Delay(time.Hour)
	s.proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/leases/"+s.node(0)) {
			never(w, r, server)
		} else {
			slow(w, r, server)
		}
	})
	began := time.Now()
	s.change()
	s.awaitRequests(began, "/leases/"+s.node(0), 1)
	s.expectBounded()
	s.converge(s.heal())
	s.Expect(s.requests(began, "/leases/"+s.node(0))[0].Status).To(BeZero(), "the status of a renewal that was given up")
}

// lateRequest lets a pod's first status arrive after its last.
func lateRequest(s *scene) {
	s.begin()
	held := make(chan func() int, 1)
	s.proxy.Set(Late(func(deliver func() int) { held <- deliver }).Once().
		If(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/new-0/status") }))
	s.change()
	s.awaitPods()
	began := time.Now()
	s.Expect((<-held)()).To(Equal(http.StatusOK))
	s.converge(began)
	s.Expect(s.metrics()).To(HaveKeyWithValue("kubeletsim_repairs_total", BeNumerically(">=", 1)))
}

// halfOpen returns the time until the first heartbeat on a new connection.
func halfOpen(s *scene) time.Duration {
	s.begin()
	s.proxy.Silence(func(Request) bool { return true })
	began := time.Now()
	s.change()
	s.converge(began)
	s.Expect(s.simulator.Output()).To(ContainSubstring("is not answering"))
	return s.requests(began, "/leases/")[0].At.Sub(began)
}

// blind ends the watches, and keeps the simulator from opening others.
func (s *scene) blind() {
	s.proxy.Set(Page(http.StatusBadGateway).If(IsWatch))
	s.proxy.Cut()
}

func withHostPort(pod *v1.Pod) {
	pod.Spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
}

// expiredWatch misses the deletion of pods and of a Node. The pods that hold a
// host port have successors, which fit only if the deletions are heard first.
func expiredWatch(s *scene) {
	s.begin()
	s.create("holder", 2, withHostPort)
	s.awaitPods()
	s.blind()
	s.remove("doomed", byForce)
	s.remove("holder", byForce)
	s.create("holder", 2, withHostPort)
	s.Expect(s.pods.Delete(s.t.Context(), "old-2", byForce)).To(Succeed())
	s.wanted.Delete("old-2")
	gone := s.node(2)
	s.Expect(s.cluster.Client.CoreV1().Nodes().Delete(s.t.Context(), gone, metav1.DeleteOptions{})).To(Succeed())
	s.nodes--

	expire := WatchError(apierrors.NewResourceExpired("too old resource version")).Once()
	s.proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch query := r.URL.Query(); {
		case IsWatch(r):
			expire(w, r, server)
		case r.URL.Path == "/api/v1/pods" && query.Has("continue"):
			Delay(time.Second)(w, r, server)
		case r.URL.Path == "/api/v1/pods":
			// A list that takes a while, as a large one does: the first page ends after this namespace.
			all, _ := s.cluster.Client.CoreV1().Pods("").List(r.Context(), metav1.ListOptions{})
			query.Set("limit", strconv.Itoa(1+slices.IndexFunc(all.Items, func(p v1.Pod) bool { return p.Namespace == s.name && p.Name == "old-0" })))
			r.URL.RawQuery = query.Encode()
			fallthrough
		default:
			server.ServeHTTP(w, r)
		}
	})
	s.converge(time.Now())
	s.Eventually(func() error {
		_, err := s.cluster.Client.CoordinationV1().Leases(v1.NamespaceNodeLease).Get(s.t.Context(), gone, metav1.GetOptions{})
		return err
	}).Should(Satisfy(apierrors.IsNotFound), "the Lease of the deleted Node")
}

// sameName has the old pods' statuses and final DELETEs in flight when their successors are made.
func sameName(s *scene) {
	s.begin()
	held := make(chan func() int, 100)
	s.proxy.Set(Late(func(deliver func() int) { held <- deliver }).If(func(r *http.Request) bool {
		return r.Method == http.MethodDelete || strings.Contains(r.URL.Path, "/pods/new-")
	}))
	began := time.Now()
	s.change()
	for _, pod := range []string{"doomed-0", "doomed-1", "doomed-2"} {
		s.Eventually(func() []Request { return s.requests(began, pod) }).Should(ContainElement(HaveField("Method", http.MethodDelete)))
	}
	s.awaitRequests(began, "/pods/new-", 4)
	for _, pod := range s.list() {
		if !strings.HasPrefix(pod.Name, "old-") {
			s.Expect(s.pods.Delete(s.t.Context(), pod.Name, byForce)).To(Succeed())
		}
	}
	s.heal()
	s.create("doomed", 3)
	s.create("new", 4)
	s.awaitPods()

	s.Expect(len(held)).To(BeNumerically(">=", 7))
	for range len(held) {
		s.Expect((<-held)()).To(BeElementOf(http.StatusConflict, http.StatusUnprocessableEntity), "the answer to a request about an earlier pod")
	}
	s.converge(began)
}
