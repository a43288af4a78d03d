package podenv

import (
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// SubPath returns the part of its volume that a mount shows, or "" for all of it.
func SubPath(mount v1.VolumeMount, env map[string]string) string {
	if mount.SubPath == "" && mount.SubPathExpr == "" {
		return ""
	}
	return path.Join("/", mount.SubPath+podspec.Expand(mount.SubPathExpr, env))[1:]
}

// CheckSubPaths returns the kubelet's CreateContainerConfigError message for a subPathExpr that cannot be used.
func (s *Scope) CheckSubPaths(c *podspec.Container, env map[string]string) error {
	// What was not read may well have the variable.
	sure := !c.ReadsEnvFile() && !slices.ContainsFunc(c.EnvRefs, func(ref int) bool { return s.objectAt(ref).Unknown })
	for _, mount := range c.VolumeMounts {
		var missing []string
		expansion.Expand(mount.SubPathExpr, func(name string) string {
			if env[name] == "" {
				missing = append(missing, name)
			}
			return ""
		})
		slices.Sort(missing)
		switch subPath := podspec.Expand(mount.SubPathExpr, env); {
		case missing != nil && !sure:
		case missing != nil:
			return fmt.Errorf("missing value for %s", strings.Join(slices.Compact(missing), ", "))
		case path.IsAbs(subPath):
			return fmt.Errorf("error SubPath `%s` must not be an absolute path", subPath)
		case slices.Contains(strings.Split(subPath, "/"), ".."):
			return fmt.Errorf("unable to provision SubPath `%s`: must not contain '..'", subPath)
		}
	}
	return nil
}
