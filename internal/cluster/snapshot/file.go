// Package snapshot saves the objects of a local cluster in one file, and fills new clusters from it.
//
// The file is the line "kubeletsim-snapshot VERSION", a gzip stream of records, and
// the SHA-256 of both. A record is a varint and that many bytes. The first holds
// the Settings as JSON, and each further two a key and its value in etcd.
package snapshot

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/store"
)

const (
	// Prefix is how every snapshot starts.
	Prefix        = "kubeletsim-snapshot "
	formatVersion = 1
	// maxRecord is far above what etcd takes.
	maxRecord = 64 << 20
)

// Settings are what a cluster remembers of its simulator.
type Settings struct {
	// Flags are those of "up". They name no file.
	Flags []string `json:"flags,omitempty"`
	// Config takes their place for a cluster that had a config file.
	Config json.RawMessage   `json:"config,omitempty"`
	Twin   localcluster.Twin `json:"twin,omitzero"`
}

// writer writes a snapshot. Its errors stick, as those of the gzip.Writer do.
type writer struct {
	file   io.Writer
	sum    hash.Hash
	packer *gzip.Writer
}

func newWriter(file io.Writer, settings Settings) (*writer, error) {
	w := &writer{file: file, sum: sha256.New()}
	summed := io.MultiWriter(file, w.sum)
	if _, err := fmt.Fprintf(summed, "%s%d\n", Prefix, formatVersion); err != nil {
		return nil, err
	}
	w.packer, _ = gzip.NewWriterLevel(summed, gzip.BestSpeed) // The level is valid.
	encoded, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	return w, w.write(encoded)
}

func (w *writer) write(records ...[]byte) (err error) {
	for _, record := range records {
		_, _ = w.packer.Write(binary.AppendUvarint(nil, uint64(len(record))))
		_, err = w.packer.Write(record)
	}
	return err
}

func (w *writer) close() error {
	if err := w.packer.Close(); err != nil {
		return err
	}
	_, err := w.file.Write(w.sum.Sum(nil))
	return err
}

// Snapshot is a file that has been found whole.
type Snapshot struct {
	Settings Settings
	Size     localcluster.Size

	file   io.ReaderAt
	length int64
}

var errDamaged = errors.New("the snapshot is damaged or cut short; copy or save it again")

// Open reads a whole snapshot of that length, and checks it.
func Open(ctx context.Context, file io.ReaderAt, length int64) (*Snapshot, error) {
	s := &Snapshot{file: file, length: length}
	err := s.each(ctx, func(entry store.Entry) error {
		s.Size.Objects++
		s.Size.Bytes += int64(len(entry.Value))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// each also checks the file, which it can finish only after the last entry.
func (s *Snapshot) each(ctx context.Context, visit func(store.Entry) error) error {
	sum := sha256.New()
	summed := max(s.length-sha256.Size, 0)
	file := bufio.NewReaderSize(io.TeeReader(io.NewSectionReader(s.file, 0, summed), sum), 1<<16)
	var version int
	if _, err := fmt.Fscanf(file, Prefix+"%d\n", &version); err != nil {
		return errDamaged
	}
	if version > formatVersion {
		return fmt.Errorf("the snapshot has format version %d, and this build reads only up to %d; upgrade kubeletsim-cluster", version, formatVersion)
	}
	unpacker, err := gzip.NewReader(file)
	if err != nil {
		return errDamaged
	}
	records := bufio.NewReaderSize(unpacker, 1<<16)
	settings, err := readRecord(records)
	if err != nil || json.Unmarshal(settings, &s.Settings) != nil {
		return errDamaged
	}
	for ctx.Err() == nil {
		key, keyErr := readRecord(records)
		if errors.Is(keyErr, io.EOF) {
			return s.checkSum(sum, summed)
		}
		value, valueErr := readRecord(records)
		if keyErr != nil || valueErr != nil {
			return errDamaged
		}
		if err := visit(store.Entry{Key: string(key), Value: value}); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (s *Snapshot) checkSum(sum hash.Hash, at int64) error {
	stated, err := io.ReadAll(io.NewSectionReader(s.file, at, sha256.Size))
	if err != nil || !bytes.Equal(stated, sum.Sum(nil)) {
		return errDamaged
	}
	return nil
}

// readRecord returns io.EOF only between two records.
func readRecord(from *bufio.Reader) ([]byte, error) {
	length, err := binary.ReadUvarint(from)
	if err != nil {
		return nil, err
	}
	if length > maxRecord {
		return nil, errDamaged
	}
	record := make([]byte, length)
	if _, err := io.ReadFull(from, record); err != nil {
		return nil, errDamaged
	}
	return record, nil
}
