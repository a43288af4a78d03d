package placement

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// attachments keeps each node to its limit of volumes for each driver. A volume that several of a node's pods use counts once.
type attachments struct {
	// limits is indexed by node, and is 0 where there is none.
	limits  []int32
	counts  map[driverOnNode]int32
	present map[volumeOnNode]bool
}

type driverOnNode struct {
	driver string
	node   int32
}

type volumeOnNode struct {
	volumeOfCopy
	node int32
}

func newAttachments(nodes []*v1.Node) attachments {
	a := attachments{counts: map[driverOnNode]int32{}, present: map[volumeOnNode]bool{}}
	for _, node := range nodes {
		a.limits = append(a.limits, nodespec.MaxVolumesOf(node))
	}
	return a
}

// newcomers returns the volumes that a pod would add to a node's count.
func (a *attachments) newcomers(d *demand, copyIndex int, node int32) (volumes []*v1.PersistentVolume) {
	if a.limits[node] == 0 {
		return nil
	}
	for _, volume := range d.Volumes {
		limited := volume.Spec.CSI != nil && slices.Contains(d.Drivers, volume.Spec.CSI.Driver)
		if limited && !a.present[volumeOnNode{volumeOfCopy{volume.Name, copyIndex}, node}] {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func (a *attachments) haveRoom(d *demand, copyIndex int, node int32) bool {
	added := map[string]int32{}
	for _, volume := range a.newcomers(d, copyIndex, node) {
		driver := volume.Spec.CSI.Driver
		added[driver]++
		if a.counts[driverOnNode{driver, node}]+added[driver] > a.limits[node] {
			return false
		}
	}
	return true
}

func (a *attachments) add(d *demand, copyIndex int, node int32) {
	for _, volume := range a.newcomers(d, copyIndex, node) {
		a.counts[driverOnNode{volume.Spec.CSI.Driver, node}]++
		a.present[volumeOnNode{volumeOfCopy{volume.Name, copyIndex}, node}] = true
	}
}
