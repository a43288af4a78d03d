package scale

import (
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// DescribeMachine leaves out what only /proc would tell, where there is none.
func DescribeMachine() scalereport.Machine {
	m := scalereport.Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.GOMAXPROCS(0)}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return m
	}
	m.CPU = cpuModel(proc)
	if memory, err := proc.Meminfo(); err == nil && memory.MemTotalBytes != nil {
		m.MemoryGiB = math.Round(float64(*memory.MemTotalBytes)/(1<<30)*10) / 10
	}
	return m
}

// sampleMachine runs until ctx ends. It returns the share of the CPU that was in use in the busiest
// third of the seconds, since a step has a quiet tail, and the least share of memory that was free.
func sampleMachine(ctx context.Context) (busy, memoryLeft float64) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, 1
	}
	var shares []float64
	var lastIdle, lastAll float64
	for memoryLeft = 1; ctx.Err() == nil; _ = sleep(ctx, time.Second) {
		if stat, err := proc.Stat(); err == nil {
			c := stat.CPUTotal
			idle := c.Idle + c.Iowait + c.Nice // work at a lower priority gives way
			all := idle + c.User + c.System + c.IRQ + c.SoftIRQ + c.Steal
			if lastAll > 0 && all > lastAll {
				shares = append(shares, 1-(idle-lastIdle)/(all-lastAll))
			}
			lastIdle, lastAll = idle, all
		}
		if m, err := proc.Meminfo(); err == nil && m.MemAvailable != nil && m.MemTotal != nil {
			memoryLeft = min(memoryLeft, float64(*m.MemAvailable)/float64(*m.MemTotal))
		}
	}
	slices.Sort(shares)
	busiest := shares[len(shares)*2/3:]
	for _, share := range busiest {
		busy += share / float64(len(busiest))
	}
	return math.Round(busy*100) / 100, memoryLeft
}
