package cli

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// podFlags are those of 'fault' that only pods have.
type podFlags struct {
	namespace, container string
	allNamespaces        bool
	exitCode             int
}

func (p *podFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVarP(&p.namespace, "namespace", "n", "", "the pods' `namespace` (default that of the kubeconfig's context)")
	flags.BoolVarP(&p.allNamespaces, "all-namespaces", "A", false, "select pods in every namespace")
	flags.StringVarP(&p.container, "container", "c", "", "the `name` of the container (default as for kubectl, or the first that has the probe)")
	flags.IntVar(&p.exitCode, "exit-code", fault.DefaultExitCode, "the exit `code` of a crash")
}

// faultScope is what one 'fault' command is about.
type faultScope struct {
	nodes, pods bool
	// nodeNames and podNames are empty if flags select the targets.
	nodeNames, podNames []string
}

// scopeOf sorts the names, which may be as 'kubectl get -o name' prints them, into those of nodes and of pods.
func scopeOf(action fault.Action, names []string, given func(flag string) bool) (faultScope, error) {
	podFlag := slices.ContainsFunc([]string{"namespace", "all-namespaces", "container"}, given)
	var s faultScope
	s.pods = fault.Kind(action).OfPods() || action == fault.Heal && podFlag
	for _, name := range names {
		kind, bare, qualified := strings.Cut(name, "/")
		switch {
		case !qualified && s.pods:
			s.podNames = append(s.podNames, name)
		case !qualified:
			s.nodeNames = append(s.nodeNames, name)
		case kind == "pod", kind == "pods", kind == "po":
			s.podNames = append(s.podNames, bare)
		case kind == "node", kind == "nodes":
			s.nodeNames = append(s.nodeNames, bare)
		default:
			return s, fmt.Errorf("%s is neither a node nor a pod; write node/NAME or pod/NAME, give a namespace with -n, and select a workload's pods with --selector",
				usertext.Quote(name))
		}
	}
	s.nodes = !s.pods
	if len(names) > 0 {
		s.nodes, s.pods = len(s.nodeNames) > 0, len(s.podNames) > 0
	}
	switch {
	case s.nodes && fault.Kind(action).OfPods():
		return s, fmt.Errorf("%s is for pods, as in 'fault %[1]s pod/web-0'; for a node use stop, reboot or not-ready", action)
	case (s.pods || podFlag) && !fault.Kind(action).OfPods() && action != fault.Heal:
		return s, fmt.Errorf("%s is for nodes; the actions for pods are crash, oom, unready, hang and heal", action)
	}
	return s, nil
}

func (p *podFlags) check(action fault.Action, s faultScope, given func(flag string) bool) error {
	switch {
	case given("exit-code") && action != fault.Action(fault.Crash):
		return fmt.Errorf("--exit-code is for crash, and not for %s; leave it out", action)
	case p.exitCode < 0 || p.exitCode > math.MaxUint8:
		return fmt.Errorf("--exit-code cannot be %d; give a number from 0 to 255", p.exitCode)
	case given("for") && fault.Kind(action).Ends():
		return fmt.Errorf("%s ends the container once, and its restart policy decides the rest; leave --for out. "+
			"For a crash loop, annotate the pod with kubeletsim.dev/run-time and kubeletsim.dev/exit-code", action)
	case p.allNamespaces && (given("namespace") || len(s.podNames) > 0):
		return errors.New("--all-namespaces is for --selector, --all, --count and --percent; with names or --namespace, leave it out")
	case given("namespace") && p.namespace == "":
		return errors.New("--namespace is empty; for all of them use --all-namespaces")
	case given("container") && p.container == "":
		return errors.New("--container is empty; name one, or leave it out")
	default:
		return nil
	}
}

// podNamespace returns the namespace that the flags or the kubeconfig name, or "" for all.
func (f *faultCommand) podNamespace() (string, error) {
	if f.pod.allNamespaces || f.pod.namespace != "" {
		return f.pod.namespace, nil
	}
	namespace, _, err := f.cluster.loader().Namespace()
	return namespace, err
}

// healEveryPod is the rest of 'heal --all'. Credentials that are only for nodes can have given no pod a fault.
func (f *faultCommand) healEveryPod(cmd *cobra.Command, cluster operate.Cluster) error {
	lacking, err := cluster.Lacking(cmd.Context(), operate.PodGrants(""))
	if err != nil || lacking != nil {
		return err
	}
	f.pod.allNamespaces = true
	return f.askPods(cmd, cluster, fault.Heal, nil)
}

func (f *faultCommand) askPods(cmd *cobra.Command, cluster operate.Cluster, action fault.Action, names []string) error {
	namespace, err := f.podNamespace()
	if err != nil {
		return err
	}
	targets := operate.PodTargets{Targets: f.targets, Namespace: namespace}
	targets.Names = names
	request := fault.PodRequest{Action: action, Container: f.pod.container, ExitCode: int32(f.pod.exitCode), For: f.duration}
	asked, err := cluster.AskPods(cmd.Context(), targets, request)
	if err != nil {
		return err
	}
	if len(asked.Spared) > 0 {
		cmd.PrintErrln("Sparing " + operate.SomeReasons(asked.Spared) + ".")
	}
	if f.timeout > 0 {
		err = f.wait(cmd, asked.Wait, "pod")
		if err != nil {
			return err
		}
	}
	if len(asked.Pods) == 0 && !f.all {
		cmd.PrintErrf("%s would change none of the pods.\n", action)
	}
	var out bytes.Buffer
	for _, p := range asked.Pods {
		if action == fault.Heal && f.all && !p.Affects {
			continue
		}
		var details []string
		if p.Container != "" {
			details = append(details, "container "+p.Container)
		}
		if namespace == "" {
			details = append(details, "namespace "+p.Namespace)
		}
		text := f.outcome(action, p.Affects)
		if details != nil {
			text += " (" + strings.Join(details, ", ") + ")"
		}
		fmt.Fprintf(&out, "pod/%s %s\n", p.Name, text)
	}
	_, err = out.WriteTo(cmd.OutOrStdout())
	return err
}
