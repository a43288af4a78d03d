package kubelet

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// A simulator may die in the middle of a reboot, and keeps nothing on disk. So
// a boot ID holds the time of its boot, and a mark of the last reboot fault
// before it. From those the next simulator can tell how far that reboot got.

func rebootMark(reboot string) string {
	return fmt.Sprintf("%08x", uint32(draw.Key(0).Of(reboot).Uint64()))
}

func newBootID(key draw.Key, at time.Time, reboot string) string {
	return fmt.Sprintf("%08x%s%s", uint32(at.Unix()), nodespec.UUID(key)[8:28], rebootMark(reboot))
}

// bootAfter returns the time of the boot with that ID, if it came after the reboot fault.
func bootAfter(id, reboot string) (time.Time, bool) {
	first, _, _ := strings.Cut(id, "-")
	seconds, err := strconv.ParseUint(first, 16, 32)
	return time.Unix(int64(seconds), 0), err == nil && strings.HasSuffix(id, rebootMark(reboot))
}

// bootDelay draws how much longer than usual the machine's next boot takes.
func (n *Node) bootDelay() time.Duration {
	p := n.group.Profile
	return n.key.Of("boot").N(n.starts).Between(p.BootDelay, max(p.BootDelay, p.MaxBootDelay))
}
