package configfile

import (
	"reflect"

	"github.com/invopop/jsonschema"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
)

// schemaOfTypes guides the reading of a file. It has only the form of a config.Config: Resolve checks the values.
func schemaOfTypes(comments map[string]string) *jsonschema.Schema {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, CommentMap: comments, Mapper: schemaOfValue}
	return reflector.Reflect(&config.Config{})
}

// schemaOfValue describes the types of which Go's own kind says too little.
func schemaOfValue(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[int]():
		return &jsonschema.Schema{Type: "integer", Minimum: "0"}
	case reflect.TypeFor[map[string]string]():
		return &jsonschema.Schema{Type: "object", AdditionalProperties: anyScalar()}
	case reflect.TypeFor[config.Quantity]():
		text := &jsonschema.Schema{Type: "string", Pattern: `^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$`}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{text, {Type: "number", Minimum: "0"}}}
	case reflect.TypeFor[config.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: `^(0|forever|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$`}
	case reflect.TypeFor[config.Pattern]():
		return anyScalar()
	case reflect.TypeFor[config.Taint]():
		return &jsonschema.Schema{Type: "string", Pattern: `^[^=:]+(=[^=:]*)?:(NoSchedule|PreferNoSchedule|NoExecute)$`}
	case reflect.TypeFor[config.Profile]():
		return enum(config.Profiles()...)
	case reflect.TypeFor[config.PodWatch]():
		return enum(config.PodWatches()...)
	case reflect.TypeFor[fault.Kind]():
		return enum(fault.AllKinds()...)
	case reflect.TypeFor[behavior.Selector]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "object", AdditionalProperties: anyScalar()}}}
	default:
		return nil
	}
}

// anyScalar is text that YAML may take for something else, such as the label value 1.10.
func anyScalar() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}}
}

func enum[T ~string](choices ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, choice := range choices {
		schema.Enum = append(schema.Enum, string(choice))
	}
	return schema
}
