package scalereport

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
)

// markFile, in LogsDir, shows that a run has been in the folder, also one that
// ended before its first report. A run holds a lock on it while it lasts.
const markFile = ".kubeletsim-scale"

// comparisonFiles end with the one by which they are known.
var comparisonFiles = []string{markdownFile, benchmarksFileA, benchmarksFileB, diffFile, ComparisonFile}

var stepProfile = regexp.MustCompile(`^\d+\.(cpu|heap)\.pprof$`)

// written returns every name that a run may write. JSONFile is last, so that
// what an interrupted move leaves behind is still known as a run's.
func (f Folder) written() []string {
	names := slices.Concat(comparisonFiles, []string{HTMLFile, CPUProfileFile, HeapProfileFile, CatchUpProfileFile, dataItemsFile, junitFile})
	profiles, _ := os.ReadDir(f.Path(profilesDir)) // Most folders have none.
	for _, entry := range profiles {
		if stepProfile.MatchString(entry.Name()) {
			names = append(names, filepath.Join(profilesDir, entry.Name()))
		}
	}
	for _, component := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "simulator", "controller"} {
		log := filepath.Join(LogsDir, component+".log")
		names = append(names, log, log+".1")
	}
	return append(names, JSONFile)
}

// Claim is a run's hold on its folder.
type Claim struct {
	// Earlier is the subfolder to which the files of an earlier run have moved, if there were any.
	Earlier string

	mark *os.File
}

// Release lets another run use the folder.
func (c *Claim) Release() { _ = c.mark.Close() } // Nothing was written.

// Prepare makes the folder, and claims it. What an earlier run left there moves
// to a new subfolder, since that may have taken hours. It refuses a folder in
// which the run would replace anybody else's file.
func (f Folder) Prepare() (*Claim, error) {
	found := slices.DeleteFunc(f.written(), func(name string) bool { return !f.has(name) })
	for _, name := range found {
		if !f.leftByRun(name) {
			return nil, fmt.Errorf("%s is not from an earlier scale test, and this one would replace it; move it away, or name another folder", f.Path(name))
		}
	}
	claim, err := f.claim()
	if err != nil || len(found) == 0 {
		return claim, err
	}
	claim.Earlier, err = f.moveAside(found)
	if err != nil {
		claim.Release()
		return nil, err
	}
	return claim, nil
}

func (f Folder) has(name string) bool {
	_, err := os.Lstat(f.Path(name))
	return err == nil
}

// leftByRun reports whether a file is known to be an earlier run's. A run writes its logs first, and all else with its report.
func (f Folder) leftByRun(name string) bool {
	if filepath.Dir(name) == LogsDir && f.has(filepath.Join(LogsDir, markFile)) {
		return true
	}
	if slices.Contains(comparisonFiles, name) {
		var c Comparison
		data, err := os.ReadFile(f.Path(ComparisonFile))
		return err == nil && json.Unmarshal(data, &c) == nil && c.FormatVersion > 0 && c.Test != "" && c.Verdict != ""
	}
	_, err := Load(f.Path(JSONFile))
	return err == nil
}

func (f Folder) claim() (*Claim, error) {
	const cure = "name a folder that you can write to"
	err := os.MkdirAll(f.Path(LogsDir), 0o755)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, cure)
	}
	mark, err := os.OpenFile(f.Path(LogsDir, markFile), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, cure)
	}
	claim := &Claim{mark: mark}
	// A file system that has no locks is still good for reports.
	err = syscall.Flock(int(mark.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		claim.Release()
		return nil, fmt.Errorf("another scale test is writing to %s; wait for it, or name another folder", string(f))
	}
	return claim, nil
}

func (f Folder) moveAside(names []string) (string, error) {
	earlier, err := os.MkdirTemp(string(f), "earlier-")
	if err != nil {
		return "", err
	}
	for _, name := range names {
		target := filepath.Join(earlier, name)
		err = os.MkdirAll(filepath.Dir(target), 0o755)
		if err == nil {
			err = os.Rename(f.Path(name), target)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return earlier, nil
}
