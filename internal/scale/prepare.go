package scale

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// prepare makes the namespaces, and finds out whether the API server takes the pods.
func (r *run) prepare(ctx context.Context) error {
	if err := inParallel(ctx, r.Namespaces, func(ctx context.Context, i int) error { return r.makeNamespace(ctx, r.namespace(i)) }); err != nil {
		return err
	}
	// A controller that is refused would only try again, and get the blame.
	pod := r.blueprint(0).barePod(0)
	if _, err := r.client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
		return fmt.Errorf("the API server refuses the test's pods: %w. Give a --template that it takes", err)
	}
	return r.awaitUntainted(ctx)
}

// awaitUntainted waits until the node controller has let pods onto all nodes, so that each step has the same ones.
func (r *run) awaitUntainted(ctx context.Context) error {
	for fewest, movedAt := r.Nodes, time.Now(); ; {
		list, err := r.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: nodespec.GroupLabel + "=" + r.Group})
		if err != nil {
			return err
		}
		tainted := len(slices.DeleteFunc(list.Items, func(n v1.Node) bool {
			return !slices.ContainsFunc(n.Spec.Taints, func(t v1.Taint) bool { return t.Key == v1.TaintNodeNotReady })
		}))
		switch {
		case tainted == 0:
			return nil
		case tainted < fewest:
			fewest, movedAt = tainted, time.Now()
		case time.Since(movedAt) > r.Stall:
			return fmt.Errorf("%d nodes keep the taint %s; the test needs a controller manager that runs the node lifecycle controller", tainted, v1.TaintNodeNotReady)
		}
		if time.Since(r.toldAt) > tellEvery {
			r.toldAt = time.Now()
			r.Progress("waiting for the node controller to untaint %d nodes", tainted)
		}
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (r *run) makeNamespace(ctx context.Context, name string) error {
	api, create := r.client.CoreV1(), metav1.CreateOptions{}
	_, err := api.Namespaces().Create(ctx, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{runLabel: r.ID}}}, create)
	if err != nil {
		return fmt.Errorf("making the test's namespaces: %w", err)
	}
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
	var results []error
	for _, account := range slices.Compact([]string{"default", r.Template.Spec.ServiceAccountName}) {
		if account != "" {
			_, err := api.ServiceAccounts(name).Create(ctx, &v1.ServiceAccount{ObjectMeta: named(account)}, create)
			results = append(results, err)
		}
	}
	for _, m := range r.Template.ConfigMaps {
		_, err := api.ConfigMaps(name).Create(ctx, &v1.ConfigMap{ObjectMeta: named(m.Name), Data: m.Data, BinaryData: m.BinaryData}, create)
		results = append(results, err)
	}
	for _, s := range r.Template.Secrets {
		_, err := api.Secrets(name).Create(ctx, &v1.Secret{ObjectMeta: named(s.Name), Type: s.Type, Data: s.Data}, create)
		results = append(results, err)
	}
	for _, err := range results {
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("filling namespace %s: %w", name, err)
		}
	}
	return nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
