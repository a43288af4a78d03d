package fakeruntime

import (
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/budget"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// DiskOf returns nil unless the volume is a Disk that has been looked up.
func (p *Pod) DiskOf(v *podspec.Volume) *podspec.Disk {
	if !v.IsDisk() {
		return nil
	}
	if o := p.Object(v.Refs[0]); o != nil {
		return o.Disk
	}
	return nil
}

// hostPathOf returns nil unless the volume is a path on the node, by itself or through its claim.
func (p *Pod) hostPathOf(v *podspec.Volume) *v1.HostPathVolumeSource {
	if disk := p.DiskOf(v); disk != nil {
		return disk.HostPath
	}
	return v.HostPath
}

// contentOf returns nil unless the volume is a claim whose files are known.
func (p *Pod) contentOf(v *podspec.Volume) *podspec.Content {
	if disk := p.DiskOf(v); disk != nil {
		return disk.Content
	}
	return nil
}

func filesOf(content *podspec.Content) *shell.Volume {
	if content.Files == nil {
		content.Files = shell.NewVolume(shell.VolumeOptions{Shared: true})
	}
	return content.Files
}

// mountContent returns the files that earlier pods have left on a claim.
func (p *Pod) mountContent(content *podspec.Content) *shell.Volume {
	p.runtime.forgetDroppedContents()
	files := filesOf(content)
	if group := p.fsGroup(); group != nil {
		files.GiveToGroup(*group)
	}
	return files
}

// exposeClaims tells other pods, present and future, once an unknown program may have written to this one's claims.
func (p *Pod) exposeClaims() {
	if p.claimsExposed || !p.processes.RanUnknown() {
		return
	}
	p.claimsExposed = true
	for i := range p.Template.Volumes {
		v := &p.Template.Volumes[i]
		readOnly := v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ReadOnly
		if content := p.contentOf(v); content != nil && !readOnly && p.writesTo(v) {
			filesOf(content).Expose()
		}
	}
}

// reviewClaims holds the pod's claims to their budgets.
func (p *Pod) reviewClaims(now simtime.Time) {
	r := p.runtime
	for i := range p.Template.Volumes {
		content := p.contentOf(&p.Template.Volumes[i])
		if content == nil || content.Files == nil {
			continue
		}
		if content.Memory() > budget.FreeMemory {
			if r.largeContents == nil {
				r.largeContents = map[*podspec.Content]bool{}
			}
			r.largeContents[content] = true
		}
		r.Budget.Review(now, content)
	}
}

// forgetDroppedContents closes the accounts of volumes that have been deleted, of which nobody tells the group.
func (s *Shared) forgetDroppedContents() {
	for content := range s.largeContents {
		if content.Dropped.Load() {
			s.Budget.Forget(content)
			delete(s.largeContents, content)
		}
	}
}
