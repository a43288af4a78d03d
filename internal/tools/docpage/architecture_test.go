package docpage

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheArchitectureNamesEveryFolder(t *testing.T) {
	page, err := os.ReadFile("../../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	err = fs.WalkDir(os.DirFS("../.."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, path == ".", !entry.IsDir():
			return err
		case entry.Name() == "testdata", entry.Name() == "builtin":
			return fs.SkipDir
		case !strings.Contains(string(page), "`"+entry.Name()+"`"):
			t.Errorf("docs/architecture.md does not name %s", filepath.Join("internal", path))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
