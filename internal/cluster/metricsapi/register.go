package metricsapi

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1 "k8s.io/client-go/applyconfigurations/core/v1"
	rbacv1 "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

const (
	host = "metrics.kubeletsim.invalid"
	// Address is what the API server asks its egress selector for, to reach the API.
	Address = host + ":443"

	apiServiceName = "v1beta1." + metrics.GroupName
	serviceName    = "kubeletsim-metrics"
	roleName       = "kubeletsim:metrics-reader"
	manager        = "kubeletsim"
)

var apiServices = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}

// Registration is the objects that make the API part of a cluster. The APIService counts as ours only while it names our Service.
type Registration struct {
	Typed   kubernetes.Interface
	Dynamic dynamic.Interface
}

// find returns nil if there is no APIService.
func (r Registration) find(ctx context.Context) (_ *unstructured.Unstructured, ours bool, _ error) {
	found, err := r.Dynamic.Resource(apiServices).Get(ctx, apiServiceName, metav1.GetOptions{})
	if err != nil {
		return nil, false, operate.IgnoreNotFound(err)
	}
	service, _, _ := unstructured.NestedString(found.Object, "spec", "service", "name")
	return found, service == serviceName, nil
}

// Add reports whether the API is ours to serve. It leaves another's APIService as it is.
func (r Registration) Add(ctx context.Context) (ours bool, _ error) {
	found, ours, err := r.find(ctx)
	if err != nil || found != nil && !ours {
		return false, err
	}
	apply := metav1.ApplyOptions{FieldManager: manager, Force: true}
	service := corev1.Service(serviceName, metav1.NamespaceSystem).WithSpec(corev1.ServiceSpec().WithType("ExternalName").WithExternalName(host))
	if _, err := r.Typed.CoreV1().Services(metav1.NamespaceSystem).Apply(ctx, service, apply); err != nil {
		return false, err
	}
	role := rbacv1.ClusterRole(roleName).WithLabels(map[string]string{"rbac.authorization.k8s.io/aggregate-to-view": "true"}).
		WithRules(rbacv1.PolicyRule().WithAPIGroups(metrics.GroupName).WithResources("nodes", "pods").WithVerbs("get", "list"))
	if _, err := r.Typed.RbacV1().ClusterRoles().Apply(ctx, role, apply); err != nil || ours {
		return ours, err
	}
	_, err = r.Dynamic.Resource(apiServices).Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": apiServices.GroupVersion().String(), "kind": "APIService", "metadata": map[string]any{"name": apiServiceName},
		"spec": map[string]any{
			"group": metrics.GroupName, "version": metrics.SchemeGroupVersion.Version, "groupPriorityMinimum": int64(100), "versionPriority": int64(100),
			"service": map[string]any{"namespace": metav1.NamespaceSystem, "name": serviceName},
			// The connection never leaves a private socket, and a caBundle would make metrics-server's manifest fail to apply.
			"insecureSkipTLSVerify": true,
		},
	}}, metav1.CreateOptions{FieldManager: manager})
	return err == nil, err
}

// Remove undoes Add.
func (r Registration) Remove(ctx context.Context) error {
	found, ours, err := r.find(ctx)
	if ours {
		err = r.Dynamic.Resource(apiServices).Delete(ctx, apiServiceName, *metav1.NewRVDeletionPrecondition(found.GetResourceVersion()))
	}
	if operate.IgnoreNotFound(err) != nil {
		return err
	}
	return errors.Join(
		operate.IgnoreNotFound(r.Typed.CoreV1().Services(metav1.NamespaceSystem).Delete(ctx, serviceName, metav1.DeleteOptions{})),
		operate.IgnoreNotFound(r.Typed.RbacV1().ClusterRoles().Delete(ctx, roleName, metav1.DeleteOptions{})),
	)
}
