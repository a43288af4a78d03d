package localcluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Size is how much a cluster holds.
type Size struct {
	Objects int64
	// Bytes is the sum of the objects' sizes as etcd stores them.
	Bytes int64
}

// Memory estimates what all components need together, in bytes. The factors are
// fitted to the runs in docs/performance.md.
func (s Size) Memory() int64 {
	const empty, perObject, perByte = 1400 << 20, 20 << 10, 19
	return empty + s.Objects*perObject + s.Bytes*perByte
}

// Disk estimates what etcd's log and database need, in bytes.
func (s Size) Disk() int64 {
	const empty, perByte = 200 << 20, 3
	return empty + s.Bytes*perByte
}

// NoMemoryError refuses a cluster that is too large for the machine.
type NoMemoryError struct {
	Size Size
	Free int64
}

func (e *NoMemoryError) Error() string {
	return fmt.Sprintf("a cluster of %d objects needs about %s of memory, and %s is available; make it smaller, or use a larger machine",
		e.Size.Objects, GiB(e.Size.Memory()), GiB(e.Free))
}

// Reserve fails if a cluster of that size cannot fit in the memory and on the
// disk that are free now. What the system does not tell is taken to be enough.
func (f *Filling) Reserve(size Size) error {
	if free, known := FreeMemory(); known && size.Memory() > free {
		return &NoMemoryError{Size: size, Free: free}
	}
	return checkDisk(f.cluster.folder.dir, uint64(size.Disk()))
}

// GiB writes a number of bytes for people.
func GiB(bytes int64) string { return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30)) }

// FreeMemory is the machine's available memory, or the limit of a container if that is less.
func FreeMemory() (bytes int64, known bool) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return physicalMemory()
	}
	memory, err := proc.Meminfo()
	if err != nil || memory.MemAvailableBytes == nil {
		return physicalMemory()
	}
	bytes = int64(*memory.MemAvailableBytes)
	for _, file := range cgroupLimitFiles(proc) {
		// A group with no limit has no such file, or "max" in it.
		text, _ := os.ReadFile(file)
		limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		if err == nil {
			bytes = min(bytes, limit)
		}
	}
	return bytes, true
}

// cgroupLimitFiles names the memory limits of this process's control group and
// of its ancestors, in both versions of control groups.
func cgroupLimitFiles(proc procfs.FS) (files []string) {
	self, err := proc.Self()
	if err != nil {
		return nil
	}
	groups, _ := self.Cgroups() // Without them there is no limit to find.
	for _, group := range groups {
		for dir := filepath.Join("/", group.Path); ; dir = filepath.Dir(dir) {
			switch {
			case group.HierarchyID == 0:
				files = append(files, filepath.Join("/sys/fs/cgroup", dir, "memory.max"))
			case slices.Contains(group.Controllers, "memory"):
				files = append(files, filepath.Join("/sys/fs/cgroup/memory", dir, "memory.limit_in_bytes"))
			}
			if dir == "/" {
				break
			}
		}
	}
	return files
}
