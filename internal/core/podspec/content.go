package podspec

import (
	"sync/atomic"

	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Content is the files on a volume that started empty. It outlives the pods that mount it, so it has a
// memory budget of its own. But for Dropped, only the one group whose nodes use the volume may touch it.
type Content struct {
	// Files is nil until a process looks at the volume, or may have written to it unseen.
	Files *shell.Volume
	// Dropped is set once no further pod will be given this content.
	Dropped atomic.Bool
}

// Memory implements budget.Holder.
func (c *Content) Memory() int { return c.Files.Memory() }

// Shed implements budget.Holder.
func (c *Content) Shed(simtime.Time) { c.Files.Shed() }
