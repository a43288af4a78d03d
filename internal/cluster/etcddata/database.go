package etcddata

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"
)

// Seal is a checksum of the database at one moment. The database has none of its own for values.
type Seal struct {
	// Transaction and Index name the moment: they are the database's last
	// transaction, and the last entry of the log that it has applied.
	Transaction int    `json:"transaction"`
	Index       uint64 `json:"index"`
	// Checksum is the CRC-32 of all keys and values.
	Checksum uint32 `json:"checksum"`
}

// brokenBy is false for a seal of another moment, since the database may have been run or replaced since.
func (s Seal) brokenBy(now Seal) bool {
	return s.Transaction == now.Transaction && s.Index == now.Index && s.Checksum != now.Checksum && s != Seal{}
}

// Seal returns the seal of the database as it is now.
func (f Files) Seal() (Seal, error) {
	database, err := readDatabase(f.Database())
	return database.seal, err
}

// database is what a reading of the whole file has shown.
type database struct {
	seal    Seal
	hasKeys bool
}

func readDatabase(path string) (database, error) {
	var d database
	err := present(path)
	if err != nil {
		return d, err
	}
	err = guarded(func() error {
		db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
		if err != nil {
			return err
		}
		defer func() { _ = db.Close() }() // Nothing was written.
		return db.View(d.read)
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return d, fmt.Errorf("another program has %q open; stop that first", path)
	}
	if err != nil {
		return d, asDamage(path, err)
	}
	return d, nil
}

// read visits every page that is in use. bbolt's own Check cannot be used,
// because it panics in a goroutine of its own.
func (d *database) read(tx *bbolt.Tx) error {
	d.seal.Transaction = tx.ID()
	return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
		if bucket == nil {
			return errors.New("its list of buckets is unreadable")
		}
		var previous []byte
		return bucket.ForEach(func(key, value []byte) error {
			// This also ends a walk that damage has sent round in a circle.
			if bytes.Compare(previous, key) >= 0 {
				return errors.New("its keys are out of order")
			}
			previous = key
			return d.readRecord(name, key, value)
		})
	})
}

func (d *database) readRecord(bucket, key, value []byte) error {
	d.seal.Checksum = crc32.Update(d.seal.Checksum, crc32.IEEETable, key)
	d.seal.Checksum = crc32.Update(d.seal.Checksum, crc32.IEEETable, value)
	switch {
	case bytes.Equal(bucket, schema.Meta.Name()) && bytes.Equal(key, schema.MetaConsistentIndexKeyName):
		d.seal.Index = binary.BigEndian.Uint64(value)
	case bytes.Equal(bucket, schema.Key.Name()):
		d.hasKeys = true
		var record mvccpb.KeyValue
		err := proto.Unmarshal(value, &record)
		if err != nil || len(record.Key) == 0 {
			return errors.New("one of its records is unreadable")
		}
	}
	return nil
}
