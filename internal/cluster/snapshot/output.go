package snapshot

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile makes a file of mode 0600, wholly or not at all. It replaces only
// a file that is empty or starts with prefix, as an earlier one of its kind does.
func WriteFile(path, prefix string, write func(io.Writer) error) error {
	// A link stays, and leads to the new file.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := checkReplaceable(path, prefix); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".kubeletsim-partial-")
	if err != nil {
		return fmt.Errorf("cannot write %q: %w; choose a folder that exists and is yours", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(file.Name()) }() // After the renaming there is nothing to remove.
	buffer := bufio.NewWriterSize(file, 1<<16)
	if err := write(buffer); err != nil {
		_ = file.Close()
		return err
	}
	if err := errors.Join(buffer.Flush(), file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("cannot write %q: %w", path, err)
	}
	// The writing may have taken minutes.
	if err := checkReplaceable(path, prefix); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func checkReplaceable(path, prefix string) error {
	info, err := os.Lstat(path)
	switch {
	case path == "" || path == "-":
		return errors.New("the result goes to a file, and not to standard output; name one")
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%q exists and is no plain file; choose another name", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(prefix))))
	if err == nil && len(start) > 0 && string(start) != prefix {
		return fmt.Errorf("%q exists and was not written by this command; choose another name, or remove it", path)
	}
	return err
}
