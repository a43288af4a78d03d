package clustertest_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubeletsim/kubeletsim/kubeletsim/clustertest"
)

// patience bounds every wait. It judges no speed, so it suits a busy machine.
const patience = 3 * time.Minute

// victimVariable makes this program a test that is to be killed.
const victimVariable = "CLUSTERTEST_VICTIM"

type victim struct{}

func (victim) Run() int {
	fmt.Println(clustertest.Shared().Dir())
	time.Sleep(patience)
	return 0
}

func TestMain(m *testing.M) {
	if os.Getenv(victimVariable) != "" {
		os.Exit(clustertest.Main(victim{}, clustertest.Options{}))
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func kubectl(t *testing.T, c *clustertest.Cluster, line string) string {
	t.Helper()
	output, err := c.Kubectl(t.Context(), strings.Fields(line)...)
	must(t, err)
	return output
}

func await(t *testing.T, c *clustertest.Cluster, object, condition string) {
	t.Helper()
	kubectl(t, c, fmt.Sprintf("wait %s --for=%s --timeout=%v", object, condition, patience))
}

func TestFaultsSizeAndSnapshot(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := clustertest.New(t, clustertest.Options{Nodes: 3})
	kubectl(t, c, `run web --image=nginx --overrides={"spec":{"nodeName":"sim-1"}}`)
	await(t, c, "pod/web", "condition=Ready")
	must(t, c.FaultPods(ctx, clustertest.PodFault{Kind: clustertest.Crash, ExitCode: 3}, "default", "web"))
	await(t, c, "pod/web", "jsonpath={.status.containerStatuses[0].lastState.terminated.exitCode}=3")
	must(t, c.HealPods(ctx, "default", "web"))

	must(t, c.FaultNodes(ctx, clustertest.NodeFault{Kind: clustertest.PIDPressure, For: time.Hour}, "sim-0"))
	await(t, c, "node/sim-0", "condition=PIDPressure")
	must(t, c.HealNodes(ctx, "sim-0"))
	refused(t, c.FaultNodes(ctx, clustertest.NodeFault{Kind: clustertest.Stop}, "sim-9"), "there is no Node")

	refused(t, c.Resize(ctx, "sim", 1), "Nodes that hold pods: sim-1")
	must(t, c.Resize(ctx, "sim", 4))
	await(t, c, "node/sim-3", "condition=Ready")
	must(t, c.Resize(ctx, "sim", 2))

	file := filepath.Join(t.TempDir(), "snapshot")
	must(t, c.Snapshot(ctx, file))
	second := clustertest.New(t, clustertest.Options{From: file})
	if got := kubectl(t, second, "get nodes,pods -o name"); got != "node/sim-0\nnode/sim-1\npod/web\n" {
		t.Errorf("the snapshot's cluster has:\n%s", got)
	}
	must(t, c.Stop())
	if _, err := os.Stat(c.Dir()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder is still there: %v", err)
	}
}

func TestClusterEndsWithAKilledTest(t *testing.T) {
	t.Parallel()
	test := exec.CommandContext(t.Context(), os.Args[0])
	test.Env = append(os.Environ(), victimVariable+"=1")
	test.Stderr = os.Stderr
	output, err := test.StdoutPipe()
	must(t, err)
	must(t, test.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	dir := strings.TrimSpace(line)
	_, err = os.Stat(dir)
	must(t, err)

	must(t, test.Process.Kill())
	refused(t, test.Wait(), "killed")
	// The folder goes after the last component.
	for deadline := time.Now().Add(patience); err == nil; time.Sleep(50 * time.Millisecond) {
		_, err = os.Stat(dir)
		if time.Now().After(deadline) {
			t.Fatalf("%s is still there", dir)
		}
	}
}

func TestStartSaysWhyItFails(t *testing.T) {
	start := func(ctx context.Context, options clustertest.Options) error {
		_, err := clustertest.Start(ctx, options)
		return err
	}
	refused(t, start(t.Context(), clustertest.Options{Args: []string{"--cpu=many"}}), "--cpu")
	refused(t, start(t.Context(), clustertest.Options{Binary: "./missing"}), "is not the path of kubeletsim-cluster")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := start(cancelled, clustertest.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled start returned %v", err)
	}

	empty := t.TempDir()
	test := exec.CommandContext(t.Context(), os.Args[0])
	test.Env = []string{victimVariable + "=1", "PATH=" + empty, "GOPATH=" + empty}
	output, err := test.CombinedOutput()
	refused(t, fmt.Errorf("%s: %w", output, err), "go install github.com/kubeletsim/kubeletsim/cmd/kubeletsim-cluster@")
}
