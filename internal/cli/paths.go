package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// expandHome does what no shell does for --flag=~/file, or for a container's arguments.
func expandHome(path string) string {
	rest, fromHome := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); fromHome && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

// configPaths takes KWOK's list with commas, unless a file has that very name.
func configPaths(values []string) (paths []string) {
	// An empty --config takes back those before it.
	for slices.Contains(values, "") {
		values = values[1:]
	}
	for _, value := range values {
		list := []string{value}
		if _, err := os.Stat(expandHome(value)); err != nil {
			list = strings.Split(value, ",")
		}
		for _, path := range list {
			paths = append(paths, expandHome(path))
		}
	}
	return paths
}
