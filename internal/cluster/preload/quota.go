package preload

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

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
