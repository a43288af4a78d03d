//go:build long

package kubeletsim_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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
	env := []string{"KUBEBUILDER_ASSETS=" + dir, "CLUSTER=" + binary, "USE_EXISTING_CLUSTER=false"}
	testAsUser(t, dir, "github.com/kubeletsim/kubeletsim", root, controllerRuntime, env)
}

func TestAClusterFromOtherModules(t *testing.T) {
	for name, user := range map[string]struct{ files, requires string }{
		"client-go v0.33": {"clientgo", "k8s.io/client-go@v0.33.0"},
		"client-go v0.37": {"clientgo", "k8s.io/client-go@v0.37.2"},
		"envtest":         {"existingcluster", controllerRuntime},
	} {
		t.Run(name, func(t *testing.T) {
			g, dir := NewWithT(t), t.TempDir()
			source, err := filepath.Abs("clustertest")
			g.Expect(err).NotTo(HaveOccurred())
			binary, err := testcluster.ClusterBinary()
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(os.CopyFS(dir, os.DirFS(filepath.Join("testdata", user.files)))).To(Succeed())
			env := []string{"KUBELETSIM_CLUSTER=" + binary, "KUBECONFIG=" + os.DevNull}
			testAsUser(t, dir, "github.com/kubeletsim/kubeletsim/kubeletsim/clustertest", source, user.requires, env)
			g.Expect(os.ReadFile(filepath.Join(dir, "go.mod"))).To(ContainSubstring(strings.Replace(user.requires, "@", " ", 1)), "the user's version is not raised")
		})
	}
}

// testAsUser makes dir a module that requires one of ours, which is in source, and one other, and runs its tests.
func testAsUser(t *testing.T, dir, ours, source, other string, env []string) {
	for _, args := range [][]string{
		{"mod", "init", "example.com/user"},
		{"mod", "edit", "-require=" + other, "-require=" + ours + "@v0.0.0", "-replace=" + ours + "=" + source},
		{"mod", "tidy"},
		{"list", "-m", "all"},
		{"test", "-vet=off", "."},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		cmd.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env)
		NewWithT(t).Expect(testcluster.Run(t, cmd).Wait(20*time.Minute)).To(BeZero(), "go %v", args)
	}
}
