package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
	"github.com/kubeletsim/kubeletsim/internal/tools/peers"
)

const (
	baseline, lean, faithful, kubemark = "kwok-fast", "lean", "faithful", "kubemark"
	isolatedFlag                       = "isolated"
)

// launcher prepares the processes that run so many nodes.
type launcher func(ctx context.Context, c *testcluster.Cluster, nodes int) ([]*exec.Cmd, error)

// contenders build their programs in dir, unless those are up to date.
var contenders = map[string]func(ctx context.Context, dir string) (launcher, error){
	baseline:       kwok(peers.Fast),
	"kwok-general": kwok(peers.General),
	lean:           kubeletsim(lean),
	faithful:       kubeletsim(faithful),
	kubemark: func(ctx context.Context, dir string) (launcher, error) {
		binary, err := peers.BuildKubemark(ctx, dir)
		return hollowNodes(binary), err
	},
}

func nodeName(i int) string { return fmt.Sprint("n", i) }

// adopting gives a contender the same Nodes as every other.
func adopting(command func(kubeconfig string) (*exec.Cmd, error)) launcher {
	return func(ctx context.Context, c *testcluster.Cluster, nodes int) ([]*exec.Cmd, error) {
		err := each(ctx, nodes, func(ctx context.Context, i int) error {
			node := peers.KWOKNode(nodeName(i))
			node.Spec.PodCIDR = fmt.Sprintf("10.%d.%d.0/24", 128+i/256, i%256)
			_, err := c.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
			return err
		})
		if err != nil {
			return nil, err
		}
		cmd, err := command(c.Kubeconfig())
		return []*exec.Cmd{cmd}, err
	}
}

func kwok(stages peers.Stages) func(context.Context, string) (launcher, error) {
	return func(ctx context.Context, dir string) (launcher, error) {
		k, err := peers.BuildKWOK(ctx, dir)
		return adopting(func(kubeconfig string) (*exec.Cmd, error) { return k.Command(kubeconfig, stages) }), err
	}
}

func kubeletsim(profile string) func(context.Context, string) (launcher, error) {
	return func(context.Context, string) (launcher, error) {
		binary, err := testcluster.SimulatorBinary()
		return adopting(func(kubeconfig string) (*exec.Cmd, error) {
			return exec.Command(binary, "run", "--kubeconfig", kubeconfig, "--manage-all-nodes", "--profile", profile), nil
		}), err
	}
}

func hollowNodes(binary string) launcher {
	return func(_ context.Context, c *testcluster.Cluster, nodes int) (cmds []*exec.Cmd, err error) {
		for i := range nodes {
			cmd, err := peers.HollowNode(c, binary, nodeName(i), 20000+i)
			if err != nil {
				return nil, err
			}
			cmds = append(cmds, cmd)
		}
		return cmds, nil
	}
}

// measureAnywhere measures here, or for kubemark in a network namespace.
func (t trial) measureAnywhere(ctx context.Context) (c sample, err error) {
	if t.Contender != kubemark {
		launch, err := contenders[t.Contender](ctx, t.Dir)
		if err != nil {
			return c, err
		}
		return t.measure(ctx, launch)
	}
	encoded, err := json.Marshal(t)
	if err != nil {
		return c, err
	}
	cmd, err := peers.Isolate(ctx, "-"+isolatedFlag, string(encoded))
	if err != nil {
		return c, err
	}
	out, err := cmd.Output()
	if err != nil {
		return c, err
	}
	return c, json.Unmarshal(out, &c)
}
