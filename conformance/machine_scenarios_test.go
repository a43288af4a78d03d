package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	utilnet "k8s.io/utils/net"

	"github.com/kubeletsim/kubeletsim/internal/testing/liveplay"
)

var machineScenarios = []machineScenario{
	{name: "node-fields", about: "The kubelet restores its own fields of the Node, and no others.", play: playNodeFields},
	{name: "node-capacity", about: "Allocatable follows a patched capacity, and huge pages come off the memory.", play: playNodeCapacity},
	{name: "node-lease", about: "What others put on the Lease stays.", play: playNodeLease},
	{
		name: "node-reserved", about: "What is reserved is not allocatable, and a pod that needs it is refused.", play: playNodeReserved,
		suits: func(n *v1.Node) bool { return n.Status.Allocatable.Cpu().Cmp(*n.Status.Capacity.Cpu()) < 0 },
	},
	{
		name: "node-dual-stack", about: "Pods have two addresses, and know both of their host.", play: playNodeDualStack,
		suits: func(n *v1.Node) bool {
			return slices.ContainsFunc(n.Status.Addresses, func(a v1.NodeAddress) bool { return utilnet.IsIPv6String(a.Address) })
		},
	},
	{
		name: "node-features", about: "Gates decide the declared features, and a pod that needs another is refused.", play: playNodeFeatures,
		suits: func(n *v1.Node) bool { return slices.Contains(n.Status.DeclaredFeatures, "DRAOptionalNodeOperations") },
	},
	{name: "node-events", about: "Events name the Node by its UID, but for those of a kubelet's start.", play: playNodeEvents},
	{name: "node-deleted", about: "The kubelet of a deleted Node finishes its pods, and does not register again.", play: playNodeDeleted},
	{
		name: "node-registration", about: "A machine that has booted registers NotReady, with its provider ID, and runs the pod that waited.", play: playNodeRegistration,
		suits: func(n *v1.Node) bool { return n.Spec.ProviderID != "" && !hasCloudProvider(n) },
		flags: []string{bootDelayFlag, providerIDFlag, "--nodes=2"},
	},
	{
		name: "node-made-by-other", about: "A Node that is made ahead of its machine waits for it, with its pod, and keeps what it came with.", play: playNodeMadeByOther,
		flags: []string{bootDelayFlag, providerIDFlag, "--manage-single-node=node-made-by-other-0"},
	},
	{name: "node-runtime-down", about: "While the runtime is down the Node is NotReady, and a new pod gets no status.", play: playNodeRuntimeDown},
	{
		name: "node-cloud", about: "A cloud controller's addresses stay, and become the pods' hostIP.", play: playNodeCloud,
		suits: hasCloudProvider, flags: []string{providerIDFlag},
	},
	{name: "node-os", about: "A node runs the pods for its own operating system, whatever its label says.", play: playNodeOS, suits: runs(v1.Linux)},
	{
		name: "node-os-windows", about: "A Windows node does the same.", play: playNodeOS, mirrors: "node-os",
		suits: runs(v1.Windows), flags: []string{"--os=windows"},
	},
	{name: "node-devices", about: "An unhealthy device is not allocatable, and a plain extended resource is a counter.", play: playNodeDevices, suits: hasDevices},
	{name: "node-dra-resources", about: "An extended resource that DRA backs is admitted.", play: playNodeDRAResources, suits: hasDevices},
	{name: "node-pod-group", about: "A claim that is reserved for a PodGroup is for its pods alone.", play: playNodePodGroup, suits: hasDevices, api: podGroupAPI},
	{name: "node-csi", about: "The CSINode and the Node tell of a CSI driver.", play: playNodeCSI, suits: hasStorageDriver},
	{name: "node-volume-zone", about: "A volume of another zone is not mounted.", play: playNodeVolumeZone, suits: hasStorageDriver},
	{name: "node-volume-expansion", about: "A file system grows on the node of a pod that can write to it.", play: playNodeVolumeExpansion, suits: hasStorageDriver},
	{name: "node-volumes-in-use", about: "In-tree attachable volumes are in use while a pod wants them.", play: playNodeVolumesInUse},
	{name: "node-metrics", about: "The kubelet's and cAdvisor's series have their types and labels, and count a pod.", play: playNodeMetrics},
}

func playNodeFields(ctx context.Context, r *machineRun) {
	spoilt := map[string]string{
		"metadata labels kubernetes.io/os":            `"windows"`,
		"metadata labels kubernetes.io/arch":          `"s390x"`,
		"metadata labels kubernetes.io/hostname":      `"other"`,
		"metadata labels example.com/team":            `"other"`,
		"status nodeInfo architecture":                `"s390x"`,
		"status nodeInfo containerRuntimeVersion":     `"other://1"`,
		"status nodeInfo kernelVersion":               `"other"`,
		"status nodeInfo kubeletVersion":              `"v1.0.0"`,
		"status nodeInfo machineID":                   `"other"`,
		"status nodeInfo operatingSystem":             `"windows"`,
		"status nodeInfo osImage":                     `"other"`,
		"status nodeInfo systemUUID":                  `"other"`,
		"status daemonEndpoints kubeletEndpoint Port": `1`,
		"status capacity cpu":                         `"999"`,
		"status capacity pods":                        `null`,
		"status allocatable memory":                   `"1Mi"`,
		"status addresses":                            `[{"type": "ExternalIP", "address": "192.0.2.9"}]`,
		"status images":                               `[{"names": ["example.com/other:1"], "sizeBytes": 1}]`,
		"status declaredFeatures":                     `["Other"]`,
		"status features supplementalGroupsPolicy":    `false`,
	}
	patch := map[string]any{}
	for path, text := range spoilt {
		var value any
		r.Expect(json.Unmarshal([]byte(text), &value)).To(Succeed())
		r.Expect(unstructured.SetNestedField(patch, value, strings.Fields(path)...)).To(Succeed())
	}
	body, err := json.Marshal(patch)
	r.Expect(err).NotTo(HaveOccurred())

	before := r.awaitNode(ctx, anyNode)
	patched := r.patchNode(ctx, string(body), "status")
	after := r.awaitNode(ctx, func(n *v1.Node) bool {
		return n.Status.NodeInfo.KubeletVersion != patched.Status.NodeInfo.KubeletVersion
	})
	for path := range spoilt {
		switch now := r.fieldOf(after, path); now {
		case r.fieldOf(patched, path):
			r.facts[path] = "stays as patched"
		case r.fieldOf(before, path):
			r.facts[path] = "is restored"
		default:
			r.facts[path] = "becomes " + now
		}
	}
	r.patchNode(ctx, fmt.Sprintf(`{"metadata": {"labels": {"example.com/team": null, %q: %q}}}`, v1.LabelHostname, before.Labels[v1.LabelHostname]))
}

func playNodeCapacity(ctx context.Context, r *machineRun) {
	const dongles, pages = "example.com/dongle", "hugepages-64Ki"
	before := r.awaitNode(ctx, anyNode)
	for i, step := range []string{
		`{"` + dongles + `": "4", "` + pages + `": "64Mi"}`,
		`{"` + dongles + `": "2"}`,
		`{"` + dongles + `": null, "` + pages + `": null}`,
	} {
		const path = "status allocatable " + dongles
		patched := r.patchNode(ctx, `{"status": {"capacity": `+step+`}}`, "status")
		after := r.awaitNode(ctx, func(n *v1.Node) bool { return r.fieldOf(n, path) != r.fieldOf(patched, path) })
		less := before.Status.Allocatable.Memory().Value() - after.Status.Allocatable.Memory().Value()
		r.facts[fmt.Sprintf("%d. capacity %s", i+1, step)] = fmt.Sprintf("allocatable dongles %s, huge pages %s, and %d MiB less memory",
			r.fieldOf(after, path), r.fieldOf(after, "status allocatable "+pages), less>>20)
	}
	r.patchNode(ctx, `{"status": {"allocatable": {"`+pages+`": null}}}`, "status")
}

func playNodeLease(ctx context.Context, r *machineRun) {
	leases := r.client.CoordinationV1().Leases(v1.NamespaceNodeLease)
	patch := func(value, transitions string) *coordinationv1.Lease {
		body := fmt.Sprintf(`{"metadata": {"labels": {"team": %[1]s}, "annotations": {"note": %[1]s}}, "spec": {"leaseTransitions": %s}}`, value, transitions)
		lease, err := leases.Patch(ctx, r.name, types.MergePatchType, []byte(body), metav1.PatchOptions{})
		r.Expect(err).NotTo(HaveOccurred())
		return lease
	}
	noteRenewal := func(name string, last *coordinationv1.Lease) (lease *coordinationv1.Lease) {
		r.await(ctx, func() (renewed bool, err error) {
			lease, err = leases.Get(ctx, r.name, metav1.GetOptions{})
			return err == nil && lease.Spec.RenewTime.After(last.Spec.RenewTime.Time), err
		}).Should(BeTrue())
		r.facts[name] = fmt.Sprintf("labels %v, annotations %v, has transitions %t, owners %d",
			lease.Labels, lease.Annotations, lease.Spec.LeaseTransitions != nil, len(lease.OwnerReferences))
		return lease
	}
	first := noteRenewal("1. the first renewal", patch(`"mine"`, "3"))
	noteRenewal("2. the second renewal", first)
	noteRenewal("3. after they are removed", patch("null", "null"))
}

func playNodeReserved(ctx context.Context, r *machineRun) {
	status := r.awaitNode(ctx, anyNode).Status
	for _, name := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, v1.ResourcePods} {
		reserved := status.Capacity[name]
		reserved.Sub(status.Allocatable[name])
		r.facts["capacity less allocatable, of "+string(name)] = reserved.String()
	}
	pod := r.startPod(ctx, "whole", func(p *v1.Pod) {
		p.Spec.Containers[0].Resources.Requests = v1.ResourceList{v1.ResourceCPU: status.Capacity[v1.ResourceCPU]}
	})
	r.facts["a pod that asks for all CPUs"] = fmt.Sprint(pod.Status.Phase, " ", pod.Status.Reason)
}

func playNodeDualStack(ctx context.Context, r *machineRun) {
	// roles names each of the node's addresses. Any other is known by its family.
	roles := map[string]string{}
	var listed []string
	for _, a := range r.awaitNode(ctx, anyNode).Status.Addresses {
		roles[a.Address] = fmt.Sprintf("the node's %s%s", a.Type, utilnet.IPFamilyOfString(a.Address))
		listed = append(listed, roles[a.Address])
	}
	r.facts["the Node's addresses"] = strings.Join(listed, ", ")
	roleOf := func(ip string) string {
		if role, found := roles[ip]; found {
			return role
		}
		return "its own IPv" + string(utilnet.IPFamilyOfString(ip))
	}
	for name, hostNetwork := range map[string]bool{"plain": false, "host-network": true} {
		status := r.startPod(ctx, name, func(p *v1.Pod) { p.Spec.HostNetwork = hostNetwork }).Status
		r.facts[name+" podIP"] = roleOf(status.PodIP)
		r.facts[name+" hostIP"] = roleOf(status.HostIP)
		for i, address := range status.PodIPs {
			r.facts[fmt.Sprintf("%s podIPs[%d]", name, i)] = roleOf(address.IP)
		}
		for i, address := range status.HostIPs {
			r.facts[fmt.Sprintf("%s hostIPs[%d]", name, i)] = roleOf(address.IP)
		}
	}
}

func playNodeFeatures(ctx context.Context, r *machineRun) {
	r.facts["declared"] = strings.Join(r.awaitNode(ctx, anyNode).Status.DeclaredFeatures, ", ")
	pod := r.startPod(ctx, "restart-all", func(p *v1.Pod) {
		p.Spec.Containers[0].RestartPolicy = new(v1.ContainerRestartPolicyNever)
		p.Spec.Containers[0].RestartPolicyRules = []v1.ContainerRestartRule{{
			Action:    v1.ContainerRestartRuleActionRestartAllContainers,
			ExitCodes: &v1.ContainerRestartRuleOnExitCodes{Operator: v1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{42}},
		}}
	})
	r.facts["a pod that can restart all its containers"] = outcomeOf(pod)
}

func playNodeEvents(ctx context.Context, r *machineRun) {
	events := r.client.CoreV1().Events(metav1.NamespaceDefault)
	about := kubeletEventsAbout("Node", r.name)
	uid := r.awaitNode(ctx, anyNode).UID
	note := func(reason string) {
		found := sets.New[string]()
		r.await(ctx, func() (int, error) {
			list, err := events.List(ctx, about)
			if err != nil {
				return 0, err
			}
			for _, e := range list.Items {
				if e.Reason == reason {
					found.Insert(strings.Replace(fmt.Sprintf("UID %q", e.InvolvedObject.UID), string(uid), "the Node's", 1))
				}
			}
			return found.Len(), nil
		}).ShouldNot(BeZero(), reason)
		r.facts[reason] = strings.Join(sets.List(found), ", ")
	}
	r.stopKubelet(ctx)
	r.Expect(events.DeleteCollection(ctx, metav1.DeleteOptions{}, about)).To(Succeed())
	r.Expect(r.control(ctx, "start")).To(Succeed())
	note("Starting")
	note("NodeAllocatableEnforced")
	r.patchNode(ctx, `{"spec": {"unschedulable": true}}`)
	note("NodeNotSchedulable")
	r.patchNode(ctx, `{"spec": {"unschedulable": false}}`)
	note("NodeSchedulable")
}

func playNodeDeleted(ctx context.Context, r *machineRun) {
	pods := r.client.CoreV1().Pods(r.namespace)
	r.startPod(ctx, "p", func(p *v1.Pod) { p.Finalizers = []string{"example.com/hold"} })
	r.Expect(r.client.CoreV1().Nodes().Delete(ctx, r.name, metav1.DeleteOptions{})).To(Succeed())
	r.Expect(liveplay.Sleep(ctx, time.Second)).To(Succeed())
	r.Expect(pods.Delete(ctx, "p", metav1.DeleteOptions{})).To(Succeed())

	// Without a kubelet the garbage collector ends the pod: it fails it, and leaves its container running.
	var pod *v1.Pod
	r.await(ctx, func() (ended bool, err error) {
		pod, err = pods.Get(ctx, "p", metav1.GetOptions{})
		return err == nil && *pod.DeletionGracePeriodSeconds == 0, err
	}).Should(BeTrue())
	r.facts["the pod"] = fmt.Sprintf("%s, container terminated %t", pod.Status.Phase, pod.Status.ContainerStatuses[0].State.Terminated != nil)
	_, err := pods.Patch(ctx, "p", types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
	r.Expect(err).NotTo(HaveOccurred())

	r.Expect(liveplay.Sleep(ctx, 12*time.Second)).To(Succeed())
	_, err = r.getNode(ctx)
	r.facts["a cycle later the Node is gone"] = fmt.Sprint(apierrors.IsNotFound(err))
	if local == nil {
		r.stopKubelet(ctx)
		r.startKubelet(ctx)
	}
}
