package cost

import (
	"context"
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
)

// rememberedCollections bounds how far back the price of a collection looks, so that it follows a heap that grows.
const rememberedCollections = 21

// heapProfile returns nil if the process serves none.
func (m *Meter) heapProfile(ctx context.Context, query string) []byte {
	data, err := m.pprof(ctx, "heap"+query, 0)
	if err != nil {
		return nil
	}
	return data
}

// collect has the process collect its garbage, notes what that has cost it, and returns its heap profile.
func (m *Meter) collect(ctx context.Context) []byte {
	// The first profile shows what it costs to write one, which is no part of a collection.
	before, _ := m.CPU(ctx)
	m.heapProfile(ctx, "")
	between, _ := m.CPU(ctx)
	profile := m.heapProfile(ctx, "?gc=1")
	after, _ := m.CPU(ctx)
	if profile == nil {
		return nil
	}
	writing := between - before
	m.collections = append(m.collections, max(0, after-between-writing))
	forgotten := max(0, len(m.collections)-rememberedCollections)
	m.collections = m.collections[forgotten:]
	return profile
}

// collectionCPU is the price of one garbage collection. Collections are a fifth of a disturbance's
// cost, so a price that was taken at one slow moment would raise every round of one process alike,
// and look like a real difference. The median of those around all the spans does not.
func (m *Meter) collectionCPU() float64 {
	if len(m.collections) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(m.collections))
	return sorted[(len(sorted)-1)/2]
}

// missingCollections is the number of garbage collections that a span's allocations bring about
// in the long run, less those that happened to fall within it. In a large heap one collection
// can cost more than all the work of a span.
func missingCollections(u Usage) float64 {
	runway := u.Before.Sum(heapGoal, nil) - liveHeap(u.Before)
	if runway <= 0 {
		return 0
	}
	return u.AllocatedBytes/runway - (u.After.Sum(collections, nil) - u.Before.Sum(collections, nil))
}

// liveHeap is what the last collection left. Where a program does not say so, it is what is in use, garbage included.
func liveHeap(s scrape.Snapshot) float64 {
	live, known := s.Least(heapLive, nil)
	if known {
		return live
	}
	return s.Sum(heapInUse, nil)
}
