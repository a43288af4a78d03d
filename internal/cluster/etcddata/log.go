package etcddata

import (
	"errors"

	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.uber.org/zap"
)

// extent is the part of the write-ahead log that etcd would replay: the entries after snapshot, up to last.
type extent struct {
	snapshot, last uint64
}

// readLog reads the log as etcd's bootstrap does. A last record that a kill has torn is no damage, for etcd mends it.
func readLog(dir string) (extent, error) {
	var e extent
	err := present(dir)
	if err != nil {
		return e, err
	}
	if !wal.Exist(dir) {
		return e, &Damage{Path: dir, Problem: "has lost the files of its write-ahead log"}
	}
	err = guarded(func() error {
		snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), dir)
		if err != nil {
			return err
		}
		if len(snapshots) == 0 {
			return errors.New("the start of this write-ahead log is lost")
		}
		return e.read(dir, snapshots[len(snapshots)-1])
	})
	if err != nil {
		return e, asDamage(dir, err)
	}
	return e, nil
}

func (e *extent) read(dir string, from *walpb.Snapshot) error {
	log, err := wal.OpenForRead(zap.NewNop(), dir, from)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // Nothing was written.
	_, _, entries, err := log.ReadAll()
	e.snapshot = from.GetIndex()
	e.last = e.snapshot + uint64(len(entries))
	return err
}
