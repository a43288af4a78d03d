package fakeruntime

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// The kubelet's limit on pulls: five a second, and ten at once.
const (
	pullInterval = time.Second / 5
	pullBurst    = 10
)

var errPullRate = errors.New("pull QPS exceeded")

// puller pulls a node's images, one after another.
type puller struct {
	// queue holds the pulls that have not been ended, in order.
	queue []*Pull
	pullerState
}

// pullerState is what the pulls so far leave for the next.
type pullerState struct {
	idleAt simtime.Time
	// refilled is when the bucket of the limit on pulls will be full again.
	refilled simtime.Time
}

// Pull is one attempt to pull an image. Its times move up if one ahead of it is cancelled, and its pod is then woken.
type Pull struct {
	// Began is when its turn came, and Ends when it is over.
	Began, Ends simtime.Time
	Err         error

	pod *Pod
	// takes and failure are what the registry does, if the pull gets that far.
	takes   time.Duration
	failure error
	before  pullerState
}

// Pull queues a pull behind the node's others. The caller must call EndPull,
// and adds the image when the pull ends well.
func (p *Pod) Pull(now simtime.Time, c *podspec.Container, attempt uint64) *Pull {
	plan := p.pullPlan(c, attempt)
	pull := &Pull{pod: p, takes: plan.PullLatency.Or(p.runtime.Profile.Latency.Pull)}
	if plan.PullError || !c.Source.Exists() {
		pull.failure = fmt.Errorf("rpc error: code = NotFound desc = failed to pull and unpack image %[1]q: failed to resolve reference %[1]q: %[1]s: not found", c.Source.Name)
	}
	puller := &p.runtime.Images.puller
	puller.schedule(now, pull)
	puller.queue = append(puller.queue, pull)
	return pull
}

func (p *puller) schedule(now simtime.Time, pull *Pull) {
	pull.before = p.pullerState
	pull.Began = max(now, p.idleAt)
	if pull.pod.runtime.Profile.KubeletLimits {
		full := max(p.refilled, pull.Began).Add(pullInterval)
		if full.Sub(pull.Began) > pullBurst*pullInterval {
			pull.Ends, pull.Err = pull.Began, errPullRate
			return
		}
		p.refilled = full
	}
	p.idleAt = pull.Began.Add(pull.takes)
	pull.Ends, pull.Err = p.idleAt, pull.failure
}

// EndPull takes a pull off the queue. If it is not over, it is cancelled, and those behind it move up.
func (p *Pod) EndPull(now simtime.Time, pull *Pull) {
	puller := &p.runtime.Images.puller
	i := slices.Index(puller.queue, pull)
	if i < 0 {
		return
	}
	puller.queue = slices.Delete(puller.queue, i, i+1)
	if pull.Ends > now {
		puller.pullerState = pull.before
		for _, later := range puller.queue[i:] {
			puller.schedule(now, later)
			later.pod.wake(now)
		}
	}
	if len(puller.queue) == 0 {
		puller.queue = nil
	}
}

// Abandon drops the pulls that a kubelet left behind.
func (s *Images) Abandon() { s.puller = puller{} }
