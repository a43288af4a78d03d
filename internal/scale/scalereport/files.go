package scalereport

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The files of a report's folder.
const (
	JSONFile        = "report.json"
	HTMLFile        = "report.html"
	CPUProfileFile  = "controller-manager.cpu.pprof"
	HeapProfileFile = "controller-manager.heap.pprof"
	LogsDir         = "logs"

	dataItemsFile = "perf-data.json"
	junitFile     = "junit.xml"
)

// Folder is where a run leaves its results.
type Folder string

// Path returns that of a file in the folder.
func (f Folder) Path(name ...string) string { return filepath.Join(string(f), filepath.Join(name...)) }

// WriteFile replaces a file in one step, so that a reader never finds half of it.
func (f Folder) WriteFile(name string, data []byte) error {
	partial := f.Path("." + name + "." + rand.Text())
	err := os.WriteFile(partial, data, 0o644)
	if err != nil {
		_ = os.Remove(partial) // The first error is the one that matters.
		return err
	}
	return os.Rename(partial, f.Path(name))
}

// Write saves the report in each of its forms. One that fails does not hold up the others.
func (f Folder) Write(r *Report) (all error) {
	for name, encode := range map[string]func() ([]byte, error){
		JSONFile: func() ([]byte, error) { return indented(r) }, HTMLFile: r.html, dataItemsFile: r.dataItems, junitFile: r.junit,
	} {
		data, err := encode()
		if err == nil {
			err = f.WriteFile(name, data)
		}
		if err != nil {
			all = errors.Join(all, fmt.Errorf("writing %s: %w", f.Path(name), err))
		}
	}
	return all
}

func indented(v any) ([]byte, error) {
	data, err := json.MarshalIndent(v, "", "  ")
	return append(data, '\n'), err
}

// Load reads a report.json, or the one in a folder.
func Load(path string) (*Report, error) {
	const cure = "give a report.json of 'scale', or its folder"
	const maxBytes = 16 << 20
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, JSONFile)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, cure)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes))
	if err != nil {
		return nil, err
	}
	// A newer format may have other types, so its version is read alone.
	var head struct{ FormatVersion int }
	if data, err = toUTF8(data); err == nil {
		err = json.Unmarshal(data, &head)
	}
	var r Report
	switch {
	case err != nil:
	case head.FormatVersion > FormatVersion:
		return nil, fmt.Errorf("%s has format version %d, and this release reads up to %d; use a newer kubeletsim-cluster", path, head.FormatVersion, FormatVersion)
	case head.FormatVersion < 1:
		err = errors.New("it has no formatVersion")
	default:
		err = json.Unmarshal(data, &r)
	}
	if err == nil && r.Test == "" {
		err = errors.New("it names no test")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is no report: %w; %s", path, err, cure)
	}
	return &r, nil
}

// toUTF8 undoes what an editor or a shell on Windows does to a file.
func toUTF8(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}
