package behavior

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// objectPattern is an object's name, or a pattern for it.
var objectPattern = spelling{regexp.MustCompile(`^[a-z0-9.*?-]+$`), 253}

// parseObjects reads "true", "false", or a list such as "tls, secret/*-cert".
// The patterns that it returns are for "KIND/NAME".
func parseObjects(text string) (*value, error) {
	switch strings.ToLower(text) {
	case "true":
		text = "*"
	case "false":
		return &value{}, nil
	}
	v := &value{}
	for entry := range strings.SplitSeq(text, ",") {
		entry = strings.TrimSpace(entry)
		kind, name, hasKind := strings.Cut(entry, "/")
		if !hasKind {
			kind, name = "*", entry
		}
		known := !hasKind || kind == "secret" || kind == "configmap"
		if !known || !objectPattern.allows(name) {
			return nil, fmt.Errorf("%s names no object; write true for all, or a list such as tls, secret/*-cert, configmap/ca", usertext.Quote(entry))
		}
		pattern, err := compilePattern(kind+"/"+name, imagePattern)
		if err != nil {
			return nil, err
		}
		v.objects = append(v.objects, pattern)
	}
	return v, nil
}

// Assumes reports whether a missing "secret" or "configmap" is taken to exist.
// A pod's containers share its volumes, so what is said of one holds for all.
func (p *Pod) Assumes(kind, name string) bool {
	if p == nil {
		return false
	}
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(kind + "/" + name) }
	return slices.ContainsFunc(p.containers, func(c Container) bool {
		a := c.settings[assumeObjects]
		return a != nil && slices.ContainsFunc(a.value.objects, matches)
	})
}
