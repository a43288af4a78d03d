package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
	"github.com/kubeletsim/kubeletsim/internal/tools/peers"
)

const (
	isolatedFlag = "isolated"
	// nodeName is the name that "kubeletsim run --nodes 1" gives its node. The others follow.
	nodeName = "sim-0"
)

type contender struct {
	name string
	// judge leaves a score on the bench, and returns the title of its row.
	judge func(ctx context.Context, b bench, name string) (string, error)
}

var contenders = []contender{
	{"kubeletsim", judgeKubeletsim},
	{"kwok-fast", judgeKWOK(peers.Fast)},
	{"kwok-general", judgeKWOK(peers.General)},
	{"kubemark", judgeKubemark},
}

func choose(names []string) ([]contender, error) {
	if len(names) == 0 {
		return contenders, nil
	}
	var chosen []contender
	for _, name := range names {
		i := slices.IndexFunc(contenders, func(c contender) bool { return c.name == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown contender %q: want kubeletsim, kwok-fast, kwok-general or kubemark", name)
		}
		chosen = append(chosen, contenders[i])
	}
	return chosen, nil
}

func judgeKubeletsim(ctx context.Context, b bench, name string) (string, error) {
	binary, err := testcluster.SimulatorBinary()
	if err != nil {
		return "", err
	}
	return "kubeletsim", b.judge(ctx, name, func(c *testcluster.Cluster) (*exec.Cmd, error) {
		return exec.Command(binary, "run", "--kubeconfig", c.Kubeconfig(), "--nodes", "1"), nil
	})
}

func judgeKWOK(stages peers.Stages) func(context.Context, bench, string) (string, error) {
	return func(ctx context.Context, b bench, name string) (string, error) {
		kwok, err := peers.BuildKWOK(ctx, b.dir)
		if err != nil {
			return "", err
		}
		title := fmt.Sprintf("KWOK %s, %s stages", peers.KWOKVersion, stages)
		return title, b.judge(ctx, name, func(c *testcluster.Cluster) (*exec.Cmd, error) {
			if _, err := c.Client.CoreV1().Nodes().Create(ctx, peers.KWOKNode(nodeName), metav1.CreateOptions{}); err != nil {
				return nil, err
			}
			return kwok.Command(c.Kubeconfig(), stages)
		})
	}
}

// judgeKubemark builds everything first, because the namespace has no network to download from.
func judgeKubemark(ctx context.Context, b bench, _ string) (string, error) {
	_, buildErr := peers.BuildKubemark(ctx, b.dir)
	version, versionErr := peers.KubernetesVersion(ctx)
	if err := errors.Join(buildErr, versionErr); err != nil {
		return "", err
	}
	cmd, err := peers.Isolate(ctx, "-"+isolatedFlag, "-dir", b.dir)
	if err != nil {
		return "", err
	}
	cmd.Stdout = os.Stdout
	return "kubemark " + version, cmd.Run()
}

func (b bench) judgeIsolatedKubemark(ctx context.Context) error {
	return b.judge(ctx, "kubemark", func(c *testcluster.Cluster) (*exec.Cmd, error) {
		return peers.HollowNode(c, filepath.Join(b.dir, "kubemark"), nodeName, 10250)
	})
}

// bench is the folder that holds the programs, and each contender's score and logs.
type bench struct{ dir string }

func (b bench) suite() string            { return filepath.Join(b.dir, "conformance.test") }
func (b bench) score(name string) string { return filepath.Join(b.dir, name+".score.json") }
func (b bench) log(name string) string   { return filepath.Join(b.dir, name+".log") }

// judge starts a control plane and the contender, and runs the suite on its node with no replays.
func (b bench) judge(ctx context.Context, name string, prepare func(*testcluster.Cluster) (*exec.Cmd, error)) (err error) {
	log, err := os.Create(b.log(name))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	cluster, err := testcluster.New(ctx, testcluster.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	cmd, err := prepare(cluster)
	if err != nil {
		return err
	}
	process, err := child.Start(cmd, log)
	if err != nil {
		return err
	}
	defer process.Kill()

	if err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := cluster.Client.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{})
		return err == nil, nil
	}); err != nil {
		return fmt.Errorf("waiting for node %s: %w; see %s", nodeName, err, log.Name())
	}
	suite := exec.CommandContext(ctx, b.suite(), "-kubeconfig", cluster.Kubeconfig(), "-node", nodeName,
		"-replay=false", "-score", b.score(name), "-ginkgo.no-color")
	suite.Dir, suite.Stdout, suite.Stderr = "conformance", log, log
	// The suite fails when a scenario disagrees. It writes a score only if it could judge them all.
	suiteErr := suite.Run()
	if err := process.Err(); err != nil {
		return fmt.Errorf("%w; see %s", err, log.Name())
	}
	if _, err := os.Stat(b.score(name)); err != nil {
		return fmt.Errorf("the suite gave no score: %w; see %s", errors.Join(suiteErr, err), log.Name())
	}
	return nil
}
