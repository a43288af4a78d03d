package shell

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// machine is the inside of a container that is not dormant.
type machine struct {
	container      *Container
	image          image
	now            simtime.Time
	init           *proc
	procs          []*proc
	listeners      []*listener
	env            *Environment
	root           *Volume // what was written outside any mount
	log            Log
	console        *console // nil unless it has stdin or a terminal
	stdout, stderr file
	lastPID        int
	draws          uint64
	memory         [accounts]int
	work           int // of the current step
	// running is the process whose step is under way, or nil.
	running *proc
	// foreign is set once an unknown program has run: it may have written anywhere.
	foreign   bool
	replaying bool
	readStdin bool
	// listensAnywhere is set once an unknown program has run that may hold any port.
	listensAnywhere bool
	// owesWork is set once an unknown program has succeeded at once, and hasWorked once one has taken the run time.
	owesWork, hasWorked bool
	// failsAfterWork is set if the script's text ends in a failure, as in "server; exit 1", which a server therefore never reaches.
	failsAfterWork bool
	// workedInBackground becomes hasWorked if the script waits for its jobs, which may otherwise be mere helpers.
	workedInBackground bool
	// assumesHistory is set once a test has met an unknown file in a volume, where an earlier pod may then have written more.
	assumesHistory bool
	// evaluatedUnknown is set once a shell has run commands whose text is unknown, and which may have set any variable.
	evaluatedUnknown bool
	// gaveUp is set once a process of the command has met a limit.
	gaveUp bool
	// lostScript is set once a part of the script that a real node would run is not going to run here.
	lostScript bool
	// stopping is set once process 1 has taken a signal that asks it to stop.
	stopping bool
	// askedPurpose is set once a reading has depended on whether the container is meant to keep running.
	askedPurpose bool
}

// job is the processes that descend from the container's command, or from one exec.
type job struct {
	program *Program
	leader  *proc
	exec    *Exec // nil for the container's command
	// stdout and stderr collect the output of an exec.
	stdout, stderr []byte
	startError     string

	spent       int
	ranAt       simtime.Time
	parkedUntil simtime.Time
	pause       time.Duration
	// briskSlices counts the slices after which the pause was kept to briskPause.
	briskSlices uint8

	// client is set for the command of a Session.
	client bool
	steady bool
	// guessed is set once we have chosen a branch that was not bound to fail.
	guessed bool
}

// described is a Host that has already been asked.
type described struct {
	Environment
	memory int
}

func (d *described) Describe() Environment { return d.Environment }

// internalError starts the log line of a container that a bug of ours ended.
const internalError = "kubeletsim: internal error: "

func (m *machine) launch(j *job, stdin, stdout, stderr *file) *proc {
	p := m.spawn(j)
	p.umask = 0o022
	p.fds = fdTable{stdin, stdout, stderr}
	j.leader = p
	p.then(func() { p.execute(j.program.argv, true) })
	return p
}

func (m *machine) spawn(j *job) *proc {
	p := &proc{m: m, job: j, pid: m.nextPID(), wake: m.now}
	m.procs = append(m.procs, p)
	return p
}

func (m *machine) earliest() *proc {
	var first *proc
	for _, p := range m.procs {
		if first == nil || p.wake < first.wake {
			first = p
		}
	}
	return first
}

// poll wakes the processes whose condition has come true.
func (m *machine) poll(now simtime.Time) (work int) {
	for _, p := range m.procs {
		if p.until != nil && p.wake > now && p.until() {
			p.wake = max(now, m.now)
		}
	}
	return 30 * len(m.procs)
}

// replay runs this container alone, until nothing more is due at its start.
func (m *machine) replay() {
	m.replaying = true
	for len(m.procs) > 0 && m.earliest().wake <= m.now {
		m.runNext(m.now)
		m.poll(m.now)
	}
	m.replaying = false
}

// runNext runs the first process that is due at now, until it blocks or is parked.
func (m *machine) runNext(now simtime.Time) (work int) {
	p := m.earliest()
	if p == nil || p.wake > now {
		return stepWork
	}
	m.now = max(m.now, now)
	j := p.job
	if j.exec == nil {
		m.container.replayable = false
	}
	j.rest(m.now)
	before := j.spent
	m.guard(func() {
		m.running = p
		for !p.dead && p.wake <= m.now && j.spent < sliceWork {
			k := p.next
			p.next, p.until, m.work = nil, nil, stepWork
			k()
			j.spent += m.work
			p.awaitDrain()
		}
	})
	work = j.spent - before + stepWork + 30*len(m.procs)
	if j.spent = before + work; j.spent >= sliceWork {
		m.guard(func() { m.park(j) })
	}
	m.container.sandbox.Charge(work)
	return work
}

// rest credits the job for the time in which it did not run.
func (j *job) rest(now simtime.Time) {
	j.spent = max(0, j.spent-int(max(0, now.Sub(j.ranAt))/restPerWork))
	j.ranAt = now
	if j.spent == 0 && now > j.parkedUntil.Add(j.pause) {
		j.pause = 0
	}
}

// park holds back the runnable processes of a job that has spent its slice, for
// longer each time. Its sleeping processes still wake on time.
func (m *machine) park(j *job) {
	m.observe(j)
	longest := maxPause
	if j.briskSlices < maxBriskSlices && m.isCalculating(j) {
		j.briskSlices++
		longest = briskPause
	}
	j.pause = min(max(2*j.pause, firstPause), longest)
	j.parkedUntil = max(j.parkedUntil, m.now).Add(j.pause * time.Duration(j.spent/sliceWork))
	j.spent = 0
	m.poll(m.now)
	var parked []*proc
	m.procs = slices.DeleteFunc(m.procs, func(p *proc) bool {
		if p.job != j || p.wake > m.now {
			return false
		}
		p.wake, p.until, p.parked = j.parkedUntil, nil, true
		parked = append(parked, p)
		return true
	})
	if len(parked) > 0 { // take turns
		m.procs = append(append(m.procs, parked[1:]...), parked[0])
	}
}

// isCalculating reports whether the job is a command that is meant to end, and that only its own work keeps from it.
func (m *machine) isCalculating(j *job) bool {
	if j.exec != nil || m.container.unknownRunTime == simtime.Forever {
		return false
	}
	busy := false
	for _, p := range m.procs {
		if p.job != j {
			continue
		}
		sleeps := p.wake > m.now && p.wake != simtime.Never
		if sleeps || p.endlessLoop() != nil {
			return false
		}
		busy = busy || p.wake <= m.now && p.sh != nil
	}
	return busy
}

// unpark lets a busy job answer a signal from outside at once.
func (m *machine) unpark(j *job) {
	j.spent, j.pause, j.parkedUntil = 0, 0, 0
	for _, p := range m.procs {
		if p.job == j && p.parked {
			p.wake, p.parked = m.now, false
		}
	}
}

// guard runs f. If f panics, only this container ends.
func (m *machine) guard(f func()) {
	outerWork, outer := m.work, m.running
	m.work, m.running = 0, nil
	defer func() {
		p, work := m.running, m.work
		m.work, m.running = outerWork, outer
		switch r := recover().(type) {
		case nil:
		case beyondLimits:
			if p != nil {
				p.job.spent += work
				m.guard(p.giveUp)
			}
		case outOfMemory:
			m.container.oomKilled = !m.container.exited
			m.end(128 + int(SIGKILL))
		case mistake:
			r.abandon(2)
		case notRepeatable:
			m.end(0)
		default:
			m.log.write(m.now, fmt.Sprintf("%s%v\n", internalError, r), true)
			m.end(128 + int(sigSEGV))
		}
	}()
	f()
}

// end ends the container, and every process with it.
func (m *machine) end(code int) {
	c := m.container
	if c.exited {
		return
	}
	c.exited = true
	for len(m.procs) > 0 {
		m.procs[0].kill(SIGKILL)
	}
	left := remains{message: m.terminationMessage(), startError: m.init.job.startError}
	if m.log.written > 0 {
		left.log = new(m.log)
	}
	if left.log != nil || left.message != "" || left.startError != "" {
		c.remains = &left
	}
	c.at, c.code, c.machine, c.host = m.now, uint8(code), nil, nil
	c.sandbox.remove(c)
	m.endGuests()
	// A slow client may keep its session for long, and must not keep the machine with it.
	for _, session := range m.sessions() {
		session.m = nil
		session.job.leader = &proc{status: session.job.leader.status, unsure: session.job.leader.unsure}
	}
}

// charge counts work, preferably before it is done.
func (m *machine) charge(work int) {
	if work > maxStepWork-m.work {
		panic(beyondLimits{})
	}
	m.work += work
}

func (m *machine) allocate(a account, n int) {
	m.memory[a] += n
	if n > 0 && m.memory[a] > maxMemory {
		panic(beyondLimits{})
	}
}

// leaveRehearsal must precede any look at what differs between two containers of a Program.
func (m *machine) leaveRehearsal() {
	if m.replaying {
		panic(notRepeatable{})
	}
}

// observe notes that j depends on something that changes without a new Version.
func (m *machine) observe(j *job) {
	m.leaveRehearsal()
	j.steady = false
}

// changed notes that j changed something that a probe could see.
func (m *machine) changed(j *job) {
	j.steady = false
	m.container.replayable = false
	m.container.sandbox.version++
}

func (m *machine) environment() *Environment {
	if m.env == nil {
		m.leaveRehearsal()
		d, ok := m.container.host.(*described)
		if !ok {
			d = m.container.describe()
		}
		m.env = &d.Environment
	}
	return m.env
}

func (p *proc) clock() time.Time {
	p.m.observe(p.job)
	return p.m.now.Std()
}

func (p *proc) random() draw.Key {
	p.m.observe(p.job)
	p.m.draws++
	// The time is mixed in because dozing forgets the count.
	return p.m.container.key.N(uint64(p.m.now.Sub(p.m.container.at))).N(p.m.draws)
}
