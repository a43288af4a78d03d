package peers

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
)

// Suite is a folder that holds Kubernetes' unmodified end-to-end tests, and the program that runs them in parallel.
type Suite string

// Tests returns the path of e2e.test.
func (s Suite) Tests() string { return filepath.Join(string(s), "e2e.test") }

// Ginkgo returns the path of ginkgo.
func (s Suite) Ginkgo() string { return filepath.Join(string(s), "ginkgo") }

// Check fails unless both programs are there.
func (s Suite) Check() error {
	_, testsErr := os.Stat(s.Tests())
	_, ginkgoErr := os.Stat(s.Ginkgo())
	return cmp.Or(testsErr, ginkgoErr)
}

// Build makes both programs. The folder's path must be absolute, and the working directory inside this project.
func (s Suite) Build(ctx context.Context) error {
	if err := buildUpstream(ctx, s.Tests(), "k8s.io/kubernetes/test/e2e", "test", "-c", "-vet=off"); err != nil {
		return err
	}
	return buildUpstream(ctx, s.Ginkgo(), "github.com/onsi/ginkgo/v2/ginkgo", "build")
}
