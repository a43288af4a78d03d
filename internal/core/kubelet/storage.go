package kubelet

import (
	"fmt"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// volumeStatsAge is how often a kubelet measures volumes. It knows the rest at each pass of the eviction manager.
const volumeStatsAge = time.Minute

// overfull returns the eviction message for a pod that is over a limit on its
// local storage, or "". seenEvery is how often a kubelet would look.
// It mirrors emptyDirLimitEviction in pkg/kubelet/eviction/eviction_manager.go.
// It mirrors podEphemeralStorageLimitEviction in pkg/kubelet/eviction/eviction_manager.go.
// It mirrors containerEphemeralStorageLimitEviction in pkg/kubelet/eviction/eviction_manager.go.
func (p *pod) overfull() (message string, seenEvery time.Duration) {
	t := p.runtime.Template
	var inVolumes, inContainers int64
	for v, used := range p.runtime.DiskVolumes {
		if limit := v.EmptyDir.SizeLimit; limit != nil && limit.Sign() > 0 && used > limit.Value() {
			return fmt.Sprintf("Usage of EmptyDir volume %q exceeds the limit %q. ", v.Name, limit), volumeStatsAge
		}
		inVolumes += used
	}
	if t.StorageLimit == nil {
		return "", 0
	}
	for _, c := range p.runningContainers() {
		used, limit := c.DiskUsage(), c.Spec.Resources.Limits.StorageEphemeral()
		inContainers += used
		if message == "" && c.Spec.Kind != podspec.Init && !limit.IsZero() && used > limit.Value() {
			message = fmt.Sprintf("Container %s exceeded its local ephemeral storage limit %q. ", c.Spec.Name, limit)
		}
	}
	const total = "Pod ephemeral local storage usage exceeds the total limit of containers %s. "
	switch limit := *t.StorageLimit; {
	case inContainers > limit.Value():
		return fmt.Sprintf(total, &limit), evictionPeriod
	case message == "" && inContainers+inVolumes > limit.Value():
		return fmt.Sprintf(total, &limit), volumeStatsAge
	default:
		return message, evictionPeriod
	}
}

// watchStorage follows each step of a pod, so that only a pod over a limit costs a timer.
func (e *eviction) watchStorage(p *pod) {
	if message, seenEvery := p.overfull(); message != "" {
		e.storageAt = min(e.storageAt, e.node.ticker("volume stats", seenEvery).After(e.node.now))
	}
}

// evictOverfull evicts each pod that is over a limit on its local storage.
// It mirrors localStorageEviction in pkg/kubelet/eviction/eviction_manager.go.
func (e *eviction) evictOverfull() {
	for _, p := range e.node.pods {
		if !p.evictable() {
			continue
		}
		if message, _ := p.overfull(); message != "" {
			p.evict(message, "")
		}
	}
}
