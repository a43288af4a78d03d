package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// nodeIDAnnotation holds the name that each CSI driver has for a Node.
const nodeIDAnnotation = "csi.volume.kubernetes.io/nodeid"

func hasStorageDriver(n *v1.Node) bool {
	return strings.Contains(n.Annotations[nodeIDAnnotation], scenario.StorageDriver)
}

func playNodeCSI(ctx context.Context, r *machineRun) {
	var csiNode *storagev1.CSINode
	isTheDriver := func(d storagev1.CSINodeDriver) bool { return d.Name == scenario.StorageDriver }
	r.await(ctx, func() (listed bool, err error) {
		csiNode, err = r.client.StorageV1().CSINodes().Get(ctx, r.name, metav1.GetOptions{})
		return err == nil && slices.ContainsFunc(csiNode.Spec.Drivers, isTheDriver), err
	}).Should(BeTrue())
	n := r.awaitNode(ctx, hasStorageDriver)

	driver := csiNode.Spec.Drivers[slices.IndexFunc(csiNode.Spec.Drivers, isTheDriver)]
	r.facts["the driver's limit"] = strings.TrimSpace(string(asYAML(driver.Allocatable)))
	for _, key := range driver.TopologyKeys {
		r.facts["the Node's label for the topology key "+key] = n.Labels[key]
	}
	var ids map[string]string
	r.Expect(json.Unmarshal([]byte(n.Annotations[nodeIDAnnotation]), &ids)).To(Succeed())
	r.facts["the Node's annotation has the driver's ID"] = fmt.Sprint(ids[driver.Name] == driver.NodeID)
	for key, value := range csiNode.Annotations {
		r.facts["the CSINode's annotation "+key] = value
	}
	r.facts["the CSINode's owners"] = r.anonymous(strings.ReplaceAll(string(asYAML(csiNode.OwnerReferences)), string(n.UID), "the Node's"))
}

// bindClaim makes a claim of 1Gi, and returns when it is bound to a volume that has the rest of spec.
func (r *machineRun) bindClaim(ctx context.Context, name, spec string) {
	volume := parse[v1.PersistentVolume](r, `
metadata: {name: %[1]s-%[2]s}
spec: {storageClassName: %[1]s, claimRef: {namespace: %[1]s, name: %[2]s}, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], %[3]s}`, r.namespace, name, spec)
	create(ctx, r, r.client.CoreV1().PersistentVolumes(), volume)
	claims := r.client.CoreV1().PersistentVolumeClaims(r.namespace)
	create(ctx, r, claims, parse[v1.PersistentVolumeClaim](r, `
metadata: {name: %s}
spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, name, r.namespace))
	r.await(ctx, func() (*v1.PersistentVolumeClaim, error) {
		return claims.Get(ctx, name, metav1.GetOptions{})
	}).Should(HaveField("Status.Phase", v1.ClaimBound))
}

// disk returns the source of a volume of the CSI driver.
func (r *machineRun) disk(name string) string {
	return fmt.Sprintf("csi: {driver: %s, volumeHandle: %s-%s}", scenario.StorageDriver, r.namespace, name)
}

func claimSource(name string) string { return "persistentVolumeClaim: {claimName: " + name + "}" }

// mounting gives a pod's container a volume from each source.
func (r *machineRun) mounting(sources ...string) func(*v1.Pod) {
	return func(p *v1.Pod) {
		c := &p.Spec.Containers[0]
		for i, source := range sources {
			name := fmt.Sprint("disk-", i)
			p.Spec.Volumes = append(p.Spec.Volumes, *parse[v1.Volume](r, "{name: %s, %s}", name, source))
			c.VolumeMounts = append(c.VolumeMounts, v1.VolumeMount{Name: name, MountPath: "/" + name})
		}
	}
}

func playNodeVolumeZone(ctx context.Context, r *machineRun) {
	for _, zone := range []string{scenario.Zone, "elsewhere"} {
		r.bindClaim(ctx, zone, fmt.Sprintf("%s, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}",
			r.disk(zone), v1.LabelTopologyZone, zone))
		r.bindPod(ctx, zone, r.mounting(claimSource(zone)))
	}
	r.facts["a pod with a volume of the node's zone"] = outcomeOf(r.awaitPod(ctx, scenario.Zone, runsOrFailed))
	events := r.awaitEvents(ctx, "Pod", "elsewhere", "FailedMount")
	r.facts["a pod with a volume of another zone"] = outcomeOf(r.awaitPod(ctx, "elsewhere", anyPod)) + ", " + events
}

func expansionOf(claim *v1.PersistentVolumeClaim) string {
	status := claim.Status
	var conditions []v1.PersistentVolumeClaimConditionType
	for _, c := range status.Conditions {
		// The controller manager writes this one in its own time.
		if c.Type != v1.PersistentVolumeClaimUnused {
			conditions = append(conditions, c.Type)
		}
	}
	return fmt.Sprintf("%s of %s %q %v", status.Capacity.Storage(), status.AllocatedResources.Storage(), status.AllocatedResourceStatuses[v1.ResourceStorage], conditions)
}

// expand doubles a claim, and calls then once the resizer has handed it to the nodes. It notes the states from there up to the last.
func (r *machineRun) expand(ctx context.Context, name string, then func(), last func(*v1.PersistentVolumeClaim) bool) {
	claims := r.client.CoreV1().PersistentVolumeClaims(r.namespace)
	w, err := claims.Watch(ctx, named(name))
	r.Expect(err).NotTo(HaveOccurred())
	defer w.Stop()
	_, err = claims.Patch(ctx, name, types.MergePatchType, []byte(`{"spec": {"resources": {"requests": {"storage": "2Gi"}}}}`), metav1.PatchOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	before := versionsUntil(r, w, func(c *v1.PersistentVolumeClaim) bool {
		return c.Status.AllocatedResourceStatuses[v1.ResourceStorage] == v1.PersistentVolumeClaimNodeResizePending
	})
	then()
	states := []string{expansionOf(before[len(before)-1])}
	for _, claim := range versionsUntil(r, w, last) {
		states = append(states, expansionOf(claim))
	}
	r.facts[name+": the claim's states"] = strings.Join(slices.Compact(states), ", then ")
}

func playNodeVolumeExpansion(ctx context.Context, r *machineRun) {
	create(ctx, r, r.client.StorageV1().StorageClasses(), parse[storagev1.StorageClass](r,
		"{metadata: {name: %s}, provisioner: %s, allowVolumeExpansion: true}", r.namespace, scenario.StorageDriver))
	for _, name := range []string{"online", "offline", "read-only"} {
		r.bindClaim(ctx, name, r.disk(name))
	}
	grown := func(c *v1.PersistentVolumeClaim) bool { return c.Status.Capacity.Storage().String() == "2Gi" }

	r.startPod(ctx, "online", r.mounting(claimSource("online")))
	r.expand(ctx, "online", func() { r.syncPod(ctx, "online") }, grown)
	r.expand(ctx, "offline", func() { r.startPod(ctx, "offline", r.mounting(claimSource("offline"))) }, grown)
	for _, name := range []string{"online", "offline"} {
		r.facts[name+": the pod's event"] = r.awaitEvents(ctx, "Pod", name, "FileSystemResizeSuccessful")
		r.facts[name+": the claim's event"] = r.awaitEvents(ctx, "PersistentVolumeClaim", name, "FileSystemResizeSuccessful")
	}

	// Nothing more happens to this claim, so its deletion marks the end.
	r.expand(ctx, "read-only", func() {
		r.startPod(ctx, "read-only", r.mounting("persistentVolumeClaim: {claimName: read-only, readOnly: true}"))
		r.facts["read-only: the pod's event"] = r.awaitEvents(ctx, "Pod", "read-only", "FileSystemResizeFailed")
		r.facts["read-only: the claim's event"] = r.awaitEvents(ctx, "PersistentVolumeClaim", "read-only", "FileSystemResizeFailed")
		r.Expect(r.client.CoreV1().PersistentVolumeClaims(r.namespace).Delete(ctx, "read-only", metav1.DeleteOptions{})).To(Succeed())
	}, func(c *v1.PersistentVolumeClaim) bool { return c.DeletionTimestamp != nil })
}

// playNodeVolumesInUse needs no driver, since a volume is in use before it is attached. It has no Fibre Channel, for which a kubelet scans its host's buses.
func playNodeVolumesInUse(ctx context.Context, r *machineRun) {
	r.awaitNode(ctx, func(n *v1.Node) bool { return len(n.Status.VolumesInUse) == 0 })
	r.bindClaim(ctx, "aws", "awsElasticBlockStore: {volumeID: 'aws://zone-a/vol-2'}")
	r.bindClaim(ctx, "gce", "gcePersistentDisk: {pdName: claimed}")
	r.bindClaim(ctx, "iscsi", "iscsi: {targetPortal: '127.0.0.1:3260', iqn: 'iqn.2001-04.com.example:claimed', lun: 2}")
	r.bindClaim(ctx, "folder", "hostPath: {path: /tmp}")
	r.bindPod(ctx, "p", r.mounting(
		claimSource("aws"), claimSource("gce"), claimSource("iscsi"), claimSource("folder"),
		"awsElasticBlockStore: {volumeID: vol-1}",
		"gcePersistentDisk: {pdName: inline}",
		"azureDisk: {kind: Managed, diskName: inline, diskURI: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/inline}",
		"cinder: {volumeID: inline}",
		"vsphereVolume: {volumePath: '[store] inline.vmdk'}",
		"portworxVolume: {volumeID: inline}",
		"iscsi: {targetPortal: '127.0.0.1:3260', iqn: 'iqn.2001-04.com.example:inline', lun: 1}",
	))
	r.awaitNode(ctx, func(n *v1.Node) bool { return len(n.Status.VolumesInUse) > 0 })
	// The first report may have come when only some were known.
	r.facts["1. in use"] = string(asYAML(r.awaitCycle(ctx).Status.VolumesInUse))
	r.facts["1. the pod"] = outcomeOf(r.awaitPod(ctx, "p", anyPod))
	r.removePods(ctx)
	r.facts["2. in use when the pod has gone"] = fmt.Sprint(r.awaitCycle(ctx).Status.VolumesInUse)
}
