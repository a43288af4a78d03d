package peers

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
)

// Up runs "kubeletsim-cluster up" with a new log, and returns when that says that the cluster is ready. It needs no timeout, because "up" has its own.
func Up(ctx context.Context, binary, logFile string, args ...string) (*child.Process, error) {
	if err := os.RemoveAll(logFile); err != nil {
		return nil, err
	}
	up, err := child.StartLogged(exec.Command(binary, append([]string{"up"}, args...)...), logFile)
	if err != nil {
		return nil, err
	}
	err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, false, func(context.Context) (bool, error) {
		ended := up.Err()
		output, err := os.ReadFile(logFile)
		if err == nil && ended != nil {
			return false, fmt.Errorf("the cluster: %w:\n%s", ended, output)
		}
		return bytes.Contains(output, []byte("The cluster is ready")), err
	})
	if err != nil {
		up.Kill()
	}
	return up, err
}
