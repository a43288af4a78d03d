package scale

import (
	"math/rand/v2"
	"testing"
)

func TestSearchBracketsAnyLimit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		s := search{start: 1 + r.IntN(500), precision: float64(r.IntN(30)) / 100}
		s.most = s.start + r.IntN(3000)
		limit, tried := r.IntN(4000)>>r.IntN(8), map[int]bool{}
		for load, more := s.next(); more; load, more = s.next() {
			if tried[load] || load < min(s.start, lightest) || load > s.most || len(tried) > 25 {
				t.Fatalf("%+v tries %d after %v", s, load, tried)
			}
			tried[load] = true
			s.record(load, load <= limit)
		}
		var right bool
		switch gap := s.failed - s.passed; {
		case limit < min(s.start, lightest):
			right = s.passed == 0 && s.failed == min(s.start, lightest)
		case limit >= s.most:
			right = s.passed == s.most && s.failed == 0
		default:
			right = s.passed <= limit && limit < s.failed && (gap == 1 || float64(gap) <= s.precision*float64(s.failed))
		}
		if !right {
			t.Fatalf("the limit is %d, and the search ended as %+v", limit, s)
		}
	}
}
