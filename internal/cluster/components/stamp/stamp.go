// Package stamp gives the compiled-in Kubernetes components their version.
//
// Kubernetes' own build sets it with -ldflags, which "go install" cannot pass,
// so this package reads it from the binary's list of modules.
//
// It is a package of its own for the order of initialisation: of the packages
// that are ready, Go takes the first by import path. So this one runs right
// after component-base/version, before any other in k8s.io can read the version.
// It must import nothing that would delay it.
package stamp

import (
	"runtime/debug"
	"strings"
	_ "unsafe" // for go:linkname

	"k8s.io/component-base/version"
)

//go:linkname gitVersion k8s.io/component-base/version.gitVersion
var gitVersion string

//go:linkname gitMajor k8s.io/component-base/version.gitMajor
var gitMajor string

//go:linkname gitMinor k8s.io/component-base/version.gitMinor
var gitMinor string

//go:linkname gitCommit k8s.io/component-base/version.gitCommit
var gitCommit string

func init() {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return
	}
	for _, module := range info.Deps {
		parts := strings.SplitN(strings.TrimPrefix(module.Version, "v"), ".", 3)
		if module.Path != "k8s.io/kubernetes" || len(parts) != 3 {
			continue
		}
		gitVersion, gitMajor, gitMinor = module.Version, parts[0], parts[1]
		gitCommit = "" // A module does not record it, and the default is a template.
		if err := version.SetDynamicVersion(gitVersion); err != nil {
			panic(err) // It accepts whatever equals gitVersion.
		}
	}
}
