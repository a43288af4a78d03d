package testfile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"google.golang.org/protobuf/types/known/structpb"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Variables are what an expression can read, by name. docs/test-files.md lists them.
type Variables = map[string]any

var (
	boolean  = cel.BoolType
	duration = cel.DurationType
)

// mostCost ends an expression that would take more than about a second.
const mostCost = 10_000_000

var environment = sync.OnceValues(func() (*cel.Env, error) {
	list := cel.ListType(cel.DynType)
	return cel.NewEnv(
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Lists(), ext.Sets(),
		cel.Variable("object", cel.DynType), cel.Variable("target", cel.DynType), cel.Variable("old", cel.DynType),
		cel.Variable("objects", cel.MapType(cel.StringType, list)), cel.Variable("pods", list), cel.Variable("made", list),
		cel.Variable("ready", cel.IntType), cel.Variable("deleted", cel.IntType),
		cel.Variable("replicas", cel.IntType), cel.Variable("serial", cel.IntType), cel.Variable("nodes", cel.ListType(cel.StringType)),
	)
})

// Expression is one in CEL.
type Expression struct {
	Text    string
	program cel.Program
}

// UnmarshalJSON takes its text. YAML reads a bare true as no string.
func (e *Expression) UnmarshalJSON(data []byte) error {
	if string(data) == "true" {
		e.Text = "true"
		return nil
	}
	return json.Unmarshal(data, &e.Text)
}

// compile may be called on nil. A nil result allows any type.
func (e *Expression) compile(field string, result *cel.Type) error {
	if e == nil || e.program != nil {
		return nil
	}
	env, err := environment()
	if err != nil {
		return err
	}
	ast, issues := env.Compile(e.Text)
	if issues.Err() != nil {
		return fmt.Errorf("%s: %w", field, issues.Err())
	}
	if result != nil && !ast.OutputType().IsAssignableType(result) {
		return fmt.Errorf("%s comes to a %s, and must come to a %s", field, ast.OutputType(), result)
	}
	e.program, err = env.Program(ast, cel.CostLimit(mostCost))
	return err
}

func (e *Expression) evaluate(variables Variables) (ref.Val, error) {
	value, _, err := e.program.Eval(variables)
	return value, err
}

// Holds evaluates a condition. One that reads a missing field does not hold, and the error says which.
func (e *Expression) Holds(variables Variables) (bool, error) {
	value, err := e.evaluate(variables)
	return err == nil && value.Value() == true, err
}

// Duration evaluates an allowance. It is 0 for nil, and for one that cannot be evaluated.
func (e *Expression) Duration(variables Variables) time.Duration {
	if e == nil {
		return 0
	}
	value, err := e.evaluate(variables)
	if err != nil {
		return 0
	}
	d, _ := value.Value().(time.Duration)
	return d
}

// placeholders holds the compiled expression of each text that has been met.
var placeholders sync.Map

// placeholder returns nil unless the whole text is ${EXPRESSION}. A shell's ${NAME} is thus left alone, and so is one in capitals that stands by itself.
func placeholder(text string) (*Expression, error) {
	inner, opens := strings.CutPrefix(text, "${")
	inner, closes := strings.CutSuffix(inner, "}")
	if !opens || !closes || strings.ToUpper(inner) == inner {
		return nil, nil
	}
	if known, found := placeholders.Load(inner); found {
		return known.(*Expression), nil
	}
	e := &Expression{Text: inner}
	err := e.compile(text, nil)
	if err != nil {
		return nil, err
	}
	placeholders.Store(inner, e)
	return e, nil
}

// mapTexts returns a copy of a value of JSON, in which change has replaced each text.
func mapTexts(value any, change func(string) (any, error)) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return change(value)
	case []any:
		items := make([]any, len(value))
		for i := 0; i < len(value) && err == nil; i++ {
			items[i], err = mapTexts(value[i], change)
		}
		return items, err
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key], err = mapTexts(field, change)
			if err != nil {
				break
			}
		}
		return fields, err
	}
	return value, nil
}

func checkPlaceholders(field string, fields map[string]any) error {
	_, err := mapTexts(fields, func(text string) (any, error) { return placeholder(text) })
	if err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}

// Fill returns a copy of an object or a patch, with each ${EXPRESSION} replaced by its value.
func Fill(fields map[string]any, variables Variables) (map[string]any, error) {
	filled, err := mapTexts(fields, func(text string) (any, error) {
		e, err := placeholder(text)
		if e == nil {
			return text, err
		}
		value, err := e.evaluate(variables)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text, err)
		}
		return plain(value)
	})
	if err != nil {
		return nil, err
	}
	return filled.(map[string]any), nil
}

// plain returns a value as an unstructured object has it, where whole numbers are int64.
func plain(value ref.Val) (result any, err error) {
	native, err := value.ConvertToNative(reflect.TypeFor[*structpb.Value]())
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(native.(*structpb.Value).AsInterface())
	if err != nil {
		return nil, err
	}
	err = utiljson.Unmarshal(encoded, &result)
	return result, err
}
