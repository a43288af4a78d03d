package userfile

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// maxUnknown bounds the unknown fields that one Decode reports.
const maxUnknown = 20

// Decode fills the value that into points to, by its JSON tags. The Go type
// decides what a scalar means, so quotes make no difference, and 1.10 stays
// "1.10" where a string is wanted. A null leaves its value as it was.
//
// Fields that the type does not have are skipped, and the first 20 are returned:
// it is for the caller to say whether they are an error.
func (n *Node) Decode(into any) (unknown []*Error, err error) {
	d := decoder{structs: map[reflect.Type]map[string][]int{}}
	err = d.decode(n, reflect.ValueOf(into).Elem())
	return d.unknown, err
}

type decoder struct {
	path    Path
	unknown []*Error
	structs map[reflect.Type]map[string][]int // the indexes of fields, by JSON name
}

func (d *decoder) child(step any, n *Node, v reflect.Value) error {
	d.path = append(d.path, step)
	err := d.decode(n, v)
	d.path = d.path[:len(d.path)-1]
	return err
}

func (d *decoder) fail(n *Node, format string, args ...any) error {
	return n.errorAt(n.line, d.path, fmt.Sprintf(format, args...))
}

func (d *decoder) decode(n *Node, v reflect.Value) error {
	switch {
	case n.tag != "":
		return d.fail(n, "the YAML tag %s means nothing here; remove it, or put quotes around the value", usertext.Quote(n.tag))
	case n.kind == nullKind:
		return nil
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.decode(n, v.Elem())
	}
	if set, want := scalarSetter(v, d.path); set != nil {
		if n.kind != scalarKind {
			return d.fail(n, "found %s; write %s", n.describe(), want)
		}
		if err := set(n.text); err != nil {
			return d.fail(n, "%v", err)
		}
		return nil
	}
	if u, ok := v.Addr().Interface().(json.Unmarshaler); ok {
		data, err := json.Marshal(n.generic())
		if err == nil {
			err = u.UnmarshalJSON(data)
		}
		if err != nil {
			return d.fail(n, "%.300v", err)
		}
		return nil
	}
	switch v.Kind() {
	case reflect.Slice:
		return d.decodeSlice(n, v)
	case reflect.Map, reflect.Struct:
		if n.kind != mapKind {
			return d.fail(n, "found %s; write a map of key: value, with a space after each colon", n.describe())
		}
		if v.Kind() == reflect.Map {
			return d.decodeMap(n, v)
		}
		return d.decodeStruct(n, v)
	}
	return d.fail(n, "cannot decode into the Go type %s", v.Type())
}

func (d *decoder) decodeSlice(n *Node, v reflect.Value) error {
	if n.kind != listKind {
		return d.fail(n, `found %s; write a list, as [a, b] or with "- " before each item`, n.describe())
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.items), len(n.items)))
	for i, item := range n.items {
		if err := d.child(i, item, v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeMap(n *Node, v reflect.Value) error {
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.fields)))
	for _, f := range n.fields {
		value := reflect.New(v.Type().Elem()).Elem()
		if err := d.child(f.key, f.value, value); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(f.key).Convert(v.Type().Key()), value)
	}
	return nil
}

func (d *decoder) decodeStruct(n *Node, v reflect.Value) error {
	indexes := d.structs[v.Type()]
	if indexes == nil {
		indexes = map[string][]int{}
		addFields(indexes, v.Type(), nil)
		d.structs[v.Type()] = indexes
	}
	for _, f := range n.fields {
		if index, known := indexes[f.key]; known {
			if err := d.child(f.key, f.value, v.FieldByIndex(index)); err != nil {
				return err
			}
		} else if len(d.unknown) < maxUnknown {
			cure := usertext.Suggest(f.key, slices.Sorted(maps.Keys(indexes)))
			d.unknown = append(d.unknown, n.errorAt(f.line, d.path, "unknown field "+usertext.Quote(f.key)+"; "+cure))
		}
	}
	return nil
}

// addFields adds the fields of t, and those of the structs that it embeds.
func addFields(indexes map[string][]int, t reflect.Type, parent []int) {
	for f := range t.Fields() {
		index := slices.Concat(parent, f.Index)
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case name == "" && f.Anonymous && f.Type.Kind() == reflect.Struct:
			addFields(indexes, f.Type, index)
		case name != "" && name != "-" && f.IsExported():
			indexes[name] = index
		}
	}
}

// generic returns n in the form that json.Marshal takes. Numbers keep their spelling.
func (n *Node) generic() any {
	switch n.kind {
	case nullKind:
		return nil
	case listKind:
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = item.generic()
		}
		return items
	case mapKind:
		fields := make(map[string]any, len(n.fields))
		for _, f := range n.fields {
			fields[f.key] = f.value.generic()
		}
		return fields
	}
	if !n.quoted && json.Valid([]byte(n.text)) {
		return json.RawMessage(n.text)
	}
	return n.text
}
