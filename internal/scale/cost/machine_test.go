package cost

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"
)

func TestNicedWorkIsBusyOnlyForANicedRun(t *testing.T) {
	g := NewWithT(t)
	after := procfs.Stat{CPUTotal: procfs.CPUStat{User: 1, Nice: 2, Idle: 1}}
	g.Expect(busyShare(procfs.Stat{}, after, nil, false)).To(Equal(0.25))
	g.Expect(busyShare(procfs.Stat{}, after, nil, true)).To(Equal(0.75))
}
