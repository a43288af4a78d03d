package cost

import (
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/hex"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// Identify finds a program as a shell would, and tells it from any other build.
func Identify(program string) (scalereport.Binary, error) {
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return scalereport.Binary{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return scalereport.Binary{}, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	if err != nil {
		return scalereport.Binary{}, err
	}
	return scalereport.Binary{Path: path, SHA256: hex.EncodeToString(hash.Sum(nil)), Build: buildOf(file)}, nil
}

// buildOf returns nil for a program that Go has not built.
func buildOf(file io.ReaderAt) map[string]string {
	info, err := buildinfo.Read(file)
	if err != nil {
		return nil
	}
	build := map[string]string{"go": info.GoVersion, "path": info.Path, "version": info.Main.Version}
	for _, setting := range info.Settings {
		build[setting.Key] = setting.Value
	}
	return build
}
