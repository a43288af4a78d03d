//go:build long

package kubeletsim_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

const controllerRuntime = "sigs.k8s.io/controller-runtime@v0.25.3"

func TestFromAnotherModule(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	root, err := filepath.Abs("..")
	g.Expect(err).NotTo(HaveOccurred())
	binary, err := testcluster.ClusterBinary()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.CopyFS(dir, os.DirFS("testdata/envtest"))).To(Succeed())
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl"} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, "#!/bin/sh\nexec \"$CLUSTER\" %s \"$@\"\n", name), 0o700)).To(Succeed())
	}
	for _, args := range [][]string{
		{"mod", "init", "example.com/user"},
		{"mod", "edit", "-require=" + controllerRuntime, "-require=github.com/kubeletsim/kubeletsim@v0.0.0", "-replace=github.com/kubeletsim/kubeletsim=" + root},
		{"mod", "tidy"},
		{"list", "-m", "all"},
		{"test", "-vet=off", "."},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "KUBEBUILDER_ASSETS="+dir, "CLUSTER="+binary, "USE_EXISTING_CLUSTER=false")
		g.Expect(testcluster.Run(t, cmd).Wait(20*time.Minute)).To(BeZero(), "go %v", args)
	}
}
