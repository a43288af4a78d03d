package loop_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
)

// rig is a Loop, and the loop.Server and the wall clock that it runs against.
// It lives in a synctest bubble, which fails if a goroutine is left at its end.
type rig struct {
	*WithT
	loop   *loop.Loop
	nodes  int
	inputs chan engine.Input
	stop   context.CancelFunc
	ended  chan error

	converter podspec.Converter
	version   atomic.Uint64
	// skew moves the wall clock, and stall holds up the loop at each of its turns.
	skew, stall atomic.Int64

	mu       sync.Mutex
	conduct  conduct
	calls    []rigCall
	warnings []string
	stored   map[string]*v1.Node
	// freeAt is when a throttled server has done all that it has been given.
	freeAt time.Time
}

// conduct says how long the server takes over a request and, unless it succeeds, how it ends.
type conduct func(request.Request) (time.Duration, *request.Result)

type rigCall struct {
	request.Request
	at time.Time
}

func takes(d time.Duration, lanes ...request.Lane) conduct {
	return func(r request.Request) (time.Duration, *request.Result) {
		if lanes == nil || slices.Contains(lanes, r.Lane()) {
			return d, nil
		}
		return time.Millisecond, nil
	}
}

// throttled takes one request after another.
func (r *rig) throttled(perSecond int) conduct {
	return func(request.Request) (time.Duration, *request.Result) {
		r.freeAt = time.Now().Add(max(0, time.Until(r.freeAt)) + time.Second/time.Duration(perSecond))
		return time.Until(r.freeAt), nil
	}
}

func withRig(t *testing.T, nodes int, p profile.Profile, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{
			WithT: NewWithT(t), nodes: nodes, inputs: make(chan engine.Input), ended: make(chan error, 1),
			conduct: takes(time.Millisecond), stored: map[string]*v1.Node{},
		}
		r.loop = loop.New(engine.New(engine.Config{
			Shape: nodespec.Shape{Group: "sim", Capacity: nodespec.DefaultCapacity()}, Nodes: nodes, ProcessID: "a", Profile: p,
			Warn: func(message string) { r.locked(func() { r.warnings = append(r.warnings, message) }) },
		}), r, r)
		var ctx context.Context
		ctx, r.stop = context.WithCancel(t.Context())
		go func() { r.ended <- r.loop.Run(ctx) }()
		for _, in := range []engine.Input{engine.NodeList{}, engine.PodListBegins{}, engine.PodListEnds{}} {
			r.inputs <- in
		}
		time.Sleep(5 * time.Second)
		r.Expect(r.loop.Stats().Serving).To(Equal(nodes))
		test(r)
	})
}

func (r *rig) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) set(c conduct) { r.locked(func() { r.conduct = c }) }

func (r *rig) said() (warnings []string) {
	r.locked(func() { warnings = slices.Clone(r.warnings) })
	return warnings
}

func (r *rig) callsIn(lane request.Lane) (calls []rigCall) {
	r.locked(func() {
		for _, c := range r.calls {
			if c.Lane() == lane {
				calls = append(calls, c)
			}
		}
	})
	return calls
}

// longestSilence returns the longest time for which a node has not sent its Lease.
func (r *rig) longestSilence() (longest time.Duration) {
	last := map[string]time.Time{}
	for _, c := range r.callsIn(request.Leases) {
		node := c.Request.(*request.RenewLease).Node
		if before, ok := last[node]; ok {
			longest = max(longest, c.at.Sub(before))
		}
		last[node] = c.at
	}
	r.Expect(last).To(HaveLen(r.nodes))
	for _, at := range last {
		longest = max(longest, time.Since(at))
	}
	return longest
}

func (r *rig) addPods(count int, volumes ...v1.Volume) {
	for i := range count {
		version := strconv.FormatUint(r.version.Add(1), 10)
		container := v1.Container{Name: "app", Image: "example.com/app:1", ImagePullPolicy: v1.PullIfNotPresent}
		for _, v := range volumes {
			container.VolumeMounts = append(container.VolumeMounts, v1.VolumeMount{Name: v.Name, MountPath: "/" + v.Name})
		}
		node := fmt.Sprint("sim-", i%r.nodes)
		pod := &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "pod-" + version, UID: types.UID(version), ResourceVersion: version},
			Spec:       v1.PodSpec{NodeName: node, RestartPolicy: v1.RestartPolicyAlways, Containers: []v1.Container{container}, Volumes: slices.Clone(volumes)},
			Status:     v1.PodStatus{Phase: v1.PodPending},
		}
		r.inputs <- engine.PodChanged{Pod: request.Pod{Pod: r.converter.Convert(pod), Node: node, Status: &pod.Status}}
	}
}

func (r *rig) runningPods() int {
	running := map[types.UID]bool{}
	for _, c := range r.callsIn(request.Statuses) {
		if s := c.Request.(*request.PodStatus); s.Status.Phase == v1.PodRunning {
			running[s.Pod.UID] = true
		}
	}
	return len(running)
}

func (r *rig) Now() time.Time {
	time.Sleep(time.Duration(r.stall.Load()))
	return time.Now().Add(time.Duration(r.skew.Load()))
}

func (r *rig) Since(t time.Time) time.Duration { return r.Now().Sub(t) }

// stallFor ends with the loop outside its lock, on which a bubble's clock would stand still.
func (r *rig) stallFor(eachTurn, total time.Duration) {
	r.stall.Store(int64(eachTurn))
	time.Sleep(total)
	r.stall.Store(0)
	time.Sleep(eachTurn + time.Millisecond)
}

func (r *rig) Watch(ctx context.Context, send func(engine.Input)) {
	for {
		select {
		case in := <-r.inputs:
			send(in)
		case <-ctx.Done():
			return
		}
	}
}

func (r *rig) Do(ctx context.Context, _ string, asked request.Request) request.Result {
	var took time.Duration
	var failure *request.Result
	r.locked(func() {
		r.calls = append(r.calls, rigCall{asked, time.Now()})
		took, failure = r.conduct(asked)
	})
	select {
	case <-time.After(took):
	case <-ctx.Done():
		return request.Result{Outcome: request.Unavailable}
	}
	if failure != nil {
		return *failure
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	result := request.Result{Version: r.version.Add(1)}
	var node *v1.Node
	switch asked := asked.(type) {
	case *request.LookUp:
		result.Object = podspec.Assumed
	case *request.Register:
		node = asked.Node.DeepCopy()
		node.UID = types.UID(node.Name)
	case *request.NodeStatus:
		node = r.stored[asked.Name].DeepCopy()
		node.Status.Conditions = asked.Status.Conditions
	}
	if node != nil {
		node.ResourceVersion = strconv.FormatUint(result.Version, 10)
		r.stored[node.Name], result.Node = node, nodespec.Convert(node, nil)
	}
	return result
}

func TestLoopIsQuietWhenAllIsWell(t *testing.T) {
	withRig(t, 20, profile.Faithful(), func(r *rig) {
		r.addPods(100)
		time.Sleep(2 * time.Minute)
		r.Expect(r.runningPods()).To(Equal(100))
		r.Expect(r.said()).To(BeEmpty())
		r.Expect(r.longestSilence()).To(BeNumerically("~", 10*time.Second, 500*time.Millisecond))
		stats := r.loop.Stats()
		r.Expect(stats.LoopLag).To(BeNumerically("<=", 10*time.Millisecond))
		r.Expect(stats.Lanes[request.Statuses].Requests).To(BeEquivalentTo(len(r.callsIn(request.Statuses))))
	})
}

func TestLoopSendsHeartbeatsPastLanesThatHang(t *testing.T) {
	withRig(t, 100, profile.Faithful(), func(r *rig) {
		r.set(takes(time.Hour, request.Statuses, request.Events))
		r.addPods(200)
		time.Sleep(time.Minute)
		r.Expect(r.longestSilence()).To(BeNumerically("<", 11*time.Second))
		stats := r.loop.Stats()
		for _, lane := range []request.Lane{request.Statuses, request.Events} {
			r.Expect(stats.Lanes[lane].InFlight).To(Equal(stats.Lanes[lane].Window))
			r.Expect(stats.Backlog[lane]).To(Equal(r.nodes - stats.Lanes[lane].InFlight))
		}
	})
}

// The leases need 30 of the server's 40 requests a second.
func TestLoopGivesAStarvedServerHeartbeatsFirst(t *testing.T) {
	withRig(t, 300, profile.Faithful(), func(r *rig) {
		r.set(r.throttled(40))
		r.addPods(1500)
		// The window is a sawtooth, whose phase depends on the order in which goroutines wake.
		window := 0.0
		for range 120 {
			time.Sleep(time.Second)
			window += float64(r.loop.Stats().Lanes[request.Statuses].Window) / 120
		}
		r.Expect(r.longestSilence()).To(BeNumerically("<", 20*time.Second))
		r.Expect(window).To(BeNumerically("<", 16))
		r.Expect(r.runningPods()).To(BeNumerically("~", 750, 700), "statuses slow down, and do not stop")
		r.Expect(r.said()).To(SatisfyAll(HaveLen(2), HaveEach(HavePrefix("The API server is the bottleneck"))))

		r.set(takes(10 * time.Millisecond))
		time.Sleep(30 * time.Second)
		r.Expect(r.runningPods()).To(Equal(1500))
		// It grows only while statuses wait, and few of the first may have been left.
		r.addPods(600)
		time.Sleep(10 * time.Second)
		r.Expect(r.loop.Stats().Lanes[request.Statuses].Window).To(BeNumerically(">", 2*window), "the window opens again")
	})
}

func TestLoopPutsStatusesThatWaitLongBeforeEvents(t *testing.T) {
	// Statuses wait about 3 s for room with 200 nodes, and 15 s with 1,000.
	for nodes, eventsWindow := range map[int]OmegaMatcher{200: BeNumerically(">=", 32), 1000: BeNumerically("<=", 4)} {
		withRig(t, nodes, profile.Faithful(), func(r *rig) {
			r.set(takes(500*time.Millisecond, request.Statuses, request.Events))
			r.addPods(2000)
			time.Sleep(12 * time.Second)
			lanes := r.loop.Stats().Lanes
			r.Expect(lanes[request.Statuses].Window).To(BeNumerically(">=", 32))
			r.Expect(lanes[request.Events].Window).To(eventsWindow, "with %d nodes", nodes)
		})
	}
}

func TestLoopDoesNotTakeASlowWebhookForOverload(t *testing.T) {
	withRig(t, 100, profile.Lean(), func(r *rig) {
		r.set(takes(2*time.Second, request.Statuses))
		r.addPods(300)
		time.Sleep(30 * time.Second)
		r.Expect(r.runningPods()).To(Equal(300))
	})
}

func TestLoopObeysRetryAfterInEveryLane(t *testing.T) {
	const asked = 12 * time.Second
	for _, lane := range []request.Lane{request.Leases, request.Statuses, request.LookUps, request.Events} {
		t.Run(lane.String(), func(t *testing.T) {
			withRig(t, 1, profile.Faithful(), func(r *rig) {
				r.set(func(q request.Request) (time.Duration, *request.Result) {
					if q.Lane() == lane {
						return 0, &request.Result{Outcome: request.Unavailable, RetryAfter: asked}
					}
					return 0, nil
				})
				earlier := len(r.callsIn(lane))
				r.addPods(5, v1.Volume{Name: "secret", VolumeSource: v1.VolumeSource{Secret: &v1.SecretVolumeSource{SecretName: "key"}}})
				time.Sleep(time.Minute)
				calls := r.callsIn(lane)[earlier:]
				r.Expect(len(calls)).To(BeNumerically(">=", 3))
				for i, c := range calls[1:] {
					r.Expect(c.at.Sub(calls[i].at)).To(BeNumerically("~", asked*5/4, asked/4))
				}
				r.set(takes(0))
				time.Sleep(time.Minute)
				r.Expect(r.runningPods()).To(Equal(5))
			})
		})
	}
}

func TestLoopSaysWhoIsSlow(t *testing.T) {
	const us, server = "The simulator is the bottleneck: ", "The API server is the bottleneck: "
	for name, c := range map[string]struct {
		conduct conduct
		stall   time.Duration
		pods    int
		want    string
	}{
		"late timers":  {takes(0), 3 * time.Second, 0, us + "its loop ran"},
		"short of CPU": {takes(300 * time.Millisecond), 240 * time.Millisecond, 1500, us + "requests were up to"},
		"slow leases":  {takes(7*time.Second, request.Leases), 0, 0, server + "heartbeats were up to 7s late, and it took up to 7s"},
		"slow login": {func(request.Request) (time.Duration, *request.Result) {
			return 12 * time.Second, &request.Result{Outcome: request.Unavailable, Login: 12 * time.Second}
		}, 0, 0, "The kubeconfig's credential plugin is the bottleneck: requests waited up to 12s"},
		"slow statuses": {takes(3*time.Second, request.Statuses), 0, 1500, server + "pod statuses waited"},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, max(c.pods, 100), profile.Lean(), func(r *rig) {
				r.set(c.conduct)
				r.addPods(c.pods)
				r.stallFor(c.stall, 40*time.Second)
				r.Expect(r.said()).To(ConsistOf(HavePrefix(c.want)))
			})
		})
	}
}

func TestLoopSaysThatEventsAreDropped(t *testing.T) {
	withRig(t, 1, profile.Faithful(), func(r *rig) {
		r.set(func(q request.Request) (time.Duration, *request.Result) {
			if q.Lane() == request.Events {
				return 0, &request.Result{Outcome: request.Unavailable}
			}
			return 0, nil
		})
		r.addPods(1)
		time.Sleep(150 * time.Second)
		r.Expect(r.said()).To(ConsistOf(HavePrefix("Dropped 1 ")))
	})
}

func TestLoopFollowsAStepOfTheWallClock(t *testing.T) {
	for _, step := range []time.Duration{time.Hour, -time.Hour} {
		withRig(t, 2, profile.Lean(), func(r *rig) {
			r.skew.Store(int64(step))
			time.Sleep(time.Minute)
			r.Expect(r.said()).To(ConsistOf(HavePrefix(fmt.Sprint("The wall clock stepped by ", step))))
			r.Expect(r.longestSilence()).To(BeNumerically("<", 11*time.Second))
			calls := r.callsIn(request.Leases)
			r.Expect(len(calls)).To(BeNumerically("<=", 2*7))
			last := calls[len(calls)-1]
			r.Expect(last.Request.(*request.RenewLease).Time).To(BeTemporally("==", last.at.Add(step)))
		})
	}
}

func TestLoopStopsAtOnceWithEveryLaneBusy(t *testing.T) {
	withRig(t, 100, profile.Faithful(), func(r *rig) {
		r.set(takes(time.Hour))
		r.addPods(200)
		time.Sleep(15 * time.Second)
		r.Expect(r.loop.Stats().Lanes[request.Leases].InFlight).To(Equal(100))
		stopped := time.Now()
		r.stop()
		r.Expect(<-r.ended).To(Succeed())
		r.Expect(time.Since(stopped)).To(BeZero())
	})
}

func TestLoopEndsWhenSuperseded(t *testing.T) {
	withRig(t, 1, profile.Lean(), func(r *rig) {
		node := &nodespec.Node{Name: "sim-0", UID: "sim-0", ResourceVersion: 1000, Marks: nodespec.Marks{Owner: nodespec.Owner{Group: "sim", Epoch: 2}}}
		r.inputs <- engine.NodeChanged{Node: node}
		r.Expect(errors.Is(<-r.ended, engine.ErrSuperseded)).To(BeTrue())
	})
}

func TestLoopEndsTheWorkersOfABurst(t *testing.T) {
	withRig(t, 100, profile.Lean(), func(r *rig) {
		time.Sleep(time.Minute)
		idle := loopWorkers()
		r.set(takes(9 * time.Second))
		r.addPods(100)
		time.Sleep(15 * time.Second)
		r.Expect(loopWorkers()).To(BeNumerically(">=", 100))
		r.set(takes(time.Millisecond))
		time.Sleep(3 * time.Minute)
		r.Expect(r.runningPods()).To(Equal(100))
		r.Expect(loopWorkers()).To(BeNumerically("<=", idle+10))
	})
}

func loopWorkers() int {
	synctest.Wait()
	stacks := make([]byte, 4<<20)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("loop.(*Loop).work("))
}
