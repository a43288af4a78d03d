package doctor

import (
	"cmp"
	"context"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	servicehelpers "k8s.io/cloud-provider/service/helpers"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// checkLoadBalancers finds the Services that wait for a cloud.
func (e *exam) checkLoadBalancers(ctx context.Context) error {
	var pending alike
	_, err := operate.Each(ctx, e.Typed().CoreV1().Services("").List, metav1.ListOptions{}, func(service *v1.Service) {
		switch name, class := nameOf(service), service.Spec.LoadBalancerClass; {
		case service.Spec.Type != v1.ServiceTypeLoadBalancer, len(service.Status.LoadBalancer.Ingress) > 0, e.young(service), service.DeletionTimestamp != nil:
		case class != nil:
			pending.add("class "+*class, name, "No controller of the loadBalancerClass "+*class+" has given an address to %s.",
				"Run that controller outside simulated nodes. Or make the Service again without the class, and 'kubeletsim-cluster up' gives it one.")
		case servicehelpers.HasLBFinalizer(service):
			pending.add("cloud", name, "The cloud's controller has not yet made the LoadBalancer of %s.",
				"That can take minutes. Its events say more: kubectl -n "+service.Namespace+" describe service/"+service.Name)
		default:
			pending.add("nobody", name, "The LoadBalancer of %s stays pending, since nothing gives it an address.",
				"'kubeletsim-cluster up' does, unless it has --load-balancers=false. In another cluster, type: kubectl -n "+
					service.Namespace+" patch service/"+service.Name+` -p '{"spec":{"type":"ClusterIP"}}'`)
		}
	})
	pending.report(e, true, "Service")
	return err
}

// checkClaims finds those that wait for a volume which nothing will make.
func (e *exam) checkClaims(ctx context.Context) error {
	classes := map[string]bool{}
	_, err := operate.Each(ctx, e.Typed().StorageV1().StorageClasses().List, metav1.ListOptions{}, func(class *storagev1.StorageClass) { classes[class.Name] = true })
	if err != nil {
		return err
	}
	var unserved, classless alike
	_, err = operate.Each(ctx, e.Typed().CoreV1().PersistentVolumeClaims("").List, metav1.ListOptions{}, func(claim *v1.PersistentVolumeClaim) {
		class := volumehelper.GetPersistentVolumeClaimClass(claim)
		// The volume controller writes this when it is the provisioner's turn, which may be only once a pod has a node.
		provisioner := cmp.Or(claim.Annotations[volumehelper.AnnStorageProvisioner], claim.Annotations[volumehelper.AnnBetaStorageProvisioner])
		events := " The claim's events say if it is refused: kubectl -n " + claim.Namespace + " describe pvc/" + claim.Name
		switch name := nameOf(claim); {
		case claim.Status.Phase != v1.ClaimPending, claim.Spec.VolumeName != "", e.young(claim), claim.DeletionTimestamp != nil:
		case class == "":
			classless.add("none", name, "No StorageClass and no volume is there for %s.",
				"Make a PersistentVolume that fits. Or give the claim storageClassName: "+csi.ClassName+", and the simulator --storage.")
		case !classes[class]:
			unserved.add("missing "+class, name, "The StorageClass "+class+" of %s does not exist.",
				"Make a StorageClass of that name with provisioner: "+csi.DriverName+". 'kubeletsim-cluster up' serves it, and so does 'kubeletsim run --storage'.")
		case provisioner == csi.DriverName:
			unserved.add("ours", name, "The simulated driver has made no volume for %s.", "Give the simulator --storage."+events)
		case provisioner != "":
			unserved.add("provisioner "+provisioner, name, "The provisioner "+provisioner+" of class "+class+" has made no volume for %s.",
				"If nobody runs it, or only a simulated pod, give the simulator --storage --storage-provisioners "+provisioner+"."+events)
		}
	})
	unserved.report(e, true, "claim")
	classless.report(e, false, "claim")
	return err
}
