// Package peers builds and starts the other simulators that kubeletsim is measured against, KWOK and kubemark, with
// their stock behaviour. It also builds Kubernetes' own conformance suite.
package peers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// KWOKVersion is the release of KWOK that is built. kubemark is that of the project's own Kubernetes.
const KWOKVersion = "v0.8.0"

const kwokModule = "sigs.k8s.io/kwok"

// KWOK is a built KWOK controller.
type KWOK struct {
	binary string
	// stages is the folder of stock stages in KWOK's module.
	stages string
}

// BuildKWOK brings dir/kwok up to date. dir must be absolute.
func BuildKWOK(ctx context.Context, dir string) (KWOK, error) {
	if _, err := goTool(ctx, dir, "install", kwokModule+"/cmd/kwok@"+KWOKVersion); err != nil {
		return KWOK{}, err
	}
	module, err := goTool(ctx, dir, "list", "-m", "-f", "{{.Dir}}", kwokModule+"@"+KWOKVersion)
	return KWOK{filepath.Join(dir, "kwok"), filepath.Join(module, "kustomize", "stage")}, err
}

// BuildKubemark brings dir/kubemark up to date, and returns its path. dir must be absolute, and the working directory
// inside this project.
func BuildKubemark(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "kubemark")
	return binary, buildUpstream(ctx, binary, "k8s.io/kubernetes/cmd/kubemark", "build")
}

// buildUpstream runs a go command that writes one program, with the project's versions of all modules.
func buildUpstream(ctx context.Context, binary, pkg string, command ...string) error {
	// Kubernetes cannot be installed by version, and its programs need modules that the project does not. A copy of the
	// project's go.mod takes those, and keeps the versions whose packages are compiled already.
	gomod, err := goTool(ctx, "", "env", "GOMOD")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return err
	}
	for _, extension := range []string{".mod", ".sum"} {
		data, err := os.ReadFile(filepath.Join(filepath.Dir(gomod), "go"+extension))
		if err != nil {
			return fmt.Errorf("%s is built from inside the project: %w", pkg, err)
		}
		if err := os.WriteFile(binary+extension, data, 0o644); err != nil {
			return err
		}
	}
	version, err := KubernetesVersion(ctx)
	if err != nil {
		return err
	}
	_, err = goTool(ctx, "", append(command, "-modfile", binary+".mod", "-mod=mod", "-o", binary,
		"-ldflags=-s -w -X k8s.io/component-base/version.gitVersion="+version, pkg)...)
	return err
}

// KubernetesVersion returns the release that kubemark and the suite are built from.
func KubernetesVersion(ctx context.Context) (string, error) {
	return goTool(ctx, "", "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes")
}

func goTool(ctx context.Context, gobin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOBIN="+gobin)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(out)), nil
}
