package tuning

import (
	"reflect"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

func TestCompactPods(t *testing.T) {
	g := NewWithT(t)
	transform := CompactPods()
	// labelsOf passes a pod through, checks that it still says the same, and returns where its labels are kept.
	labelsOf := func(namespace, app string) uintptr {
		wanted := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "web-", Labels: map[string]string{"app": app}}}
		pod := wanted.DeepCopy()
		pod.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubelet"}}
		g.Expect(transform(pod)).To(Equal(wanted))
		return reflect.ValueOf(pod.Labels).Pointer()
	}

	first := labelsOf("shop", "web")
	g.Expect(labelsOf("shop", "quarantined")).NotTo(Equal(first), "a relabelled pod keeps its own labels")
	g.Expect(labelsOf("other", "web")).NotTo(Equal(first))
	g.Expect(labelsOf("shop", "web")).To(Equal(first))

	tombstone := cache.DeletedFinalStateUnknown{Key: "shop/web-1"}
	g.Expect(transform(tombstone)).To(Equal(tombstone))
}
