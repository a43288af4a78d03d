package clustertest

import (
	"cmp"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	binaryName     = "kubeletsim-cluster"
	binaryVariable = "KUBELETSIM_CLUSTER"
	howToInstall   = "install it with: CGO_ENABLED=0 go install github.com/kubeletsim/kubeletsim/cmd/kubeletsim-cluster@latest"
)

// findBinary returns an absolute path, since a test may change its working folder.
func findBinary(named string) (string, error) {
	named = cmp.Or(named, os.Getenv(binaryVariable))
	if named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("Options.Binary or $%s is not the path of %s: %w", binaryVariable, binaryName, err)
		}
		return filepath.Abs(path)
	}
	candidates := []string{binaryName, filepath.Join(os.Getenv("GOBIN"), binaryName)}
	for _, dir := range filepath.SplitList(build.Default.GOPATH) {
		candidates = append(candidates, filepath.Join(dir, "bin", binaryName))
	}
	for _, candidate := range candidates {
		path, err := exec.LookPath(candidate)
		if err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s is not in $PATH, $GOBIN or $GOPATH/bin; set $%s to its path, or %s", binaryName, binaryVariable, howToInstall)
}
