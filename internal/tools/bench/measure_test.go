//go:build long || race

package main

import (
	"context"
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

func TestNodesAndPodsAreMadeSideBySide(t *testing.T) {
	g := NewWithT(t)
	cluster := testcluster.Start(t, testcluster.Options{APIServerOnly: true})
	m := &meter{trial: trial{Nodes: 20, Pods: 40}, client: cluster.Client}
	launch := adopting(func(string) (*exec.Cmd, error) { return nil, nil })
	g.Expect(launch(t.Context(), cluster, m.Nodes)).Error().NotTo(HaveOccurred())
	spec := v1.PodSpec{Containers: []v1.Container{{Name: "c", Image: "app:1"}}}
	create := func(ctx context.Context, i int) error { return m.create(ctx, i, nodeName(i%m.Nodes), spec) }
	g.Expect(m.forPods(t.Context(), create)).To(Succeed())

	core := cluster.Client.CoreV1()
	g.Expect(core.Nodes().List(t.Context(), metav1.ListOptions{})).To(HaveField("Items", HaveLen(m.Nodes)))
	g.Expect(core.Pods("").List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + nodeName(7)})).To(HaveField("Items", HaveLen(2)))
}
