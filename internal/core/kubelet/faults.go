package kubelet

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kwok"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// faults is what is wrong with a node. It follows the Node's annotation, level-triggered.
type faults struct {
	// text is the annotation as last read, and accepted the last that made sense.
	text, accepted string
	asked, inForce fault.Set
	// changesAt is when inForce is next worked out.
	changesAt simtime.Time
	// rebooted is the last reboot that was done.
	rebooted string

	partitioned, runtimeDown bool
	pressure                 [nodespec.Ready]bool
	// off is true while the machine is; it cannot be up again before bootAt.
	off    bool
	bootAt simtime.Time
	// lostPowerAt is when the machine was last off. Containers that started before that are dead.
	lostPowerAt simtime.Time

	churnAt simtime.Time
	churns  uint64
	// chaos is what KWOK's label asks for, from chaosAt on.
	chaos   *kwok.Chaos
	chaosAt simtime.Time
}

func (f *faults) deadline() simtime.Time { return min(f.changesAt, f.churnAt) }

const runtimeDown = "container runtime is down"

var pressureFaults = [...]fault.Kind{
	nodespec.MemoryPressure: fault.MemoryPressure, nodespec.DiskPressure: fault.DiskPressure, nodespec.PIDPressure: fault.PIDPressure,
}

// Faults returns the faults in force.
func (n *Node) Faults() fault.Set { return n.faults.inForce }

func rebootOf(set fault.Set) string {
	if f, ok := set.Find(fault.Reboot); ok {
		return fault.Set{f}.String()
	}
	return ""
}

// initFaults takes over the faults that an earlier simulator had put in force.
func (n *Node) initFaults(node *nodespec.Node) {
	f := &n.faults
	n.scheduleChurn()
	if node == nil {
		return
	}
	seen, err := fault.Parse(node.FaultSeen)
	if err != nil {
		return
	}
	f.text, f.accepted = node.FaultSeen, node.FaultSeen
	f.asked = seen
	f.rebooted = rebootOf(seen)
	// A reboot that the Node does not show yet, and a shutdown that the node controller has noticed, left the machine off.
	// One that has run out stays in the annotation, though the machine has come back.
	inForce := seen.InForce(n.group.Wall.Stamp(n.now))
	stillOn := node.Conditions[nodespec.Ready].Message == shuttingDown || !inForce.Has(fault.Shutdown) && node.IsReady()
	switch bootedAt, booted := bootAfter(node.BootID, f.rebooted); {
	case f.rebooted != "" && !booted, seen.Has(fault.Shutdown) && !stillOn:
		n.powerOff()
	case booted:
		f.lostPowerAt = n.group.Wall.Time(bootedAt)
	}
}

func (n *Node) readFaults() {
	f := &n.faults
	if n.api.Fault == f.text {
		return
	}
	f.text = n.api.Fault
	asked, err := fault.Parse(f.text)
	if err != nil {
		message := fmt.Sprintf("Ignoring annotation %q: %v", fault.Annotation, err)
		n.group.Warn("Node " + n.name + ": " + message)
		if n.kubelet != nil {
			n.recordNode(event.Event{Warning: true, Reason: invalidAnnotation, Message: message})
		}
		return
	}
	f.accepted = f.text
	f.asked = asked
	f.changesAt = n.now
}

func (n *Node) readChaos() {
	f, chaos := &n.faults, n.api.Chaos
	if chaos == f.chaos || chaos != nil && f.chaos != nil && *chaos == *f.chaos {
		return
	}
	f.chaos = chaos
	f.chaosAt, f.changesAt = n.now, n.now
	// A Node that shows it already has had its delay.
	if chaos != nil && n.api.Conditions[nodespec.Ready].Message != runtimeDown {
		f.chaosAt = n.now.Add(n.key.Of("chaos").Between(chaos.After.Least, chaos.After.Most))
	}
}

// applyFaults makes the machine and its kubelet what the faults say.
func (n *Node) applyFaults() {
	f := &n.faults
	if f.changesAt <= n.now {
		n.changeFaults()
	}
	if f.churnAt <= n.now {
		n.churn()
	}
	shutdown := f.inForce.Has(fault.Shutdown)
	// The machine comes up only when the reboot is on record, or a restart of the simulator would repeat it.
	if f.off && !shutdown && !f.inForce.Has(fault.Reboot) && n.acknowledged() {
		if n.now < f.bootAt {
			f.changesAt = min(f.changesAt, f.bootAt)
		} else {
			f.off = false
			n.bootID = newBootID(draw.Key(n.now).Of(n.bootID), n.group.Wall.Stamp(n.now), f.rebooted)
		}
	}
	switch {
	case f.off || f.inForce.Has(fault.Stop):
		n.stopKubelet()
	case n.kubelet == nil && n.startAt <= n.now && (n.api == nil || n.claimed || n.mayResumeUnclaimed()):
		n.startKubelet()
	}
	switch k := n.kubelet; {
	case k == nil && shutdown && f.inForce.Has(fault.Stop) && !f.off:
		n.powerOff()
	case k == nil:
	case shutdown && k.shutdown == nil:
		n.beginShutdown()
	case !shutdown && k.shutdown != nil:
		k.shutdown = nil
		k.manager.ReportNow(n.now)
	}
}

func (n *Node) changeFaults() {
	f, wall := &n.faults, &n.group.Wall
	before := f.inForce
	f.inForce = f.asked.InForce(wall.Stamp(n.now))
	f.changesAt = simtime.Never
	for _, lasting := range f.inForce {
		if !lasting.Until.IsZero() {
			// At least once an hour, since Until may lie beyond any Time.
			f.changesAt = min(f.changesAt, n.now.Add(min(lasting.Until.Sub(wall.Stamp(n.now)), time.Hour)))
		}
	}
	if f.chaos != nil && f.chaosAt <= n.now {
		f.inForce = f.chaos.With(f.inForce)
	}
	f.changesAt = min(f.changesAt, future(f.chaosAt, n.now))
	if reboot := rebootOf(f.asked); reboot != f.rebooted {
		f.rebooted = reboot
		if reboot != "" {
			n.powerOff()
		}
	}

	old := *f
	f.partitioned = f.inForce.Has(fault.Partition)
	f.runtimeDown = f.inForce.Has(fault.NotReady)
	for i, kind := range pressureFaults {
		f.pressure[i] = f.inForce.Has(kind)
	}
	n.followDeviceFailure(before)
	k := n.kubelet
	if k == nil {
		return
	}
	n.hearNode()
	if f.pressure != old.pressure {
		k.eviction.pressureChanged()
	}
	if f.runtimeDown != old.runtimeDown {
		n.wakePods()
	}
	if f.pressure != old.pressure || f.runtimeDown != old.runtimeDown || f.partitioned != old.partitioned {
		k.manager.ReportNow(n.now)
	}
}

func (n *Node) powerOff() {
	n.stopKubelet()
	f := &n.faults
	f.off = true
	f.lostPowerAt = n.now
	f.bootAt = n.now.Add(n.group.Profile.Latency.Boot + n.bootDelay())
	for _, p := range n.pods {
		p.guard(func() { p.runtime.PowerOff(n.now) })
	}
}

func (n *Node) churnRate() (perHour float64) {
	for _, c := range n.group.Churn {
		perHour += c.PerNodeHour
	}
	return perHour
}

func (n *Node) scheduleChurn() {
	f := &n.faults
	f.churns++
	f.churnAt = n.afterPoisson(n.key.Of("churn").N(f.churns), n.churnRate(), time.Second)
}

// afterPoisson draws the time of the next event of a Poisson process.
func (n *Node) afterPoisson(key draw.Key, perHour float64, least time.Duration) simtime.Time {
	const longest = 100 * 365 * 24 // hours
	if perHour <= 0 {
		return simtime.Never
	}
	hours := min(-math.Log(1-key.Float())/perHour, longest)
	return n.now.Add(max(time.Duration(hours*float64(time.Hour)), least))
}

// churn asks for a fault as a user would, so that it shows and lasts like any
// other. A node that already has one is spared.
func (n *Node) churn() {
	f := &n.faults
	pick := n.key.Of("churn kind").N(f.churns).Float() * n.churnRate()
	n.scheduleChurn()
	if !n.claimed || !n.acknowledged() || len(f.inForce) > 0 || f.off {
		return
	}
	for _, c := range n.group.Churn {
		pick -= c.PerNodeHour
		if pick < 0 {
			if c.Kind == fault.DeviceFailure && !n.api.HasDevices(c.Devices.Of) {
				return
			}
			strike := fault.Fault{Kind: c.Kind, Devices: c.Devices, ID: "churn-" + strconv.FormatInt(int64(n.now), 36)}
			if c.For > 0 {
				strike.Until = n.group.Wall.Stamp(n.now).Add(c.For).Truncate(time.Millisecond)
			}
			n.marks.churn = fault.Set{strike}.String()
			return
		}
	}
}
