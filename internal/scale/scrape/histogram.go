package scrape

import "slices"

// Histogram is a distribution in buckets.
type Histogram struct {
	Count, Sum float64
	buckets    []bucket
}

// bucket counts the observations up to its bound.
type bucket struct{ bound, count float64 }

func (h Histogram) plus(other Histogram, sign float64) Histogram {
	sum := Histogram{h.Count + sign*other.Count, h.Sum + sign*other.Sum, slices.Clone(other.buckets)}
	for i := range sum.buckets {
		if sum.buckets[i].count *= sign; i < len(h.buckets) {
			sum.buckets[i].count += h.buckets[i].count
		}
	}
	return sum
}

// Quantile interpolates within a bucket, as Prometheus does. Past the last bucket it returns that one's bound.
func (h Histogram) Quantile(q float64) float64 {
	if h.Count <= 0 {
		return 0
	}
	var below bucket
	for _, b := range h.buckets {
		if rank := q * h.Count; b.count >= rank {
			return below.bound + (b.bound-below.bound)*(rank-below.count)/(b.count-below.count)
		}
		below = b
	}
	return below.bound
}
