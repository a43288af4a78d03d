package scalereport

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestBoundsAndSaturationAreShownInEachForm(t *testing.T) {
	g := NewWithT(t)
	r := found(Nothing, 10, 20)
	r.Steps[1].Saturated = true
	r.Steps[1].Latencies[MutatingCall] = Latency{Samples: 9, P99: 0.05, P99Is: Under}
	r.Steps[1].Latencies[QueueWait] = Latency{Samples: 9, P99: 10, P99Is: Over}
	r.Steps[1].Cost = &Cost{Rounds: []Round{{CPUSeconds: 0.019}, {CPUSeconds: 0.02}, {CPUSeconds: 0.021}}}
	r.Growth = &Growth{Class: Growing, From: 10, To: 20, Functions: []FunctionChange{{Name: "example.com/a.<script>"}}}
	r.Settings = map[string]string{"namespaces": "73"}
	r.Binaries = map[Component]Binary{Controller: {SHA256: "c0ffee", Build: map[string]string{"vcs.revision": "f00d"}}, Etcd: {}}

	page, err := r.html()
	g.Expect(err).NotTo(HaveOccurred())
	for _, text := range []string{"under 50 ms", "20.0 ms ±12%", "20 (machine saturated)", "pass (machine saturated)"} {
		g.Expect(r.Table()).To(ContainSubstring(text))
		g.Expect(string(page)).To(ContainSubstring(text))
	}
	for _, text := range []string{"over 10 s", "a.&lt;script&gt;", "<dd>73</dd>", "c0ffee", "revision f00d"} {
		g.Expect(string(page)).To(ContainSubstring(text))
	}
	g.Expect(strings.Count(string(page), "<svg")).To(Equal(5))
	g.Expect(r.dataItems()).To(SatisfyAll(ContainSubstring(`"Perc99Is": "over"`), ContainSubstring(`"Saturated": "true"`)))
	g.Expect(r.junit()).To(ContainSubstring("saturated"))
}
