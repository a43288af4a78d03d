package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// podsPerCopy is the size of each Deployment of a load.
const podsPerCopy = 30

// load is so many Deployments of probed pods, on lean nodes.
type load struct{ nodes, copies, namespaces int }

func (l load) pods() int { return l.copies * podsPerCopy }

func (l load) String() string { return fmt.Sprintf("%d nodes and %d pods", l.nodes, l.pods()) }

func (l load) nodeFlags() []string {
	return []string{"--nodes", strconv.Itoa(l.nodes), "--profile", lean}
}

func deployment(name string, labels map[string]string, replicas int32, spec v1.PodSpec) *appsv1.Deployment {
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	}
}

// up starts this build's cluster, with its log in dir.
func up(ctx context.Context, dir, name string, args ...string) (*upCluster, error) {
	binary, err := testcluster.ClusterBinary()
	if err != nil {
		return nil, err
	}
	return startUp(ctx, binary, filepath.Join(dir, "bench-"+name+".log"), args...)
}

// preload starts a cluster that holds the load. One of no copies has a Deployment of no pods.
func (l load) preload(ctx context.Context, dir string) (*upCluster, error) {
	manifest, err := json.Marshal(deployment("web", map[string]string{"app": "web"}, int32(min(podsPerCopy, l.pods())), probedSpec()))
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, "bench-preload.json")
	err = os.WriteFile(file, manifest, 0o644)
	if err != nil {
		return nil, err
	}
	flags := append(l.nodeFlags(), "--preload", file, "--copies", strconv.Itoa(max(l.copies, 1)), "--namespaces", strconv.Itoa(l.namespaces))
	return up(ctx, dir, fmt.Sprint("preload-", l.pods()), flags...)
}

// apply builds the same cluster through the API, and returns how long that took from the start of "up".
func (l load) apply(ctx context.Context, dir string) (took time.Duration, err error) {
	u, err := up(ctx, dir, "apply", l.nodeFlags()...)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, u.close()) }()
	began := time.Now()
	namespace := func(i int) string { return fmt.Sprint("preload-", i%l.namespaces) }
	err = each(ctx, l.namespaces, func(ctx context.Context, i int) error {
		_, err := u.client.CoreV1().Namespaces().Create(ctx, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace(i)}}, metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return 0, err
	}
	err = each(ctx, l.copies, func(ctx context.Context, i int) error {
		labels := map[string]string{"app": "web", "kubeletsim.dev/copy": strconv.Itoa(i)}
		_, err := u.client.AppsV1().Deployments(namespace(i)).Create(ctx, deployment(fmt.Sprint("web-", i), labels, podsPerCopy, probedSpec()), metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return 0, err
	}
	err = u.await(ctx, func(ctx context.Context) (bool, error) {
		// Asking more often would slow down what is timed.
		if err := cost.Sleep(ctx, 2*time.Second); err != nil {
			return false, err
		}
		available, err := u.availablePods(ctx)
		return available == l.pods(), err
	})
	return u.took + time.Since(began), err
}

func (u *upCluster) availablePods(ctx context.Context) (count int, err error) {
	list, err := u.client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	for i := 0; err == nil && i < len(list.Items); i++ {
		count += int(list.Items[i].Status.AvailableReplicas)
	}
	return count, err
}

// describe prints what the cluster has cost, and returns the sum of its components' peaks, without the binary that they share.
func (u *upCluster) describe(what string) (mib float64, err error) {
	components, err := u.components()
	text := ""
	for _, name := range slices.Sorted(maps.Keys(components)) {
		c := components[name]
		mib += c.peakMiB - c.sharedMiB
		text += fmt.Sprintf(" %s %.0f s %.0f MiB;", name, c.cpuSeconds, c.peakMiB-c.sharedMiB)
	}
	fmt.Printf("%s: ready after %.0f s, with %.0f MiB. CPU and memory:%s\n", what, u.took.Seconds(), mib, text)
	return mib, err
}

// checkUntouched fails if the cluster lacks pods, or if anything has been written to its workloads or has taken a node for lost.
func (u *upCluster) checkUntouched(ctx context.Context, l load) error {
	available, err := u.availablePods(ctx)
	if err != nil {
		return err
	}
	metrics, err := u.apiServer.Metrics(ctx, requestsMetric)
	if err != nil {
		return err
	}
	var writes float64
	for _, resource := range []string{"pods", "replicasets", "deployments"} {
		writes += metrics.Sum(requestsMetric, writesTo(resource, "POST", "PUT", "PATCH", "APPLY", "DELETE"))
	}
	lapses, err := u.client.CoreV1().Events("").List(ctx, metav1.ListOptions{FieldSelector: "reason=NodeNotReady"})
	if err != nil {
		return err
	}
	return errors.Join(
		atMost("Pods that are not available", float64(l.pods()-available), 0),
		atMost("Writes to pods and workloads", writes, 0),
		atMost("NodeNotReady events", float64(len(lapses.Items)), 0))
}

// startCost is what it took to have a full cluster.
type startCost struct{ seconds, mib float64 }

// measure checks a cluster that has just been started, saves it in snapshot if that is given, and stops it.
func (u *upCluster) measure(ctx context.Context, what string, l load, snapshot string) (c startCost, err error) {
	defer func() { err = errors.Join(err, u.close()) }()
	c.seconds = u.took.Seconds()
	c.mib, err = u.describe(fmt.Sprintf("%s, %v", what, l))
	err = errors.Join(err, u.checkUntouched(ctx, l))
	if err != nil || snapshot == "" {
		return c, err
	}
	binary, err := testcluster.ClusterBinary()
	if err != nil {
		return c, err
	}
	output, err := exec.CommandContext(ctx, binary, "snapshot", "save", snapshot, "--dir", u.dir).CombinedOutput()
	if err != nil {
		return c, fmt.Errorf("saving a snapshot: %w: %s", err, output)
	}
	return c, nil
}

// preloading compares preloading with a tenth of it, with a restore, and with applying the same objects.
func preloading(ctx context.Context, dir string) (err error) {
	const leastSpeedUp = 6
	small, large := load{nodes: 100, copies: 100, namespaces: 1}, load{nodes: 1000, copies: 1000, namespaces: 10}
	scratch, err := os.MkdirTemp("", "kubeletsim-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	snapshot := filepath.Join(scratch, "snapshot")

	u, err := small.preload(ctx, dir)
	if err != nil {
		return err
	}
	tenth, err := u.measure(ctx, "Preloaded", small, "")
	if err != nil {
		return err
	}
	u, err = large.preload(ctx, dir)
	if err != nil {
		return err
	}
	whole, err := u.measure(ctx, "Preloaded", large, snapshot)
	if err != nil {
		return err
	}
	u, err = up(ctx, dir, "restore", "--from", snapshot)
	if err != nil {
		return err
	}
	restored, err := u.measure(ctx, "Restored", large, "")
	if err != nil {
		return err
	}
	applied, err := large.apply(ctx, dir)
	if err != nil {
		return err
	}
	fmt.Printf("Applied, %v: ready after %.0f s. Preloading is %.1f times as fast\n", large, applied.Seconds(), applied.Seconds()/whole.seconds)
	return errors.Join(
		atMost("Seconds to preload", whole.seconds, applied.Seconds()/leastSpeedUp),
		atMost("Seconds to restore", restored.seconds, whole.seconds),
		atMost("Seconds for ten times the size", whole.seconds, 10*tenth.seconds),
		atMost("MiB for ten times the size", whole.mib, 10*tenth.mib))
}
