package kubelet

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
)

// The device manager keeps no books. Who has which device is in the pods' statuses,
// and so outlasts the kubelet, as a real one's checkpoint does, and the simulator too.

// plugin is a device plugin's devices. They are numbered from 0, and the unhealthy ones come first.
type plugin struct {
	resource         v1.ResourceName
	count, unhealthy int
}

// pluginFor returns the plugin from which a pod gets a resource, if there is one.
func (p *pod) pluginFor(name v1.ResourceName) (plugin, bool) {
	n := p.node
	count, served := n.group.Shape.PluginDevices(n.api, name)
	if !served || slices.Contains(p.api.Rare().BackedByDRA, name) {
		return plugin{}, false
	}
	return plugin{name, count, min(n.faults.inForce.Unhealthy(string(name)), count)}, true
}

// index returns the number of one of the plugin's devices.
func (g plugin) index(id v1.ResourceID) (int, bool) {
	index, ok := nodespec.DeviceIndex(nodespec.PluginPrefix(g.resource), string(id))
	return index, ok && index < g.count
}

func (g plugin) device(index int) v1.ResourceHealth {
	id := nodespec.DeviceName(nodespec.PluginPrefix(g.resource), index)
	return v1.ResourceHealth{ResourceID: v1.ResourceID(id), Health: healthOf(index, g.unhealthy)}
}

func healthOf(rank, unhealthy int) v1.ResourceHealthStatus {
	if rank < unhealthy {
		return v1.ResourceHealthStatusUnhealthy
	}
	return v1.ResourceHealthStatusHealthy
}

// holds returns the devices that the pod keeps from others. One that waits for a new kubelet's admission still has its own.
func (p *pod) holds() []podstatus.Grant {
	switch {
	case p.active():
		return p.worker.Status().Devices.Grants()
	case p.worker == nil && !podspec.Terminal(p.api.Phase):
		return p.seed.Devices.Grants()
	default:
		return nil
	}
}

// takenByOthers marks the plugin's devices that other pods have.
func (p *pod) takenByOthers(g plugin) []bool {
	taken := make([]bool, g.count)
	for _, other := range p.node.pods {
		for _, grant := range other.holds() {
			if other == p || grant.Name != g.resource {
				continue
			}
			for _, device := range grant.Resources {
				if index, ok := g.index(device.ResourceID); ok {
					taken[index] = true
				}
			}
		}
	}
	return taken
}

// checkDevices refuses a pod to which a plugin cannot give its devices. No preemption helps with that.
// It mirrors Allocate in pkg/kubelet/cm/devicemanager/manager.go.
func (p *pod) checkDevices(t *podspec.Template) refusal {
	for _, want := range t.Demand {
		g, served := p.pluginFor(want.Name)
		// A pod that has a worker asks for a resize, which leaves its devices as they are.
		if !served || p.worker != nil {
			continue
		}
		if problem := p.deviceProblem(t, g); problem != "" {
			return refusal{"UnexpectedAdmissionError", fmt.Sprintf("Allocate failed due to %s, which is unexpected", problem)}
		}
	}
	return refusal{}
}

// deviceProblem goes through the containers in order. Each first takes what the init containers before it have left.
// It mirrors devicesToAllocate in pkg/kubelet/cm/devicemanager/manager.go.
func (p *pod) deviceProblem(t *podspec.Template, g plugin) string {
	var free, reusable int64
	for _, taken := range p.takenByOthers(g)[g.unhealthy:] {
		if !taken {
			free++
		}
	}
	for i := range t.Inits + t.Regulars {
		c := &t.Containers[i]
		limit, asks := c.Resources.Limits[g.resource]
		instance := p.runtime.Slot(i).Current
		if !asks || instance != nil && instance.Exit == nil {
			continue
		}
		if g.unhealthy == g.count || p.node.awaitsPlugins() {
			return fmt.Sprintf("no healthy devices present; cannot allocate unhealthy devices %s", g.resource)
		}
		reused := min(limit.Value(), reusable)
		needed := limit.Value() - reused
		if needed > free {
			return fmt.Sprintf("requested number of devices unavailable for %s. Requested: %d, Available: %d", g.resource, needed, free)
		}
		free -= needed
		if c.Kind == podspec.Init {
			reusable += needed
		} else {
			reusable -= reused
		}
	}
	return ""
}

// awaitsPlugins is true while a kubelet that has started again admits the pods that it finds. No plugin has registered with it by then.
func (n *Node) awaitsPlugins() bool {
	k := n.kubelet
	again := n.starts > 1 || n.faults.lostPowerAt != 0
	return again && !k.resumed && !k.hasAdmitted
}

// grantDevices returns the devices of a pod that gets a worker. It keeps those that its status has, as far as they are this node's and free.
func (p *pod) grantDevices(had *podstatus.Devices, resumed bool) *podstatus.Devices {
	if podspec.Terminal(p.api.Phase) {
		return had
	}
	grants := slices.DeleteFunc(slices.Clone(had.Grants()), func(g podstatus.Grant) bool { return !g.FromClaim() })
	for _, want := range p.allocated.Demand {
		g, served := p.pluginFor(want.Name)
		if !served {
			continue
		}
		d := dealer{plugin: g, taken: p.takenByOthers(g), next: g.unhealthy}
		if resumed {
			// What no status lists was most likely given before any device failed.
			d.next = 0
		}
		grants = append(grants, d.deal(p.allocated, had, want.Value)...)
	}
	return had.Replaced(grants)
}

// dealer hands out a plugin's free devices, going round from next.
type dealer struct {
	plugin
	taken []bool
	next  int
}

// deal gives each regular container its devices, and the pod as many more as make up its total.
func (d *dealer) deal(t *podspec.Template, had *podstatus.Devices, total int64) (grants []podstatus.Grant) {
	var wants []int64
	add := func(container int, want int64) {
		grant := podstatus.Grant{Container: container, ResourceStatus: v1.ResourceStatus{Name: d.resource}}
		grant.Resources = d.keep(had, container)
		grants = append(grants, grant)
		wants = append(wants, want)
		total -= want
	}
	for _, c := range t.Regular() {
		add(c.Index, podspec.ValueOf(c.Resources.Limits, d.resource))
	}
	add(podstatus.Unshown, total)
	for i, want := range wants {
		grants[i].Resources = d.fill(grants[i].Resources, want)
	}
	return slices.DeleteFunc(grants, func(g podstatus.Grant) bool { return len(g.Resources) == 0 })
}

// keep takes the devices that a container had. Their health stays as it was shown, so that a sync finds any change to be news.
func (d *dealer) keep(had *podstatus.Devices, container int) (kept []v1.ResourceHealth) {
	for _, grant := range had.Grants() {
		if grant.Container != container || grant.Name != d.resource {
			continue
		}
		for _, device := range grant.Resources {
			if index, ok := d.index(device.ResourceID); ok && !d.taken[index] {
				d.taken[index] = true
				kept = append(kept, device)
			}
		}
	}
	return kept
}

// fill adds free devices until there are as many as are wanted, or none is left.
func (d *dealer) fill(devices []v1.ResourceHealth, want int64) []v1.ResourceHealth {
	for i := 0; i < d.count && int64(len(devices)) < want; i++ {
		if index := (d.next + i) % d.count; !d.taken[index] {
			d.taken[index] = true
			devices = append(devices, d.device(index))
		}
	}
	return devices
}

// DeviceHealth implements podworker.Host.
func (p *pod) DeviceHealth(grant *podstatus.Grant, id v1.ResourceID) v1.ResourceHealthStatus {
	n := p.node
	if !grant.FromClaim() {
		g, _ := p.pluginFor(grant.Name)
		if index, ok := g.index(id); ok {
			return healthOf(index, g.unhealthy)
		}
		// That is what a kubelet says of a device that its plugin no longer lists.
		return v1.ResourceHealthStatusHealthy
	}
	driver, inPool, _ := strings.Cut(string(id), "/")
	device, onNode := strings.CutPrefix(inPool, n.name+"/")
	rank, ours := n.group.Shape.Devices.Rank(driver, device)
	if !onNode || !ours {
		// Somebody else has published it, and no driver reports on it.
		return v1.ResourceHealthStatusUnknown
	}
	return healthOf(rank, n.faults.inForce.Unhealthy(driver))
}

// followDeviceFailure tells all who show the devices' health, if that differs from what the faults before said.
func (n *Node) followDeviceFailure(before fault.Set) {
	was, _ := before.Find(fault.DeviceFailure)
	is, _ := n.faults.inForce.Find(fault.DeviceFailure)
	if was.Kind == is.Kind && was.Devices == is.Devices {
		return
	}
	n.machine.Faults = n.faults.inForce
	n.SlicesChanged()
	if n.kubelet == nil {
		return
	}
	n.kubelet.manager.ReportNow(n.now)
	for _, p := range n.pods {
		if p.worker != nil {
			p.worker.DevicesChanged()
		}
	}
	n.wakePods()
}
