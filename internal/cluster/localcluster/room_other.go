//go:build !darwin

package localcluster

func physicalMemory() (bytes int64, known bool) { return 0, false }
