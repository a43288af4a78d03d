// Package budget shares the simulator's CPU and memory between pods, so that no pod can harm
// another. It holds the figures that docs/budgets.md states, and decides who bears an overdraft.
//
// Work is counted, in units of about a nanosecond of CPU, and memory is estimated from what a pod
// keeps. Neither is measured, so a run can be repeated. A pod that runs no script has no entry here.
package budget

import "time"

// The budgets of work. A rate is the work that one second earns.
const (
	// FreeRate is what a pod may do without drawing on any budget. It is about what a failing probe costs in any case.
	FreeRate = 50 * time.Microsecond
	// PodRate is the most that one pod does in the long run.
	PodRate = 5 * time.Millisecond
	// PodBurst is what it may do at once.
	PodBurst = 50 * time.Millisecond
	// ProcessRate is PodRate for all pods together.
	ProcessRate = 100 * time.Millisecond
	// ProcessBurst is PodBurst for all pods together.
	ProcessBurst = 250 * time.Millisecond
	// quantum is the least work that a pod books at a time.
	quantum = time.Millisecond
)

// The budgets of memory, in bytes.
const (
	// FreeMemory is what a pod may keep without drawing on any budget.
	FreeMemory = 16 << 10
	// PodMemory is the most that one pod keeps, and also the most that one node's hostPaths do.
	PodMemory = 16 << 20
	// ProcessMemory is the most that all pods keep together, beyond their FreeMemory.
	ProcessMemory = 40 << 20
	// ClientMemory is the most that the clients of the kubelet's API take together.
	ClientMemory = 32 << 20
)

// Group is one group's part of the process's budgets. The parts are equal and fixed, so that the
// loops of a process share nothing. The zero Group has all of them. It is not safe for concurrent use.
type Group struct {
	// Parts is the number of groups in the process.
	Parts int

	work bucket
	done time.Duration

	// holdings has the holders that are beyond FreeMemory, and held the sum of what they are beyond it by.
	holdings map[Holder]holding
	held     int
	arrivals uint64
	shared   map[any]sharedThing
}

func (g *Group) parts() int { return max(g.Parts, 1) }

// Drawn returns the work that pods have drawn from the budget so far, and the memory that they now hold of it.
func (g *Group) Drawn() (work time.Duration, memory int) { return g.done, g.held }
