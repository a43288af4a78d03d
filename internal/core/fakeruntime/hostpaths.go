package fakeruntime

import (
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

// A real node's files are unknown, so a hostPath is taken to be what its type asks for. The exceptions are the few paths
// that every node has, and its directories for temporary files, which hold nothing but what pods have put there.

var (
	temporaryDirs = []string{"/tmp", "/var/tmp"}
	systemDirs    = []string{"/", "/dev", "/etc", "/proc", "/run", "/sys", "/tmp", "/usr", "/var", "/var/lib", "/var/log", "/var/tmp"}
)

// fileType is the type of what lies at a path, in the kubelet's words.
type fileType string

const (
	unknownType fileType = ""
	missing     fileType = "missing"
	directory   fileType = "Directory"
	plainFile   fileType = "File"
)

// scratch is what pods' mounts have done to a node's temporary directories.
type scratch struct {
	// made has what mounts have created, and open the directories in which a pod could write anything.
	made map[string]fileType
	open []string
}

// maxScratch bounds a scratch. Beyond it, all is unknown.
const maxScratch = 256

func (r *Runtime) typeAt(name string) fileType {
	s := ptr.Deref(r.scratch, scratch{})
	switch {
	case slices.Contains(systemDirs, name):
		return directory
	case name == shell.HostsFile:
		return plainFile
	case !shell.WithinAny(name, temporaryDirs...), r.DiskLost, shell.WithinAny(path.Dir(name), s.open...):
		return unknownType
	case s.made[name] != unknownType:
		return s.made[name]
	default:
		return missing
	}
}

// SetUpHostPath checks the type of what a volume finds on the node, and makes it if the type says so.
// It mirrors checkTypeInternal in pkg/volume/hostpath/host_path.go.
func (p *Pod) SetUpHostPath(v *podspec.Volume, source *v1.HostPathVolumeSource) error {
	r := p.runtime
	name, kind := path.Join("/", source.Path), ptr.Deref(source.Type, v1.HostPathUnset)
	found := r.typeAt(name)
	if found == missing {
		switch kind {
		case v1.HostPathUnset, v1.HostPathDirectoryOrCreate:
			// Without a type it is the container runtime that makes the directory.
			found = directory
			r.noteMade(name, found)
		case v1.HostPathFileOrCreate:
			if r.typeAt(path.Dir(name)) == missing {
				return fmt.Errorf("open %s: no such file or directory", source.Path)
			}
			found = plainFile
			r.noteMade(name, found)
		}
	}
	if err := checkType(source.Path, kind, found); err != nil {
		return err
	}
	if found != plainFile && p.writesTo(v) {
		r.noteOpen(name)
	}
	return nil
}

func checkType(name string, kind v1.HostPathType, found fileType) error {
	wanted := fileType(strings.TrimSuffix(string(kind), "OrCreate"))
	if kind == v1.HostPathUnset || found == unknownType || found == wanted {
		return nil
	}
	noun := strings.ToLower(string(wanted))
	switch kind {
	case v1.HostPathSocket:
		noun = "socket file"
	case v1.HostPathCharDev:
		noun = "character device"
	case v1.HostPathBlockDev:
		noun = "block device"
	}
	if found == missing {
		return fmt.Errorf("hostPath type check failed, %[1]s is not a %[2]s, unable to determine its type: path %[1]q does not exist", name, noun)
	}
	return fmt.Errorf("hostPath type check failed: %s is not a %s, it's a %s", name, noun, found)
}

// writesTo reports whether some container can change a volume. The kubelet itself makes a subPath.
func (p *Pod) writesTo(v *podspec.Volume) bool {
	for i := range p.Template.Containers {
		for _, m := range p.Template.Containers[i].VolumeMounts {
			if m.Name == v.Name && (!m.ReadOnly || m.SubPath != "" || m.SubPathExpr != "") {
				return true
			}
		}
	}
	return false
}

func (r *Runtime) useScratch() *scratch {
	if r.scratch == nil {
		r.scratch = &scratch{made: map[string]fileType{}}
	}
	if len(r.scratch.made)+len(r.scratch.open) >= maxScratch {
		r.scratch = &scratch{made: map[string]fileType{}, open: []string{"/"}}
	}
	return r.scratch
}

func (r *Runtime) noteMade(name string, kind fileType) {
	for ; r.typeAt(name) == missing; name = path.Dir(name) {
		r.useScratch().made[name] = kind
		kind = directory
	}
}

func (r *Runtime) noteOpen(name string) {
	matters := shell.WithinAny(name, temporaryDirs...) || name == "/" || name == "/var"
	if matters && (r.scratch == nil || !shell.WithinAny(name, r.scratch.open...)) {
		s := r.useScratch()
		s.open = append(s.open, name)
	}
}
