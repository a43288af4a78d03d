package conformance

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeletsim/kubeletsim/internal/testing/liveplay"
)

func describeWorkloads() {
	const (
		group, namespace   = "fleet", "workloads"
		nodes, replicas    = 100, 300
		oldImage, newImage = "example.com/web:1", "example.com/web:2"
		patience           = 3 * time.Minute
	)

	expectRolledOut := func(ctx context.Context, image string) {
		GinkgoHelper()
		Eventually(ctx, func(g Gomega) {
			d, err := local.Client.AppsV1().Deployments(namespace).Get(ctx, "web", metav1.GetOptions{})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(d.Status.ObservedGeneration).To(Equal(d.Generation))
			g.Expect([]int32{d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.AvailableReplicas}).
				To(HaveEach(int32(replicas)), "all, updated and available replicas")
			pods, err := listPods(ctx, namespace)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(len(pods)).To(Equal(replicas), "pods, with those that terminate")
			addresses := sets.New[string]()
			for _, pod := range pods {
				g.Expect(pod.Status.ContainerStatuses).To(ConsistOf(SatisfyAll(HaveField("Image", image), HaveField("Ready", true))))
				addresses.Insert(pod.Status.PodIP)
			}
			g.Expect(addresses.Delete("").Len()).To(Equal(replicas), "different addresses")
		}).WithTimeout(patience).WithPolling(500 * time.Millisecond).Should(Succeed())
	}

	It("is one of 100 that run and roll a Deployment of 300, and finish a Job", Label("workloads"), func(ctx context.Context) {
		needLocalCluster()
		By("waiting for the scenarios, whose timing this load would bend")
		played.wait(ctx)
		awaitGroup(ctx, simulate(group, nodes), group, nodes)
		Expect(liveplay.CreateNamespace(ctx, local.Client, namespace)).To(Succeed())
		deployments, jobs := local.Client.AppsV1().Deployments(namespace), local.Client.BatchV1().Jobs(namespace)

		By("running the Deployment")
		template := templateFor(group, "web", v1.Container{Name: "app", Image: oldImage})
		_, err := deployments.Create(ctx, &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: "web"},
			Spec: appsv1.DeploymentSpec{
				Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
			},
		}, metav1.CreateOptions{})
		Expect(err).NotTo(HaveOccurred())
		expectRolledOut(ctx, oldImage)

		By("rolling it to a new image")
		patch := `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"` + newImage + `"}]}}}}`
		_, err = deployments.Patch(ctx, "web", types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
		Expect(err).NotTo(HaveOccurred())
		expectRolledOut(ctx, newImage)

		By("running a Job of sleep 3")
		template = templateFor(group, "nap", v1.Container{Name: "app", Image: "busybox:1.36", Command: []string{"sleep", "3"}})
		template.Spec.RestartPolicy = v1.RestartPolicyNever
		job, err := jobs.Create(ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "nap"}, Spec: batchv1.JobSpec{Template: template}}, metav1.CreateOptions{})
		Expect(err).NotTo(HaveOccurred())
		Eventually(ctx, func(g Gomega) {
			job, err = jobs.Get(ctx, "nap", metav1.GetOptions{})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(job.Status.CompletionTime).NotTo(BeNil())
		}).WithTimeout(patience).WithPolling(250 * time.Millisecond).Should(Succeed())
		Expect(job.Status).To(SatisfyAll(HaveField("Succeeded", int32(1)), HaveField("Failed", BeZero())))
		Expect(job.Status.CompletionTime.Sub(job.Status.StartTime.Time)).To(BeNumerically(">=", 3*time.Second))

		By("deleting both")
		withPods := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
		Expect(deployments.Delete(ctx, "web", withPods)).To(Succeed())
		Expect(jobs.Delete(ctx, "nap", withPods)).To(Succeed())
		Eventually(ctx, func() (int, error) {
			pods, err := listPods(ctx, namespace)
			return len(pods), err
		}).WithTimeout(patience).WithPolling(time.Second).Should(BeZero(), "pods left")
	})
}
