package doctor

import (
	"net/netip"
	"testing"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

func TestGroupsMayShareOnlyTheirSimulatorsAddress(t *testing.T) {
	for _, shares := range []bool{true, false} {
		var survey addressSurvey
		for _, group := range []string{"a", "b"} {
			survey.addNode(&nodespec.Node{
				Name: group + "-0", Placement: nodespec.Placement{InternalIP: netip.MustParseAddr("192.0.2.7")}, Marks: nodespec.Marks{Owner: nodespec.Owner{Group: group}, SharesAddress: shares},
			})
		}
		if overlaps := len(survey.overlaps.kinds) > 0; overlaps == shares {
			t.Errorf("with a shared address %v, an overlap is reported: %v", shares, overlaps)
		}
	}
}
