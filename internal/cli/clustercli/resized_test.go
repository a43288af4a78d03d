package clustercli_test

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAClusterRemembersItsSizes(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u, _ := newGuestUser(t)
	write(t, filepath.Join(u.home, "sim.yaml"), "groups: [{name: a, nodes: 3}, {name: b, nodes: 1}]")
	nodesAfter := func(script string, flags ...string) string {
		p := u.start(t, append(append([]string{"up", "--dir=d"}, flags...), "--", "sh", "-ec", script+`; "$CLUSTER" kubectl get nodes -o name`)...)
		g.Expect(p.Wait(patience)).To(BeZero())
		g.Expect(p.Output()).NotTo(ContainSubstring("only "))
		return p.Stdout()
	}
	const resized = "node/a-0\nnode/b-0\nnode/b-1\n"
	g.Expect(nodesAfter(`"$CLUSTER" resize --group a --nodes 1; "$CLUSTER" resize --group b --nodes 2`, "--config=sim.yaml")).To(Equal(
		"Group a has 1 node; removed a-1, a-2.\nGroup b has 2 nodes; added b-1.\n" + resized))
	g.Expect(nodesAfter("true", "--cpu=8")).To(Equal(resized))
	g.Expect(nodesAfter("true", "--config=sim.yaml")).To(ContainSubstring("node/a-2"))
}
