//go:build !linux

package scale

import "github.com/prometheus/procfs"

func cpuModel(procfs.FS) string { return "" }
