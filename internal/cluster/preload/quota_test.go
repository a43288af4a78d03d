package preload

import (
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestAQuotaCountsWhatItsControllerMissed(t *testing.T) {
	here, elsewhere := metav1.ObjectMeta{Namespace: "a"}, metav1.ObjectMeta{Namespace: "b"}
	none := resource.MustParse("0")
	quota := &v1.ResourceQuota{ObjectMeta: here, Status: v1.ResourceQuotaStatus{Used: v1.ResourceList{
		"configmaps": none, "count/serviceaccounts": none, "count/secrets": none, "pods": resource.MustParse("2"),
	}}}
	recountQuotas([]runtime.Object{quota, &v1.ConfigMap{ObjectMeta: here}, &v1.ConfigMap{ObjectMeta: elsewhere}, &v1.Secret{ObjectMeta: here}})
	got := map[v1.ResourceName]int64{}
	for name, used := range usageOf(quota, 3) {
		got[name] = used.Value()
	}
	NewWithT(t).Expect(got).To(Equal(map[v1.ResourceName]int64{"configmaps": 4, "count/serviceaccounts": 1, "count/secrets": 3, "pods": 6}))
}
