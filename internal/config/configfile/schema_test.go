package configfile

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
)

func readSchema(t *testing.T) spec.Schema {
	t.Helper()
	var schema spec.Schema
	if err := json.Unmarshal([]byte(readFile(t, "../../../docs/config.schema.json")), &schema); err != nil {
		t.Fatal(err)
	}
	return schema
}

func sameSet(t *testing.T, what string, schema, code []string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(schema)), slices.Sorted(slices.Values(code))) {
		t.Errorf("%s: the schema has %q, and the code %q", what, schema, code)
	}
}

func TestSchemaAgreesWithTheTypes(t *testing.T) {
	schema := readSchema(t)
	compareSchema(t, "", &schema, reflect.TypeFor[document]())

	enum := func(s spec.Schema) (names []string) {
		for _, name := range s.Enum {
			names = append(names, name.(string))
		}
		return names
	}
	sameSet(t, "profiles", enum(schema.Properties["profile"]), profiles)
	sameSet(t, "actions", enum(schema.Properties["faults"].Items.Schema.Properties["action"]), actions)
	set := schema.Properties["rules"].Items.Schema.Properties["set"]
	sameSet(t, "settings", slices.Collect(maps.Keys(set.Properties)), behavior.Names())
	sameSet(t, "settings of one container", slices.Collect(maps.Keys(set.PatternProperties)),
		[]string{"^(" + strings.Join(behavior.Names(), "|") + `)\.[a-z0-9-]{1,63}$`})
}

func compareSchema(t *testing.T, path string, s *spec.Schema, typ reflect.Type) {
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	if typ == reflect.TypeFor[resource.Quantity]() || typ == reflect.TypeFor[metav1.Duration]() {
		typ = reflect.TypeFor[string]()
	}
	want := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer",
		reflect.Float64: "number", reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}[typ.Kind()]
	if s == nil || !s.Type.Contains(want) {
		t.Errorf("%s: the schema does not allow the type %q", path, want)
		return
	}
	switch {
	case typ.Kind() == reflect.Slice:
		compareSchema(t, path+"[]", s.Items.Schema, typ.Elem())
	case typ.Kind() == reflect.Map && len(s.Properties) == 0:
		compareSchema(t, path+".*", s.AdditionalProperties.Schema, typ.Elem())
	case typ.Kind() == reflect.Struct:
		var names, required []string
		for _, f := range reflect.VisibleFields(typ) {
			if f.Anonymous {
				continue
			}
			name, _, optional := strings.Cut(f.Tag.Get("json"), ",")
			if names = append(names, name); !optional {
				required = append(required, name)
			}
			compareSchema(t, path+"."+name, new(s.Properties[name]), f.Type)
		}
		sameSet(t, path+" fields", slices.Collect(maps.Keys(s.Properties)), names)
		sameSet(t, path+" required fields", s.Required, required)
		if s.AdditionalProperties == nil || s.AdditionalProperties.Allows {
			t.Errorf("%s: the schema allows unknown fields", path)
		}
	}
}

func TestSchemaJudgesAsLoadDoes(t *testing.T) {
	schema := readSchema(t)
	for text, valid := range map[string]bool{
		readFile(t, "testdata/v1.yaml"):             true,
		"x-anchors: [1]":                            true,
		"groups: [{name: a, cpu: 500m, memory: 1}]": true,
		"sede: 1":                                  false,
		"groups: [{name: A}]":                      false,
		"groups: [{name: a, nodes: -1}]":           false,
		"groups: [{name: a, memory: 1GB}]":         false,
		"groups: [{name: a, runTime: 1d}]":         false,
		"groups: [{name: a, taints: [a=b]}]":       false,
		"rules: [{set: {runtime: 1s}}]":            false,
		"faults: [{action: stop, perNodeHour: 1}]": false,
	} {
		var data map[string]any
		if err := yaml.Unmarshal([]byte(text), &data); err != nil {
			t.Fatal(err)
		}
		schemaErr := validate.AgainstSchema(&schema, data, strfmt.Default)
		if _, err := parse(text); (err == nil) != valid || (schemaErr == nil) != valid {
			t.Errorf("%.60q: Load says %v, and the schema %v", text, err, schemaErr)
		}
	}
}
