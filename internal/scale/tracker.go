package scale

import (
	"slices"
	"strconv"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// tracker knows the load as the watches show it. It reads no clock. Whoever calls it holds its lock.
type tracker struct {
	sync.Mutex
	test     *Test
	replicas int
	objects  []*object
	pods     map[types.UID]*pod
	// pending counts the objects that have a trial.
	pending int
	// movedAt is when anything last came nearer to the end of a trial.
	movedAt time.Time
	// window is set while a step is measured.
	window *window
}

// object is one of the load's.
type object struct {
	index int
	// altered is true while it has a replica more than usual, or a closed readiness gate.
	altered bool
	// pods are those that have not ended, or are on their way out.
	pods []*pod
	// shown is what its status or its endpoints say is ready, as of a generation.
	shown      int
	generation int64
	slices     map[string]int
	trial      *trial
}

func (t *tracker) objectOf(m metav1.Object) *object {
	if i, err := strconv.Atoi(m.GetLabels()[indexLabel]); err == nil && i >= 0 && i < len(t.objects) {
		return t.objects[i]
	}
	return nil
}

// begin must come before the request, whose effects may show before its answer does.
func (t *tracker) begin(now time.Time, o *object, d disturbance) *trial {
	live := slices.IndexFunc(o.pods, func(p *pod) bool { return p.stage == podLive })
	if live < 0 && (d == deletePod || d == flipReadiness) {
		d = settle // a Job is between two pods, or somebody else has deleted one
	}
	tr := &trial{disturbance: d, object: o, replicas: t.replicas, generation: notAnswered}
	if d == rescale || d == flipReadiness {
		o.altered = !o.altered
	}
	if d == deletePod || d == flipReadiness {
		tr.victim = o.pods[live]
	}
	if o.altered && t.test.barePods() {
		tr.replicas--
	} else if o.altered {
		tr.replicas++
	}
	if o.trial == nil {
		t.pending++
	}
	if o.trial, t.movedAt = tr, now; t.window != nil && d != settle {
		t.window.trials = append(t.window.trials, tr)
	}
	return tr
}

// answered takes the generation that the request gave the object, or 0.
func (t *tracker) answered(now time.Time, tr *trial, generation int64) {
	tr.asked, tr.generation, t.movedAt = now, generation, now
	if tr.victim == nil || tr.disturbance == deletePod && t.test.replacesOnce == podDeleted {
		tr.cued = now
	}
	t.check(now, tr.object)
}

func (t *tracker) check(now time.Time, o *object) {
	tr := o.trial
	if tr == nil || tr.generation == notAnswered || tr.disturbance != settle && tr.reacted.IsZero() {
		return
	}
	ready := 0
	for _, p := range o.pods {
		if p.ready && p.stage == podLive {
			ready++
		}
	}
	whole := ready == len(o.pods) || t.test.barePods()
	if tr.completed || whole && ready == tr.replicas && o.shown == ready && o.generation >= tr.generation {
		tr.converged, t.movedAt, o.trial = now, now, nil
		t.pending--
	}
}

// changed takes anything from the watches.
func (t *tracker) changed(now time.Time, in runtime.Object, gone bool) {
	switch in := in.(type) {
	case *v1.Pod:
		t.podChanged(now, in, gone)
	case *v1.Event:
		if p := t.pods[in.InvolvedObject.UID]; p != nil && !gone {
			p.pulled(in)
		}
	case *v1.Node:
		if t.window != nil && t.window.outage != nil {
			t.window.outage.nodeChanged(now, in)
		}
	case *discoveryv1.EndpointSlice:
		t.sliceChanged(now, in, gone)
	case metav1.Object:
		if o := t.objectOf(in); o != nil && !gone {
			o.shown, o.generation = statusShows(in.(runtime.Object))
			t.check(now, o)
		}
	}
}

func (t *tracker) podChanged(now time.Time, in *v1.Pod, gone bool) {
	p, known := t.pods[in.UID]
	if !known {
		p = &pod{name: in.Name, object: t.objectOf(in), created: now, tolerates: toleration(in)}
		if t.pods[in.UID] = p; t.window != nil {
			t.window.pods = append(t.window.pods, p)
		}
	}
	was := *p
	p.update(now, in)
	if p.stage = stageOf(in, gone); gone {
		delete(t.pods, in.UID)
	}
	o := p.object
	if o == nil {
		return
	}
	if !known {
		o.pods = append(o.pods, p)
	}
	if gone || p.stage == podEnded && in.DeletionTimestamp == nil {
		o.pods = slices.DeleteFunc(o.pods, func(other *pod) bool { return other == p })
	}
	if t.window != nil && t.window.outage != nil {
		t.window.outage.podChanged(now, p)
	}
	if tr := o.trial; tr != nil {
		if p.firstReady != was.firstReady || p.stage != was.stage && in.DeletionTimestamp != nil {
			t.movedAt = now
		}
		t.follow(now, tr, p, &was, in, !known)
		t.check(now, o)
	}
}

// follow tells what a pod's change means for the trial of its object.
func (t *tracker) follow(now time.Time, tr *trial, p, was *pod, in *v1.Pod, isNew bool) {
	isJob := t.test.kind.name == jobs.name
	switch {
	case tr.disturbance == flipReadiness:
		if p.ready != was.ready {
			once(&tr.cued, now)
		}
	case p == tr.victim:
		if p.stage >= t.test.replacesOnce && tr.cued.IsZero() {
			if tr.cued, tr.timer = now, t.test.batching; isJob && in.Status.Phase == v1.PodFailed {
				tr.timer += jobBackOff
			}
		}
	case isNew, tr.victim == nil && was.stage == podLive && in.DeletionTimestamp != nil:
		once(&tr.reacted, now)
	case isJob && was.stage == podLive && in.Status.Phase == v1.PodSucceeded:
		tr.completed = true
	}
}

func (t *tracker) sliceChanged(now time.Time, in *discoveryv1.EndpointSlice, gone bool) {
	o := t.objectOf(in)
	if o == nil {
		return
	}
	ready := 0
	for _, e := range in.Endpoints {
		if !gone && e.Conditions.Ready != nil && *e.Conditions.Ready {
			ready++
		}
	}
	if o.slices == nil {
		o.slices = map[string]int{}
	}
	o.shown, o.slices[in.Name] = o.shown+ready-o.slices[in.Name], ready
	if tr := o.trial; tr != nil && o.shown == tr.replicas {
		once(&tr.reacted, now)
	}
	t.check(now, o)
}

// truncate forgets all objects but the first few.
func (t *tracker) truncate(keep int) {
	for _, o := range t.objects[keep:] {
		if o.trial != nil {
			o.trial = nil
			t.pending--
		}
	}
	t.objects = slices.Delete(t.objects, keep, len(t.objects))
}

// strays counts the pods of objects that have been forgotten.
func (t *tracker) strays() (count int) {
	for _, p := range t.pods {
		if o := p.object; o == nil || o.index >= len(t.objects) || t.objects[o.index] != o {
			count++
		}
	}
	return count
}
