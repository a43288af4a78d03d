package fakeruntime

import (
	"path"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// A real kubelet fetches tokens and Services for every pod, and keeps every volume up to
// date. Here a process demands each when it first needs it, and waits for the answer.

// read is what became of the demands for one of Template.Refs.
type read struct {
	// at is when it was last answered, or 0.
	at    simtime.Time
	ref   int32
	state readState
	// followed is set if a process has looked into a volume that shows it.
	followed, failed bool
}

type readState uint8

const (
	settled readState = iota
	demanded
	requested
)

const (
	// syncPeriod is how old a kubelet lets the content of a volume get.
	syncPeriod = time.Minute
	// retryAfter is how long a failure stands in for an answer.
	retryAfter = 10 * time.Second
)

func (p *Pod) reads() []read {
	if p.seen == nil {
		return nil
	}
	return p.seen.reads
}

func (p *Pod) findRead(ref int) *read {
	reads := p.reads()
	if i := slices.IndexFunc(reads, func(r read) bool { return int(r.ref) == ref }); i >= 0 {
		return &reads[i]
	}
	return nil
}

func (p *Pod) readOf(ref int) *read {
	if r := p.findRead(ref); r != nil {
		return r
	}
	s := p.see()
	s.reads = append(s.reads, read{ref: int32(ref)})
	return &s.reads[len(s.reads)-1]
}

// mayWait is false while the past is replayed: what happened then must not be moved to the time of an answer.
func (p *Pod) mayWait() bool { return p.runtime.Profile.LookUps && !p.dormant }

// have reports whether there is an answer about ref from since on, and otherwise demands one.
func (p *Pod) have(now simtime.Time, ref int, since simtime.Time) bool {
	if ref < 0 || !p.mayWait() {
		return true
	}
	r := p.readOf(ref)
	if r.failed {
		since = now.Add(-retryAfter)
	}
	if r.state == settled && (r.at == 0 || r.at < since) {
		r.state, p.seen.news = demanded, true
	}
	return r.state == settled
}

func (p *Pod) reading() bool {
	return slices.ContainsFunc(p.reads(), func(r read) bool { return r.state != settled })
}

// HasDemands reports whether TakeDemands or Followed has something new.
func (p *Pod) HasDemands() bool { return p.seen != nil && p.seen.news }

// TakeDemands returns the indices in Template.Refs that processes have begun to wait for. SetObject must follow for each.
func (p *Pod) TakeDemands() (refs []int) {
	for i, r := range p.reads() {
		if r.state == demanded {
			p.seen.reads[i].state, refs = requested, append(refs, int(r.ref))
		}
	}
	p.see().news = false
	return refs
}

// Awaited reports whether a process waits for Template.Refs[ref].
func (p *Pod) Awaited(ref int) bool {
	r := p.findRead(ref)
	return r != nil && r.state != settled
}

// Followed returns the indices in Template.Refs whose updates a process could notice.
func (p *Pod) Followed() (refs []int) {
	for _, r := range p.reads() {
		if r.followed {
			refs = append(refs, int(r.ref))
		}
	}
	return refs
}

func (p *Pod) answered(now simtime.Time, ref int, failed bool) {
	r := p.findRead(ref)
	if r == nil {
		return
	}
	awaited := r.state != settled
	if r.at, r.state, r.failed = now, settled, failed; awaited {
		p.processes.Touch(now)
		p.reap(now)
	}
}

// FailDemands lets processes go on with what there is, when no kubelet runs that could ask for more.
func (p *Pod) FailDemands(now simtime.Time) {
	// Each failure holds for a while, so this ends.
	for p.reading() {
		i := slices.IndexFunc(p.seen.reads, func(r read) bool { return r.state != settled })
		p.answered(now, int(p.seen.reads[i].ref), true)
	}
}

// onDemand is a Container as shell.Kubelet.
type onDemand Container

func (d *onDemand) volumeAt(mount int32) *podspec.Volume {
	return d.pod.volumeSpec(d.Spec.VolumeMounts[mount].Name)
}

// recent reports whether the mount's own look-up of ref is as good as a new one.
func (p *Pod) recent(now simtime.Time, ref int) bool {
	return p.Object(ref) != nil && now < p.Spec.Created.Add(syncPeriod)
}

func (d *onDemand) Follow(now simtime.Time, mount int32) bool {
	p, v, current := d.pod, d.volumeAt(mount), true
	if v.IsToken() || !p.runtime.Profile.LookUps {
		return true
	}
	(*Container)(d).readsProjection(now, mount)
	for _, ref := range v.Refs {
		r := p.readOf(ref)
		if !r.followed {
			r.followed, p.seen.news = true, true
			if !p.recent(now, ref) {
				p.have(now, ref, now.Add(-syncPeriod))
			}
		}
		current = current && r.state == settled
	}
	return current
}

func (d *onDemand) Deferred(now simtime.Time, mount int32, name string) ([]byte, bool) {
	p, v := d.pod, d.volumeAt(mount)
	ref := p.Template.FileRef(v, name)
	if ref < 0 {
		return nil, true
	}
	if p.dormant && d.doubt != nil && p.Object(ref) == nil {
		return []byte(shell.UnknownValue), true
	}
	lasts := syncPeriod
	if o := p.Object(ref); o != nil && o.Renewal != nil {
		lasts = o.Renewal.After
	}
	if (p.Template.Refs[ref].Kind == podspec.Token || !p.recent(now, ref)) && !p.have(now, ref, now.Add(-lasts)) {
		return nil, false
	}
	files, _ := p.Scope().Files(v)
	for _, f := range slices.Backward(files) {
		if path.Clean(f.Path) == name {
			return f.Data, true
		}
	}
	return nil, true
}

func (d *onDemand) ServiceVariables(now simtime.Time) ([]string, bool) {
	p := d.pod
	ref := p.Template.Ref(podspec.Services, podspec.APIService)
	if !p.have(now, ref, d.StartedAt) {
		return nil, false
	}
	// A Service that came later is not for this container.
	return p.links().Variables(d.StartedAt), true
}

func (d *onDemand) MayLackServices() bool { return d.pod.Template.MayLackServices(d.pod.links()) }

// links returns nil if the Services were not read.
func (p *Pod) links() *podspec.Links {
	o := p.Object(p.Template.Ref(podspec.Services, podspec.APIService))
	if o == nil {
		return nil
	}
	return o.Links
}

func (d *onDemand) Reading() bool { return d.pod.reading() }

func (d *onDemand) NetworkFile(name string) string {
	if name == shell.HostsFile {
		return d.pod.Scope().Hosts()
	}
	return d.pod.Scope().Resolver()
}
