package engine_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	featuregatetesting "k8s.io/component-base/featuregate/testing"
	"k8s.io/component-helpers/nodedeclaredfeatures/features"
	_ "k8s.io/kubernetes/pkg/features" // It registers the gates that ours are compared with.
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

func (s *site) verdict(pod string) string {
	return fmt.Sprint(s.pod(pod).Status.Phase, " ", s.pod(pod).Status.Reason)
}

func (s *site) isReady(name string) bool {
	return s.Node(name) != nil && nodespec.Convert(s.Node(name), nil).IsReady()
}

func TestWindowsNodesRunWindowsPods(t *testing.T) {
	for how, change := range map[string]func(*engine.Config){
		"setting": func(c *engine.Config) { c.Shape.Platform.OS = nodespec.Windows },
		"label":   func(c *engine.Config) { c.Shape.Labels = map[string]string{v1.LabelOSStable: nodespec.Windows} },
	} {
		t.Run(how, func(t *testing.T) {
			s := newFaithfulSite(t, 1, change)
			s.adopt("{metadata: {name: by-label, labels: {kubernetes.io/os: windows}}, status: {nodeInfo: {operatingSystem: linux, osImage: Debian}}}")
			s.adopt("{metadata: {name: by-info}, status: {nodeInfo: {operatingSystem: windows}}}")
			for _, name := range s.nodeNames() {
				s.addPod("windows", name, "os: {name: windows}, nodeSelector: {kubernetes.io/os: windows}")
				s.addPod("linux", name, "os: {name: linux}")
				s.addPod("pod-level", name, "resources: {limits: {cpu: 1}}")
				s.Run(5 * time.Second)
				s.Expect([]string{s.verdict("windows"), s.verdict("linux"), s.verdict("pod-level")}).
					To(Equal([]string{"Running ", "Failed PodOSNotSupported", "Failed PodLevelResourcesNotSupported"}), name)
				s.Expect(s.Node(name).Status.NodeInfo).To(And(HaveField("OperatingSystem", "windows"), HaveField("OSImage", HavePrefix("Windows"))))
				s.Expect(s.Node(name).Labels).To(HaveKeyWithValue(v1.LabelWindowsBuild, "10.0.20348"))
				for _, pod := range s.Pods() {
					s.DeletePod(pod, new(int64))
				}
			}
		})
	}
}

func TestALaterRunChangesTheMachines(t *testing.T) {
	s := newFaithfulSite(t, 1, unchanged)
	s.restart(func(c *engine.Config) {
		c.Shape.Platform = nodespec.Platform{Architecture: "arm64", KubeletVersion: "v1.34.1"}
		c.Shape.Gates = nodespec.Gates{nodespec.AllBeta: false, "VolumeBindMountOptions": true}
		c.Shape.Reserved = v1.ResourceList{v1.ResourceCPU: resource.MustParse("500m"), v1.ResourceMemory: resource.MustParse("2Gi")}
		c.Shape.Capacity["hugepages-2Mi"] = resource.MustParse("4Gi")
	})
	node := s.Node("sim-0")
	s.Expect(node.Status.NodeInfo).To(And(HaveField("Architecture", "arm64"), HaveField("KubeletVersion", "v1.34.1")))
	s.Expect(node.Labels).To(HaveKeyWithValue(v1.LabelArchStable, "arm64"))
	s.Expect(node.Status.DeclaredFeatures).To(Equal([]string{"InPlacePodVerticalScalingInitContainers", "VolumeBindMountOptions"}))
	s.Expect(amounts(node.Status.Capacity)).To(And(HaveKeyWithValue(v1.ResourceCPU, "32"), HaveKeyWithValue(v1.ResourceMemory, "256Gi")))
	s.Expect(amounts(node.Status.Allocatable)).To(And(HaveKeyWithValue(v1.ResourceCPU, "31500m"), HaveKeyWithValue(v1.ResourceMemory, "250Gi")))
	s.expectNoReports()

	s.addPod("pod-level", "sim-0", "resources: {limits: {cpu: 1}}")
	s.Run(5 * time.Second)
	s.Expect(s.verdict("pod-level")).To(Equal("Failed PodLevelResourcesNotSupported"))
}

func TestAContainerGetsItsStopSignal(t *testing.T) {
	featuregatetesting.SetFeatureGateDuringTest(t, utilfeature.DefaultFeatureGate, nodespec.ContainerStopSignals, true)
	for gate, want := range map[bool]int32{true: 4, false: 5} {
		s := newFaithfulSite(t, 1, func(c *engine.Config) { c.Profile.StopSignals = gate })
		pod := &v1.Pod{}
		s.Expect(yaml.UnmarshalStrict([]byte(`
metadata: {namespace: default, name: app, finalizers: [example.com/hold]}
spec:
  nodeName: sim-0
  os: {name: linux}
  containers:
  - {name: app, image: busybox, lifecycle: {stopSignal: SIGUSR1}, command: [sh, -c, "trap 'exit 4' USR1; trap 'exit 5' TERM; while true; do sleep 1; done"]}
`), pod)).To(Succeed())
		s.Expect(s.CreatePod(pod)).To(Succeed())
		s.Run(5 * time.Second)
		s.DeletePod(s.pod("app"), nil)
		s.Run(5 * time.Second)
		status := s.pod("app").Status.ContainerStatuses[0]
		s.Expect(status.State.Terminated).To(HaveField("ExitCode", want))
		s.Expect(status.StopSignal != nil && *status.StopSignal == v1.SIGUSR1).To(Equal(gate))
	}
}

func TestTheFirstCrashBackOffCanBeShort(t *testing.T) {
	for first, want := range map[time.Duration]int{time.Second: 5, 10 * time.Second: 2} {
		s := newFaithfulSite(t, 1, func(c *engine.Config) { c.Profile.FirstCrashBackOff = first })
		pod := &v1.Pod{Spec: v1.PodSpec{NodeName: "sim-0", Containers: []v1.Container{{Name: "app", Image: "busybox", Command: []string{"false"}}}}}
		pod.Namespace = "default"
		pod.Name = "app"
		s.Expect(s.CreatePod(pod)).To(Succeed())
		s.Run(30 * time.Second)
		s.Expect(s.pod("app").Status.ContainerStatuses[0].RestartCount).To(BeNumerically("~", want, 1), "%v", first)
	}
}

func TestTheGatesAreKubernetes(t *testing.T) {
	g := NewWithT(t)
	upstream := utilfeature.DefaultMutableFeatureGate.GetAll()
	for name, maturity := range nodespec.KnownGates() {
		g.Expect(upstream).To(HaveKey(featuregate.Feature(name)))
		spec := upstream[featuregate.Feature(name)]
		g.Expect(nodespec.Gates{}.Enabled(name)).To(Equal(spec.Default), name)
		g.Expect([]bool{spec.PreRelease == featuregate.Alpha, spec.PreRelease == featuregate.Beta, spec.LockToDefault}).
			To(Equal([]bool{maturity == nodespec.Alpha, maturity == nodespec.Beta, maturity == nodespec.Locked}), name)
	}
	for _, feature := range features.AllFeatures {
		g.Expect(nodespec.GateNames()).To(ContainElements(feature.Requirements().EnabledFeatureGates))
	}
}

func TestABootTakesItsDelay(t *testing.T) {
	s := newFaithfulSite(t, 1, func(c *engine.Config) {
		c.Profile.BootDelay = 30 * time.Second
		c.Profile.MaxBootDelay = 40 * time.Second
	})
	s.Expect(s.Nodes()).To(BeEmpty())
	s.Expect(s.RunUntil(26*time.Second, func() bool { return s.isReady("sim-0") })).To(BeTrue())

	s.adopt("metadata: {name: new}")
	s.Run(14 * time.Second)
	s.Expect(s.isReady("new")).To(BeFalse())
	s.Run(12 * time.Second)
	s.Expect(s.isReady("new")).To(BeTrue())

	s.restart(unchanged)
	s.Expect(s.Engine().Census().Serving).To(Equal(2), "a restart of the simulator is no boot")

	bootID := s.Node("sim-0").Status.NodeInfo.BootID
	s.SetFaults("sim-0", fault.Fault{Kind: fault.Reboot, ID: "1", Until: s.Now().Std()})
	s.Run(30 * time.Second)
	s.Expect(s.Node("sim-0").Status.NodeInfo.BootID).To(Equal(bootID))
	s.Run(15 * time.Second)
	s.Expect(s.Node("sim-0").Status.NodeInfo.BootID).NotTo(Equal(bootID))
}
