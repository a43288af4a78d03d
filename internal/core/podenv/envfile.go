package podenv

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

// EmptyDirs shows what a pod's containers have written to its emptyDir volumes.
type EmptyDirs interface {
	// ReadFile returns a file's content, if it exists.
	ReadFile(volume, name string) (content string, exists bool)
	// Uncertain reports whether a volume may hold more than ReadFile shows, by the time that a container starts.
	Uncertain(volume string, container int) bool
}

var errEnvFile = errors.New("couldn't parse env file")

func (s *Scope) fileKey(container int, ref *v1.FileKeySelector) (string, bool, error) {
	volume := slices.IndexFunc(s.Template.Volumes, func(v podspec.Volume) bool { return v.Name == ref.VolumeName })
	if volume < 0 {
		return "", false, fmt.Errorf("cannot find the volume %q referenced by FileKeyRef", ref.VolumeName)
	}
	value, err := "", errEnvFile
	if content, exists := s.EmptyDirs.ReadFile(ref.VolumeName, ref.Path); exists {
		value, err = envFileValue(content, ref.Key)
	}
	switch {
	case value != "":
		return value, true, nil
	case err == nil && isSet(ref.Optional):
		return "", false, nil
	case s.EmptyDirs.Uncertain(ref.VolumeName, container):
		return shell.UnknownValue, true, nil
	case err != nil:
		return "", false, err
	}
	onNode := path.Join(VolumePath(s.Pod, &s.Template.Volumes[volume]), ref.Path)
	return "", false, fmt.Errorf("environment variable key %q not found in file %q", ref.Key, onNode)
}

// envEntry is a blank line, a comment, or NAME='value'. As in a shell, a space after the "=" means no value.
// The kubelet's own parser takes only a path on the host.
var envEntry = regexp.MustCompile(`\A[ \t]*(?:#.*|([^=\n]*[^=\n \t])=(?:[ \t].*|'([^']*)'[ \t]*(?:#.*)?))?(?:\n|\z)`)

// envFileValue returns the first value of key, or "". Nothing after that entry is checked.
func envFileValue(content, key string) (string, error) {
	for rest := strings.ReplaceAll(content, "\r\n", "\n"); rest != ""; {
		entry := envEntry.FindStringSubmatch(rest)
		if entry == nil {
			return "", errEnvFile
		}
		if entry[1] == key {
			return entry[2], nil
		}
		rest = rest[len(entry[0]):]
	}
	return "", nil
}
