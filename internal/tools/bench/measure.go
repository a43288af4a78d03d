package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// trial is one row of the table.
type trial struct {
	Contender, Workload string
	Nodes, Pods         int
	Idle                time.Duration
	Dir                 string
}

// sample is one run of a trial.
type sample struct {
	// MillisPerPod is all the CPU that is used while the pods start and while they go, heartbeats included.
	MillisPerPod    float64
	IdleMillicores  float64
	PeakMiB         float64
	StartsPerSecond float64
}

func (t trial) log() string { return filepath.Join(t.Dir, "bench-"+t.Contender+".log") }

// meter watches a contender's processes.
type meter struct {
	trial
	client    kubernetes.Interface
	processes []*child.Process
}

func (t trial) measure(ctx context.Context, launch launcher) (c sample, err error) {
	// The control plane sets the pace, and here it has memory to spare.
	cluster, err := testcluster.New(ctx, testcluster.Options{Env: []string{"GOGC=400"}})
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	cmds, err := launch(ctx, cluster, t.Nodes)
	if err := errors.Join(err, os.RemoveAll(t.log())); err != nil {
		return c, err
	}
	m := &meter{trial: t, client: cluster.Client}
	for _, cmd := range cmds {
		process, err := child.StartLogged(cmd, t.log())
		if err != nil {
			return c, err
		}
		defer process.Kill()
		m.processes = append(m.processes, process)
	}
	return m.phases(ctx)
}

func (m *meter) phases(ctx context.Context) (c sample, err error) {
	pods, spec := m.client.CoreV1().Pods(v1.NamespaceDefault), workloads[m.Workload]()
	if err := errors.Join(m.await(ctx, m.nodesReady), cost.Sleep(ctx, 10*time.Second)); err != nil {
		return c, err
	}
	start, took, err := m.cpuOf(func() error {
		return m.forPods(ctx, func(ctx context.Context, i int) error {
			return m.create(ctx, i, nodeName(i%m.Nodes), spec)
		}, m.none("status.phase=Pending"), m.podsReady)
	})
	if err != nil {
		return c, err
	}
	c.StartsPerSecond = float64(m.Pods) / took.Seconds()

	idle, took, err := m.cpuOf(func() error { return cost.Sleep(ctx, m.Idle) })
	if err != nil {
		return c, err
	}
	c.IdleMillicores = 1000 * idle / took.Seconds()
	if ready, err := m.nodesReady(ctx); !ready {
		return c, errors.Join(errors.New("a node is no longer Ready"), err)
	}

	deletion, _, err := m.cpuOf(func() error {
		return m.forPods(ctx, func(ctx context.Context, i int) error {
			return pods.Delete(ctx, fmt.Sprint("p", i), metav1.DeleteOptions{})
		}, m.none(""))
	})
	if err != nil {
		return c, err
	}
	c.MillisPerPod = 1000 * (start + deletion) / float64(m.Pods)
	_, c.PeakMiB, err = m.usage()
	return c, err
}

func (m *meter) create(ctx context.Context, i int, node string, spec v1.PodSpec) error {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("p", i), Labels: map[string]string{"app": "bench"}}, Spec: spec}
	pod.Spec.NodeName = node
	_, err := m.client.CoreV1().Pods(v1.NamespaceDefault).Create(ctx, pod, metav1.CreateOptions{})
	return err
}

// forPods does something to each pod, and then waits for one condition after another.
func (m *meter) forPods(ctx context.Context, act func(context.Context, int) error, conditions ...wait.ConditionWithContextFunc) error {
	err := each(ctx, m.Pods, act)
	for i := 0; i < len(conditions) && err == nil; i++ {
		err = m.await(ctx, conditions[i])
	}
	return err
}

// cpuOf returns the contender's CPU seconds while f runs.
func (m *meter) cpuOf(f func() error) (seconds float64, took time.Duration, err error) {
	began := time.Now()
	before, _, beforeErr := m.usage()
	err = f()
	after, _, afterErr := m.usage()
	return after - before, time.Since(began), errors.Join(beforeErr, err, afterErr)
}

func (m *meter) usage() (cpuSeconds, peakMiB float64, err error) {
	for _, p := range m.processes {
		proc, err := procfs.NewProc(p.PID())
		if err != nil {
			return 0, 0, err
		}
		stat, statErr := proc.Stat()
		status, statusErr := proc.NewStatus()
		if err := errors.Join(statErr, statusErr); err != nil {
			return 0, 0, err
		}
		cpuSeconds, peakMiB = cpuSeconds+stat.CPUTime(), peakMiB+float64(status.VmHWM)/(1<<20)
	}
	return cpuSeconds, peakMiB, nil
}

func (m *meter) await(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, time.Second, 25*time.Minute, true, func(ctx context.Context) (bool, error) {
		for _, p := range m.processes {
			if err := p.Err(); err != nil {
				return false, err
			}
		}
		return done(ctx)
	})
}

func (m *meter) none(fieldSelector string) wait.ConditionWithContextFunc {
	return func(ctx context.Context) (bool, error) {
		list, err := m.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: fieldSelector, Limit: 1})
		return err == nil && len(list.Items) == 0, err
	}
}

func (m *meter) podsReady(ctx context.Context) (bool, error) {
	ready, err := m.countReady(ctx)
	return ready == m.Pods, err
}

func (m *meter) countReady(ctx context.Context) (ready int, err error) {
	list, err := m.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	for i := 0; err == nil && i < len(list.Items); i++ {
		if podutils.IsPodReady(&list.Items[i]) {
			ready++
		}
	}
	return ready, err
}

func (m *meter) nodesReady(ctx context.Context) (bool, error) {
	list, err := m.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	return err == nil && len(list.Items) == m.Nodes && !slices.ContainsFunc(list.Items, func(node v1.Node) bool {
		return !nodespec.Convert(&node, nil).IsReady()
	}), err
}

// each calls f for 0 to n-1, eight at a time.
func each(ctx context.Context, n int, f func(context.Context, int) error) error {
	return operate.InParallel(ctx, n, 8, f)
}
