package etcddata

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/schema"
)

// Salvage gives a new member, whose files are to, a copy of the database. That
// member starts a log of its own, so the copy forgets the old member and its
// place in the old log, as it does in "etcdutl snapshot restore".
func (f Files) Salvage(to Files) error {
	err := copyFile(f.Database(), to.Database())
	if err != nil {
		return err
	}
	db, err := bbolt.Open(to.Database(), 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		members := schema.Members.Name()
		err := tx.DeleteBucket(members)
		if err != nil {
			return err
		}
		_, err = tx.CreateBucket(members)
		if err != nil {
			return err
		}
		return tx.Bucket(schema.Meta.Name()).Put(schema.MetaConsistentIndexKeyName, make([]byte, 8))
	})
	return errors.Join(err, db.Close())
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // It was only read.
	err = os.MkdirAll(filepath.Dir(to), 0o700)
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
