package clustercli_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The real scheduler shares out the devices of a local cluster.
func TestPodsClaimDevices(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u := user{home: t.TempDir()}
	u.up(t, "--nodes", "4", "--devices", "gpu.example.com=2")
	client := connect(t, u.defaultDir())
	pods := client.CoreV1().Pods(v1.NamespaceDefault)
	apply := func(name string) {
		file, err := filepath.Abs(filepath.Join("testdata", "devices", name))
		g.Expect(err).NotTo(HaveOccurred())
		u.run(t, 0, "kubectl", "apply", "-f", file)
	}
	inPhase := func(phase v1.PodPhase) []v1.Pod {
		list, err := pods.List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=" + string(phase)})
		g.Expect(err).NotTo(HaveOccurred())
		return list.Items
	}
	// holders has the running pod of each device, by "ID HEALTH".
	holders := func() map[string]string {
		names := map[string]string{}
		for _, pod := range inPhase(v1.PodRunning) {
			for _, status := range pod.Status.ContainerStatuses[0].AllocatedResourcesStatus {
				names[fmt.Sprintf("%s %s", status.Resources[0].ResourceID, status.Resources[0].Health)] = pod.Name
			}
		}
		return names
	}
	claimer := func(name string) {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.PodSpec{
			ResourceClaims: []v1.PodResourceClaim{{Name: "g", ResourceClaimTemplateName: new("one")}},
			Containers:     []v1.Container{{Name: "c", Image: "example.com/train", Resources: v1.ResourceRequirements{Claims: []v1.ResourceClaim{{Name: "g"}}}}},
		}}
		g.Expect(pods.Create(t.Context(), pod, metav1.CreateOptions{})).NotTo(BeNil())
	}
	end := func(name string) {
		g.Expect(pods.Delete(t.Context(), name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(1))})).To(Succeed())
	}
	unschedulable := ConsistOf(HaveField("Status.Conditions", ContainElement(HaveField("Reason", v1.PodReasonUnschedulable))))
	const first = "gpu.example.com/sim-0/gpu-0"

	t.Log("The cluster has a DeviceClass and slices, and eight of nine pods get a device.")
	g.Expect(client.ResourceV1().DeviceClasses().Get(t.Context(), "gpu.example.com", metav1.GetOptions{})).
		To(HaveField("Spec.Selectors", ConsistOf(HaveField("CEL.Expression", `device.driver == "gpu.example.com"`))))
	apply("dra.yaml")
	g.Eventually(holders).Should(ContainElement("dra"))
	for i := range 8 {
		claimer(fmt.Sprint("p", i))
	}
	g.Eventually(holders).Should(HaveLen(8))
	g.Eventually(inPhase).WithArguments(v1.PodPending).Should(unschedulable)

	t.Log("The ninth runs when one ends.")
	ninth := inPhase(v1.PodPending)[0].Name
	end(holders()[first+" Healthy"])
	g.Eventually(holders).Should(HaveKeyWithValue(first+" Healthy", ninth))

	t.Log("A device that has failed goes to no new pod until it is healed.")
	u.run(t, 0, "fault", "device-failure", "sim-0")
	g.Eventually(holders).Should(HaveKeyWithValue(first+" Unhealthy", ninth))
	end(ninth)
	g.Eventually(func() ([]string, error) {
		claims, err := client.ResourceV1().ResourceClaims(v1.NamespaceDefault).List(t.Context(), metav1.ListOptions{})
		var allocated []string
		for _, claim := range claims.Items {
			if claim.Status.Allocation != nil {
				allocated = append(allocated, claim.Name)
			}
		}
		return allocated, err
	}).Should(HaveLen(7))
	claimer("late")
	g.Eventually(inPhase).WithArguments(v1.PodPending).Should(unschedulable)
	g.Consistently(holders, time.Second).Should(HaveLen(7))
	u.run(t, 0, "fault", "heal", "sim-0")
	g.Eventually(holders).Should(HaveKeyWithValue(first+" Healthy", "late"))

	t.Log("Extended resources that DRA backs are admitted, here from a slice that was written by hand.")
	apply("dra-implicit-resource.yaml")
	apply("dra-implicit-deployment.yaml")
	g.Eventually(func() []v1.Pod {
		return slices.DeleteFunc(inPhase(v1.PodRunning), func(pod v1.Pod) bool { return pod.Status.ExtendedResourceClaimStatus == nil })
	}).Should(HaveLen(2))
	g.Expect(inPhase(v1.PodFailed)).NotTo(ContainElement(HaveField("Status.Reason", Not(BeEmpty()))))
}
