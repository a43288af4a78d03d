package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extensionsinstall "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	serveroptions "k8s.io/apiserver/pkg/server/options"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/util/compatibility"
	aggregatorinstall "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	aggregatorv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/kubeapiserver"
)

// extensionScheme holds CustomResourceDefinitions and APIServices, which have
// servers and schemes of their own inside the API server.
var extensionScheme = runtime.NewScheme()

func init() {
	extensionsinstall.Install(extensionScheme)
	aggregatorinstall.Install(extensionScheme)
}

// extensionVersions are the versions in which those two servers store.
var extensionVersions = map[string]schema.GroupVersion{
	extensionsv1.GroupName: extensionsv1beta1.SchemeGroupVersion,
	aggregatorv1.GroupName: aggregatorv1.SchemeGroupVersion,
}

// Codec turns objects into the keys and values that the API server would have
// written for them. It is safe for concurrent use.
type Codec struct {
	factory    *serverstorage.DefaultStorageFactory
	extensions serializer.CodecFactory

	mu      sync.Mutex
	layouts map[schema.GroupKind]*layout
}

// layout is where and how the objects of one kind are stored.
type layout struct {
	folder  string
	version schema.GroupVersion
	// A custom resource has no scheme and no encoder: it is stored as JSON.
	scheme  *runtime.Scheme
	encoder runtime.Encoder
}

// NewCodec returns a Codec that knows the built-in kinds.
func NewCodec() (*Codec, error) {
	config := kubeapiserver.NewStorageFactoryConfigEffectiveVersion(compatibility.DefaultBuildEffectiveVersion())
	config.APIResourceConfig = serverstorage.NewResourceConfig()
	config.APIResourceConfig.EnableVersions(legacyscheme.Scheme.PrioritizedVersionsAllGroups()...)
	factory, err := config.Complete(&serveroptions.EtcdOptions{DefaultStorageMediaType: runtime.ContentTypeProtobuf}).New()
	if err != nil {
		return nil, err
	}
	return &Codec{
		factory:    factory,
		extensions: serializer.NewCodecFactory(extensionScheme),
		layouts:    map[schema.GroupKind]*layout{},
	}, nil
}

// Define makes a definition's custom resources known. Encode does so too, for
// each definition that it is given.
func (c *Codec) Define(definition *extensionsv1.CustomResourceDefinition) error {
	version, err := apihelpers.GetCRDStorageVersion(definition)
	if err != nil {
		return err
	}
	spec := &definition.Spec
	c.mu.Lock()
	defer c.mu.Unlock()
	c.layouts[schema.GroupKind{Group: spec.Group, Kind: spec.Names.Kind}] = &layout{
		folder:  path.Join(spec.Group, spec.Names.Plural),
		version: schema.GroupVersion{Group: spec.Group, Version: version},
	}
	return nil
}

// Encode returns the entry of a typed or unstructured object, in any version of
// its kind. It neither validates nor admits it, and takes an object with a
// namespace for one of a namespaced kind. It clears the resource version of a
// typed object, which etcd keeps by itself.
func (c *Codec) Encode(object runtime.Object) (Entry, error) {
	identity, err := meta.Accessor(object)
	if err != nil {
		return Entry{}, err
	}
	kind, err := KindOf(object)
	if err != nil {
		return Entry{}, err
	}
	entry, err := c.encode(object, kind, identity)
	if err != nil {
		return Entry{}, fmt.Errorf("cannot store %s %q: %w", kind.Kind, path.Join(identity.GetNamespace(), identity.GetName()), err)
	}
	return entry, nil
}

func (c *Codec) encode(object runtime.Object, kind schema.GroupVersionKind, identity metav1.Object) (Entry, error) {
	if err := checkNames(identity); err != nil {
		return Entry{}, err
	}
	layout, err := c.layoutOf(kind.GroupKind())
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{
		Key:     "/" + path.Join(layout.folder, identity.GetNamespace(), identity.GetName()),
		Expires: layout.folder == "events",
	}
	if layout.scheme == nil {
		entry.Value, err = encodeCustom(object, layout.version)
		return entry, err
	}
	if !layout.scheme.Recognizes(kind) {
		return Entry{}, fmt.Errorf("this build of Kubernetes does not have it in %s", kind.GroupVersion())
	}
	object, err = Typed(object)
	if err != nil {
		return Entry{}, err
	}
	if definition, ok := object.(*extensionsv1.CustomResourceDefinition); ok {
		if err := c.Define(definition); err != nil {
			return Entry{}, err
		}
	}
	if err := (storage.APIObjectVersioner{}).PrepareObjectForStorage(object); err != nil {
		return Entry{}, err
	}
	if kind.GroupVersion() != layout.version {
		// Versions convert only by way of the internal one, which expects defaults.
		object = object.DeepCopyObject()
		layout.scheme.Default(object)
		object, err = layout.scheme.ConvertToVersion(object, runtime.InternalGroupVersioner)
		if err != nil {
			return Entry{}, err
		}
	}
	entry.Value, err = runtime.Encode(layout.encoder, object)
	return entry, err
}

// checkNames keeps an object from landing on a key that is not its own.
func checkNames(identity metav1.Object) error {
	if identity.GetName() == "" {
		return errors.New("it has no name")
	}
	problems := append(content.IsPathSegmentName(identity.GetName()), content.IsPathSegmentName(identity.GetNamespace())...)
	if len(problems) > 0 {
		return fmt.Errorf("a name %s", strings.Join(problems, ", and "))
	}
	return nil
}

// encodeCustom converts as a definition with no webhook does: it changes only apiVersion.
func encodeCustom(object runtime.Object, version schema.GroupVersion) ([]byte, error) {
	custom, ok := object.(*unstructured.Unstructured)
	if !ok {
		return nil, fmt.Errorf("a custom resource must be unstructured, not %T", object)
	}
	custom = custom.DeepCopy()
	custom.SetAPIVersion(version.String())
	custom.SetResourceVersion("")
	data, err := json.Marshal(custom.Object)
	return append(data, '\n'), err
}

// ErrUnknownKind is the error for a kind that is neither built in nor defined.
var ErrUnknownKind = errors.New("its kind is not built in, and has no CustomResourceDefinition")

func (c *Codec) layoutOf(kind schema.GroupKind) (*layout, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.layouts[kind]; known != nil {
		return known, nil
	}
	scheme := schemeOf(kind.Group)
	internal := kind.WithVersion(runtime.APIVersionInternal)
	example, err := scheme.New(internal)
	if err != nil {
		return nil, ErrUnknownKind
	}
	// The guess is right for every built-in kind.
	resource, _ := meta.UnsafeGuessKindToResource(internal)
	found := &layout{scheme: scheme}
	if scheme == extensionScheme {
		found.folder = path.Join(resource.Group, resource.Resource)
		found.version = extensionVersions[kind.Group]
		found.encoder = c.extensions.LegacyCodec(found.version)
	} else {
		config, err := c.factory.NewConfig(resource.GroupResource(), example)
		if err != nil {
			return nil, err
		}
		kinds, _, err := scheme.ObjectKinds(example)
		if err != nil {
			return nil, err
		}
		stored, _ := config.EncodeVersioner.KindForGroupVersionKinds(kinds)
		found.folder = c.factory.ResourcePrefix(resource.GroupResource())
		found.version = stored.GroupVersion()
		found.encoder = config.Codec
	}
	c.layouts[kind] = found
	return found, nil
}

// Decode returns the object in an entry's value: a built-in one typed, in the
// version in which it is stored, and a custom resource unstructured. A
// CustomResourceDefinition is stored in a version that is not served, and comes as v1.
func (c *Codec) Decode(value []byte) (runtime.Object, error) {
	if !bytes.HasPrefix(value, []byte("{")) {
		return runtime.Decode(legacyscheme.Codecs.UniversalDeserializer(), value)
	}
	object, err := runtime.Decode(unstructured.UnstructuredJSONScheme, value)
	if err != nil {
		return nil, err
	}
	if object.GetObjectKind().GroupVersionKind().Group == extensionsv1.GroupName {
		internal, err := runtime.Decode(c.extensions.UniversalDecoder(), value)
		if err != nil {
			return nil, err
		}
		return extensionScheme.ConvertToVersion(internal, extensionsv1.SchemeGroupVersion)
	}
	return Typed(object)
}

// Typed returns an unstructured object of a built-in kind in its Go type. It
// returns any other object as it is.
func Typed(object runtime.Object) (runtime.Object, error) {
	loose, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object, nil
	}
	kind := loose.GroupVersionKind()
	scheme := schemeOf(kind.Group)
	if !scheme.Recognizes(kind) {
		return object, nil
	}
	typed, err := scheme.New(kind)
	if err != nil {
		return nil, err
	}
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(loose.Object, typed)
}

func schemeOf(group string) *runtime.Scheme {
	if _, extension := extensionVersions[group]; extension {
		return extensionScheme
	}
	return legacyscheme.Scheme
}

// KindOf returns an object's kind. It needs no apiVersion and kind in a typed object, since clients leave them out.
func KindOf(object runtime.Object) (schema.GroupVersionKind, error) {
	kinds, _, err := legacyscheme.Scheme.ObjectKinds(object)
	if runtime.IsNotRegisteredError(err) {
		kinds, _, err = extensionScheme.ObjectKinds(object)
	}
	if err != nil {
		return schema.GroupVersionKind{}, err
	}
	return kinds[0], nil
}
