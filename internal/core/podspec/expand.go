package podspec

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"
)

// The kernel's limits on what a process starts with. They also stop variables
// that each name the one before twice from filling the memory.
const (
	// MaxWord is for one argument or variable.
	MaxWord = 128 << 10
	// MaxWords is for all arguments, and for all variables.
	MaxWords = 2 << 20
)

// Expand replaces $(NAME) as the kubelet does. It gives up, and reports false, if that makes the word grow beyond most bytes.
func Expand(word string, env map[string]string, most int) (string, bool) {
	lookUp := expansion.MappingFuncFor(env)
	size, limit := len(word), max(most, len(word))
	expanded := expansion.Expand(word, func(name string) string {
		value := lookUp(name)
		size += len(value) - len("$()") - len(name)
		if size > limit+len(word) {
			// No later reference can make it short enough again.
			return ""
		}
		return value
	})
	if size > limit {
		return "", false
	}
	return expanded, true
}

func expandAll(words []string, env map[string]string) (expanded []string, fits bool) {
	room := MaxWords
	for _, word := range words {
		word, fits = Expand(word, env, min(room, MaxWord))
		if !fits {
			return nil, false
		}
		room -= len(word)
		expanded = append(expanded, word)
	}
	return expanded, true
}

// References returns the NAME of each $(NAME) in a word.
func References(word string) (names []string) {
	expansion.Expand(word, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// ExpandsEnv reports whether the value of a variable may refer to another.
func (c *Container) ExpandsEnv() bool {
	return slices.ContainsFunc(c.Env, func(e v1.EnvVar) bool { return strings.Contains(e.Value, "$(") })
}
