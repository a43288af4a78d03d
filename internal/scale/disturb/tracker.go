package disturb

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

const podKind = "Pod"

// tracker knows the load as the watches show it. It reads no clock.
type tracker struct {
	workload *testfile.Workload
	// kinds are those that are watched.
	kinds []string
	// units are in the order in which they were last disturbed, and byNumber has them by their label.
	units    []*unit
	byNumber map[string]*unit
	pods     map[types.UID]*pod
	// pending counts the units that have a trial, and serial all the trials so far.
	pending, serial int
	// movedAt is when anything last came nearer to the end of a trial.
	movedAt time.Time
	// window is set while a round is measured.
	window *window
}

// trial follows one disturbance until its unit has converged.
type trial struct {
	// Disturbance is nil for the wait for a unit that others have upset.
	*testfile.Disturbance
	unit   *unit
	serial int
	// before is the unit as it was, and old what a condition sees of that.
	before view
	old    testfile.Variables
	target *unstructured.Unstructured
	// made has the last state of each pod that has appeared since, also if it is gone again.
	made map[types.UID]any
	// version is the target's after the request. No verdict on convergence counts before the watch has got there.
	version string
	// asked is when the API server had taken the request. cued is when the controller could first
	// act, which may have to wait for a kubelet. It then waits for allowance by design.
	asked, cued, reacted, converged time.Time
	allowance                       time.Duration
	// unreadable is why a condition could not be evaluated the last time, if so.
	unreadable error
}

// reaction has no sample while the controller has nothing to act on.
func (t *trial) reaction(now time.Time) (Sample, bool) {
	if t.cued.IsZero() {
		return Sample{}, !t.reacted.IsZero()
	}
	return between(t.cued, t.reacted, now, t.allowance), true
}

// begin gives a disturbance to the unit that has rested longest, or returns nil if none is fit for it yet.
// It must come before the request, whose effects may show before its answer does.
func (t *tracker) begin(now time.Time, d *testfile.Disturbance) *trial {
	wanted := func(u *unit) bool {
		if d.Undoes != "" {
			return u.altered == d.Opposite
		}
		return u.altered == nil
	}
	// In a tiny load there may be no such unit, and waiting would bring none. The next best thing is done.
	if !slices.ContainsFunc(t.units, wanted) {
		if d.Undoes != "" && slices.ContainsFunc(t.units, func(u *unit) bool { return u.altered == nil }) {
			d = d.Opposite
		} else {
			d = t.units[0].altered.Opposite
		}
	}
	for i, u := range t.units {
		if u.trial != nil || !wanted(u) {
			continue
		}
		target := t.targetIn(u, d)
		if target == nil && !d.Restore {
			continue
		}
		t.units = append(slices.Delete(t.units, i, i+1), u)
		u.altered = nil
		if d.Opposite != nil && d.Undoes == "" {
			u.altered = d
		}
		tr := t.open(now, u, d, target)
		if t.window != nil {
			t.window.trials = append(t.window.trials, tr)
		}
		return tr
	}
	return nil
}

// targetIn returns the first by name that is not on its way out, or nil.
func (t *tracker) targetIn(u *unit, d *testfile.Disturbance) *unstructured.Unstructured {
	for _, o := range u.objects.sorted(cmp.Or(d.Target, t.workload.Kind)) {
		p := t.pods[o.GetUID()]
		if o.GetDeletionTimestamp() == nil && (p == nil || p.stage == podLive) {
			return o
		}
	}
	return nil
}

func (t *tracker) open(now time.Time, u *unit, d *testfile.Disturbance, target *unstructured.Unstructured) *trial {
	t.serial++
	t.pending++
	t.movedAt = now
	u.trial = &trial{Disturbance: d, unit: u, serial: t.serial, before: u.objects.clone(), target: target, made: map[types.UID]any{}}
	u.trial.old = u.objects.variables(t.workload.Kind, t.kinds, target)
	return u.trial
}

// expectRest gives each unit that has no trial one that only waits for it to converge.
func (t *tracker) expectRest(now time.Time) {
	for _, u := range t.units {
		if u.trial == nil {
			t.answered(now, t.open(now, u, nil, nil), "")
		}
	}
}

// answered takes the version that the request gave its target, or "".
func (t *tracker) answered(now time.Time, tr *trial, version string) {
	tr.asked = now
	tr.version = version
	t.movedAt = now
	t.check(now, tr)
}

// variables are what the test's expressions see.
func (t *tracker) variables(tr *trial) testfile.Variables {
	now := tr.unit.objects
	variables := now.variables(t.workload.Kind, t.kinds, tr.target)
	ready := 0
	for _, uid := range now.uids() {
		if p := t.pods[uid]; p != nil && p.ready && p.stage == podLive {
			ready++
		}
	}
	deleted := 0
	for _, was := range tr.before[podKind] {
		is := now.same(was)
		if was != tr.target && was.GetDeletionTimestamp() == nil && (is == nil || is.GetDeletionTimestamp() != nil) {
			deleted++
		}
	}
	made := []any{}
	for _, p := range tr.made {
		made = append(made, p)
	}
	variables["old"] = tr.old
	variables["ready"] = ready
	variables["deleted"] = deleted
	variables["made"] = made
	variables["replicas"] = t.workload.Replicas
	variables["serial"] = tr.serial
	return variables
}

// shown reports whether the watch has delivered the request's own effect.
func (tr *trial) shown() bool {
	if tr.target == nil || tr.Restore {
		return true
	}
	now := tr.unit.objects.same(tr.target)
	if now == nil || tr.Delete {
		return now == nil || now.GetDeletionTimestamp() != nil
	}
	order, err := resourceversion.CompareResourceVersion(now.GetResourceVersion(), tr.version)
	return err != nil || order >= 0
}

func (t *tracker) check(now time.Time, tr *trial) {
	if tr.unit.trial != tr {
		return
	}
	variables := t.variables(tr)
	holds := func(condition *testfile.Expression) (result bool) {
		result, tr.unreadable = condition.Holds(variables)
		return result
	}
	answered := !tr.asked.IsZero()
	converged := t.workload.Test.Converged
	if tr.Disturbance != nil {
		converged = cmp.Or(tr.Converged, converged)
		if tr.cued.IsZero() && (tr.Cued == nil && answered || tr.Cued != nil && holds(tr.Cued)) {
			tr.cued = now
			tr.allowance = tr.Allowance.Duration(variables)
			t.movedAt = now
		}
		if tr.reacted.IsZero() {
			if !holds(tr.Reacted) {
				return
			}
			tr.reacted = now
			t.movedAt = now
		}
	}
	if answered && tr.shown() && holds(converged) {
		tr.converged = now
		tr.unit.trial = nil
		t.movedAt = now
		t.pending--
	}
}

// changed takes an object of a unit from the watches.
func (t *tracker) changed(now time.Time, o *unstructured.Unstructured, gone bool) {
	u := t.byNumber[o.GetLabels()[preload.CopyLabel]]
	if u == nil {
		return
	}
	if !gone {
		u.objects.put(o.GetKind(), o)
	} else if u.objects.same(o) != nil {
		delete(u.objects[o.GetKind()], o.GetName())
	}
	var typed v1.Pod
	if o.GetKind() == podKind && runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &typed) == nil {
		t.podChanged(now, u, &typed, gone)
		if u.trial != nil && u.trial.before.same(o) == nil {
			u.trial.made[o.GetUID()] = o.Object
		}
	}
	if u.trial != nil {
		t.check(now, u.trial)
	}
}

func (t *tracker) podChanged(now time.Time, u *unit, in *v1.Pod, gone bool) {
	p, known := t.pods[in.UID]
	if !known {
		p = &pod{name: in.Name, created: now, tolerates: toleration(in)}
		t.pods[in.UID] = p
		if t.window != nil {
			t.window.pods = append(t.window.pods, p)
		}
	}
	was := *p
	p.update(now, in)
	p.stage = stageOf(in, gone)
	if gone {
		delete(t.pods, in.UID)
	}
	if t.window != nil && t.window.outage != nil {
		t.window.outage.podChanged(now, p)
	}
	if u.trial != nil && (p.firstReady != was.firstReady || p.stage != was.stage && in.DeletionTimestamp != nil) {
		t.movedAt = now
	}
}
