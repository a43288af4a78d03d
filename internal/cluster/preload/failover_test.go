package preload_test

import (
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
)

// testFailover breaks the node of a pod that has a volume. The node says so itself, since
// the controllers take a minute to give up on a silent or deleted one; a long test of "up" has those.
func (p *pair) testFailover(t *testing.T) {
	g := newGomega(t)
	ctx := t.Context()
	lost := p.written["/pods/preload-0/db-2-0"].(*v1.Pod)
	failed := lost.Spec.NodeName
	volume := p.written["/persistentvolumeclaims/preload-0/data-db-2-0"].(*v1.PersistentVolumeClaim).Spec.VolumeName
	fault := []byte(`{"metadata":{"annotations":{"kubeletsim.dev/fault":"not-ready"}}}`)
	_, err := p.client.CoreV1().Nodes().Patch(ctx, failed, types.MergePatchType, fault, metav1.PatchOptions{})
	g.Expect(err).NotTo(HaveOccurred())

	// A node without a runtime cannot finish its pods, so the StatefulSet waits for somebody to say that this one is gone.
	pods := p.client.CoreV1().Pods(lost.Namespace)
	g.Eventually(pods.Get).WithArguments(ctx, lost.Name, metav1.GetOptions{}).Should(HaveField("DeletionTimestamp", Not(BeNil())))
	outOfService := []byte(`[{"op":"add","path":"/spec/taints/-","value":{"key":"` + v1.TaintNodeOutOfService + `","effect":"NoExecute"}}]`)
	_, err = p.client.CoreV1().Nodes().Patch(ctx, failed, types.JSONPatchType, outOfService, metav1.PatchOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	err = pods.Delete(ctx, lost.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &lost.UID}})
	g.Expect(err).To(Or(Succeed(), Satisfy(apierrors.IsNotFound), Satisfy(apierrors.IsConflict)), "the garbage collector may have been first")

	g.Eventually(func(g Gomega) {
		now, err := read(ctx, p.preloaded.Etcd())
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(now).To(HaveKey("/pods/preload-0/db-2-0"))
		successor := now["/pods/preload-0/db-2-0"].(*v1.Pod)
		g.Expect(successor.Spec.NodeName).NotTo(Equal(failed))
		g.Expect(podutil.IsPodReady(successor)).To(BeTrue())
		g.Expect(successor.Labels[v1.LabelTopologyZone]).To(Equal(lost.Labels[v1.LabelTopologyZone]), "its volume is zonal")
		var attachedTo, addresses []string
		for _, object := range now {
			switch o := object.(type) {
			case *storagev1.VolumeAttachment:
				if *o.Spec.Source.PersistentVolumeName == volume {
					attachedTo = append(attachedTo, o.Spec.NodeName)
				}
			case *discoveryv1.EndpointSlice:
				if o.Labels[discoveryv1.LabelServiceName] == "db-2" {
					for _, endpoint := range o.Endpoints {
						addresses = append(addresses, endpoint.Addresses...)
					}
				}
			}
		}
		g.Expect(attachedTo).To(ConsistOf(successor.Spec.NodeName))
		g.Expect(addresses).To(And(HaveLen(4), ContainElement(successor.Status.PodIP), Not(ContainElement(lost.Status.PodIP))))
	}).Should(Succeed())

	for _, change := range p.changes(t, func(o runtime.Object) bool {
		pod, isPod := o.(*v1.Pod)
		return isPod && pod.Labels[preload.CopyLabel] == "2" && pod.Spec.NodeName != failed && p.written["/pods/preload-0/"+pod.Name] != nil
	}) {
		t.Error(change)
	}
}
