package scale

import "github.com/prometheus/procfs"

func cpuModel(proc procfs.FS) string {
	if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 {
		return cpus[0].ModelName
	}
	return ""
}
