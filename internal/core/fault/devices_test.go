package fault_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
)

func TestADeviceFailureInTheAnnotation(t *testing.T) {
	g := NewWithT(t)
	for text, unhealthy := range map[string][]int{
		"stop":                                  {0, 0},
		"device-failure":                        {1, 1},
		"stop, device-failure devices=3":        {3, 3},
		"device-failure devices=2 of=a.com/gpu": {2, 0},
	} {
		set, err := fault.Parse(text)
		g.Expect(set.String(), err).To(Equal(text))
		g.Expect([]int{set.Unhealthy("a.com/gpu"), set.Unhealthy("nic.a.com")}).To(Equal(unhealthy), text)
	}
	for _, text := range []string{"device-failure devices=0", "device-failure devices=all", "device-failure of=<b>", "stop devices=1"} {
		g.Expect(fault.Parse(text)).Error().To(HaveOccurred(), text)
	}
}
