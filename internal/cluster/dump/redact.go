package dump

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// redactor takes values out of objects. It goes by the shape of the data and
// not by the kind, since templates, revisions and custom resources embed others.
type redactor struct {
	// keepValues spares ConfigMaps and environments, but never Secrets.
	keepValues bool
	// key is made for one export, and is stored nowhere.
	key []byte
}

func newRedactor(keepValues bool) *redactor {
	return &redactor{keepValues: keepValues, key: []byte(rand.Text())}
}

var (
	// environmentField matches "env", and what operators and charts call it.
	environmentField = regexp.MustCompile(`^(env|environment)(s|Vars|Variables)?$|Env(s|Vars|ironment)?$|^httpHeaders$`)
	// copyAnnotation matches those in which tools keep a copy of the object, some of them compressed.
	copyAnnotation = regexp.MustCompile(`(?i)last-?applied|[/.]applied$|[/.]original(-diff)?$`)
	// These match text that has a manifest in it, as YAML or as JSON.
	embeddedSecret = regexp.MustCompile(`\bkind"?:\s*["']?Secret\b|\bstringData"?:`)
	embeddedValues = regexp.MustCompile(`\bkind"?:\s*["']?ConfigMap\b|(\benv|Env)(s|Vars)?"?:\s*([-\[{]|\n)`)
)

// placeholder is equal for equal values and differs for others, but lets nobody test a guess. If two
// revisions of a template that differ in one variable became equal, a controller would roll back to the older.
func (r *redactor) placeholder(value string) string {
	mac := hmac.New(sha256.New, r.key)
	mac.Write([]byte(value))
	return "redacted-" + hex.EncodeToString(mac.Sum(nil)[:6])
}

// redact changes a whole object in place.
func (r *redactor) redact(object map[string]any) {
	// A schema has fields with names such as "env", and no values.
	if object["kind"] == "CustomResourceDefinition" {
		r.walk(object["metadata"])
		return
	}
	r.walk(object)
}

func (r *redactor) walk(value any) any {
	switch value := value.(type) {
	case map[string]any:
		r.walkFields(value)
	case []any:
		for i, item := range value {
			value[i] = r.walk(item)
		}
	case string:
		return r.text(value)
	}
	return value
}

func (r *redactor) walkFields(fields map[string]any) {
	switch {
	case fields["kind"] == "Secret" || fields["stringData"] != nil:
		r.secret(fields)
	case fields["kind"] == "ConfigMap" && !r.keepValues:
		replaceValues(fields["data"], "redacted")
		replaceValues(fields["binaryData"], encodedPlaceholder)
	}
	delete(fields, "managedFields")
	for name, value := range fields {
		inner, _ := value.(map[string]any)
		switch {
		case name == "annotations":
			for key := range inner {
				if copyAnnotation.MatchString(key) {
					delete(inner, key)
				}
			}
		case name == "terminated":
			// A container's last words can be the end of its log.
			delete(inner, "message")
		case !r.keepValues && mayNameEnvironment(name) && environmentField.MatchString(name):
			r.environment(value)
		}
		fields[name] = r.walk(value)
	}
}

// mayNameEnvironment spares most fields the regular expression.
func mayNameEnvironment(name string) bool {
	return strings.Contains(name, "nv") || name == "httpHeaders"
}

var encodedPlaceholder = base64.StdEncoding.EncodeToString([]byte("redacted"))

func (r *redactor) secret(secret map[string]any) {
	placeholder := encodedPlaceholder
	// The API server wants JSON in these.
	if kind := secret["type"]; kind == string(corev1.SecretTypeDockerConfigJson) || kind == string(corev1.SecretTypeDockercfg) {
		placeholder = base64.StdEncoding.EncodeToString([]byte("{}"))
	}
	replaceValues(secret["data"], placeholder)
	replaceValues(secret["stringData"], "redacted")
	// Tools note a Secret's values, or hashes of them, in annotations of their own.
	metadata, _ := secret["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	for key := range annotations {
		if key != corev1.ServiceAccountNameKey && key != corev1.ServiceAccountUIDKey {
			delete(annotations, key)
		}
	}
}

func replaceValues(data any, placeholder string) {
	values, _ := data.(map[string]any)
	for key := range values {
		values[key] = placeholder
	}
}

// environment takes a list of names with values, a list of "NAME=value", or a map.
func (r *redactor) environment(variables any) {
	hide := func(fields map[string]any, name string) {
		if value, _ := fields[name].(string); value != "" {
			fields[name] = r.placeholder(value)
		}
	}
	switch variables := variables.(type) {
	case []any:
		for i, variable := range variables {
			fields, _ := variable.(map[string]any)
			hide(fields, "value")
			text, _ := variable.(string)
			if name, value, found := strings.Cut(text, "="); found {
				variables[i] = name + "=" + r.placeholder(value)
			}
		}
	case map[string]any:
		for name, variable := range variables {
			hide(variables, name)
			fields, _ := variable.(map[string]any)
			hide(fields, "value")
		}
	}
}

// text deals with a manifest inside a string. JSON is redacted in place, and anything else goes whole.
func (r *redactor) text(text string) string {
	if !strings.Contains(text, ":") || !strings.ContainsAny(text, "\n{") {
		return text
	}
	var parsed any
	if kjson.Unmarshal([]byte(text), &parsed) == nil {
		redacted := r.walk(runtime.DeepCopyJSONValue(parsed))
		if reflect.DeepEqual(parsed, redacted) {
			return text
		}
		encoded, _ := json.Marshal(redacted) // What was decoded encodes again.
		return string(encoded)
	}
	if embeddedSecret.MatchString(text) || !r.keepValues && embeddedValues.MatchString(text) {
		return r.placeholder(text)
	}
	return text
}
