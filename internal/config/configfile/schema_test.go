package configfile

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
)

var update = flag.Bool("update", false, "rewrite docs/config.schema.json")

// schemaForEditors is docs/config.schema.json. It has the types' comments, and as many of Resolve's rules as a schema can.
func schemaForEditors(comments map[string]string) *jsonschema.Schema {
	schema := schemaOfTypes(comments)
	schema.Version = "http://json-schema.org/draft-07/schema#"
	schema.Title = "kubeletsim config file"
	schema.PatternProperties = map[string]*jsonschema.Schema{"^" + anchorPrefix: {Description: "Ignored: a place to define YAML anchors."}}
	schema.Properties.Value("apiVersion").Enum = []any{config.APIVersion}
	schema.Properties.Value("kind").Enum = []any{config.Kind}
	schema.Properties.Value("groups").Items.Properties.Value("name").Pattern = `^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	churn := schema.Properties.Value("faults").Items
	churn.AnyOf = []*jsonschema.Schema{{Required: []string{"for"}}, withField("action", enum(fault.Reboot, fault.Crash, fault.OOM))}
	churn.OneOf = []*jsonschema.Schema{{Required: []string{"perNodeHour"}}, {Required: []string{"perPodHour"}}}
	set := schema.Properties.Value("rules").Items.Properties.Value("set")
	set.AdditionalProperties = jsonschema.FalseSchema
	set.Properties = jsonschema.NewProperties()
	for _, name := range behavior.Names() {
		set.Properties.Set(name, anyScalar())
	}
	set.PatternProperties = map[string]*jsonschema.Schema{"^(" + strings.Join(behavior.Names(), "|") + `)\.[a-z0-9-]{1,63}$`: anyScalar()}
	return schema
}

func withField(name string, field *jsonschema.Schema) *jsonschema.Schema {
	schema := &jsonschema.Schema{Properties: jsonschema.NewProperties()}
	schema.Properties.Set(name, field)
	return schema
}

func TestTheSchemaIsFresh(t *testing.T) {
	// The comments are found by the packages' paths from the module's root.
	t.Chdir("../../..")
	var comments jsonschema.Reflector
	for _, dir := range []string{"internal/config", "internal/core/behavior"} {
		if err := comments.AddGoComments("github.com/kubeletsim/kubeletsim", dir); err != nil {
			t.Fatal(err)
		}
	}
	fresh, err := json.MarshalIndent(schemaForEditors(comments.CommentMap), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	fresh = append(fresh, '\n')
	const path = "docs/config.schema.json"
	if *update {
		if err := os.WriteFile(path, fresh, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if readFile(t, path) != string(fresh) {
		t.Errorf("%s is stale; run make docs", path)
	}
}

func TestSchemaJudgesAsLoadDoes(t *testing.T) {
	var schema spec.Schema
	if err := json.Unmarshal([]byte(readFile(t, "../../../docs/config.schema.json")), &schema); err != nil {
		t.Fatal(err)
	}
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
