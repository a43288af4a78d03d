package tunnel

import (
	"context"
	"maps"
	"net"
	"slices"
)

// noNode, in place of an address, asks for the simulator itself.
const noNode = "simulator"

// Simulators returns a way to dial each simulator that listens. Its end of the connection names no node.
func (h *Hub) Simulators() (dialers []func(context.Context) (net.Conn, error)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(h.simulators)) {
		s := h.simulators[id]
		dialers = append(dialers, func(ctx context.Context) (net.Conn, error) { return s.dial(ctx, noNode) })
	}
	return dialers
}
