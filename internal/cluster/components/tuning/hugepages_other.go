//go:build !linux

package tuning

func preferHugePages(int64) {}
