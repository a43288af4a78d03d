package scale

// search doubles the load until a step fails, and then halves the gap. If the first step fails, it tries lighter loads.
type search struct {
	start, most int
	precision   float64
	// passed and failed are the nearest loads on either side of the limit, or 0.
	passed, failed int
}

// lightest is the load below which a search does not look for one that passes.
const lightest = 25

// next returns false when the search is over.
func (s *search) next() (int, bool) {
	switch gap := s.failed - s.passed; {
	case s.failed == 0:
		return min(max(2*s.passed, s.start), s.most), s.passed < s.most
	case s.passed == 0:
		return max(s.failed/4, lightest), s.failed > lightest
	case gap <= 1, float64(gap) <= s.precision*float64(s.failed):
		return 0, false
	default:
		return s.passed + gap/2, true
	}
}

func (s *search) record(load int, passed bool) {
	if passed {
		s.passed = load
	} else {
		s.failed = load
	}
}
