package apiclient

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// renewLease is one PUT, once the Lease's version is known. Another's write makes that a conflict, and the next renewal reads the Lease.
func (s *Sender) renewLease(ctx context.Context, r *request.RenewLease) (request.Result, error) {
	conn := s.client.heartbeats
	method, path := http.MethodPut, LeasePath(r.Node)
	shared := r.Shared
	version := ""
	if r.Version != 0 {
		version = strconv.FormatUint(r.Version, 10)
	} else {
		old, err := conn.typed.CoordinationV1().Leases(v1.NamespaceNodeLease).Get(ctx, r.Node, metav1.GetOptions{})
		switch {
		case err == nil:
			version = old.ResourceVersion
			shared = othersPart(old)
		case !IsGone(err):
			return request.Result{}, err
		default:
			method, path = http.MethodPost, leasesPath
		}
	}
	if method == http.MethodPost && s.BeforeNewLease != nil {
		if err := s.BeforeNewLease(ctx, r.Node); err != nil {
			return request.Result{}, err
		}
	}

	var lease coordinationv1.Lease
	if shared != nil {
		lease = *shared
	}
	lease.Namespace = v1.NamespaceNodeLease
	lease.Name = r.Node
	lease.ResourceVersion = version
	lease.OwnerReferences = append(OwnedBy(r.Node, r.NodeUID), lease.OwnerReferences...)
	lease.Spec.HolderIdentity = &r.Node
	lease.Spec.LeaseDurationSeconds = new(int32(r.Duration.Seconds()))
	lease.Spec.RenewTime = &metav1.MicroTime{Time: r.Time}
	written, err := conn.sendObject(ctx, method, path, "coordination.k8s.io/v1", "Lease", &lease)
	return request.Result{Version: written, SharedLease: shared}, err
}

// othersPart returns what a renewal does not write of a Lease, or nil if there is none.
func othersPart(lease *coordinationv1.Lease) *coordinationv1.Lease {
	part := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Labels: lease.Labels, Annotations: lease.Annotations, Finalizers: lease.Finalizers},
		Spec:       lease.Spec,
	}
	part.OwnerReferences = slices.DeleteFunc(lease.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "Node" && o.Name == lease.Name })
	part.Spec.HolderIdentity = nil
	part.Spec.LeaseDurationSeconds = nil
	part.Spec.RenewTime = nil
	if len(part.Labels)+len(part.Annotations)+len(part.Finalizers)+len(part.OwnerReferences) == 0 && part.Spec == (coordinationv1.LeaseSpec{}) {
		return nil
	}
	return part
}
