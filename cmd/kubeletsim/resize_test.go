package main_test

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestResizeOfShards(t *testing.T) {
	w := newWorld(t, "resize")
	resize := func(args ...string) []string { return append([]string{"resize", "--group=resize"}, args...) }
	w.Expect(w.refused(resize("--nodes=2")...)).To(says("there is no group"))
	first := w.run("--nodes=2", "--shards=2", "--shard=0")
	w.run("--nodes=2", "--shards=2", "--shard=1")
	w.Expect(w.refused(resize()...)).To(says("give the size"))
	w.Expect(w.refused(resize("--nodes=0")...)).To(says("delete --group"))
	w.Expect(w.refused(resize("--nodes=1")...)).To(says("each shard needs a node"))

	w.Expect(w.do(resize("--nodes=4")...)).To(Equal("Group resize has 4 nodes; added resize-2, resize-3.\n"))
	w.runPod("app", "resize-3")
	w.Expect(w.refused(resize("--nodes=2")...)).To(says("hold pods: resize-3.", "--remove-nodes-with-pods"))
	w.Expect(w.nodeNames(groupLabel + "=resize")).To(HaveLen(4))
	w.do(resize("--nodes=2", "--remove-nodes-with-pods")...)
	w.Expect(w.nodeNames(groupLabel + "=resize")).To(ConsistOf("resize-0", "resize-1"))
	w.Eventually(func() []any { return []any{w.pod("app"), w.lease("resize-3")} }).Should(HaveEach(BeNil()))

	first.Kill()
	w.Expect(w.refused(resize("--nodes=2", "--timeout=1s")...)).To(says("no simulator has answered"))
	w.Expect(w.node("resize-0").Annotations).NotTo(HaveKey("kubeletsim.dev/resize"))
}
