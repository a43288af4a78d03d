package clustercli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
	"github.com/kubeletsim/kubeletsim/internal/cluster/intercept"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

type interceptFlags struct {
	kubeconfig, context  string
	namespace, container string
	ports                []string
	podArgs              bool
}

func newIntercept() *cobra.Command {
	var f interceptFlags
	command := &cobra.Command{
		Use:   "intercept KIND/NAME [flags] -- COMMAND...",
		Short: "Run a program of this machine in the place of a simulated pod",
		Long: `Run COMMAND in the place of a pod of the local cluster, and exit with its code.
KIND is deployment, statefulset, daemonset or pod.

The command gets the pod's variables, and a $KUBECONFIG for its ServiceAccount.
Its volumes are files under $` + intercept.RootVariable + `, which follow updates and go when
the command ends. Until then the Services that select the pod lead to the
command's ports on loopback.`,
		Example: `  kubeletsim-cluster intercept deployment/operator -n operators -- go run ./cmd/operator
  kubeletsim-cluster intercept deployment/operator --pod-args -- ./operator
  kubeletsim-cluster intercept pod/hook --port 443=8443 -- ./hook --listen localhost:8443`,
		Args: func(command *cobra.Command, args []string) error {
			if command.ArgsLenAtDash() != 1 || len(args) < 2 {
				return errors.New(`name one workload or pod, and then a command after "--", as in: intercept deployment/operator -- ./operator`)
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, args[0], args[1:]) },
	}
	flags := command.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig `file` of a local cluster (default $KUBECONFIG, then the default cluster's)")
	flags.StringVar(&f.context, "context", "", "kubeconfig context (default the current one)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the pod's namespace (default that of the context)")
	flags.StringVarP(&f.container, "container", "c", "", "the container to replace (default as for kubectl logs)")
	flags.StringSliceVar(&f.ports, "port", nil, "lead a port of the pod to another one of the command, as `POD=LOCAL`; repeatable")
	flags.BoolVar(&f.podArgs, "pod-args", false, "add the container's args to the command, with their paths leading to its volumes")
	return command
}

// newInterceptEnter is how "intercept" starts its command in a mount namespace.
func newInterceptEnter() *cobra.Command {
	return &cobra.Command{
		Use: intercept.EnterCommand, Hidden: true, DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error { return intercept.Enter(args) },
	}
}

func (f *interceptFlags) run(command *cobra.Command, target string, argv []string) error {
	cmd, err := findCommand(argv)
	if err != nil {
		return err
	}
	config, err := f.config(target)
	if err != nil {
		return err
	}
	config.Note = func(format string, args ...any) {
		command.PrintErrln("intercept:", usertext.Printable(fmt.Sprintf(format, args...)))
	}
	signals, stop := child.NotifyEnd()
	defer stop()
	dir, remove, err := child.TempDir("kubeletsim-intercept-")
	if err != nil {
		return err
	}
	defer func() {
		err := remove()
		if err != nil {
			config.Note("the folder is left behind: %v", err)
		}
	}()
	config.Dir = dir

	// Once the command runs, a signal is its affair.
	ctx, cancel := context.WithCancel(context.WithoutCancel(command.Context()))
	defer cancel()
	endStart := cancelOnSignal(signals, cancel)
	session, err := intercept.Start(ctx, config)
	if err == nil {
		defer session.Close()
		session.Prepare(cmd, f.podArgs)
	}
	interrupt := endStart()
	if interrupt != nil {
		return &cli.ExitCode{Code: child.SignalCode(interrupt)}
	}
	if err != nil {
		return err
	}
	return runGuest(session.Context(), cmd, signals)
}

func (f *interceptFlags) config(target string) (intercept.Config, error) {
	ports, err := parsePorts(f.ports)
	if err != nil {
		return intercept.Config{}, err
	}
	cluster, err := cli.LoadLocalAccess(f.kubeconfig, f.context)
	if err != nil {
		return intercept.Config{}, err
	}
	return intercept.Config{
		Cluster: cluster.REST, Socket: cluster.Socket,
		Namespace: cmp.Or(f.namespace, cluster.Namespace), Target: target, Container: f.container, Ports: ports,
	}, nil
}

func parsePorts(pairs []string) (map[int32]int32, error) {
	ports := map[int32]int32{}
	for _, pair := range pairs {
		from, to, _ := strings.Cut(pair, "=")
		pod, podErr := strconv.ParseUint(from, 10, 16)
		local, localErr := strconv.ParseUint(to, 10, 16)
		if podErr != nil || localErr != nil || pod == 0 || local == 0 {
			return nil, fmt.Errorf("--port %s is not two numbers from 1 to 65535; write the pod's port and then the command's, as in 443=8443", usertext.Quote(pair))
		}
		ports[int32(pod)] = int32(local)
	}
	return ports, nil
}
