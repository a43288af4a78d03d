package preload

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// recountQuotas corrects the counts of objects that were made at about the same moment as a quota, such as a new
// namespace's ConfigMap and ServiceAccount. The controller can miss those until its next resync, or its next start.
func recountQuotas(objects []runtime.Object) {
	for _, quota := range only[*v1.ResourceQuota](objects) {
		// Each namespace also has one ConfigMap and one ServiceAccount that are no part of a copy.
		counts := map[v1.ResourceName]int64{
			v1.ResourceConfigMaps: 1 + countIn[*v1.ConfigMap](objects, quota.Namespace),
			"serviceaccounts":     1 + countIn[*v1.ServiceAccount](objects, quota.Namespace),
			v1.ResourceSecrets:    countIn[*v1.Secret](objects, quota.Namespace),
			v1.ResourceServices:   countIn[*v1.Service](objects, quota.Namespace),
		}
		for name := range quota.Status.Used {
			if count, known := counts[v1.ResourceName(strings.TrimPrefix(string(name), "count/"))]; known {
				quota.Status.Used[name] = *resource.NewQuantity(count, resource.DecimalSI)
			}
		}
	}
}

func countIn[T metav1.Object](objects []runtime.Object, namespace string) (count int64) {
	for _, object := range objects {
		if typed, fits := object.(T); fits && typed.GetNamespace() == namespace {
			count++
		}
	}
	return count
}

// usageOf returns what a quota counts when so many copies share its namespace.
func usageOf(quota *v1.ResourceQuota, copies int) v1.ResourceList {
	usage := v1.ResourceList{}
	for name, one := range quota.Status.Used {
		// Each namespace has one of these, however many copies it holds.
		var shared resource.Quantity
		if name == v1.ResourceConfigMaps || name == "count/configmaps" || name == "count/serviceaccounts" {
			shared.Set(min(one.Value(), 1))
		}
		total := one.DeepCopy()
		total.Sub(shared)
		total.Mul(int64(copies))
		total.Add(shared)
		usage[name] = total
	}
	return usage
}

// checkQuotas refuses copies that admission would refuse.
func (p *plan) checkQuotas() error {
	copies := p.copiesIn(0)
	for _, quota := range only[*v1.ResourceQuota](p.original.objects[PerCopy]) {
		usage := usageOf(quota, copies)
		for _, name := range slices.Sorted(maps.Keys(usage)) {
			used := usage[name]
			hard := quota.Spec.Hard[name]
			if copies > 1 && used.Cmp(hard) > 0 {
				return fmt.Errorf("%d copies in one namespace use %s of %s, and ResourceQuota %s allows %s; raise it, or give more --namespaces",
					copies, &used, name, quota.Name, &hard)
			}
		}
	}
	return nil
}
