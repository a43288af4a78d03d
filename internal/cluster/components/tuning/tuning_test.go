package tuning

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func read(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func TestSpendMemory(t *testing.T) {
	const headroom = 128 << 20
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(time.Minute)
	gogc := func() int64 { return read("/gc/gogc:percent") }

	before := gogc()
	for _, setting := range [][2]string{{"50", ""}, {"", "1GiB"}} {
		t.Setenv("GOGC", setting[0])
		t.Setenv("GOMEMLIMIT", setting[1])
		SpendMemory(headroom)
		g.Expect(gogc()).To(Equal(before), "the user's setting wins")
	}

	t.Setenv("GOMEMLIMIT", "")
	SpendMemory(headroom)
	small := make([]byte, headroom/3)
	runtime.GC()
	g.Eventually(func() int64 { return read("/gc/heap/goal:bytes") - read("/gc/heap/live:bytes") }).Should(BeNumerically("~", headroom, headroom/20))
	g.Eventually(func() int64 {
		runtime.GC()
		return read("/gc/stack/starting-size:bytes")
	}).Should(BeNumerically(">=", 32<<10))

	large := make([]byte, 2*headroom)
	runtime.GC()
	g.Eventually(gogc).Should(BeEquivalentTo(100), "a large heap gets no more than by default")
	runtime.KeepAlive(small)
	runtime.KeepAlive(large)
}
