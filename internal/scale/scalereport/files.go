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
	JSONFile           = "report.json"
	HTMLFile           = "report.html"
	CPUProfileFile     = "controller-manager.cpu.pprof"
	HeapProfileFile    = "controller-manager.heap.pprof"
	CatchUpProfileFile = "catch-up.cpu.pprof"
	ComparisonFile     = "comparison.json"
	LogsDir            = "logs"

	dataItemsFile   = "perf-data.json"
	junitFile       = "junit.xml"
	profilesDir     = "profiles"
	markdownFile    = "comparison.md"
	benchmarksFileA = "a.bench"
	benchmarksFileB = "b.bench"
	diffFile        = "diff.cpu.pprof"
)

// Folder is where a run leaves its results.
type Folder string

// Path returns that of a file in the folder.
func (f Folder) Path(name ...string) string { return filepath.Join(string(f), filepath.Join(name...)) }

// WriteFile replaces a file in one step, so that a reader never finds half of it.
func (f Folder) WriteFile(name string, data []byte) error {
	dir := filepath.Dir(f.Path(name))
	err := os.MkdirAll(dir, 0o755)
	if err != nil {
		return err
	}
	partial := filepath.Join(dir, "."+filepath.Base(name)+"."+rand.Text())
	err = os.WriteFile(partial, data, 0o644)
	if err != nil {
		_ = os.Remove(partial) // The first error is the one that matters.
		return err
	}
	return os.Rename(partial, f.Path(name))
}

// encoders make the contents of files, by their names.
type encoders map[string]func() ([]byte, error)

// add leaves out a file that would be empty.
func (e encoders) add(name string, data []byte) {
	if len(data) > 0 {
		e[name] = func() ([]byte, error) { return data, nil }
	}
}

// writeAll lets no file that fails hold up the others.
func (f Folder) writeAll(files encoders) (all error) {
	for name, encode := range files {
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

// Write saves the report in each of its forms, and its steps' profiles.
func (f Folder) Write(r *Report) error {
	files := encoders{JSONFile: func() ([]byte, error) { return indented(r) }, HTMLFile: r.html}
	if r.Recording == nil {
		files[dataItemsFile] = r.dataItems
		files[junitFile] = r.junit
	}
	for name, data := range r.profiles() {
		files.add(name, *data)
	}
	return f.writeAll(files)
}

// profiles returns where the report holds each profile, by the name of its file.
func (r *Report) profiles() map[string]*[]byte {
	all := map[string]*[]byte{}
	for _, step := range r.Steps {
		if step.Cost != nil {
			all[filepath.Join(profilesDir, fmt.Sprint(step.Load, ".cpu.pprof"))] = &step.Cost.Profiles.CPU
			all[filepath.Join(profilesDir, fmt.Sprint(step.Load, ".heap.pprof"))] = &step.Cost.Profiles.Heap
		}
	}
	return all
}

// WriteComparison saves a comparison in each of its forms.
func (f Folder) WriteComparison(c *Comparison) error {
	files := encoders{ComparisonFile: func() ([]byte, error) { return indented(c) }}
	files.add(markdownFile, []byte(c.Markdown()))
	files.add(benchmarksFileA, c.benchmarks(func(r Row) []float64 { return r.RoundsA }))
	files.add(benchmarksFileB, c.benchmarks(func(r Row) []float64 { return r.RoundsB }))
	files.add(diffFile, c.Diff)
	return f.writeAll(files)
}

func indented(v any) ([]byte, error) {
	data, err := json.MarshalIndent(v, "", "  ")
	return append(data, '\n'), err
}

// Load reads a report.json, or the one in a folder, with the profiles that lie beside it.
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
	// A report that was renamed may lie in another run's folder.
	if filepath.Base(path) == JSONFile {
		for name, data := range r.profiles() {
			*data, _ = os.ReadFile(filepath.Join(filepath.Dir(path), name)) // The report is whole without them.
		}
	}
	return &r, nil
}

// toUTF8 undoes what an editor or a shell on Windows does to a file.
func toUTF8(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}
