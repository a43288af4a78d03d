package dump

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
)

// An export is one JSON object to a line, so that its owner can see what
// leaves the cluster. An opening and a closing line frame the cluster's objects.
const (
	formatVersion = 1

	frameVersion = "kubeletsim.dev/v1"
	openingKind  = "Export"
	closingKind  = "ExportEnd"

	// ExportPrefix is how every export starts.
	ExportPrefix = `{"apiVersion":"` + frameVersion + `","formatVersion":`
)

// marker is the opening or the closing line. Its fields are in the order of the alphabet, as are those of all other lines.
type marker struct {
	APIVersion    string `json:"apiVersion"`
	FormatVersion int    `json:"formatVersion"`
	Kind          string `json:"kind"`
	// Notes say what could not be exported.
	Notes []string `json:"notes,omitempty"`
	// SHA256 is of all lines before, without their ends, and then of the notes.
	SHA256 string `json:"sha256,omitempty"`
}

func checksum(lines hash.Hash, notes []string) string {
	for _, note := range notes {
		lines.Write([]byte(note))
	}
	return hex.EncodeToString(lines.Sum(nil))
}

// frameWriter writes an export.
type frameWriter struct {
	to  io.Writer
	sum hash.Hash
}

func openFrame(to io.Writer) (*frameWriter, error) {
	w := &frameWriter{to, sha256.New()}
	return w, w.write(marker{APIVersion: frameVersion, FormatVersion: formatVersion, Kind: openingKind})
}

func (w *frameWriter) write(object any) error {
	line, err := json.Marshal(object)
	if err != nil {
		return err
	}
	w.sum.Write(line)
	_, err = w.to.Write(append(line, '\n'))
	return err
}

func (w *frameWriter) close(notes []string) error {
	return w.write(marker{APIVersion: frameVersion, FormatVersion: formatVersion, Kind: closingKind, Notes: notes, SHA256: checksum(w.sum, notes)})
}

// frame checks the exports among the objects that are read, and lets any other object pass.
type frame struct {
	// sum is nil outside an export.
	sum   hash.Hash
	notes []string
}

var errDamagedExport = errors.New("the export is damaged, cut short or edited; make it again. To use an edited one, remove its first and last lines")

func (f *frame) pass(object Object, visit func(Object) error) error {
	if object.APIVersion != frameVersion || object.Kind != openingKind && object.Kind != closingKind {
		if f.sum != nil {
			f.sum.Write(object.JSON)
		}
		return visit(object)
	}
	var m marker
	decoder := json.NewDecoder(bytes.NewReader(object.JSON))
	decoder.DisallowUnknownFields()
	// The version counts even if a later format has other fields, since Decode fills in what it can.
	err := decoder.Decode(&m)
	switch {
	case m.FormatVersion > formatVersion:
		return fmt.Errorf("the export has format version %d, and this build reads only up to %d; upgrade kubeletsim-cluster", m.FormatVersion, formatVersion)
	case err != nil || m.FormatVersion < 1:
		return errDamagedExport
	case m.Kind == openingKind && f.sum == nil:
		f.sum = sha256.New()
		f.sum.Write(object.JSON)
	case m.Kind == closingKind && f.sum != nil && m.SHA256 == checksum(f.sum, m.Notes):
		f.sum = nil
		f.notes = append(f.notes, m.Notes...)
	default:
		return errDamagedExport
	}
	return nil
}

func (f *frame) close() ([]string, error) {
	if f.sum != nil {
		return nil, errDamagedExport
	}
	return f.notes, nil
}
