package install

import (
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeletsim/kubeletsim/internal/config"
)

func TestTheHeapIsKeptWellBelowTheMemoryLimit(t *testing.T) {
	g := NewWithT(t)
	// With no nodes, the limit is that of a bare process.
	options := Options{Resolved: &config.Resolved{}}
	c := options.podSpec().Containers[0]
	g.Expect(c.Resources.Limits.Memory().Cmp(resource.MustParse("257Mi"))).To(BeZero())
	g.Expect(c.Env).To(ContainElement(v1.EnvVar{Name: "GOMEMLIMIT", Value: strconv.Itoa(257 << 20 / 4 * 3)}))
}
