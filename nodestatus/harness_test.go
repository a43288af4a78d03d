package nodestatus_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/patch"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/nodestatus"
)

const start = simtime.Time(1e18)

// host is a Manager's kubelet, and the one Node behind it.
type host struct {
	*nodestatus.Manager
	t      *testing.T
	config nodestatus.Config
	now    simtime.Time
	stored *v1.Node
	node   *nodespec.Node
	facts  nodespec.Facts
	images []v1.ContainerImage

	// answer is given to every request, and effective says that a failed one takes effect all the same.
	answer    request.Result
	effective bool
	// during is called once, while a report is in flight.
	during func()

	leaseVersion     uint64
	leases, requests []simtime.Time
	log              []string
}

func newHost(t *testing.T, seed uint64) *host {
	h := &host{t: t, now: start, facts: nodespec.Facts{BootID: "first"}}
	h.config = nodestatus.Config{
		Host: h, Name: "sim-0", Shape: &nodespec.Shape{Group: "sim", Capacity: nodespec.DefaultCapacity()},
		Owner: nodespec.Owner{Group: "sim"}, Profile: new(profile.Faithful()), Wall: &simtime.Wall{}, Key: draw.Key(seed),
	}
	at := nodespec.Placement{InternalIP: netip.MustParseAddr("240.0.0.2")}
	h.config.Machine = new(nodespec.NewMachine("sim-0", h.config.Shape, h.config.Shape.Model(), at))
	h.restart(false)
	return h
}

// readyHost returns a host that has started, with nothing on record.
func readyHost(t *testing.T, seed uint64) *host {
	h := newHost(t, seed)
	h.run(time.Second)
	h.log, h.requests = nil, nil
	return h
}

func (h *host) restart(resumed bool) {
	h.config.Resumed, h.leaseVersion = resumed, 0
	h.Manager = nodestatus.New(h.now, h.config)
}

func (h *host) Node() *nodespec.Node        { return h.node }
func (h *host) Facts() nodespec.Facts       { return h.facts }
func (h *host) Images() []v1.ContainerImage { return h.images }
func (h *host) Record(e event.Event)        { h.log = append(h.log, "event "+e.Reason) }

// edit changes the Node, and lets the kubelet see that.
func (h *host) edit(change func(*v1.Node)) {
	change(h.stored)
	h.node = nodespec.Convert(h.stored.DeepCopy(), nil)
	h.config.Machine.Learn(h.node)
	h.Changed(h.now)
}

func (h *host) run(d time.Duration) {
	end := h.now.Add(d)
	for steps := 0; ; steps++ {
		if steps > 10_000 {
			h.t.Fatal("the Manager never rests")
		}
		h.Step(h.now)
		switch {
		case h.Wants(request.Leases):
			h.renew(h.NextWrite(h.now, request.Leases).(*request.RenewLease))
		case h.Wants(request.Nodes):
			h.write(h.NextWrite(h.now, request.Nodes))
		case h.Deadline() > end:
			h.now = end
			return
		default:
			h.now = h.Deadline()
		}
	}
}

func (h *host) renew(r *request.RenewLease) {
	if r.Version != h.leaseVersion || !r.Time.Equal(h.now.Std()) || r.NodeUID != h.stored.UID {
		h.t.Fatalf("renewal %+v at %v, after version %d", r, h.now.Std(), h.leaseVersion)
	}
	result := h.answer
	if result.Outcome == request.OK {
		result.Version = uint64(len(h.leases) + 1)
	}
	h.leases, h.leaseVersion = append(h.leases, h.now), result.Version
	h.Done(h.now, r, result)
}

func (h *host) write(r request.Request) {
	h.requests = append(h.requests, h.now)
	if during := h.during; during != nil {
		h.during = nil
		during()
	}
	result := h.answer
	if h.answer.Outcome == request.OK || h.effective {
		verb := "report"
		switch r := r.(type) {
		case *request.Register:
			verb, h.stored = "register", r.Node.DeepCopy()
			h.stored.UID = "uid"
		case *request.NodeStatus:
			h.apply(r)
		}
		h.edit(func(*v1.Node) {})
		h.log = append(h.log, verb+" "+h.summary())
	}
	if result.Outcome == request.OK {
		result.Node = h.node
	}
	h.Done(h.now, r, result)
}

func (h *host) apply(r *request.NodeStatus) {
	must := func(data []byte, err error) []byte {
		if err != nil {
			h.t.Fatal(err)
		}
		return data
	}
	merged := must(strategicpatch.StrategicMergePatch(must(json.Marshal(h.stored)), must(patch.NodeStatus(r)), v1.Node{}))
	h.stored = &v1.Node{}
	must(nil, json.Unmarshal(merged, h.stored))
}

// summary lists the conditions that hold, and what else is notable.
func (h *host) summary() string {
	var parts []string
	for _, c := range h.stored.Status.Conditions {
		if c.Status == v1.ConditionTrue {
			parts = append(parts, string(c.Type))
		} else if c.Type == v1.NodeReady {
			parts = append(parts, "NotReady("+c.Message+")")
		}
	}
	if n := len(h.stored.Status.Images); n > 0 {
		parts = append(parts, "images="+strconv.Itoa(n))
	}
	if inUse := h.stored.Status.VolumesInUse; len(inUse) > 0 {
		parts = append(parts, fmt.Sprint("inUse=", inUse))
	}
	return strings.Join(parts, " ")
}

// expect runs for a while, and compares the transcript.
func (h *host) expect(d time.Duration, want ...string) {
	h.t.Helper()
	h.run(d)
	if got, want := strings.Join(h.log, "\n"), strings.Join(want, "\n"); got != want {
		h.t.Fatalf("by %v:\n%s\n\nwant:\n%s", h.now.Sub(start), got, want)
	}
	h.log = nil
}
