package preload

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload/placement"
)

// A scale test goes by the cause: a load that does not fit fails its step, and any other error ends the search.
func TestAnErrorKeepsItsCauseWithoutTheMarks(t *testing.T) {
	g := NewWithT(t)
	cause := &placement.NoRoomError{}
	err := marks{copy: "yaay"}.unmarked(fmt.Errorf("for Pod web-yaay, %w", cause))
	g.Expect(err).To(MatchError(HavePrefix("for Pod web-N, no node can take it")))
	g.Expect(err).To(MatchError(cause))
}
