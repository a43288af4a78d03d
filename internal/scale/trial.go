package scale

import (
	"math"
	"time"
)

// disturbance is something that is done to an object.
type disturbance uint8

const (
	// settle is none: it is the wait for an object that has just been made, or that others have upset.
	settle disturbance = iota
	// rescale adds a replica, or takes it away again.
	rescale
	roll
	deletePod
	flipReadiness
)

// jobBackOff is the Job controller's wait after a pod has failed.
const jobBackOff = 10 * time.Second

// trial follows one disturbance until its object has converged.
type trial struct {
	disturbance
	object *object
	victim *pod
	// replicas is the number of ready pods that the object should come to.
	replicas int
	// generation is the one that the object's status must be about.
	generation int64
	// asked is when the API server had taken the request.
	asked time.Time
	// cued is when the controller could first act, which may have to wait for a kubelet. It then
	// waits for timer by design. reacted is when it made or deleted a pod, or changed the endpoints.
	cued, reacted, converged time.Time
	timer                    time.Duration
	// completed is true once a pod of a Job has ended well. A short one may never be seen ready.
	completed bool
}

const notAnswered = math.MaxInt64

func once(at *time.Time, now time.Time) {
	if at.IsZero() {
		*at = now
	}
}

// sample is one timing. If it has not finished, it is the time so far.
type sample struct {
	time.Duration
	unfinished bool
}

// between returns the time from start to end, less an allowance. Two watches can deliver out of order, so it may come to zero.
func between(start, end, now time.Time, allowance time.Duration) sample {
	s := sample{unfinished: end.IsZero()}
	if s.unfinished {
		end = now
	}
	s.Duration = max(0, end.Sub(start)-allowance)
	return s
}

// reaction has no sample while the controller has nothing to act on.
func (t *trial) reaction(now time.Time) (sample, bool) {
	if t.cued.IsZero() {
		return sample{}, !t.reacted.IsZero()
	}
	return between(t.cued, t.reacted, now, t.timer), true
}
