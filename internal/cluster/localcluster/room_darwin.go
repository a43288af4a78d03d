package localcluster

import "golang.org/x/sys/unix"

func physicalMemory() (bytes int64, known bool) {
	size, err := unix.SysctlUint64("hw.memsize")
	return int64(size), err == nil
}
