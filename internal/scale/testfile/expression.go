package testfile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"google.golang.org/protobuf/types/known/structpb"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Variables are the values that an expression can name.
type Variables map[string]any

// Expression is one in CEL. The nil Expression was left out of the file.
type Expression struct {
	// field says where it stands in the file.
	field   string
	program cel.Program
}

// costLimit is the API server's limit for all the rules of one object.
const costLimit = 10_000_000

// compiler compiles the expressions of one test, and keeps the first mistake.
type compiler struct {
	env *cel.Env
	err error
	// compiled has the expressions that each load or request asks for anew, by their field and text.
	compiled sync.Map
}

func newCompiler(variables map[string]*cel.Type) (*compiler, error) {
	options := []cel.EnvOption{cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Lists(), ext.Math(), ext.Bindings()}
	for name, kind := range variables {
		options = append(options, cel.Variable(name, kind))
	}
	env, err := cel.NewEnv(options...)
	return &compiler{env: env}, err
}

func (c *compiler) failf(field, format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("%s: %s", field, fmt.Sprintf(format, args...))
	}
}

// compile returns nil for no text.
func (c *compiler) compile(field, text string, want *cel.Type) *Expression {
	if text == "" {
		return nil
	}
	e, err := c.tryCompile(field, text, want)
	if err != nil {
		c.failf(field, "%v", err)
	}
	return e
}

// compileOnce is compile for many goroutines at once. It returns its mistake, and does not keep it.
func (c *compiler) compileOnce(field, text string, want *cel.Type) (*Expression, error) {
	if text == "" {
		return nil, nil
	}
	e, err := c.cached(field, text, want)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return e, nil
}

func (c *compiler) tryCompile(field, text string, want *cel.Type) (*Expression, error) {
	checked, issues := c.env.Compile(text)
	if issues.Err() != nil {
		return nil, fmt.Errorf("%s is not valid CEL: %s; docs/test-files.md lists the variables", usertext.Quote(text), issues.Errors()[0].Message)
	}
	if got := checked.OutputType(); want != cel.DynType && got != cel.DynType && !want.IsAssignableType(got) {
		return nil, fmt.Errorf("%s gives a %s; write an expression that gives a %s", usertext.Quote(text), got, want)
	}
	program, err := c.env.Program(checked, cel.CostLimit(costLimit))
	return &Expression{field: field, program: program}, err
}

func (e *Expression) evaluate(variables Variables) (ref.Val, error) {
	value, _, err := e.program.Eval(map[string]any(variables))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.field, err)
	}
	return value, nil
}

func evaluateAs[T any](e *Expression, variables Variables, what string) (result T, _ error) {
	value, err := e.evaluate(variables)
	if err != nil {
		return result, err
	}
	result, fits := value.Value().(T)
	if !fits {
		return result, fmt.Errorf("%s: it gives a %s; write an expression that gives %s", e.field, value.Type().TypeName(), what)
	}
	return result, nil
}

// Holds evaluates a condition. One that was left out holds.
func (e *Expression) Holds(variables Variables) (bool, error) {
	if e == nil {
		return true, nil
	}
	return evaluateAs[bool](e, variables, "true or false")
}

// Duration evaluates a time. One that was left out is 0.
func (e *Expression) Duration(variables Variables) (time.Duration, error) {
	if e == nil {
		return 0, nil
	}
	return evaluateAs[time.Duration](e, variables, "a duration, such as duration('5s')")
}

// Object evaluates the choice of one of the watched objects.
func (e *Expression) Object(variables Variables) (map[string]any, error) {
	return evaluateAs[map[string]any](e, variables, "one of the watched objects, such as pods[0]")
}

var placeholder = regexp.MustCompile(`(?s)\$\{\{(.*?)\}\}`)

// check compiles the placeholders in a value.
func (c *compiler) check(field string, value any) {
	_, err := rewriteText(value, func(text string) (any, error) {
		for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
			_, err := c.placeholderOf(match[1])
			if err != nil {
				return nil, err
			}
		}
		return text, nil
	})
	if err != nil {
		c.failf(field, "%v", err)
	}
}

func (c *compiler) placeholderOf(text string) (*Expression, error) {
	return c.cached("${{"+usertext.Excerpt(text, 80)+"}}", text, cel.DynType)
}

func (c *compiler) cached(field, text string, want *cel.Type) (*Expression, error) {
	key := [2]string{field, text}
	if known, found := c.compiled.Load(key); found {
		return known.(*Expression), nil
	}
	e, err := c.tryCompile(field, text, want)
	if err == nil {
		c.compiled.Store(key, e)
	}
	return e, err
}

// fill returns a copy of a value with its placeholders evaluated. Text that is
// nothing but one placeholder becomes a value of the expression's own type.
func (c *compiler) fill(value any, variables Variables) (any, error) {
	return rewriteText(value, func(text string) (any, error) {
		var failure error
		evaluate := func(whole string) any {
			result, err := c.evaluatePlaceholder(placeholder.FindStringSubmatch(whole)[1], variables)
			if failure == nil {
				failure = err
			}
			return result
		}
		var filled any
		if text != "" && placeholder.FindString(text) == text {
			filled = evaluate(text)
		} else {
			filled = placeholder.ReplaceAllStringFunc(text, func(whole string) string { return fmt.Sprint(evaluate(whole)) })
		}
		return filled, failure
	})
}

// evaluatePlaceholder returns a value as an unstructured object would hold it.
func (c *compiler) evaluatePlaceholder(text string, variables Variables) (plain any, _ error) {
	e, err := c.placeholderOf(text)
	if err != nil {
		return nil, err
	}
	value, err := e.evaluate(variables)
	if err != nil {
		return nil, err
	}
	native, err := value.ConvertToNative(reflect.TypeFor[*structpb.Value]())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.field, err)
	}
	// This way a whole number comes out as one, and not as a float.
	data, err := json.Marshal(native.(*structpb.Value).AsInterface())
	if err == nil {
		err = kjson.Unmarshal(data, &plain)
	}
	return plain, err
}

// rewriteText returns a copy of a JSON value in which each string has been through rewrite.
func rewriteText(value any, rewrite func(string) (any, error)) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return rewrite(value)
	case []any:
		list := make([]any, len(value))
		for i := 0; i < len(value) && err == nil; i++ {
			list[i], err = rewriteText(value[i], rewrite)
		}
		return list, err
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key], err = rewriteText(field, rewrite)
			if err != nil {
				return nil, err
			}
		}
		return fields, nil
	default:
		return value, nil
	}
}
