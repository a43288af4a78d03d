package main_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

func (w *world) slicesOf(node string) []resourcev1.ResourceSlice {
	w.t.Helper()
	list, err := w.cluster.Client.ResourceV1().ResourceSlices().List(w.ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	w.Expect(err).NotTo(HaveOccurred())
	return list.Items
}

// devicesOf returns the names of all devices in a node's slices.
func (w *world) devicesOf(node string) (names []string) {
	w.t.Helper()
	for _, slice := range w.slicesOf(node) {
		for _, device := range slice.Spec.Devices {
			names = append(names, device.Name)
		}
	}
	return names
}

// offer returns "ALLOCATABLE of CAPACITY".
func (w *world) offer(node, resource string) string {
	status, name := w.node(node).Status, v1.ResourceName(resource)
	return status.Allocatable.Name(name, "").String() + " of " + status.Capacity.Name(name, "").String()
}

func (w *world) stopSimulator(p *testcluster.Process) {
	w.t.Helper()
	p.Signal(syscall.SIGTERM)
	w.Expect(p.Wait(patience)).To(BeZero())
}

func TestSlicesComeAndGoWithTheirNodes(t *testing.T) {
	w := newWorld(t, "slices")
	api := w.cluster.Client.ResourceV1().ResourceSlices()
	adopt := []string{"--nodes=2", "--manage-nodes-with-label-selector=pool=slices"}
	byHand := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: "by-hand"}, Spec: resourcev1.ResourceSliceSpec{
		Driver: "nic.example.com", NodeName: new("slices-adopted"), Pool: resourcev1.ResourcePool{Name: "nics", ResourceSliceCount: 1}, Devices: []resourcev1.Device{{Name: "nic"}},
	}}
	w.Expect(api.Create(w.ctx, byHand, metav1.CreateOptions{})).NotTo(BeNil())
	w.Expect(w.refused("run", "--group=slices", "--nodes=1", "--devices=gpu.example.com=2", userOf(w, rbac.Needs{MakesNodes: true}.Required()))).
		To(ContainSubstring("create resourceslices"))

	t.Log("A Node has its slices when it is Ready.")
	p := w.run(append(adopt, "--devices=gpu.example.com=2")...)
	w.Expect(w.devicesOf("slices-0")).To(ConsistOf("gpu-0", "gpu-1"))
	w.Expect(w.slicesOf("slices-0")).To(ConsistOf(HaveField("OwnerReferences", ConsistOf(HaveField("UID", w.node("slices-0").UID)))))
	w.bareNode("slices-adopted", map[string]string{"pool": "slices"}, nil)
	w.awaitRun("slices-adopted")
	w.Expect(w.devicesOf("slices-adopted")).To(ConsistOf("gpu-0", "gpu-1", "nic"))
	w.Expect(get(w, w.cluster.Client.ResourceV1().DeviceClasses().Get, "gpu.example.com")).To(BeNil(), "only the local cluster gets a class")

	t.Log("A slice that is deleted or changed is put back, and that of a deleted Node goes.")
	w.Expect(api.Delete(w.ctx, w.slicesOf("slices-0")[0].Name, metav1.DeleteOptions{})).To(Succeed())
	w.Eventually(w.devicesOf).WithArguments("slices-0").Should(HaveLen(2))
	edited := w.slicesOf("slices-0")[0]
	edited.Labels, edited.Spec.Devices = nil, nil
	w.Expect(api.Update(w.ctx, &edited, metav1.UpdateOptions{})).NotTo(BeNil())
	w.Eventually(w.devicesOf).WithArguments("slices-0").Should(HaveLen(2))
	w.Expect(w.nodes.Delete(w.ctx, "slices-1", metav1.DeleteOptions{})).To(Succeed())
	w.Eventually(w.slicesOf).WithArguments("slices-1").Should(BeEmpty())

	t.Log("A fault has changed the slice when the command returns, and a restart writes nothing.")
	w.Expect(w.refused("fault", "device-failure", "slices-0", "--of=tpu.example.com")).To(ContainSubstring("slices-0 has gpu.example.com"))
	w.Expect(w.refused("fault", "stop", "slices-0", "--devices=2")).To(ContainSubstring("only with device-failure"))
	w.do("fault", "device-failure", "slices-0", "--of=gpu.example.com")
	w.Expect(w.devicesOf("slices-0")).To(ConsistOf("gpu-1"))
	w.Expect(w.do("status", "--group=slices")).To(ContainSubstring("device-failure (1 of gpu.example.com)"))
	before := w.slicesOf("slices-0")
	w.stopSimulator(p)
	p = w.run(append(adopt, "--devices=gpu.example.com=2")...)
	w.Expect(w.slicesOf("slices-0")).To(Equal(before))

	t.Log("A later run's devices replace them, in as many slices as it takes.")
	w.stopSimulator(p)
	p = w.run(append(adopt, "--devices=tpu.example.com=130")...)
	w.Eventually(w.devicesOf).WithArguments("slices-0").Should(And(HaveLen(130), HaveEach(HavePrefix("tpu-"))))
	w.do("fault", "device-failure", "slices-0", "--devices=129")
	w.Expect(w.devicesOf("slices-0")).To(ConsistOf("tpu-129"))
	w.Expect(w.slicesOf("slices-0")).To(And(HaveLen(2), HaveEach(HaveField("Spec.Pool", w.slicesOf("slices-0")[0].Spec.Pool))))
	w.stopSimulator(p)
	p = w.run(adopt...)
	w.Eventually(w.slicesOf).WithArguments("slices-0").Should(BeEmpty())
	w.Expect(w.refused("fault", "device-failure", "slices-0")).To(ContainSubstring("no devices on slices-0"))

	t.Log("They go with the group, from an adopted Node too.")
	w.stopSimulator(p)
	w.run(append(adopt, "--devices=gpu.example.com=2", "--device-plugins=example.com/fpga=2")...)
	w.Eventually(w.devicesOf).WithArguments("slices-adopted").Should(HaveLen(3))
	w.Eventually(w.offer).WithArguments("slices-adopted", "example.com/fpga").Should(Equal("2 of 2"))
	w.do("fault", "device-failure", "slices-adopted")
	w.Eventually(w.offer).WithArguments("slices-adopted", "example.com/fpga").Should(Equal("1 of 2"))
	w.do("delete", "--group=slices")
	w.Expect(w.offer("slices-adopted", "example.com/fpga")).To(Equal("2 of 2"))
	w.Expect(w.slicesOf("slices-0")).To(BeEmpty())
	w.Expect(w.devicesOf("slices-adopted")).To(ConsistOf("nic"))
}

func TestTheGPUNodeOfTheDocs(t *testing.T) {
	w := newWorld(t, "h100")
	page, err := os.ReadFile("../../docs/devices.md")
	w.Expect(err).NotTo(HaveOccurred())
	example := regexp.MustCompile("(?s)```yaml\n(groups:.*?)```").FindSubmatch(page)
	file := filepath.Join(t.TempDir(), "gpu.yaml")
	w.Expect(os.WriteFile(file, example[1], 0o600)).To(Succeed())
	w.run("--config", file, "--nodes=2", "--profile=wire")

	uuids, roots := map[string]bool{}, map[string]bool{}
	for _, node := range []string{"h100-0", "h100-1"} {
		for _, device := range w.slicesOf(node)[0].Spec.Devices {
			uuids[*device.Attributes["uuid"].StringValue] = true
			roots[*device.Attributes["resource.kubernetes.io/pcieRoot"].StringValue] = true
			w.Expect(device.Attributes["cudaComputeCapability"].VersionValue).To(HaveValue(Equal("9.0.0")))
			w.Expect(new(device.Capacity["memory"].Value).String()).To(Equal("80Gi"))
		}
	}
	w.Expect([]int{len(uuids), len(roots)}).To(Equal([]int{16, 4}))
}

func TestAnOverbookedGPU(t *testing.T) {
	w := newWorld(t, "overbooked")
	w.run("--nodes=1", "--taint=false", "--extended-resources=nvidia.com/gpu=1")
	manifest, err := os.ReadFile("testdata/gpu-overbooked.yaml")
	w.Expect(err).NotTo(HaveOccurred())
	w.apply(strings.ReplaceAll(string(manifest), "gpu-0", "overbooked-0"))
	w.awaitPod("first")
	w.Eventually(w.pod).WithArguments("second").Should(And(HaveField("Status.Phase", v1.PodFailed), HaveField("Status.Reason", "UnexpectedAdmissionError")))

	w.do("fault", "device-failure", "overbooked-0")
	w.Eventually(w.offer).WithArguments("overbooked-0", "nvidia.com/gpu").Should(Equal("0 of 1"))
	w.Eventually(func() []v1.ResourceStatus { return w.pod("first").Status.ContainerStatuses[0].AllocatedResourcesStatus }).
		Should(ConsistOf(HaveField("Resources", ConsistOf(HaveField("Health", v1.ResourceHealthStatusUnhealthy)))))
}
