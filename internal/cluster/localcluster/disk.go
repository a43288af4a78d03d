package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
)

const (
	mebibyte = 1 << 20
	// walSegment is the size of one file of etcd's log. etcd reserves each whole, and one ahead.
	walSegment = 64 * mebibyte
	// diskReserve is the free space below which a running cluster stops, while it still can in good order.
	diskReserve = 16 * mebibyte
)

// DiskFullError reports that the cluster has no room for its files.
type DiskFullError struct {
	// Dir is a folder on that disk.
	Dir string
	// Detail says how it showed.
	Detail string
	// unmade is true if the cluster was being filled, and what it had is gone.
	unmade bool
}

func (e *DiskFullError) Error() string {
	advice := "Nothing was deleted; free some space, or move the folder to a larger disk, and start again"
	if e.unmade {
		advice = "No cluster was made; free some space, or choose a folder on a larger disk, and give the same command again"
	}
	return fmt.Sprintf("the disk that holds %q is full: %s. %s", e.Dir, e.Detail, advice)
}

// checkDisk returns a *DiskFullError unless the disk of dir has that many bytes free.
func checkDisk(dir string, need uint64) error {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	if err != nil || disk.Blocks == 0 {
		return nil // Some file systems do not tell.
	}
	free := disk.Bavail * uint64(disk.Bsize)
	if free < need {
		return &DiskFullError{Dir: dir, Detail: fmt.Sprintf("%d MiB are free, and the cluster needs at least %d", free/mebibyte, need/mebibyte)}
	}
	if disk.Files > 0 && disk.Ffree == 0 {
		return &DiskFullError{Dir: dir, Detail: "it has no inode left for another file"}
	}
	return nil
}

// spaceToStart is what etcd reserves as it starts, and some room to work in.
func (f *folder) spaceToStart() uint64 {
	if f.state.Initialized {
		return walSegment + 2*diskReserve
	}
	return 2*walSegment + 2*diskReserve
}

// isDiskFull goes by the error's text, so that it also understands the log of a component that died.
func isDiskFull(err error) bool {
	return strings.Contains(err.Error(), syscall.ENOSPC.Error()) || strings.Contains(err.Error(), syscall.EDQUOT.Error())
}

// blameDisk returns a *DiskFullError in place of a failure that a full disk has caused.
func blameDisk(dir string, err error) error {
	var death *DeathError
	died := errors.As(err, &death)
	_, blamed := errors.AsType[*DiskFullError](err)
	switch {
	case blamed:
		return err
	case died && isDiskFull(err):
		return &DiskFullError{Dir: dir, Detail: string(death.Component) + " could not write"}
	case isDiskFull(err):
		return &DiskFullError{Dir: dir, Detail: err.Error()}
	case died:
		// With no room for its log either, it could not say why.
		return cmp.Or(checkDisk(dir, diskReserve), err)
	}
	return err
}

// tendDisk keeps the logs within their limit, and fails if the disk is about to be full.
func (c *Cluster) tendDisk(context.Context) error {
	for _, component := range allComponents {
		_ = limitLog(c.LogFile(component), logLimit) // If it is for want of space, the next check says so.
	}
	return checkDisk(c.folder.dir, diskReserve)
}
