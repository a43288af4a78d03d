// Package weakcache lets many pods share one copy of an immutable value, for
// just as long as one of them holds it.
package weakcache

import (
	"maps"
	"sync"
	"weak"
)

// Cache is safe for concurrent use. Its zero value is empty.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]weak.Pointer[V]
	sweepAt int
}

// Get returns the value for key, and builds it if nobody holds one.
func (c *Cache[K, V]) Get(key K, build func() *V) *V {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v := c.entries[key].Value(); v != nil {
		return v
	}
	if len(c.entries) >= c.sweepAt {
		c.sweep()
	}
	v := build()
	c.entries[key] = weak.Make(v)
	return v
}

// sweep runs when the map has doubled, which keeps Get constant on average.
func (c *Cache[K, V]) sweep() {
	if c.entries == nil {
		c.entries = map[K]weak.Pointer[V]{}
	}
	maps.DeleteFunc(c.entries, func(_ K, p weak.Pointer[V]) bool { return p.Value() == nil })
	c.sweepAt = 2*len(c.entries) + 64
}
