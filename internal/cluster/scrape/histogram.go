package scrape

import (
	"math"
	"slices"
)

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

// Plus returns the observations of two histograms that have the same buckets.
func (h Histogram) Plus(other Histogram) Histogram {
	if other.buckets == nil {
		return h
	}
	return h.plus(other, 1)
}

// Quantile returns the edges of the bucket in which a quantile lies, which is all that
// a histogram knows of it. Past the last bucket, under is infinite.
func (h Histogram) Quantile(q float64) (over, under float64) {
	if h.Count <= 0 {
		return 0, 0
	}
	for _, b := range h.buckets {
		if b.count >= q*h.Count {
			return over, b.bound
		}
		over = b.bound
	}
	return over, math.Inf(1)
}
