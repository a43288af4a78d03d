package cost

import (
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// The shares at which a machine has no CPU or no memory to spare.
const (
	FullCPU    = 0.9
	FullMemory = 0.03
)

// machineCores is taken at the start, since GOMAXPROCS follows a process's affinity.
var machineCores = runtime.GOMAXPROCS(0)

// DescribeMachine leaves out what only /proc would tell, where there is none.
func DescribeMachine() scalereport.Machine {
	m := scalereport.Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: machineCores}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return m
	}
	m.CPU = cpuModel(proc)
	memory, err := proc.Meminfo()
	if err == nil && memory.MemTotalBytes != nil {
		m.MemoryGiB = math.Round(float64(*memory.MemTotalBytes)/(1<<30)*10) / 10
	}
	return m
}

// MachineLoad is how full the machine was for a while.
type MachineLoad struct {
	// Busy is the share of the CPU that was in use in the busiest third of the seconds, since
	// work has a quiet tail. It leaves out cores that were kept for the controller.
	Busy float64
	// KeptBusy is the mean share of those cores that was in use, by anybody.
	KeptBusy float64
	// MemoryLeft is the least share of the memory that was free.
	MemoryLeft float64
}

// Saturated reports whether times that were measured meanwhile are the machine's as much as anybody's.
func (l MachineLoad) Saturated() bool { return l.Busy >= FullCPU || l.MemoryLeft < FullMemory }

// WatchMachine samples the whole machine until ctx ends.
func WatchMachine(ctx context.Context) MachineLoad { return Budget{}.Watch(ctx) }

// Watch samples the machine until ctx ends.
func (b Budget) Watch(ctx context.Context) MachineLoad {
	load := MachineLoad{MemoryLeft: 1}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return load
	}
	niced := isNiced(proc)
	var shared, kept []float64
	var last procfs.Stat
	for ; ctx.Err() == nil; _ = Sleep(ctx, time.Second) {
		stat, err := proc.Stat()
		if err == nil && last.CPU != nil {
			shared = append(shared, busyShare(last, stat, b.rest, niced))
			if b.Apart() {
				kept = append(kept, busyShare(last, stat, b.kept, niced))
			}
		}
		last = stat
		m, err := proc.Meminfo()
		if err == nil && m.MemAvailable != nil && m.MemTotal != nil {
			load.MemoryLeft = min(load.MemoryLeft, float64(*m.MemAvailable)/float64(*m.MemTotal))
		}
	}
	slices.Sort(shared)
	load.Busy = math.Round(100*mean(shared[len(shared)*2/3:])) / 100
	load.KeptBusy = mean(kept)
	return load
}

// isNiced reports whether this process, and so the cluster that it has started, runs at a lowered priority.
func isNiced(proc procfs.FS) bool {
	self, err := proc.Self()
	if err != nil {
		return false
	}
	stat, err := self.Stat()
	return err == nil && stat.Nice > 0
}

// busyShare is that of some cores between two readings, or of all if none is named.
// Work at a lowered priority gives way, so it counts as idle, unless the measured work is niced too.
func busyShare(before, after procfs.Stat, cores []int, niced bool) float64 {
	var busy, idle float64
	add := func(then, now procfs.CPUStat) {
		if niced {
			busy += now.Nice - then.Nice
		} else {
			idle += now.Nice - then.Nice
		}
		idle += now.Idle + now.Iowait - then.Idle - then.Iowait
		busy += now.User + now.System + now.IRQ + now.SoftIRQ + now.Steal - then.User - then.System - then.IRQ - then.SoftIRQ - then.Steal
	}
	if len(cores) == 0 {
		add(before.CPUTotal, after.CPUTotal)
	}
	for _, core := range cores {
		add(before.CPU[int64(core)], after.CPU[int64(core)])
	}
	if busy <= 0 {
		return 0
	}
	return busy / (busy + idle)
}

func mean(values []float64) (mean float64) {
	for _, value := range values {
		mean += value / float64(len(values))
	}
	return mean
}
