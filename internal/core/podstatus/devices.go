package podstatus

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// Devices are those that a pod has been given. They are immutable, and nil if there are none.
type Devices struct{ grants []Grant }

// Grant is the devices that one container has of one plugin or claim.
type Grant struct {
	// Container is an index in Template.Containers, or Unshown.
	Container int
	v1.ResourceStatus
}

// Unshown is the Container of the devices that only init containers and sidecars have. No status lists those.
const Unshown = -1

// ClaimPrefix starts the name of a Grant that comes from a claim.
const ClaimPrefix = "claim:"

// FromClaim is false if the devices come from a plugin.
func (g *Grant) FromClaim() bool { return strings.HasPrefix(string(g.Name), ClaimPrefix) }

// Grants returns them all, for reading.
func (d *Devices) Grants() []Grant {
	if d == nil {
		return nil
	}
	return d.grants
}

// Replaced returns the Devices that have those grants. That is d itself if nothing differs, so two statuses can be compared by the pointer.
func (d *Devices) Replaced(grants []Grant) *Devices {
	if len(grants) == 0 {
		return nil
	}
	slices.SortFunc(grants, func(a, b Grant) int {
		if a.Container != b.Container {
			return a.Container - b.Container
		}
		return strings.Compare(string(a.Name), string(b.Name))
	})
	same := slices.EqualFunc(d.Grants(), grants, func(a, b Grant) bool {
		return a.Container == b.Container && a.Name == b.Name && slices.Equal(a.Resources, b.Resources)
	})
	if same {
		return d
	}
	return &Devices{grants}
}

// shownBy returns a container's allocatedResourcesStatus.
func (d *Devices) shownBy(container int) (shown []v1.ResourceStatus) {
	for _, grant := range d.Grants() {
		if grant.Container == container {
			shown = append(shown, grant.ResourceStatus)
		}
	}
	return shown
}

// restoreDevices takes each container's status, in the template's order.
func restoreDevices(found []*v1.ContainerStatus) (none *Devices) {
	var grants []Grant
	for i, container := range found {
		for _, status := range container.AllocatedResourcesStatus {
			grants = append(grants, Grant{i, status})
		}
	}
	return none.Replaced(grants)
}

func (h *hasher) devices(statuses []v1.ResourceStatus) {
	for _, status := range statuses {
		h.text(string(status.Name))
		for _, device := range status.Resources {
			h.text(string(device.ResourceID), string(device.Health))
		}
	}
}
