package podenv

import (
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// maxPath is the longest path that Linux takes.
const maxPath = 4096

// VolumePath returns where on its node a kubelet keeps a volume of a pod.
func VolumePath(pod *podspec.Pod, v *podspec.Volume) string {
	plugin := "csi"
	switch {
	case v.HostPath != nil:
		return v.HostPath.Path
	case v.EmptyDir != nil:
		plugin = "empty-dir"
	case v.ConfigMap != nil:
		plugin = "configmap"
	case v.Secret != nil:
		plugin = "secret"
	case v.DownwardAPI != nil:
		plugin = "downward-api"
	case v.Projected != nil:
		plugin = "projected"
	}
	return path.Join("/var/lib/kubelet/pods", string(pod.UID), "volumes/kubernetes.io~"+plugin, pod.VolumeName(v.Name))
}

// SubPath returns the part of its volume that a mount shows, or "" for all of it.
func SubPath(mount v1.VolumeMount, env map[string]string) string {
	if mount.SubPath == "" && mount.SubPathExpr == "" {
		return ""
	}
	// CheckSubPaths has refused one that is too long.
	expanded, _ := podspec.Expand(mount.SubPathExpr, env, maxPath)
	return path.Join("/", mount.SubPath+expanded)[1:]
}

// CheckSubPaths returns the kubelet's CreateContainerConfigError message for a subPathExpr that cannot be used.
func (s *Scope) CheckSubPaths(c *podspec.Container, env map[string]string) error {
	// What was not read may well have the variable.
	sure := !c.ReadsEnvFile() && !slices.ContainsFunc(c.EnvRefs, func(ref int) bool { return s.objectAt(ref).Unknown })
	for _, mount := range c.VolumeMounts {
		missing := slices.DeleteFunc(podspec.References(mount.SubPathExpr), func(name string) bool { return env[name] != "" })
		slices.Sort(missing)
		subPath, fits := podspec.Expand(mount.SubPathExpr, env, maxPath)
		switch {
		case len(missing) > 0 && !sure:
		case len(missing) > 0:
			return fmt.Errorf("missing value for %s", strings.Join(slices.Compact(missing), ", "))
		case !fits:
			return fmt.Errorf("failed to prepare subPath for volumeMount %q of container %q: file name too long", mount.Name, c.Name)
		case path.IsAbs(subPath):
			return fmt.Errorf("error SubPath `%s` must not be an absolute path", subPath)
		case slices.Contains(strings.Split(subPath, "/"), ".."):
			return fmt.Errorf("unable to provision SubPath `%s`: must not contain '..'", subPath)
		}
	}
	return nil
}
