package conformance

import (
	"context"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/testing/liveplay"
)

// incarnation is what would change if a pod or its container had been made anew.
type incarnation struct {
	UID         types.UID
	PodIP       string
	ContainerID string
	StartedAt   time.Time
	Restarts    int32
}

func describeRecovery() {
	const (
		group, namespace, name = "sim", "recovery", "store"
		replicas               = 4
		// lapse covers the node controller's 50 s of grace and its 5 s period.
		lapse    = 90 * time.Second
		recovery = 15 * time.Second
	)

	readyReplicas := func(ctx context.Context) (int, error) {
		set, err := local.Client.AppsV1().StatefulSets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return 0, err
		}
		return int(set.Status.ReadyReplicas), nil
	}
	incarnations := func(ctx context.Context) (map[string]incarnation, error) {
		pods, err := listPods(ctx, namespace)
		running := map[string]incarnation{}
		for _, pod := range pods {
			for _, c := range pod.Status.ContainerStatuses {
				if c.State.Running != nil && c.ContainerID != "" && pod.Status.PodIP != "" {
					running[pod.Name] = incarnation{pod.UID, pod.Status.PodIP, c.ContainerID, c.State.Running.StartedAt.Time, c.RestartCount}
				}
			}
		}
		return running, err
	}

	It("makes its pods Ready again after NodeNotReady, and restarts none", Label("recovery"), func(ctx context.Context) {
		needLocalCluster()
		expectReady := func(count int, within time.Duration) {
			GinkgoHelper()
			Eventually(ctx, readyReplicas).WithTimeout(within).WithPolling(200*time.Millisecond).Should(Equal(count), "ready replicas")
		}

		By("running a StatefulSet of 4 on 4 nodes")
		simulator := simulate(group, replicas)
		awaitGroup(ctx, simulator, group, replicas)
		Expect(liveplay.CreateNamespace(ctx, local.Client, namespace)).To(Succeed())
		template := templateFor(group, name, v1.Container{Name: "app", Image: "registry.k8s.io/pause:3.10.2"})
		_, err := local.Client.AppsV1().StatefulSets(namespace).Create(ctx, &appsv1.StatefulSet{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: appsv1.StatefulSetSpec{
				Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
			},
		}, metav1.CreateOptions{})
		Expect(err).NotTo(HaveOccurred())
		expectReady(replicas, time.Minute)
		before, err := incarnations(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(before).To(SatisfyAll(HaveLen(replicas), HaveEach(HaveField("Restarts", BeZero()))))

		expectRecovery := func() {
			GinkgoHelper()
			expectReady(replicas, recovery)
			Consistently(ctx, incarnations).WithTimeout(3 * time.Second).WithPolling(500 * time.Millisecond).Should(Equal(before))
			awaitGroup(ctx, simulator, group, replicas)
			Expect(readyReplicas(ctx)).To(Equal(replicas))
		}

		By("freezing the process until the set shows 0/4")
		simulator.Signal(syscall.SIGSTOP)
		expectReady(0, lapse)
		By("thawing it")
		simulator.Signal(syscall.SIGCONT)
		expectRecovery()

		By("killing the process until the set shows 0/4")
		simulator.Kill()
		expectReady(0, lapse)
		By("starting a new one")
		simulator = simulate(group, replicas)
		expectRecovery()
	})
}
