package cost

import (
	"fmt"
	"os"
	"runtime"
	"slices"
)

// Budget is the CPU of the controller under test. The zero Budget sets no bound.
type Budget struct {
	Cores int
	// Of all the cores that this process may use, kept are the controller's and rest are the others'.
	// They are empty where the system cannot keep them apart.
	all, kept, rest []int
}

// NewBudget keeps so many cores apart, if the system can and that leaves one for the rest.
func NewBudget(cores int) Budget {
	all := allowedCores()
	if cores == 0 || len(all) <= cores || pinProcess(os.Getpid(), all) != nil {
		return Budget{Cores: cores}
	}
	// The first core takes most of a machine's interrupts.
	split := len(all) - cores
	b := Budget{Cores: cores, all: all, kept: all[split:], rest: all[:split]}
	// Work on the other hardware thread of its core would slow the controller.
	alone := slices.DeleteFunc(slices.Clone(b.rest), func(core int) bool {
		return slices.ContainsFunc(siblings(core), func(sibling int) bool { return slices.Contains(b.kept, sibling) })
	})
	if len(alone) >= 2 {
		b.rest = alone
	}
	return b
}

// Apart reports whether the controller has its cores to itself.
func (b Budget) Apart() bool { return len(b.kept) > 0 }

// Shared is the number of cores that the rest of the cluster runs on.
func (b Budget) Shared() int {
	if b.Apart() {
		return min(len(b.rest), machineCores)
	}
	return machineCores
}

// Env holds a Go program to the budget, also where no cores can be kept for it.
func (b Budget) Env() []string {
	if b.Cores == 0 {
		return nil
	}
	return []string{fmt.Sprint("GOMAXPROCS=", b.Cores)}
}

// Within calls start, and any process that this starts runs on the controller's cores from its first instruction.
func (b Budget) Within(start func() error) error {
	if !b.Apart() {
		return start()
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := pinThread(0, b.kept)
		if err == nil {
			err = start()
			_ = pinThread(0, b.rest) // The same call has just worked.
		}
		done <- err
	}()
	return <-done
}

// Exclude keeps this process and some others off the controller's cores.
func (b Budget) Exclude(pids ...int) error {
	if !b.Apart() {
		return nil
	}
	family := []int{os.Getpid()}
	for _, pid := range pids {
		family = append(append(family, pid), descendants(pid)...)
	}
	for _, pid := range family {
		err := pinProcess(pid, b.rest)
		if err != nil {
			return fmt.Errorf("keeping the controller's cores apart: %w; --cores 0 does without", err)
		}
	}
	return nil
}

// Release gives this process, and what it starts from now on, all cores again.
func (b Budget) Release() {
	if b.Apart() {
		_ = pinProcess(os.Getpid(), b.all) // NewBudget has done the same.
	}
}
