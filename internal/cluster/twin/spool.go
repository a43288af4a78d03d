package twin

import (
	"bufio"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
)

// spool keeps the objects between the two passes, so that a dump is parsed once and may be a pipe.
type spool struct {
	file    *os.File
	buffer  *bufio.Writer
	packer  *gzip.Writer
	encoder *gob.Encoder
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "kubeletsim-twin-")
	if err != nil {
		return nil, spoolError(err)
	}
	s := &spool{file: file, buffer: bufio.NewWriterSize(file, 1<<16)}
	s.packer, _ = gzip.NewWriterLevel(s.buffer, gzip.BestSpeed) // The level is valid.
	s.encoder = gob.NewEncoder(s.packer)
	// A file with no name is gone with the process, however that ends.
	return s, spoolError(os.Remove(file.Name()))
}

func spoolError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot keep its objects in a temporary file: %w; set TMPDIR to a folder with room", err)
}

func (s *spool) add(value []byte) error { return spoolError(s.encoder.Encode(value)) }

// each ends the adding, and visits the values in their order.
func (s *spool) each(visit func(value []byte) error) error {
	if err := errors.Join(s.packer.Close(), s.buffer.Flush()); err != nil {
		return spoolError(err)
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return spoolError(err)
	}
	unpacked, err := gzip.NewReader(s.file)
	if err != nil {
		return spoolError(err)
	}
	decoder := gob.NewDecoder(unpacked)
	for {
		var value []byte
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return spoolError(err)
		}
		if err := visit(value); err != nil {
			return err
		}
	}
}

func (s *spool) close() { _ = s.file.Close() }
