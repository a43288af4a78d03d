package disturb

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// tracker knows the watched copies as the watches show them. It reads no clock and makes no request.
type tracker struct {
	workload *testfile.Workload
	units    map[int]*unit
	pods     map[types.UID]*pod
	// versions has the newest resource version that each resource's watch has shown.
	versions map[string]string
	// pending holds the copies that have a trial.
	pending map[*unit]bool
	serial  int
	// movedAt is when anything last came nearer to the end of a trial.
	movedAt time.Time
	// window is set during a round.
	window *window
}

// unit is one copy of the load.
type unit struct {
	index int
	// objects are by resource and by name.
	objects map[string]map[string]*unstructured.Unstructured
	pods    map[types.UID]*pod
	trial   *trial
	// previous is the target of a disturbance that has yet to be undone.
	previous map[string]any
}

// trial follows one move until its copy has converged.
type trial struct {
	move   *testfile.Move
	unit   *unit
	serial int
	// target is the object of the first request.
	target map[string]any
	// echoes are the requests that the watches have yet to show. Until they have, the copy would seem to be at rest.
	echoes []echo
	// These count the copy's pods that have come to each state since the trial began.
	made, deleted, succeeded, failed int
	// asked is when the API server had taken the requests. cued is when the controller could
	// first act, and it then waits for allowance by design.
	asked, cued, reacted, converged time.Time
	allowance                       time.Duration
	// trouble is why an expression could not be evaluated, the last time.
	trouble error
}

// echo is how a request shows in a watch: by a version, or by the deletion of an object.
type echo struct {
	resource, version string
	name              string
	deleted           types.UID
}

func newTracker(workload *testfile.Workload, indexes []int) *tracker {
	t := &tracker{workload: workload, units: map[int]*unit{}, pods: map[types.UID]*pod{}, versions: map[string]string{}, pending: map[*unit]bool{}}
	for _, index := range indexes {
		u := &unit{index: index, objects: map[string]map[string]*unstructured.Unstructured{}, pods: map[types.UID]*pod{}}
		for resource := range workload.Watch {
			u.objects[resource] = map[string]*unstructured.Unstructured{}
		}
		t.units[index] = u
	}
	return t
}

// begin must come before the requests, whose effects may show before their answers do.
func (t *tracker) begin(now time.Time, u *unit, move *testfile.Move) *trial {
	t.serial++
	u.trial = &trial{move: move, unit: u, serial: t.serial}
	t.pending[u] = true
	t.movedAt = now
	if t.window != nil && len(move.Requests) > 0 {
		t.window.trials = append(t.window.trials, u.trial)
	}
	return u.trial
}

// answered takes the end of a trial's last request.
func (t *tracker) answered(now time.Time, tr *trial) {
	tr.asked = now
	t.movedAt = now
	t.check(now, tr.unit)
}

// settle has every copy without a trial wait until it is at rest.
func (t *tracker) settle(now time.Time) {
	rest := &testfile.Move{Name: "the wait for the load", Converged: t.workload.Converged}
	for _, u := range t.units {
		if u.trial == nil {
			t.answered(now, t.begin(now, u, rest))
		}
	}
}

// variables returns what the expressions of a copy's trial see.
func (t *tracker) variables(tr *trial) testfile.Variables {
	all := t.workload.Variables()
	for resource, objects := range tr.unit.objects {
		list := make([]any, 0, len(objects))
		for _, name := range slices.Sorted(maps.Keys(objects)) {
			list = append(list, objects[name].Object)
		}
		all[resource] = list
	}
	ready, live := 0, 0
	for _, p := range tr.unit.pods {
		if p.stage == podLive && p.ready {
			ready++
		}
		if p.stage < podEnded || p.terminating {
			live++
		}
	}
	maps.Copy(all, testfile.Variables{
		"target": tr.target, "previous": tr.unit.previous, "serial": tr.serial, "ready": ready, "live": live,
		"made": tr.made, "deleted": tr.deleted, "succeeded": tr.succeeded, "failed": tr.failed,
	})
	return all
}

func (t *tracker) heard(u *unit, e echo) bool {
	if e.deleted != "" {
		object := u.objects[e.resource][e.name]
		return object == nil || object.GetUID() != e.deleted || object.GetDeletionTimestamp() != nil
	}
	order, err := resourceversion.CompareResourceVersion(t.versions[e.resource], e.version)
	return err == nil && order >= 0
}

// check takes a copy's trial as far as what has been seen allows.
func (t *tracker) check(now time.Time, u *unit) {
	tr := u.trial
	if tr == nil || tr.asked.IsZero() {
		return
	}
	tr.echoes = slices.DeleteFunc(tr.echoes, func(e echo) bool { return t.heard(u, e) })
	if len(tr.echoes) > 0 {
		return
	}
	variables := t.variables(tr)
	tr.trouble = nil
	// A field that is not there yet is an error in CEL. Here it only means that the condition does not hold yet.
	holds := func(e *testfile.Expression) bool {
		result, err := e.Holds(variables)
		if err != nil {
			tr.trouble = err
		}
		return result
	}
	if tr.cued.IsZero() && holds(tr.move.Cued) {
		tr.cued = now
		if tr.move.Cued == nil {
			tr.cued = tr.asked
		}
		tr.allowance, tr.trouble = tr.move.Allow.Duration(variables)
	}
	if tr.reacted.IsZero() && holds(tr.move.Reacted) {
		tr.reacted = now
		t.movedAt = now
	}
	if !tr.reacted.IsZero() && holds(tr.move.Converged) {
		tr.converged = now
		t.movedAt = now
		u.trial = nil
		delete(t.pending, u)
	}
}

// reaction has no sample while the controller has nothing to act on.
func (tr *trial) reaction(now time.Time) (_ Sample, timed bool) {
	if tr.move.Reacted == nil {
		return Sample{}, false
	}
	if tr.cued.IsZero() {
		return Sample{}, !tr.reacted.IsZero()
	}
	return between(tr.cued, tr.reacted, now, tr.allowance), true
}

// changed takes an object of a watched copy.
func (t *tracker) changed(now time.Time, resource string, index int, in *unstructured.Unstructured, gone bool) {
	order, err := resourceversion.CompareResourceVersion(in.GetResourceVersion(), t.versions[resource])
	if err != nil || order > 0 {
		t.versions[resource] = in.GetResourceVersion()
	}
	u := t.units[index]
	if u == nil {
		return
	}
	if gone {
		delete(u.objects[resource], in.GetName())
	} else {
		u.objects[resource][in.GetName()] = in
	}
	var typed v1.Pod
	if resource == "pods" && runtime.DefaultUnstructuredConverter.FromUnstructured(in.Object, &typed) == nil {
		t.podChanged(now, u, &typed, gone)
	}
	t.check(now, u)
}

func (t *tracker) podChanged(now time.Time, u *unit, in *v1.Pod, gone bool) {
	p, known := t.pods[in.UID]
	if !known {
		p = &pod{name: in.Name, created: now, tolerates: toleration(in)}
		t.pods[in.UID] = p
		u.pods[in.UID] = p
		if t.window != nil {
			t.window.pods = append(t.window.pods, p)
		}
	}
	was := *p
	p.update(now, in, gone)
	if gone {
		delete(t.pods, in.UID)
		delete(u.pods, in.UID)
	}
	if t.window != nil && t.window.outage != nil {
		t.window.outage.podChanged(now, p)
	}
	tr := u.trial
	if tr == nil {
		return
	}
	if p.firstReady != was.firstReady || p.stage != was.stage && p.terminating {
		t.movedAt = now
	}
	if !known {
		tr.made++
	}
	if p.terminating && !was.terminating {
		tr.deleted++
	}
	if p.phase != was.phase && p.phase == v1.PodSucceeded {
		tr.succeeded++
	}
	if p.phase != was.phase && p.phase == v1.PodFailed {
		tr.failed++
	}
}
