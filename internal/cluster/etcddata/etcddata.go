// Package etcddata examines the files of an etcd that is not running.
//
// etcd itself is no judge of them. Where they are missing it starts empty, with
// a log that was cut it accepts writes and never applies them, and on a damaged
// database it panics.
package etcddata

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
)

// Files says where one member of etcd keeps its data.
type Files struct {
	// Dir is etcd's --data-dir.
	Dir string
	// Log is the folder of its write-ahead log.
	Log string
}

// In returns the files of a member that has only been given --data-dir.
func In(dir string) Files {
	return Files{Dir: dir, Log: filepath.Join(dir, "member", "wal")}
}

// Database returns the path of the file that holds the keys.
func (f Files) Database() string { return filepath.Join(f.Dir, "member", "snap", "db") }

// Damage is an error that says why etcd cannot go on from its files.
type Damage struct {
	// Path is the file or folder at fault.
	Path string
	// Problem completes a sentence that begins with the path.
	Problem string
	// Salvageable is true if the database is sound and holds keys, so that Salvage can do without the log.
	Salvageable bool
}

func (d *Damage) Error() string { return fmt.Sprintf("%q %s", d.Path, d.Problem) }

// Check returns a *Damage unless etcd can go on from the files with all that
// they once held. It changes nothing. The seal is the one that was taken at the
// last clean stop, or else the zero value.
func (f Files) Check(seal Seal) error {
	err := present(f.Dir)
	if err != nil {
		return err
	}
	database, err := readDatabase(f.Database())
	if err != nil {
		return err
	}
	if seal.brokenBy(database.seal) {
		return &Damage{Path: f.Database(), Problem: "is damaged: its content has changed since the cluster was stopped"}
	}
	log, err := readLog(f.Log)
	if err == nil && log.last < database.seal.Index {
		problem := fmt.Sprintf("is cut short: this write-ahead log ends at entry %d, and the database has reached %d", log.last, database.seal.Index)
		err = &Damage{Path: f.Log, Problem: problem}
	}
	var damage *Damage
	if errors.As(err, &damage) {
		damage.Salvageable = database.hasKeys
	}
	if err != nil {
		return err
	}
	if database.seal.Index < log.snapshot {
		problem := fmt.Sprintf("is damaged or out of date: it ends at entry %d, and the write-ahead log goes on from %d", database.seal.Index, log.snapshot)
		return &Damage{Path: f.Database(), Problem: problem}
	}
	return nil
}

// Sync writes the files through to the disk, which an etcd with --unsafe-no-fsync does not do even when it stops.
func (f Files) Sync() error {
	paths, err := os.ReadDir(f.Log)
	errs := []error{err}
	for _, entry := range paths {
		errs = append(errs, syncPath(filepath.Join(f.Log, entry.Name())))
	}
	for _, path := range []string{f.Log, f.Database(), filepath.Dir(f.Database())} {
		errs = append(errs, syncPath(path))
	}
	return errors.Join(errs...)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// present returns a *Damage for a file or folder that is missing or empty.
func present(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Damage{Path: path, Problem: "is missing"}
	}
	if err != nil {
		return asDamage(path, err)
	}
	size := info.Size()
	if info.IsDir() {
		entries, err := os.ReadDir(path)
		if err != nil {
			return asDamage(path, err)
		}
		size = int64(len(entries))
	}
	if size == 0 {
		return &Damage{Path: path, Problem: "is empty"}
	}
	return nil
}

// asDamage blames the file for an error in reading it, unless the reader merely lacks permission.
func asDamage(path string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; make your user the owner of the cluster's folder and of all that is in it", err)
	}
	return &Damage{Path: path, Problem: "is damaged: " + err.Error()}
}

// guarded turns a panic into an error, for that is how etcd's libraries report
// most damage. Reading past the end of a mapped file that was cut counts too.
func guarded(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errors.New("it refers to data beyond its end, so it may have been cut short")
		default:
			err = fmt.Errorf("%.200s", fmt.Sprint(cause))
		}
	}()
	return read()
}
