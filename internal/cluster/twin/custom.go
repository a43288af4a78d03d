package twin

import (
	"maps"
	"slices"
	"strings"

	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// customKind is one that the dump defines, has objects of, or names as an owner.
type customKind struct {
	// definition is nil if the dump lacks it.
	definition    *extensionsv1.CustomResourceDefinition
	versions      []string
	clusterScoped bool
}

func (t *Twin) indexDefinition(definition *extensionsv1.CustomResourceDefinition) {
	kind := ensure(t.custom, schema.GroupKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind})
	kind.definition = definition
	kind.clusterScoped = definition.Spec.Scope == extensionsv1.ClusterScoped
}

// indexCustom takes an object of a kind, or one that it owns. What has no namespace can only have an owner without one.
func (t *Twin) indexCustom(gvk schema.GroupVersionKind, namespaced bool) {
	kind := ensure(t.custom, gvk.GroupKind())
	if kind.definition == nil && !namespaced {
		kind.clusterScoped = true
	}
	if !slices.Contains(kind.versions, gvk.Version) {
		kind.versions = append(kind.versions, gvk.Version)
	}
}

func (t *Twin) writeDefinitions() {
	for _, name := range slices.SortedFunc(maps.Keys(t.custom), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) }) {
		kind := t.custom[name]
		if kind.definition == nil {
			definition := standInDefinition(name, kind)
			t.emitStandIn(key{definitionKind, "", definition.Name}, definition)
			continue
		}
		k := key{definitionKind, "", kind.definition.Name}
		t.adaptMetadata(k, kind.definition)
		spec := &kind.definition.Spec
		if spec.Conversion != nil && spec.Conversion.Strategy != extensionsv1.NoneConverter {
			t.Report.add(changed, k, "they have lost their conversion webhooks")
		}
		spec.Conversion = &extensionsv1.CustomResourceConversion{Strategy: extensionsv1.NoneConverter}
		t.emit(kind.definition)
	}
}

// standInDefinition allows any content. It has the subresource scale, by which a disruption budget counts an owner's pods.
func standInDefinition(name schema.GroupKind, kind *customKind) *extensionsv1.CustomResourceDefinition {
	plural, singular := meta.UnsafeGuessKindToResource(name.WithVersion(""))
	definition := &extensionsv1.CustomResourceDefinition{Spec: extensionsv1.CustomResourceDefinitionSpec{
		Group: name.Group, Scope: extensionsv1.NamespaceScoped,
		Names: extensionsv1.CustomResourceDefinitionNames{Kind: name.Kind, ListKind: name.Kind + "List", Plural: plural.Resource, Singular: singular.Resource},
	}}
	definition.Name = plural.Resource + "." + name.Group
	definition.Annotations = map[string]string{extensionsv1.KubeAPIApprovedAnnotation: "unapproved, a stand-in"}
	definition.Status.StoredVersions = kind.versions[:1]
	if kind.clusterScoped {
		definition.Spec.Scope = extensionsv1.ClusterScoped
	}
	for i, version := range kind.versions {
		definition.Spec.Versions = append(definition.Spec.Versions, extensionsv1.CustomResourceDefinitionVersion{
			Name: version, Served: true, Storage: i == 0,
			Schema: &extensionsv1.CustomResourceValidation{OpenAPIV3Schema: &extensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			Subresources: &extensionsv1.CustomResourceSubresources{
				Scale: &extensionsv1.CustomResourceSubresourceScale{SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas"},
			},
		})
	}
	return definition
}

// writeStandInOwners writes the custom resources that are named as owners and missing.
func (t *Twin) writeStandInOwners() {
	for _, k := range sortedKeys(t.families) {
		f := t.families[k]
		if !isCustom(k.Group) {
			continue
		}
		if f.active() > 0 {
			t.Report.add(noted, k, "no controller of theirs runs, so nothing replaces their pods")
		}
		if t.has(k) {
			continue
		}
		owner := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"replicas": int64(f.active())}}}
		owner.SetAPIVersion(f.version)
		owner.SetKind(k.Kind)
		t.emitStandIn(k, owner)
	}
}
