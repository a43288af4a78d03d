package testbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/scale"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// Existing runs the steps in somebody's cluster, on nodes and in namespaces of their own.
type Existing struct {
	Plan
	REST *rest.Config
	// Largest is the highest load of the run.
	Largest int
	// ClusterArgs lead the simulator to the same cluster.
	ClusterArgs []string
	// Stall is how long it waits for the cluster while nothing moves.
	Stall time.Duration

	client    *apiclient.Client
	nodes     *program
	endpoints map[scalereport.Component]scrape.Endpoint
	died      chan error
}

// CheckRemovable refuses a workload that would change an existing cluster beyond the run's own namespaces and nodes.
func CheckRemovable(workload *testfile.Workload, runID string) error {
	const cure = "leave out --kubeconfig, and the test starts a cluster of its own"
	if workload.Nodes > 0 || workload.AdoptNodes != "" {
		return fmt.Errorf("this test changes the number of nodes, which only a fresh cluster can for each step; %s", cure)
	}
	manifest, err := preload.NewManifest(workload.Objects)
	if err != nil {
		return err
	}
	for _, o := range manifest.Copy(0, 1) {
		ours := o.GetKind() == "Namespace" && o.GetLabels()[testfile.RunLabel] == runID
		if o.GetNamespace() == "" && !ours {
			return o.Errorf("it is outside the test's namespaces, and would stay in the cluster; %s", cure)
		}
	}
	return nil
}

// Open makes the nodes, unless the run could not clean up after itself. Close must follow, also after an error.
func (e *Existing) Open(ctx context.Context) (err error) {
	e.died = make(chan error, 1)
	e.REST = rest.CopyConfig(e.REST)
	e.REST.QPS = -1
	e.client, err = apiclient.New(apiclient.Config{REST: e.REST})
	if err != nil {
		return err
	}
	err = e.preflight(ctx)
	if err != nil {
		return err
	}
	client, err := rest.HTTPClientFor(e.REST)
	server, _, urlErr := rest.DefaultServerUrlFor(e.REST)
	if err != nil || urlErr != nil {
		return errors.Join(err, urlErr)
	}
	e.endpoints = map[scalereport.Component]scrape.Endpoint{scalereport.APIServer: {URL: strings.TrimSuffix(server.String(), "/"), Client: client}}
	err = e.startNodes(ctx)
	if err != nil {
		return err
	}
	return e.awaitUntainted(ctx)
}

func (e *Existing) preflight(ctx context.Context) error {
	grants := rbac.Needs{MakesNodes: true}.Required()
	for _, verb := range []string{"create", "list", "delete"} {
		grants = append(grants, rbac.Grant{Verb: verb, Resource: "namespaces"})
	}
	err := e.client.Preflight(ctx, append(grants, rbac.Grant{Verb: "delete", Resource: "nodes"}))
	if err != nil {
		return err
	}
	taken, err := groupExists(ctx, e.client.Typed(), e.Params.Group)
	if taken {
		return fmt.Errorf("the cluster already has a group %s, and the test deletes its nodes when it ends; give another --group", e.Params.Group)
	}
	return err
}

func groupExists(ctx context.Context, client kubernetes.Interface, group string) (bool, error) {
	list, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: nodespec.GroupLabel + "=" + group})
	return err == nil && len(list.Items) > 0, err
}

// startNodes runs the simulator in a process of its own, so that its CPU, memory and lag are told apart from the test's.
func (e *Existing) startNodes(ctx context.Context) error {
	// The nodes stay for all steps, so they get the room that the largest load needs.
	largest, err := e.Workload(e.Largest)
	if err != nil {
		return err
	}
	settings, metrics, err := e.simulator(ctx, largest)
	if err != nil {
		return err
	}
	file, err := configfile.Marshal(settings)
	self, selfErr := os.Executable()
	if err != nil || selfErr != nil {
		return errors.Join(err, selfErr)
	}
	cmd := exec.Command(self, slices.Concat([]string{"run", "--config=-"}, e.ClusterArgs)...)
	cmd.Stdin = bytes.NewReader(file)
	e.nodes, err = e.startProgram(scalereport.Simulator, cmd, e.died)
	if err != nil {
		return err
	}
	e.endpoints[scalereport.Simulator] = metrics
	return e.nodes.awaitAnswer(ctx, metrics, "/readyz", 10*time.Minute)
}

// awaitUntainted waits until the node controller has let pods onto all nodes, so that each step has the same ones.
func (e *Existing) awaitUntainted(ctx context.Context) error {
	for fewest, movedAt := e.Params.Nodes, time.Now(); ; {
		list, err := e.client.Typed().CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: nodespec.GroupLabel + "=" + e.Params.Group})
		if err != nil {
			return err
		}
		tainted := len(slices.DeleteFunc(list.Items, func(n v1.Node) bool {
			return !slices.ContainsFunc(n.Spec.Taints, func(t v1.Taint) bool { return t.Key == v1.TaintNodeNotReady })
		}))
		switch {
		case tainted == 0:
			e.Progress("%d nodes are Ready", e.Params.Nodes)
			return nil
		case tainted < fewest:
			fewest = tainted
			movedAt = time.Now()
		case time.Since(movedAt) > e.Stall:
			return fmt.Errorf("%d nodes keep the taint %s; the test needs a controller manager that runs the node lifecycle controller", tainted, v1.TaintNodeNotReady)
		}
		err = cost.Sleep(ctx, time.Second)
		if err != nil {
			return err
		}
	}
}

// Provide removes the last step's load, and makes another through the API.
func (e *Existing) Provide(ctx context.Context, load int) (*scale.Cluster, error) {
	workload, err := e.Workload(load)
	if err != nil {
		return nil, err
	}
	manifest, err := preload.NewManifest(workload.Objects)
	if err != nil {
		return nil, err
	}
	applier, err := preload.NewApplier(e.REST)
	if err != nil {
		return nil, err
	}
	removing, cancel := context.WithTimeoutCause(ctx, removeWithin, errors.New("the last step's namespaces do not go away; see whether a finalizer holds them"))
	defer cancel()
	err = e.removeLoad(removing)
	if err != nil {
		return nil, err
	}
	apply := func(ctx context.Context, index int) error {
		for _, o := range manifest.Copy(index, workload.Namespaces) {
			_, err := applier.Apply(ctx, o)
			if err != nil {
				return err
			}
		}
		return nil
	}
	// The first copies make the namespaces that the others need.
	err = operate.InParallel(ctx, workload.Namespaces, parallel, apply)
	if err == nil {
		err = e.tryPods(ctx, manifest.Copy(0, workload.Namespaces))
	}
	if err == nil {
		err = operate.InParallel(ctx, workload.Copies-workload.Namespaces, parallel, func(ctx context.Context, i int) error { return apply(ctx, workload.Namespaces+i) })
	}
	if err != nil {
		return nil, err
	}
	return &scale.Cluster{REST: e.REST, Workload: workload, Timers: defaultTimers, Endpoints: e.endpoints, Died: e.died, Close: func() {}}, nil
}

// tryPods finds out whether the API server takes the workloads' pods. A controller that is refused would only try again, and get the blame.
func (e *Existing) tryPods(ctx context.Context, objects []preload.Object) error {
	for _, o := range objects {
		template, found, _ := unstructured.NestedMap(o.Object.Object, "spec", "template") // Anything else has no pods.
		var pod v1.Pod
		if !found || !o.BuiltIn() || runtime.DefaultUnstructuredConverter.FromUnstructured(template, &pod) != nil {
			continue
		}
		pod.GenerateName = "trial-"
		// Its controller would add these volumes.
		claims, _, _ := unstructured.NestedSlice(o.Object.Object, "spec", "volumeClaimTemplates")
		for _, claim := range claims {
			fields, _ := claim.(map[string]any)
			name, _, _ := unstructured.NestedString(fields, "metadata", "name")
			source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
			pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: name, VolumeSource: source})
		}
		_, err := e.client.Typed().CoreV1().Pods(o.GetNamespace()).Create(ctx, &pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		// A new namespace's ServiceAccount and quota take a moment, and its controller would simply try again.
		if err != nil && !preload.MayPass(err) {
			return fmt.Errorf("the API server refuses the test's pods: %w. Give a --template that it takes", err)
		}
	}
	return nil
}

// removeWithin is how long the namespaces of a large load get to go.
const removeWithin = 15 * time.Minute

// Close removes all that the run has made. It goes on when ctx has ended.
func (e *Existing) Close(ctx context.Context) error {
	if e.client != nil {
		defer e.client.Close()
	}
	if e.nodes == nil {
		return nil
	}
	defer e.nodes.Kill()
	e.Progress("removing the test's namespaces and nodes")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeWithin)
	defer cancel()
	err := e.remove(ctx)
	if err != nil {
		return fmt.Errorf("cleaning up: %w. Finish with 'kubectl delete namespace -l %s=%s' and 'kubeletsim delete --group %s'",
			err, testfile.RunLabel, e.Params.RunID, e.Params.Group)
	}
	return nil
}
