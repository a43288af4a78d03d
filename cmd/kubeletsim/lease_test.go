package main_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// A renewal can be on its way while "kubeletsim delete" removes the Lease, and an API server takes a PUT of a missing Lease as its creation.
func TestALateRenewalDoesNotBringALeaseBack(t *testing.T) {
	w := newWorld(t, "late-renewal")
	node := w.bareNode(w.name, nil, nil)
	client, err := apiclient.New(apiclient.Config{REST: w.cluster.RESTConfig()})
	w.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(client.Close)
	sender := apiclient.NewGroup(client, apiclient.View{})
	renewAfter := func(last request.Result) request.Result {
		return sender.Do(w.ctx, node.Name, &request.RenewLease{
			Node: node.Name, NodeUID: node.UID, Time: time.Now(), Duration: 40 * time.Second, Version: last.Version, UID: last.LeaseUID,
		})
	}

	made := renewAfter(request.Result{})
	found := renewAfter(request.Result{})
	renewed := renewAfter(found)
	w.Expect([]request.Result{made, found, renewed}).To(HaveEach(And(HaveField("Outcome", request.OK), HaveField("LeaseUID", w.lease(node.Name).UID))))

	w.Expect(w.cluster.Client.CoordinationV1().Leases(v1.NamespaceNodeLease).Delete(w.ctx, node.Name, metav1.DeleteOptions{})).To(Succeed())
	late := renewAfter(renewed)
	w.Expect(late.Outcome).To(Equal(request.Conflict))
	w.Expect(w.lease(node.Name)).To(BeNil())

	t.Log("A kubelet that still runs makes a new one at its next try.")
	w.Expect(renewAfter(late).Outcome).To(Equal(request.OK))
	w.Expect(w.lease(node.Name)).NotTo(BeNil())
}
