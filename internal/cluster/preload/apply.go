package preload

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
)

// Applier makes a manifest's objects through the API. It is safe for concurrent use.
type Applier struct {
	client dynamic.Interface
	mapper *restmapper.DeferredDiscoveryRESTMapper
}

// NewApplier returns an Applier for one cluster.
func NewApplier(config *rest.Config) (*Applier, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Applier{client: client, mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(kinds))}, nil
}

// Apply makes an object, and returns its UID. It waits a while for what the
// controllers owe to earlier objects, such as a new namespace's ServiceAccount.
func (a *Applier) Apply(ctx context.Context, o Object) (types.UID, error) {
	const patience = 10 * time.Second
	for began := time.Now(); ; {
		made, err := a.make(ctx, o)
		if err == nil {
			return made.GetUID(), nil
		}
		if meta.IsNoMatchError(err) {
			a.mapper.Reset()
		}
		if !MayPass(err) || time.Since(began) > patience {
			return "", o.Errorf("%v", err)
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// MayPass recognises the refusals of an API server that has yet to hear of an object.
func MayPass(err error) bool {
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
		return true
	}
	text := err.Error()
	return apierrors.IsForbidden(err) &&
		(strings.Contains(text, "not found") || strings.Contains(text, "was found") || strings.Contains(text, "status unknown for quota"))
}

func (a *Applier) make(ctx context.Context, o Object) (*unstructured.Unstructured, error) {
	const manager = "kubeletsim-preload"
	resource, err := a.resourceOf(o.Unstructured, o.GetNamespace())
	if err != nil {
		return nil, err
	}
	if err := a.findOwners(ctx, o); err != nil {
		return nil, err
	}
	made, err := resource.Create(ctx, o.Unstructured, metav1.CreateOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict})
	if apierrors.IsAlreadyExists(err) && o.Scope != PerCopy {
		// The cluster has made it by itself, as it does the default ServiceAccount.
		return resource.Apply(ctx, o.GetName(), o.Unstructured, metav1.ApplyOptions{FieldManager: manager, Force: true})
	}
	if gates := gateConditions(o); err == nil && len(gates) > 0 {
		patch, err := json.Marshal(map[string]any{"status": map[string]any{"conditions": gates}})
		if err != nil {
			return nil, err
		}
		return resource.Patch(ctx, made.GetName(), types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: manager}, "status")
	}
	return made, err
}

// gateConditions returns the conditions that a bare pod's manifest gives for its readiness
// gates. The API server drops them from a new pod, and no kubelet would write them.
func gateConditions(o Object) (conditions []v1.PodCondition) {
	if o.GetKind() != "Pod" || !o.BuiltIn() {
		return nil
	}
	typed, err := o.Typed()
	if err != nil {
		return nil // The API server has said why.
	}
	pod := typed.(*v1.Pod)
	for _, condition := range pod.Status.Conditions {
		if slices.Contains(pod.Spec.ReadinessGates, v1.PodReadinessGate{ConditionType: condition.Type}) {
			conditions = append(conditions, condition)
		}
	}
	return conditions
}

func (a *Applier) resourceOf(object *unstructured.Unstructured, namespace string) (dynamic.ResourceInterface, error) {
	kind := object.GroupVersionKind()
	mapping, err := a.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	return a.client.Resource(mapping.Resource).Namespace(namespace), nil
}

// findOwners gives an object's owner references the UIDs that its owners have here, or it would be collected at once.
func (a *Applier) findOwners(ctx context.Context, o Object) error {
	references := o.GetOwnerReferences()
	for i, reference := range references {
		owner := &unstructured.Unstructured{Object: map[string]any{"apiVersion": reference.APIVersion, "kind": reference.Kind}}
		resource, err := a.resourceOf(owner, o.GetNamespace())
		if err == nil {
			owner, err = resource.Get(ctx, reference.Name, metav1.GetOptions{})
		}
		if err != nil {
			return fmt.Errorf("its owner must come before it in the manifest: %w", err)
		}
		references[i].UID = owner.GetUID()
	}
	o.SetOwnerReferences(references)
	return nil
}
