package apiclient

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// mostServices bounds the Services of a namespace that a pod is told of.
const mostServices = 1000

type apiServiceKey struct{}

// readServices reads those that a pod has variables for.
func (o *Objects) readServices(ctx context.Context, pod *podspec.Pod) (*podspec.Object, error) {
	var services []*v1.Service
	partial := false
	if links := pod.Template.Spec.EnableServiceLinks; links == nil || *links {
		list, err := o.api.CoreV1().Services(pod.Namespace).List(ctx, metav1.ListOptions{Limit: mostServices})
		if err != nil {
			return nil, err
		}
		partial = list.Continue != ""
		for i := range list.Items {
			services = append(services, &list.Items[i])
		}
	}
	if !slices.ContainsFunc(services, func(s *v1.Service) bool {
		return s.Name == podspec.APIService && s.Spec.ClusterIP != "" && s.Spec.ClusterIP != v1.ClusterIPNone
	}) {
		api, err := o.apiService(ctx)
		if err != nil {
			return nil, err
		}
		services = append(services, api)
	}
	parts := make([]metav1.Object, len(services))
	for i, s := range services {
		parts[i] = s
	}
	if partial {
		// The same Services may have been all that there were at an earlier read.
		parts = append(parts, &metav1.ObjectMeta{UID: "more"})
	}
	return o.combined(parts, func() *podspec.Object {
		object := podspec.ServicesObject(services)
		object.Links.Partial = partial
		return object
	}), nil
}

// apiService returns one with no address if there is none.
func (o *Objects) apiService(ctx context.Context) (*v1.Service, error) {
	if known, ok := o.recent.Get(apiServiceKey{}); ok {
		return known.(*v1.Service), nil
	}
	api, err := o.api.CoreV1().Services(v1.NamespaceDefault).Get(ctx, podspec.APIService, metav1.GetOptions{})
	switch {
	case IsGone(err):
		return &v1.Service{}, nil
	case err == nil:
		o.recent.Add(apiServiceKey{}, api, recentFor)
	}
	return api, err
}
