package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Place is where an object stands.
type Place struct {
	File string
	// Line is where its document starts. Item counts from 1 in a List, and is 0 outside one.
	Line, Item int
}

// Errorf returns an error that starts with the place, and is safe to print whatever the file holds.
func (p Place) Errorf(format string, args ...any) error {
	where := fmt.Sprintf("%s:%d: ", p.File, p.Line)
	if p.Item > 0 {
		where += fmt.Sprintf("item %d: ", p.Item)
	}
	return errors.New(where + usertext.Excerpt(fmt.Sprintf(format, args...), 1000))
}

// Object is one of any kind, as a file has it.
type Object struct {
	*unstructured.Unstructured
	Place Place
}

// Errorf returns an error that starts with the object's place, kind and name.
func (o Object) Errorf(format string, args ...any) error {
	return o.Place.Errorf("%s %s: %s", o.GetKind(), usertext.Quote(o.name()), fmt.Sprintf(format, args...))
}

func (o Object) name() string { return cmp.Or(o.GetName(), o.GetGenerateName()) }

// BuiltIn reports whether client-go has a type for the object's kind and version.
func (o Object) BuiltIn() bool { return scheme.Scheme.Recognizes(o.GroupVersionKind()) }

var strict = json.NewSerializerWithOptions(json.DefaultMetaFactory, scheme.Scheme, scheme.Scheme, json.SerializerOptions{Strict: true})

// Typed decodes a built-in object as the API server decodes what kubectl sends it:
// an unknown field or a value of another type is an error. It sets no defaults.
func (o Object) Typed() (runtime.Object, error) {
	sent, err := o.MarshalJSON()
	if err != nil {
		return nil, o.Errorf("%v", err)
	}
	typed, _, err := strict.Decode(sent, nil, nil)
	if err != nil {
		return nil, o.Errorf("%s", cmp.Or(strings.Join(o.faults(), ". "), err.Error()))
	}
	return typed, nil
}
