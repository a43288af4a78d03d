package cost

import (
	"math"

	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// Latency gives each percentile as the upper edge of its bucket, or as over the last edge.
func Latency(h scrape.Histogram) scalereport.Latency {
	if h.Count <= 0 {
		return scalereport.Latency{}
	}
	at := func(q float64) (float64, scalereport.Bound) {
		over, under := h.Quantile(q)
		if math.IsInf(under, 1) {
			return over, scalereport.Over
		}
		return under, scalereport.Under
	}
	l := scalereport.Latency{Samples: int(h.Count)}
	l.P50, l.P50Is = at(0.5)
	l.P90, l.P90Is = at(0.9)
	l.P99, l.P99Is = at(0.99)
	return l
}
