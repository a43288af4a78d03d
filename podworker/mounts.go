package podworker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

// This file has the reasons for which a kubelet refuses a volume, as far as they need no real host.

// unprocessable says why the volume manager cannot tell what a volume is, or returns "".
// It mirrors createVolumeSpec in pkg/kubelet/volumemanager/populator/desired_state_of_world_populator.go.
func (w *Worker) unprocessable(v *podspec.Volume) string {
	const noPlugin = "failed to get Plugin from volumeSpec for volume %q err=no volume plugin matched"
	pod, object := w.rt.Spec, w.claimOf(v)
	switch {
	case v.Unsupported():
		return fmt.Sprintf(noPlugin, v.Name)
	case object == nil:
		return ""
	case object.Problem != "" && w.rt.Template.Refs[v.Refs[0]].Kind == podspec.VolumeClaim:
		return fmt.Sprintf("error processing PVC %s/%s: %s", pod.Namespace, pod.RefName(v.Refs[0]), object.Problem)
	case object.Disk == nil:
		return object.Problem
	}
	disk := object.Disk
	mounted, mapped := w.usesOf(v)
	switch {
	case v.Ephemeral != nil && disk.Controller != pod.UID:
		return fmt.Sprintf("PVC %[1]s/%[2]s was not created for pod %[1]s/%[3]s (pod is not owner)", pod.Namespace, pod.RefName(v.Refs[0]), pod.Name)
	case mounted && disk.Mode == v1.PersistentVolumeBlock:
		return fmt.Sprintf("volume %s has volumeMode %s, but is specified in volumeMounts", v.Name, disk.Mode)
	case mapped && disk.Mode == v1.PersistentVolumeFilesystem:
		return fmt.Sprintf("volume %s has volumeMode %s, but is specified in volumeDevices", v.Name, disk.Mode)
	case disk.Unsupported:
		return fmt.Sprintf(noPlugin, disk.Name)
	default:
		return ""
	}
}

// usesOf reports whether some container has the volume as a directory, and whether some has it as a device.
func (w *Worker) usesOf(v *podspec.Volume) (mounted, mapped bool) {
	for i := range w.rt.Template.Containers {
		c := &w.rt.Template.Containers[i]
		mounted = mounted || slices.ContainsFunc(c.VolumeMounts, func(m v1.VolumeMount) bool { return m.Name == v.Name })
		mapped = mapped || slices.ContainsFunc(c.VolumeDevices, func(d v1.VolumeDevice) bool { return d.Name == v.Name })
	}
	return mounted, mapped
}

// setUp is the work of the plugin of a volume that is no Disk.
func (w *Worker) setUp(v *podspec.Volume) error {
	switch {
	case v.GitRepo != nil:
		return errors.New("git-repo volume plugin has been disabled; if necessary, it may be re-enabled by enabling the feature-gate `GitRepoVolumeDriver`")
	case v.EmptyDir != nil:
		return checkMedium(v.EmptyDir.Medium, w.rt.Template)
	case v.HostPath != nil:
		return w.rt.SetUpHostPath(v, v.HostPath)
	case v.Projections == nil || !w.profile().LookUps:
		return nil
	}
	files, err := w.rt.Scope().Files(v)
	if err != nil {
		return err
	}
	return cmp.Or(checkPaths(files), w.checkRoom(v, files))
}

// checkMedium refuses an emptyDir of an unknown medium, or of huge pages that the pod has not asked for.
// It mirrors getPageSizeMountOption in pkg/volume/emptydir/empty_dir.go.
func checkMedium(medium v1.StorageMedium, t *podspec.Template) error {
	text, sized := strings.CutPrefix(string(medium), string(v1.StorageMediumHugePagesPrefix))
	switch {
	case medium == v1.StorageMediumDefault, medium == v1.StorageMediumMemory:
		return nil
	case !sized && medium != v1.StorageMediumHugePages:
		return fmt.Errorf("unknown storage medium %q", medium)
	}
	var wanted resource.Quantity
	if sized {
		var err error
		wanted, err = resource.ParseQuantity(text)
		if err != nil {
			return err
		}
	}
	matches := 0
	for name := range t.Effective.Requests {
		text, huge := strings.CutPrefix(string(name), v1.ResourceHugePagesPrefix)
		size, err := resource.ParseQuantity(text)
		if huge && err == nil && (!sized || size.Equal(wanted)) {
			matches++
		}
	}
	switch {
	case matches == 0:
		return fmt.Errorf("medium %s: hugePages storage requested, but there is no resource request for huge pages", medium)
	case matches > 1 && !sized:
		return fmt.Errorf("medium: %s can't be used if container requests multiple huge page sizes", medium)
	default:
		return nil
	}
}

// checkPaths has the limits that the API server's validation lacks.
// It mirrors validatePath in pkg/volume/util/atomic_writer.go.
func checkPaths(files []shell.File) error {
	const maxPath, maxName = 4096, 255
	for _, f := range files {
		if len(f.Path) > maxPath {
			return fmt.Errorf("invalid path: must be less than or equal to %d characters", maxPath)
		}
		for name := range strings.SplitSeq(f.Path, "/") {
			if len(name) > maxName {
				return fmt.Errorf("invalid path: filenames must be less than or equal to %d characters", maxName)
			}
		}
	}
	return nil
}

// checkRoom refuses files that do not fit in their tmpfs, which is as large as the pod's memory limit. Only a ConfigMap's are on disk.
// It mirrors calculateEmptyDirMemorySize in pkg/volume/emptydir/empty_dir.go.
func (w *Worker) checkRoom(v *podspec.Volume, files []shell.File) error {
	limit := w.rt.Template.MemoryLimit
	if limit <= 0 || v.ConfigMap != nil {
		return nil
	}
	free := shell.Pages(limit)
	for _, f := range files {
		free -= shell.Pages(int64(len(f.Data)))
		if free < 0 {
			// The directory's name holds a time, which would make each try an event of its own.
			return fmt.Errorf("write %s/..data/%s: no space left on device", podenv.VolumePath(w.rt.Spec, v), f.Path)
		}
	}
	return nil
}

// mountDisk mounts or maps a Disk that has been attached. If that fails, it returns the step that did, and why.
// It mirrors GenerateMountVolumeFunc in pkg/volume/util/operationexecutor/operation_generator.go.
func (w *Worker) mountDisk(v *podspec.Volume, disk *podspec.Disk) (step string, _ error) {
	volume := &v1.PersistentVolume{Spec: v1.PersistentVolumeSpec{NodeAffinity: disk.NodeAffinity}}
	if err := storagehelpers.CheckNodeAffinity(volume, w.host.NodeLabels()); err != nil {
		return "NodeAffinity check", err
	}
	block := disk.Mode == v1.PersistentVolumeBlock
	step = "SetUp"
	if block {
		step = "SetUpDevice"
	}
	switch {
	case disk.SinglePod && w.host.MountedByOther(disk.Name):
		return step, errors.New("volume uses the ReadWriteOncePod access mode and is already in use by another pod")
	case block:
		return "", nil
	case disk.HostPath != nil && disk.MountOptions:
		return "MountOptionSupport check", errors.New("mount options are not supported for this volume type")
	case disk.HostPath != nil:
		return step, w.rt.SetUpHostPath(v, disk.HostPath)
	case disk.Refusal != "":
		return step, errors.New(disk.Refusal)
	default:
		return "", nil
	}
}

// mountDisks reports whether all could be mounted. It has told of those that could not.
func (w *Worker) mountDisks() (mounted bool) {
	mounted = true
	for i := range w.rt.Template.Volumes {
		v := &w.rt.Template.Volumes[i]
		disk := w.rt.DiskOf(v)
		if disk == nil {
			continue
		}
		step, err := w.mountDisk(v, disk)
		if err == nil {
			continue
		}
		mounted = false
		reason, operation := "FailedMount", "MountVolume"
		if disk.Mode == v1.PersistentVolumeBlock {
			operation = "MapVolume"
		}
		if step == "SetUpDevice" {
			reason = "FailedMapVolume"
		}
		w.warn(nil, reason, fmt.Sprintf("%s.%s failed for volume %q : %v", operation, step, disk.Name, err))
	}
	return mounted
}

// HasMounted reports whether the pod has the Disk of that name mounted.
func (w *Worker) HasMounted(name string) bool {
	if !w.mounted || w.state == finished {
		return false
	}
	for i := range w.rt.Template.Volumes {
		if disk := w.rt.DiskOf(&w.rt.Template.Volumes[i]); disk != nil && disk.Name == name {
			return true
		}
	}
	return false
}
