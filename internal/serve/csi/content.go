package csi

import (
	"sync"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// contents has the files of the volumes that this process has made, and that only one group of nodes has used.
// Each group has a goroutine of its own, or even a process, so the content of a volume that passes between two is unknown.
type contents struct {
	mu      sync.Mutex
	volumes map[string]*content
}

type content struct {
	podspec.Content
	// owner is that of the first node to use the volume.
	owner string
}

// add notes a volume that is empty. It reports whether that is news.
func (c *contents) add(volume string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.volumes[volume] != nil {
		return false
	}
	if c.volumes == nil {
		c.volumes = map[string]*content{}
	}
	c.volumes[volume] = &content{}
	return true
}

func (c *contents) drop(volume string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropLocked(volume)
}

func (c *contents) dropLocked(volume string) {
	if entry := c.volumes[volume]; entry != nil {
		entry.Dropped.Store(true)
		delete(c.volumes, volume)
	}
}

// use notes that a node with that owner has the volume. It returns the content, or nil if that is unknown.
func (c *contents) use(volume, owner string) *podspec.Content {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.volumes[volume]
	if entry == nil {
		return nil
	}
	if owner == "" || entry.owner != "" && entry.owner != owner {
		c.dropLocked(volume)
		return nil
	}
	entry.owner = owner
	return &entry.Content
}

// Content returns what a node of this process finds on a volume, or nil if that is unknown.
// exclusive says that the volume is attached to one node at a time, so that the driver sees each that uses it.
func (d *Driver) Content(volume, node string, exclusive bool) *podspec.Content {
	if !exclusive && len(d.nodes.GetIndexer().ListIndexFuncValues(byOwner)) > 1 {
		d.contents.drop(volume)
	}
	return d.contents.use(volume, d.ownerOf(node))
}
