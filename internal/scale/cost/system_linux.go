package cost

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
	"k8s.io/utils/cpuset"
)

func cpuModel(proc procfs.FS) string {
	cpus, err := proc.CPUInfo()
	if err != nil || len(cpus) == 0 {
		return ""
	}
	return cpus[0].ModelName
}

// processCPU reads a process's CPU clock, which counts nanoseconds and costs the process nothing.
func processCPU(pid int) (time.Duration, error) {
	// This is how clock_getcpuclockid(3) names the clock.
	clock := int32(^pid<<3 | 2)
	var spec unix.Timespec
	err := unix.ClockGettime(clock, &spec)
	return time.Duration(spec.Nano()), err
}

// processWaited returns how long the threads that a process has now have waited for a core.
func processWaited(pid int) (total time.Duration) {
	threads, _ := procfs.AllThreads(pid) // One that has ended waits no more.
	for _, thread := range threads {
		stat, _ := thread.Schedstat() // Not every kernel counts this.
		total += time.Duration(stat.WaitingNanoseconds)
	}
	return total
}

// descendants returns the processes that one has started, and theirs.
func descendants(pid int) (family []int) {
	threads, _ := procfs.AllThreads(pid) // One that has ended has no children.
	for _, thread := range threads {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, thread.PID))
		for field := range strings.FieldsSeq(string(text)) {
			var child int
			_, err := fmt.Sscan(field, &child)
			if err == nil {
				family = append(append(family, child), descendants(child)...)
			}
		}
	}
	return family
}

func allowedCores() (cores []int) {
	var set unix.CPUSet
	if unix.SchedGetaffinity(os.Getpid(), &set) != nil {
		return nil
	}
	for core := 0; len(cores) < set.Count(); core++ {
		if set.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores
}

// siblings returns the hardware threads that share a core with one, itself included.
func siblings(core int) []int {
	text, _ := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", core))
	set, _ := cpuset.Parse(strings.TrimSpace(string(text))) // A system that does not tell is taken to have none.
	return set.List()
}

// pinThread takes 0 for the calling thread.
func pinThread(thread int, cores []int) error {
	var set unix.CPUSet
	for _, core := range cores {
		set.Set(core)
	}
	return unix.SchedSetaffinity(thread, &set)
}

// pinProcess goes over the threads until it meets no new one, since a thread that is not yet pinned may start another.
func pinProcess(pid int, cores []int) error {
	pinned := map[int]bool{}
	for {
		threads, err := procfs.AllThreads(pid)
		if err != nil {
			return err
		}
		known := len(pinned)
		for _, thread := range threads {
			pinned[thread.PID] = true
			err := pinThread(thread.PID, cores)
			if err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
		}
		if len(pinned) == known {
			return nil
		}
	}
}
