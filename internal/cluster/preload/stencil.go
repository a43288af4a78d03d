package preload

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A token is a text of the original, such as a UID, for which each copy has a
// text of its own. It is an index into that copy's values.
type token int

// values holds one copy's text for each token.
type values []string

// tokens finds the tokens in the original's strings.
type tokens struct {
	texts  []string
	byText map[string]token
	finder *strings.Replacer
}

// add must not be called after cut.
func (t *tokens) add(text string) token {
	if known, found := t.byText[text]; found {
		return known
	}
	if t.byText == nil {
		t.byText = map[string]token{}
	}
	t.byText[text] = token(len(t.texts))
	t.texts = append(t.texts, text)
	return t.byText[text]
}

// separator is in no string of an object, since it is not valid UTF-8.
const separator = "\xff\xfe"

// pattern is a string of the original, cut at its tokens. It has one literal more than it has tokens.
type pattern struct {
	literals []string
	tokens   []token
}

func (t *tokens) cut(text string) (p pattern) {
	if t.finder == nil {
		// The longest goes first, since a pod's name holds its owner's.
		longestFirst := slices.SortedFunc(slices.Values(t.texts), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		var pairs []string
		for _, text := range longestFirst {
			pairs = append(pairs, text, separator+strconv.Itoa(int(t.byText[text]))+separator)
		}
		t.finder = strings.NewReplacer(pairs...)
	}
	for i, piece := range strings.Split(t.finder.Replace(text), separator) {
		if i%2 == 0 {
			p.literals = append(p.literals, piece)
			continue
		}
		number, _ := strconv.Atoi(piece) // The finder wrote it.
		p.tokens = append(p.tokens, token(number))
	}
	return p
}

func (p pattern) fill(v values) string {
	var text strings.Builder
	for i, t := range p.tokens {
		text.WriteString(p.literals[i])
		text.WriteString(v[t])
	}
	text.WriteString(p.literals[len(p.tokens)])
	return text.String()
}

// stencil makes the copies of one object. It knows which fields hold tokens, and visits only those.
type stencil struct {
	original runtime.Object
	edit     edit
}

// edit changes a value, which must be settable, from the original's to a copy's.
type edit func(target reflect.Value, v values)

func (t *tokens) stencil(original runtime.Object) stencil {
	return stencil{original: original, edit: t.editOf(reflect.ValueOf(original))}
}

func (s stencil) stamp(v values) runtime.Object {
	object := s.original.DeepCopyObject()
	if s.edit != nil {
		s.edit(reflect.ValueOf(object), v)
	}
	return object
}

// editOf returns nil for a value that is the same in all copies.
func (t *tokens) editOf(original reflect.Value) edit {
	switch original.Kind() {
	case reflect.String:
		return t.textEdit(original.String(), reflect.Value.SetString)
	case reflect.Pointer:
		return within(t.editOf(original.Elem()), reflect.Value.Elem)
	case reflect.Interface:
		return t.interfaceEdit(original)
	case reflect.Struct:
		return t.structEdit(original)
	case reflect.Map:
		return t.mapEdit(original)
	case reflect.Slice:
		if original.Type().Elem().Kind() == reflect.Uint8 {
			return nil // Bytes, such as a Secret's, are the user's own.
		}
		var edits []edit
		for i := range original.Len() {
			edits = append(edits, within(t.editOf(original.Index(i)), func(target reflect.Value) reflect.Value { return target.Index(i) }))
		}
		return all(edits)
	}
	return nil
}

func (t *tokens) textEdit(text string, set func(reflect.Value, string)) edit {
	p := t.cut(text)
	if len(p.tokens) == 0 {
		return nil
	}
	return func(target reflect.Value, v values) { set(target, p.fill(v)) }
}

func (t *tokens) structEdit(original reflect.Value) edit {
	// These two hold JSON: the keys of managed fields name owners and volumes, and a revision holds a template.
	switch value := original.Interface().(type) {
	case metav1.FieldsV1:
		return t.textEdit(value.GetRawString(), func(target reflect.Value, text string) {
			target.Addr().Interface().(*metav1.FieldsV1).SetRawString(text)
		})
	case runtime.RawExtension:
		return t.textEdit(string(value.Raw), func(target reflect.Value, text string) {
			target.Addr().Interface().(*runtime.RawExtension).Raw = []byte(text)
		})
	}
	var edits []edit
	for i := range original.NumField() {
		if original.Type().Field(i).IsExported() {
			edits = append(edits, within(t.editOf(original.Field(i)), func(target reflect.Value) reflect.Value { return target.Field(i) }))
		}
	}
	return all(edits)
}

func (t *tokens) interfaceEdit(original reflect.Value) edit {
	inner := t.editOf(original.Elem())
	if inner == nil {
		return nil
	}
	return func(target reflect.Value, v values) { target.Set(edited(target.Elem(), inner, v)) }
}

func (t *tokens) mapEdit(original reflect.Value) edit {
	var edits []edit
	for key, value := range original.Seq2() {
		keyEdit := t.editOf(key)
		valueEdit := t.editOf(value)
		if keyEdit == nil && valueEdit == nil {
			continue
		}
		edits = append(edits, func(target reflect.Value, v values) {
			value := edited(target.MapIndex(key), valueEdit, v)
			if keyEdit != nil {
				target.SetMapIndex(key, reflect.Value{})
			}
			target.SetMapIndex(edited(key, keyEdit, v), value)
		})
	}
	return all(edits)
}

// edited is for a value that cannot be set in place, such as one in a map.
func edited(value reflect.Value, e edit, v values) reflect.Value {
	if e == nil {
		return value
	}
	settable := reflect.New(value.Type()).Elem()
	settable.Set(value)
	e(settable, v)
	return settable
}

// within applies an edit to a part of its target.
func within(e edit, part func(reflect.Value) reflect.Value) edit {
	if e == nil {
		return nil
	}
	return func(target reflect.Value, v values) { e(part(target), v) }
}

func all(edits []edit) edit {
	edits = slices.DeleteFunc(edits, func(e edit) bool { return e == nil })
	if len(edits) == 0 {
		return nil
	}
	// Most were nil, and a large original has many such lists.
	edits = slices.Clone(edits)
	return func(target reflect.Value, v values) {
		for _, e := range edits {
			e(target, v)
		}
	}
}
