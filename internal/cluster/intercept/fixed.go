package intercept

import (
	"os"
	"os/exec"
)

const accountPath = "/var/run/secrets/kubernetes.io/serviceaccount"

// fixedPaths are compiled into client-go, controller-runtime and the operators
// that are built on them. The list is ours: a pod that could choose where its
// files appear could replace a program or a library.
var fixedPaths = []string{accountPath, "/tmp/k8s-webhook-server", "/tmp/k8s-metrics-server"}

// EnterCommand is the sub-command of this program that must call Enter with its arguments.
const EnterCommand = "intercept-enter"

// showFixedPaths changes cmd so that it, and no other process, finds the pod's
// files at those of the fixed paths that the pod has. It returns them.
func (s *Session) showFixedPaths(cmd *exec.Cmd) ([]string, error) {
	paths := pathsIn(s.onHost("/"))
	if len(paths) == 0 {
		return nil, nil
	}
	err := isolate(cmd, s.onHost("/"))
	if err != nil {
		return nil, err
	}
	return paths, nil
}

func pathsIn(root string) (paths []string) {
	for _, path := range fixedPaths {
		info, err := os.Stat(root + path)
		if err == nil && info.IsDir() {
			paths = append(paths, path)
		}
	}
	return paths
}
