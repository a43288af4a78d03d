package configfile

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

const (
	// anchorPrefix starts the fields that are only a place to define anchors.
	anchorPrefix = "x-"
	// maxValues bounds what aliases can expand to. A long text counts as several values.
	maxValues, bytesPerValue = 1_000_000, 64

	wantMap = "write a map of key: value, with a space after each colon"
)

// converter turns YAML into plain JSON values. The schema decides what a scalar
// means, so "3" is a number where one is wanted, and the label 1.10 stays "1.10".
type converter struct {
	// lines has the line of each value, by its path.
	lines  map[string]int
	values int
	errs   config.Errors
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a map"
	case yaml.SequenceNode:
		return "a list"
	default:
		return usertext.Quote(n.Value)
	}
}

func (c *converter) convert(n *yaml.Node, schema *jsonschema.Schema, at config.Path) any {
	c.lines[at.String()] = n.Line
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	c.values += 1 + len(n.Value)/bytesPerValue
	// Only a selector may be either text or a map.
	asMap := slices.IndexFunc(schema.AnyOf, func(s *jsonschema.Schema) bool { return s.Type == "object" })
	switch {
	case isNull(n):
	case c.values > maxValues:
		if c.errs == nil {
			c.errs.Addf(at, "with its aliases expanded, the file has more than the limit of %d values; shorten it", maxValues)
		}
	case !strings.HasPrefix(n.ShortTag(), "!!"):
		c.errs.Addf(at, "the YAML tag %s means nothing here; remove it, or put quotes around the value", usertext.Quote(n.Tag))
	case schema.Type == "object":
		return c.convertMap(n, schema, at)
	case asMap >= 0 && n.Kind == yaml.MappingNode:
		return c.selectorOf(c.convertMap(n, schema.AnyOf[asMap], at), at)
	case schema.Type == "array":
		return c.convertList(n, schema, at)
	case n.Kind != yaml.ScalarNode:
		c.errs.Addf(at, "found %s; write a single value, in quotes if it has brackets or a colon", describe(n))
	default:
		return c.convertScalar(n.Value, schema.Type, at)
	}
	return nil
}

func (c *converter) convertList(n *yaml.Node, schema *jsonschema.Schema, at config.Path) (list []any) {
	if n.Kind != yaml.SequenceNode {
		c.errs.Addf(at, `found %s; write a list, as [a, b] or with "- " before each item`, describe(n))
		return nil
	}
	for i, item := range n.Content {
		list = append(list, c.convert(item, schema.Items, at.At(i)))
	}
	return list
}

func (c *converter) convertMap(n *yaml.Node, schema *jsonschema.Schema, at config.Path) map[string]any {
	if n.Kind != yaml.MappingNode {
		c.errs.Addf(at, "found %s; %s", describe(n), wantMap)
		return nil
	}
	// The library follows merge keys, and refuses a key that appears twice.
	var fields map[string]yaml.Node
	if err := n.Decode(&fields); err != nil {
		c.errs.Addf(at, "see line %s", strings.TrimPrefix(reworded(err), ":"))
		return nil
	}
	converted := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		value := fields[key]
		if schema.Properties.Len() == 0 {
			converted[key] = c.convert(&value, schema.AdditionalProperties, at.At(key))
		} else if known, found := schema.Properties.Get(key); found {
			converted[key] = c.convert(&value, known, at.At(key))
		} else if len(at) > 0 || !strings.HasPrefix(key, anchorPrefix) {
			c.lines[at.At(key).String()] = keyLine(n, key, value.Line)
			c.errs.Addf(at.At(key), "unknown field %s; %s", usertext.Quote(key), usertext.Suggest(key, slices.Collect(schema.Properties.KeysFromOldest())))
		}
	}
	return converted
}

// selectorOf spells a map of the labels that must be present as kubectl's --selector.
func (c *converter) selectorOf(wanted map[string]any, at config.Path) string {
	set := labels.Set{}
	for key, value := range wanted {
		set[key], _ = value.(string) // A null stands for the empty value.
	}
	if _, err := labels.ValidatedSelectorFromSet(set); err != nil {
		c.errs.Addf(at, `%s has a key or a value that no label can have; write a selector such as "app=web,tier!=db", or a map such as {app: web}`, usertext.Quote(set.String()))
	}
	return set.String()
}

// keyLine is earlier than the value's if that is a block. A key that was merged in has only its value's.
func keyLine(n *yaml.Node, key string, valueLine int) int {
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].Value == key {
			return pair[0].Line
		}
	}
	return valueLine
}

// ambiguous matches 010, which could be octal, and 1.000, which is a thousand in much of the world.
var ambiguous = regexp.MustCompile(`^([-+]?0[0_]*([1-9][0-9_]+|[89])|[1-9][0-9]{0,2}\.000)$`)

func (c *converter) convertScalar(text, kind string, at config.Path) any {
	bare := strings.TrimSpace(text)
	number, err := strconv.ParseFloat(bare, 64)
	isNumber := err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	switch kind {
	case "boolean":
		var truth bool
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(bare)}).Decode(&truth) != nil || bare == "" {
			c.errs.Addf(at, "found %s; write true or false", usertext.Quote(text))
		}
		return truth
	case "number":
		if !isNumber {
			c.errs.Addf(at, "found %s; write a number such as 0.5", usertext.Quote(text))
		}
		return number
	case "integer":
		whole, err := strconv.ParseInt(bare, 0, 64)
		// Programs that know only floats write 3.0 and 1e+06.
		if err != nil && isNumber && number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			whole, err = int64(number), nil
		}
		if err != nil || ambiguous.MatchString(bare) {
			c.errs.Addf(at, "found %s; write a whole number, in digits only and with no leading zero", usertext.Quote(text))
		}
		return whole
	default:
		return text
	}
}
