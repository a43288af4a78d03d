package intercept

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	volumeutil "k8s.io/kubernetes/pkg/volume/util"

	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

// fileMode is that of every file, whatever the pod asks for: none is for other users, and none can be run.
const fileMode = 0o600

// mount is one of the container's volume mounts.
type mount struct {
	// path is clean and absolute.
	path, volume, subPath string
	// files is what was last written, by path in the mount. The path "." is a subPath that names a file.
	files map[string]volumeutil.FileProjection
}

func within(name, dir string) bool {
	_, inside := shell.Within(name, dir)
	return inside
}

// planMounts puts each mount after those that it lies in.
func (s *Session) planMounts(scope *podenv.Scope, container *podspec.Container) {
	for _, m := range container.VolumeMounts {
		planned := &mount{path: path.Join("/", m.MountPath), volume: m.Name, subPath: podenv.SubPath(m, s.env)}
		s.mounts = append(s.mounts, planned)
		volume := volumeOf(scope, planned)
		if volume.Projections == nil && volume.EmptyDir == nil {
			s.Note("volume %s is an empty folder; only ConfigMaps, Secrets, tokens and the downward API have content", m.Name)
		}
	}
	slices.SortStableFunc(s.mounts, func(a, b *mount) int { return strings.Compare(a.path, b.path) })
}

// volumeOf relies on the API server, which refuses a mount without a volume.
func volumeOf(scope *podenv.Scope, m *mount) *podspec.Volume {
	volumes := scope.Template.Volumes
	return &volumes[slices.IndexFunc(volumes, func(v podspec.Volume) bool { return v.Name == m.volume })]
}

// refresh brings every file up to date that it can.
func (s *Session) refresh(ctx context.Context) error {
	problems := []error{s.writeToken(ctx)}
	scope, _ := s.scope()
	for _, m := range s.mounts {
		// As with a kubelet, a subPath follows no update.
		if m.subPath != "" && s.started {
			continue
		}
		err := s.refreshMount(ctx, scope, m)
		if err != nil {
			problems = append(problems, fmt.Errorf("volume %s: %w", scope.Pod.VolumeName(m.volume), err))
		}
	}
	return errors.Join(problems...)
}

func (s *Session) refreshMount(ctx context.Context, scope *podenv.Scope, m *mount) error {
	files, err := s.content(ctx, scope, m)
	if err != nil || reflect.DeepEqual(files, m.files) {
		return err
	}
	err = writeFiles(s.onHost(m.path), files)
	if err == nil {
		m.files = files
	}
	return err
}

// content returns the files that a mount shows.
func (s *Session) content(ctx context.Context, scope *podenv.Scope, m *mount) (map[string]volumeutil.FileProjection, error) {
	volume := volumeOf(scope, m)
	refs := slices.Clone(volume.Refs)
	for i, source := range volume.Projections {
		if source.ServiceAccountToken != nil {
			refs = append(refs, scope.Template.SourceRef(volume, i))
		}
	}
	err := s.read(ctx, scope, refs)
	if err != nil {
		return nil, err
	}
	for _, source := range volume.Projections {
		if source.Secret != nil {
			s.standInForSecret(scope, source.Secret)
		}
	}
	all, err := scope.Files(volume)
	if err != nil {
		return nil, fmt.Errorf("%w; create what it lacks", err)
	}
	files := map[string]volumeutil.FileProjection{}
	for _, file := range all {
		name, err := filepath.Rel(path.Join("/", m.subPath), path.Join("/", file.Path))
		if err == nil && filepath.IsLocal(name) && !s.hidden(m, path.Join(m.path, name)) {
			files[name] = volumeutil.FileProjection{Data: file.Data, Mode: fileMode}
		}
	}
	return files, nil
}

// hidden reports whether another mount covers one of m's files.
func (s *Session) hidden(m *mount, file string) bool {
	return slices.ContainsFunc(s.mounts, func(other *mount) bool { return len(other.path) > len(m.path) && within(file, other.path) })
}

// writeFiles uses the kubelet's own writer, so a program that watches the folder sees an update as it would in a pod.
func writeFiles(target string, files map[string]volumeutil.FileProjection) error {
	single, isFile := files["."]
	if isFile {
		err := os.MkdirAll(filepath.Dir(target), 0o700)
		if err != nil {
			return err
		}
		return os.WriteFile(target, single.Data, fileMode)
	}
	err := os.MkdirAll(target, 0o700)
	if err != nil {
		return err
	}
	// A folder that has never had a file, such as an emptyDir, stays truly empty.
	_, err = os.Lstat(filepath.Join(target, "..data"))
	if len(files) == 0 && err != nil {
		return nil
	}
	writer, err := volumeutil.NewAtomicWriter(target, "intercept")
	if err != nil {
		return err
	}
	return writer.Write(files, nil)
}

// relocate moves a value into the folder, if it is a path in or above a mount, or a flag with such a path.
func (s *Session) relocate(value string) string {
	flag, name, joined := strings.Cut(value, "=")
	if joined && strings.HasPrefix(flag, "-") && path.IsAbs(name) {
		return flag + "=" + s.relocate(name)
	}
	clean := path.Clean(value)
	mounted := slices.ContainsFunc(s.mounts, func(m *mount) bool { return m.path != "/" && (within(clean, m.path) || within(m.path, clean)) })
	if !path.IsAbs(value) || clean == "/" || !mounted {
		return value
	}
	if strings.HasSuffix(value, "/") {
		return s.onHost(clean) + "/"
	}
	return s.onHost(clean)
}
