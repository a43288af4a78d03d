package localcluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubeletsim/kubeletsim/internal/cluster/etcddata"
)

// The layout of a cluster's folder. A change that an older build would misread
// needs a new formatVersion.
const (
	formatVersion = 1

	stateFile       = "kubeletsim.json"
	lockFile        = "kubeletsim.lock"
	kubeconfigFile  = "kubeconfig"
	pkiDir          = "pki"
	etcdDir         = "etcd"
	logsDir         = "logs"
	previousLogsDir = "logs.previous"
	runDir          = "run"

	partialSuffix = ".partial"

	// leastState is all that stateFile has to hold.
	leastState = `{"formatVersion": 1}`
)

// state is the content of stateFile, whose presence marks a folder as ours.
type state struct {
	FormatVersion int `json:"formatVersion"`
	// Initialized is set once the API server has been ready. From then on etcd
	// must find its data. Its absence proves nothing, since people edit this file.
	Initialized bool `json:"initialized,omitempty"`
	// Filling is set while a new cluster is filled, and stays so if that is cut short.
	Filling        bool     `json:"filling,omitempty"`
	APIServerPort  int      `json:"apiServerPort,omitempty"`
	SimulatorFlags []string `json:"simulatorFlags,omitempty"`
	// Twin is set for a cluster that came from a dump.
	Twin Twin `json:"twin,omitzero"`
	// Seal is that of etcd's database at the last clean stop.
	Seal etcddata.Seal `json:"seal,omitzero"`
}

// DefaultDir returns the folder of the cluster that needs no naming.
func DefaultDir() (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, ".kubeletsim", "cluster"), nil
}

// KubeconfigIn returns where the cluster in dir has its kubeconfig.
func KubeconfigIn(dir string) string { return filepath.Join(dir, kubeconfigFile) }

// SimulatorConfigIn returns where the cluster in dir has the config file of its simulator's last start. It is empty if there was none.
func SimulatorConfigIn(dir string) string { return filepath.Join(dir, runDir, "simulator.json") }

// Remembered returns what Cluster.Remember last stored in dir, if anything. It
// fails for a folder that Start would refuse for its content.
func Remembered(dir string) (simulatorFlags []string, err error) {
	s, err := readState(dir)
	return s.SimulatorFlags, err
}

// folder is a cluster's folder, locked.
type folder struct {
	dir   string
	lock  *os.File
	state state
}

func openFolder(ctx context.Context, dir string) (*folder, error) {
	if dir == "" {
		return nil, errors.New("the cluster's folder has no name")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// Look before locking, to leave no trace in a folder that is not ours.
	if _, err := readState(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the cluster's folder: %w; choose another folder", err)
	}
	f := &folder{dir: dir}
	if f.lock, err = lockFolder(ctx, dir); err != nil {
		return nil, err
	}
	if err := f.prepare(); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *folder) prepare() (err error) {
	if f.state, err = readState(f.dir); err != nil {
		return err
	}
	// Only a start that has finished writes the kubeconfig.
	_, err = os.Lstat(f.path(kubeconfigFile))
	if err == nil {
		f.state.Initialized = true
	}
	// Mark the folder first, so that whatever a crash leaves is known as ours.
	if err := f.update(func(s *state) { s.FormatVersion = formatVersion }); err != nil {
		return err
	}
	for _, name := range []string{pkiDir, logsDir, previousLogsDir, runDir} {
		if err := os.MkdirAll(f.path(name), 0o700); err != nil {
			return err
		}
	}
	removeSocket(f.path(runDir, egressSocket))
	return nil
}

// setAside renames a file or folder to a name that is free, and returns the new path.
func (f *folder) setAside(name, why string) (string, error) {
	for n := 1; ; n++ {
		aside := f.path(fmt.Sprintf("%s.%s-%d", name, why, n))
		_, err := os.Lstat(aside)
		if err != nil {
			return aside, os.Rename(f.path(name), aside)
		}
	}
}

func (f *folder) path(elements ...string) string {
	return filepath.Join(f.dir, filepath.Join(elements...))
}

func (f *folder) update(change func(*state)) error {
	change(&f.state)
	data, err := json.MarshalIndent(f.state, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(f.path(stateFile), append(data, '\n'))
}

func (f *folder) close() { _ = f.lock.Close() }

// readState returns the zero state for a folder that is free to become a
// cluster, and an error for one that must not be touched.
func readState(dir string) (state, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return state{}, nil
	} else if err != nil {
		return state{}, fmt.Errorf("cannot use the cluster's folder: %w; choose another folder", err)
	}
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == stateFile }) {
		_, err = os.Stat(etcddata.In(filepath.Join(dir, etcdDir)).Database())
		if err == nil {
			return state{}, fmt.Errorf("%q holds etcd's data but has no %s; if it is a kubeletsim cluster, write %s into that file, and else choose a new or empty folder", dir, stateFile, leastState)
		}
		for _, entry := range entries {
			switch entry.Name() {
			case lockFile, stateFile + partialSuffix, "lost+found", ".DS_Store":
			default:
				return state{}, fmt.Errorf("%q is not empty (it holds %q) and is not a kubeletsim cluster; choose a new or empty folder", dir, entry.Name())
			}
		}
		return state{}, nil
	}

	path := filepath.Join(dir, stateFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return state{}, err
	}
	// An editor may have saved the file with a byte order mark, or as UTF-16.
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return state{}, err
	}
	// The version counts even if a later format gave another field a new type:
	// Unmarshal fills in what it can.
	var s state
	err = json.Unmarshal(data, &s)
	if s.FormatVersion > formatVersion {
		return state{}, fmt.Errorf("the cluster in %q has format version %d, and this build reads only up to %d; upgrade kubeletsim-cluster or choose another folder",
			dir, s.FormatVersion, formatVersion)
	}
	if err == nil && s.FormatVersion < 1 {
		err = errors.New("it has no format version")
	}
	if err != nil {
		return state{}, fmt.Errorf("%q is damaged or is not a cluster's: %w; mend it or choose another folder. A file that holds just %s keeps the cluster's data, and forgets only its port and the simulator's flags", path, err, leastState)
	}
	return s, nil
}

// lockFolder takes the folder's lock. Children inherit it, so after a kill -9
// it is free only when the last of them is gone, which is worth a short wait.
func lockFolder(ctx context.Context, dir string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write to the cluster's folder: %w; choose another folder", err)
	}
	if err = acquire(ctx, file, dir); err == nil {
		err = file.Truncate(0)
	}
	if err == nil {
		_, err = file.WriteAt([]byte(strconv.Itoa(os.Getpid())+"\n"), 0)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func acquire(ctx context.Context, file *os.File, dir string) error {
	const (
		patienceWithOwner   = time.Second // it may be dead but not yet reaped
		patienceWithOrphans = 10 * time.Second
	)
	for began := time.Now(); ; time.Sleep(pollInterval) {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("cannot lock %q: %w; choose a folder on a local disk", file.Name(), err)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		text, _ := os.ReadFile(file.Name()) // Only the message depends on it.
		owner, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		switch waited := time.Since(began); {
		case waited > patienceWithOwner && owner > 0 && syscall.Kill(owner, 0) == nil:
			return fmt.Errorf("the cluster in %q is already running, as process %d; stop it or choose another folder", dir, owner)
		case waited > patienceWithOrphans:
			return fmt.Errorf("the cluster in %q is already running: another process holds %s; stop it or choose another folder", dir, lockFile)
		}
	}
}

// writeFile replaces a private file, wholly or not at all.
func writeFile(path string, data []byte) error {
	file, err := os.OpenFile(path+partialSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(file.Name()) // The first error is the one that matters.
		return err
	}
	return os.Rename(file.Name(), path)
}
