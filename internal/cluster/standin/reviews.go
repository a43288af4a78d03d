package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/cluster/metricsapi"
)

// review is what the stand-ins read of an AdmissionReview or a ConversionReview. Each is alike in v1 and v1beta1.
type review struct {
	metav1.TypeMeta
	Request struct {
		UID               types.UID                    `json:"uid"`
		DesiredAPIVersion string                       `json:"desiredAPIVersion"`
		Objects           []*unstructured.Unstructured `json:"objects"`
	} `json:"request"`
}

func (s *Server) answerReview(w http.ResponseWriter, r *http.Request, to destination) {
	var asked review
	err := json.NewDecoder(r.Body).Decode(&asked)
	switch {
	case err == nil && asked.Kind == "AdmissionReview":
		metricsapi.Reply(w, http.StatusOK, admissionv1.AdmissionReview{TypeMeta: asked.TypeMeta, Response: &admissionv1.AdmissionResponse{
			UID: asked.Request.UID, Allowed: true,
			Warnings: []string{"kubeletsim: the webhook of " + to.String() + " is simulated, and allowed this unchanged"},
		}})
	case err == nil && asked.Kind == "ConversionReview":
		response := &extensionsv1.ConversionResponse{UID: asked.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		response.ConvertedObjects, err = s.convert(r.Context(), asked.Request.Objects, asked.Request.DesiredAPIVersion)
		if err != nil {
			response.Result.Status = metav1.StatusFailure
			response.Result.Message = fmt.Sprintf("kubeletsim: the conversion webhook of %s is simulated, and changes only apiVersion: %v", to, err)
		}
		metricsapi.Reply(w, http.StatusOK, extensionsv1.ConversionReview{TypeMeta: asked.TypeMeta, Response: response})
	default:
		answerAPI(w, r, to)
	}
}

// convert changes only the objects' apiVersion. The API server then drops the
// fields that the new version lacks, so a conversion for storage is refused if
// there are any. One for a reader never is: the garbage collector and the
// namespace controller read in whichever version is preferred.
func (s *Server) convert(ctx context.Context, objects []*unstructured.Unstructured, apiVersion string) ([]runtime.RawExtension, error) {
	converted := make([]runtime.RawExtension, 0, len(objects))
	for _, object := range objects {
		object.SetAPIVersion(apiVersion)
		kind := object.GroupVersionKind()
		storage, err := s.storageOf(ctx, kind)
		if err != nil {
			return nil, fmt.Errorf("cannot read the definition of %s: %w", kind.Kind, err)
		}
		if kind.Version == storage.name && storage.schema != nil {
			lost := pruning.PruneWithOptions(object.Object, storage.schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
			if len(lost) > 0 {
				return nil, fmt.Errorf("storing this as %s would lose %s; write it in that version or, %s", apiVersion, strings.Join(lost, ", "), cure)
			}
		}
		converted = append(converted, runtime.RawExtension{Object: object})
	}
	return converted, nil
}

// storageVersion is the version in which a custom resource is stored.
type storageVersion struct {
	name string
	// schema is nil if the definition keeps unknown fields.
	schema *structural.Structural
}

// storageOf remembers its answer for a moment, since a watch has its objects converted one by one.
func (s *Server) storageOf(ctx context.Context, kind schema.GroupVersionKind) (*storageVersion, error) {
	known, ok := s.storage.Get(kind.GroupKind())
	if ok {
		return known.(*storageVersion), nil
	}
	definition, err := s.definitionOf(ctx, kind.GroupKind())
	if err != nil {
		return nil, err
	}
	storage := &storageVersion{}
	for _, version := range definition.Spec.Versions {
		if !version.Storage {
			continue
		}
		storage.name = version.Name
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil || definition.Spec.PreserveUnknownFields {
			break
		}
		var internal apiextensions.JSONSchemaProps
		err = extensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &internal, nil)
		if err != nil {
			return nil, err
		}
		storage.schema, err = structural.NewStructural(&internal)
		if err != nil {
			return nil, err
		}
	}
	s.storage.Add(kind.GroupKind(), storage, 2*time.Second)
	return storage, nil
}

// definitionOf lists the definitions' names, and reads those of the group until it has the kind's.
// Discovery would be quicker, but lags behind a new definition, and omits one that is being deleted.
func (s *Server) definitionOf(ctx context.Context, kind schema.GroupKind) (*extensionsv1.CustomResourceDefinition, error) {
	read := func(name, accept string, into any) error {
		body, err := s.config.Client.Discovery().RESTClient().Get().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", name).
			Param("resourceVersion", fromCache).SetHeader("Accept", accept).DoRaw(ctx)
		if err != nil {
			return err
		}
		return json.Unmarshal(body, into)
	}
	var all metav1.PartialObjectMetadataList
	err := read("", runtime.ContentTypeJSON+";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1", &all)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, item := range all.Items {
		plural, group, _ := strings.Cut(item.Name, ".")
		switch {
		case group != kind.Group:
		case strings.HasPrefix(plural, strings.TrimSuffix(strings.ToLower(kind.Kind), "y")):
			names = slices.Insert(names, 0, item.Name) // It is most likely this one.
		default:
			names = append(names, item.Name)
		}
	}
	for _, name := range names {
		var definition extensionsv1.CustomResourceDefinition
		err = read(name, runtime.ContentTypeJSON, &definition)
		if err != nil {
			return nil, err
		}
		if definition.Status.AcceptedNames.Kind == kind.Kind {
			return &definition, nil
		}
	}
	return nil, fmt.Errorf("the group %s has no such kind", kind.Group)
}
