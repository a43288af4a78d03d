// Package metricsapi is the local cluster's metrics.k8s.io, in place of a metrics-server.
// It keeps nothing: for each request it asks the API server which objects are meant, and the simulators what they use.
package metricsapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// Path is the root of the API. It is metrics-server's one version, so that one of the user's replaces all of it.
const Path = "/apis/" + metrics.GroupName + "/v1beta1"

// EmptyOpenAPI has, by path, the documents of an aggregated API to which nothing can be written.
// The API server logs errors for as long as it finds none.
var EmptyOpenAPI = map[string]string{
	"/openapi/v2": `{"swagger": "2.0", "info": {"title": "kubeletsim", "version": "v1"}, "paths": {}}`,
	"/openapi/v3": `{"paths": {}}`,
}

type server struct {
	cluster    kubernetes.Interface
	simulators Simulators
}

// NewHandler returns the API. It must be reachable only by the API server, which has authorized each request.
func NewHandler(cluster kubernetes.Interface, simulators Simulators) http.Handler {
	s, mux := server{cluster, simulators}, http.NewServeMux()
	mux.HandleFunc("GET "+Path, discovery)
	mux.HandleFunc("GET "+Path+"/{$}", discovery)
	for path, document := range EmptyOpenAPI {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { Reply(w, http.StatusOK, json.RawMessage(document)) })
	}
	for _, name := range []string{"", "/{name}"} {
		mux.HandleFunc(Path+"/nodes"+name, serve("nodes", "NodeMetrics", s.nodes, nodeRow))
		mux.HandleFunc(Path+"/namespaces/{namespace}/pods"+name, serve("pods", "PodMetrics", s.pods, podRow))
	}
	mux.HandleFunc(Path+"/pods", serve("pods", "PodMetrics", s.pods, podRow))
	return mux
}

// discovery offers neither watch nor delete, so the garbage collector and the namespace controller pass by.
func discovery(w http.ResponseWriter, _ *http.Request) {
	verbs := metav1.Verbs{"get", "list"}
	Reply(w, http.StatusOK, metav1.APIResourceList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: metrics.SchemeGroupVersion.String(),
		APIResources: []metav1.APIResource{
			{Name: "nodes", Kind: "NodeMetrics", Verbs: verbs},
			{Name: "pods", Kind: "PodMetrics", Verbs: verbs, Namespaced: true},
		},
	})
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: metrics.SchemeGroupVersion.String(), Kind: kind}
}

// serve answers a get as a list of one name.
func serve[T any](resource, kind string, list func(_ context.Context, namespace string, _ metav1.ListOptions) ([]T, error), rowOf func(*T) row) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query, name := r.URL.Query(), r.PathValue("name")
		if r.Method != http.MethodGet {
			fail(w, apierrors.NewMethodNotSupported(metrics.Resource(resource), r.Method))
			return
		}
		// This is how the API server tells a watch from a list, which is another permission.
		if watch := query.Get("watch"); query.Has("watch") && watch != "0" && !strings.EqualFold(watch, "false") {
			fail(w, apierrors.NewMethodNotSupported(metrics.Resource(resource), "watch"))
			return
		}
		options := metav1.ListOptions{LabelSelector: query.Get("labelSelector"), FieldSelector: query.Get("fieldSelector")}
		if name != "" {
			options = metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}
		}
		switch items, err := list(r.Context(), r.PathValue("namespace"), options); {
		case err != nil:
			fail(w, err)
		case name != "" && len(items) == 0:
			fail(w, apierrors.NewNotFound(metrics.Resource(resource), name))
		case wantsTable(r):
			Reply(w, http.StatusOK, tableOf(items, rowOf, metav1.IncludeObjectPolicy(query.Get("includeObject"))))
		case name == "":
			Reply(w, http.StatusOK, struct {
				metav1.TypeMeta
				Metadata metav1.ListMeta `json:"metadata"`
				Items    []T             `json:"items"`
			}{TypeMeta: typeMeta(kind + "List"), Items: append([]T{}, items...)})
		default:
			Reply(w, http.StatusOK, items[0])
		}
	}
}

func fail(w http.ResponseWriter, err error) {
	known, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	Reply(w, int(status.Code), status)
}

// Reply answers with JSON.
func Reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}
