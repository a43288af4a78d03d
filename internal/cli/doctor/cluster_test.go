package doctor

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestVersionsOutsideTheRangeGetANote(t *testing.T) {
	for version, notes := range map[string]int{"v1.33.9": 1, "v1.34.0": 0, "v1.36.1-eks-4096722": 0, "v1.37.9+k3s1": 0, "v1.38.0-alpha.1": 1, "": 1} {
		var e exam
		e.judgeVersion(version)
		NewWithT(t).Expect(e.Findings).To(HaveLen(notes), version)
	}
}
