package doctor

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// backend says why nothing answers for a Service, and what to do. It is zero if something does.
type backend struct{ why, cure string }

func (e *exam) askForStandIns(ctx context.Context) (bool, error) {
	_, err := e.Typed().Discovery().RESTClient().Get().AbsPath(tunnel.StandInsPath).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// examineBackend follows a call of the API server's to the Service, to its port, and to what is behind that.
func (e *exam) examineBackend(ctx context.Context, called servicePort) (backend, error) {
	service, err := e.Typed().CoreV1().Services(called.Namespace).Get(ctx, called.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return backend{"which does not exist", "Install what serves it."}, nil
	}
	if err != nil || service.Spec.Type == v1.ServiceTypeExternalName {
		return backend{}, err
	}
	i := slices.IndexFunc(service.Spec.Ports, func(port v1.ServicePort) bool { return port.Port == called.port })
	if i < 0 {
		return backend{fmt.Sprintf("which has no port %d", called.port), "Call one of its ports, or add that one: " + editService(service) + "."}, nil
	}
	if service.Spec.ClusterIP == v1.ClusterIPNone {
		// Another API server may have --enable-aggregator-routing, and then calls the pods themselves.
		local, err := e.hasStandIns()
		if err != nil {
			return backend{}, err
		}
		if local {
			return backend{"which is headless", "Make the Service again without clusterIP: None, since the API server calls that address."}, nil
		}
	}
	if len(service.Spec.Selector) == 0 {
		return e.examineEndpoints(ctx, service)
	}
	return e.examinePods(ctx, service, service.Spec.Ports[i].TargetPort)
}

func editService(service *v1.Service) string {
	return "kubectl -n " + service.Namespace + " edit service/" + service.Name
}

// examineEndpoints is for a Service whose EndpointSlices are the user's own.
func (e *exam) examineEndpoints(ctx context.Context, service *v1.Service) (backend, error) {
	var ready []discoveryv1.Endpoint
	options := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name}
	_, err := operate.Each(ctx, e.Typed().DiscoveryV1().EndpointSlices(service.Namespace).List, options, func(slice *discoveryv1.EndpointSlice) {
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				ready = append(ready, endpoint)
			}
		}
	})
	if err != nil {
		return backend{}, err
	}
	if len(ready) == 0 {
		return backend{"which has no selector, and no ready endpoint", "Give it a selector for its pods: " + editService(service) + "."}, nil
	}
	hasPod := slices.ContainsFunc(ready, func(endpoint discoveryv1.Endpoint) bool {
		return endpoint.TargetRef != nil && endpoint.TargetRef.Kind == "Pod"
	})
	local, err := e.hasStandIns()
	if hasPod || !local {
		return backend{}, err
	}
	return backend{"whose endpoints are no pods, and the local cluster calls no others", "For a program on your machine, make it an ExternalName Service that names localhost."}, nil
}

// examinePods is for a Service with a selector.
func (e *exam) examinePods(ctx context.Context, service *v1.Service, target intstr.IntOrString) (backend, error) {
	selector := labels.Set(service.Spec.Selector).String()
	var simulated []string
	var ready, reachable bool
	_, err := operate.Each(ctx, e.Typed().CoreV1().Pods(service.Namespace).List, metav1.ListOptions{LabelSelector: selector}, func(pod *v1.Pod) {
		if podspec.Terminal(pod.Status.Phase) || pod.DeletionTimestamp != nil {
			return
		}
		if service.Spec.PublishNotReadyAddresses || conditionOf(pod, v1.PodReady).Status == v1.ConditionTrue {
			ready = true
			reachable = reachable || hasPort(pod, target)
		}
		node := e.nodes[pod.Spec.NodeName]
		if node != nil && operate.Simulated(node) {
			simulated = append(simulated, pod.Name)
		}
	})
	if err != nil {
		return backend{}, err
	}
	if len(simulated) > 0 {
		answered, err := e.hasStandIns()
		if err != nil {
			return backend{}, err
		}
		if !answered {
			return backend{
				"and nothing answers for its simulated pods (" + operate.Some(simulated) + ")",
				"Keep the pods on real nodes, with " + realNodesOnly + " in their required node affinity, or use 'kubeletsim-cluster up', whose built-in API server answers for them.",
			}, nil
		}
	}
	switch {
	case !ready:
		return backend{"which has no Ready pod", fmt.Sprintf("See why with 'kubectl -n %s describe pods -l %s'.", service.Namespace, selector)}, nil
	case !reachable:
		return backend{"whose pods have no port named " + target.StrVal, "Give a container's port that name, or correct the targetPort: " + editService(service) + "."}, nil
	}
	return backend{}, nil
}

// hasPort is true for any number, since a container need not declare what it listens on.
func hasPort(pod *v1.Pod, target intstr.IntOrString) bool {
	return target.Type == intstr.Int || slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c v1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(port v1.ContainerPort) bool { return port.Name == target.StrVal })
	})
}
