package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// ExportOptions say how a cluster is exported.
type ExportOptions struct {
	// KeepValues keeps the values of ConfigMaps and of environment variables.
	KeepValues bool
	// Namespace is tried if neither the cluster's pods nor its namespaces may be listed.
	Namespace string
	// Progress, if set, is told of each resource that had objects.
	Progress func(resource string, objects int)
}

// Exported is the outcome of an export.
type Exported struct {
	Objects int
	// Notes say what could not be listed.
	Notes []string
}

// pageSize is kubectl's.
const pageSize = 500

var (
	podResource       = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	namespaceResource = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
)

// unwanted reports whether a resource is of no use to a twin, and large, short-lived or secret.
func unwanted(r schema.GroupResource) bool {
	return strings.HasSuffix(r.Group, "metrics.k8s.io") || r.Group == "oauth.openshift.io" || slices.Contains([]string{
		"events", "events.events.k8s.io", "endpoints", "endpointslices.discovery.k8s.io", "leases.coordination.k8s.io",
		"componentstatuses", "ipaddresses.networking.k8s.io", "certificatesigningrequests.certificates.k8s.io",
	}, r.String())
}

type listable struct {
	schema.GroupVersionResource
	namespaced bool
}

type exporter struct {
	client   dynamic.Interface
	redactor *redactor
	out      *frameWriter
	// namespaces is where to list what may not be listed for the whole cluster. It is nil for a reader of all pods.
	namespaces []string
	Exported
}

// Export writes all that it may list of a cluster. It sends only GET requests, one at a time.
func Export(ctx context.Context, config *rest.Config, to io.Writer, options ExportOptions) (Exported, error) {
	config = rest.CopyConfig(config)
	config.QPS = 50
	config.Burst = 200
	config.Timeout = cmp.Or(config.Timeout, 2*time.Minute)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return Exported{}, err
	}
	e := &exporter{client: client, redactor: newRedactor(options.KeepValues)}
	resources, err := e.discover(ctx, config)
	if err != nil {
		return Exported{}, fmt.Errorf("cannot read the cluster at %s: %w; check --kubeconfig and --context", config.Host, err)
	}
	if err := e.findNamespaces(ctx, options.Namespace); err != nil {
		return Exported{}, err
	}
	if e.out, err = openFrame(to); err != nil {
		return Exported{}, err
	}
	var forbidden []string
	for _, resource := range resources {
		before, name := e.Objects, resource.GroupResource().String()
		err := e.export(ctx, resource)
		_, answered := errors.AsType[*apierrors.StatusError](err)
		switch {
		case err == nil:
		case apierrors.IsForbidden(err) && e.Objects == before:
			forbidden = append(forbidden, name)
		case answered && !apierrors.IsUnauthorized(err) && !scheme.Scheme.IsGroupRegistered(resource.Group):
			// An extension whose webhook or server is down must not keep anybody from exporting the rest.
			e.Notes = append(e.Notes, fmt.Sprintf("%s could not be listed: %v", name, err))
		default:
			return Exported{}, fmt.Errorf("listing %s: %w", name, err)
		}
		if options.Progress != nil && e.Objects > before {
			options.Progress(name, e.Objects-before)
		}
	}
	if slices.Contains(forbidden, "nodes") && slices.Contains(forbidden, "pods") {
		return Exported{}, errors.New(`these credentials may list neither nodes nor pods; use some that may, such as those with the role "view"`)
	}
	if forbidden != nil {
		e.Notes = append(e.Notes, "these may not be listed: "+strings.Join(forbidden, ", "))
	}
	return e.Exported, e.out.close(e.Notes)
}

// discover returns the resources to export. Pods come first, so that whatever a pod refers to is no older than it.
func (e *exporter) discover(ctx context.Context, config *rest.Config) ([]listable, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	lists, err := client.ServerPreferredResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, err
	}
	for version := range failed {
		if !unwanted(schema.GroupResource{Group: version.Group}) {
			e.Notes = append(e.Notes, fmt.Sprintf("the API %s does not answer", version))
		}
	}
	slices.Sort(e.Notes)
	var others []listable
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, r := range list.APIResources {
			resource := version.WithResource(r.Name)
			if slices.Contains(r.Verbs, "list") && !unwanted(resource.GroupResource()) && resource != podResource {
				others = append(others, listable{resource, r.Namespaced})
			}
		}
	}
	slices.SortFunc(others, func(a, b listable) int {
		return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Resource, b.Resource))
	})
	return append([]listable{{podResource, true}}, others...), nil
}

// findNamespaces serves a user whose grants are for single namespaces.
func (e *exporter) findNamespaces(ctx context.Context, fallback string) error {
	forbidden := func(namespace string) bool {
		_, err := e.client.Resource(podResource).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: 1})
		return apierrors.IsForbidden(err)
	}
	if !forbidden(metav1.NamespaceAll) {
		return nil
	}
	var candidates []string
	err := eachObject(ctx, e.client.Resource(namespaceResource), func(namespace *unstructured.Unstructured) error {
		candidates = append(candidates, namespace.GetName())
		return nil
	})
	if apierrors.IsForbidden(err) {
		candidates = []string{cmp.Or(fallback, metav1.NamespaceDefault)}
	} else if err != nil {
		return fmt.Errorf("listing namespaces: %w", err)
	}
	e.namespaces = slices.DeleteFunc(candidates, forbidden)
	if len(e.namespaces) > 0 {
		e.Notes = append(e.Notes, "pods may be listed only in these namespaces: "+strings.Join(e.namespaces, ", "))
	}
	return nil
}

func (e *exporter) export(ctx context.Context, resource listable) error {
	write := func(object *unstructured.Unstructured) error {
		e.redactor.redact(object.Object)
		e.Objects++
		return e.out.write(object.Object)
	}
	client := e.client.Resource(resource.GroupVersionResource)
	before := e.Objects
	outcome := eachObject(ctx, client, write)
	if !apierrors.IsForbidden(outcome) || !resource.namespaced || e.Objects > before {
		return outcome
	}
	for _, namespace := range e.namespaces {
		switch err := eachObject(ctx, client.Namespace(namespace), write); {
		case err == nil:
			outcome = nil
		case !apierrors.IsForbidden(err):
			return err
		}
	}
	return outcome
}

// eachObject lists in pages. If the list outlasts the server's history, it goes on from the same name
// in the present. client-go's pager would either fail, or ask for the whole list in one piece.
func eachObject(ctx context.Context, client dynamic.ResourceInterface, visit func(*unstructured.Unstructured) error) error {
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := client.List(ctx, options)
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) {
			if next := status.ErrStatus.Continue; next != "" && next != options.Continue {
				options.Continue = next
				continue
			}
		}
		if err != nil {
			return err
		}
		for i := range page.Items {
			if err := visit(&page.Items[i]); err != nil {
				return err
			}
		}
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			return nil
		}
	}
}
