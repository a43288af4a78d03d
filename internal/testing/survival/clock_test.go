package survival

import (
	"context"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
)

// skewedClock stands in for the machine's, which a test must not set.
type skewedClock struct{ skew atomic.Int64 }

func (c *skewedClock) Now() time.Time                  { return time.Now().Add(time.Duration(c.skew.Load())) }
func (c *skewedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func clockStep(s *scene) {
	client, err := apiclient.New(apiclient.Config{REST: s.proxy.RESTConfig()})
	s.Expect(err).To(Succeed())
	defer client.Close()
	wall, warnings := &skewedClock{}, make(chan string, 100)
	loop := loop.New(engine.New(engine.Config{
		Shape: nodespec.Shape{Group: s.name, Capacity: nodespec.DefaultCapacity()}, Nodes: s.nodes, ProcessID: "test",
		Profile: profile.Faithful(), Warn: func(message string) { warnings <- message },
	}), apiclient.NewGroup(client, apiclient.View{Pods: &podspec.Converter{Rules: &behavior.Rules{}}}), wall)
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- loop.Run(ctx) }()

	// Each step is longer than these pods may live.
	s.create("old", 2, func(pod *v1.Pod) { pod.Spec.ActiveDeadlineSeconds = new(int64(3600)) })
	s.awaitPods()
	before := s.versions("old")
	for _, step := range []struct {
		pods, said string
		skew       time.Duration
	}{{"ahead", "stepped by 5h0m0s", 5 * time.Hour}, {"behind", "stepped by -8h0m0s", -3 * time.Hour}} {
		wall.skew.Store(int64(step.skew))
		stepped := wall.Now()
		s.Eventually(warnings).Should(Receive(ContainSubstring(step.said)))
		s.create(step.pods, 2)
		s.awaitPods()
		s.awaitLeases(stepped.Round(0).Add(-time.Second))
		pod, err := s.pods.Get(ctx, step.pods+"-0", metav1.GetOptions{})
		s.Expect(err).To(Succeed())
		s.Expect(pod.Status.ContainerStatuses[0].State.Running.StartedAt.Time).To(BeTemporally("~", stepped.Round(0), patience))
	}
	s.Expect(s.versions("old")).To(Equal(before))
	s.remove("ahead", metav1.DeleteOptions{})
	s.awaitPods()
	stop()
	s.Expect(<-ended).To(Succeed())
}
