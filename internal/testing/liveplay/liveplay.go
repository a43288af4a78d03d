// Package liveplay plays scenarios on a node of a running cluster. It knows nothing of what runs that node.
package liveplay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

const (
	// conditionPoll is how often the recordings looked at a step's condition. A shorter state may go unseen.
	conditionPoll = 50 * time.Millisecond
	// eventDelay lets the events that belong to the last status arrive.
	eventDelay = time.Second
)

// Node is where a scenario is played.
type Node struct {
	Client kubernetes.Interface
	Name   string
	// Control stops, starts or reboots the node.
	Control func(context.Context, scenario.NodeAction) error
}

// player plays one scenario once, in a namespace of its own.
type player struct {
	node      Node
	namespace string
	pods      corev1.PodInterface
	start     time.Time
	// volumes names the PersistentVolumes that were made for claims.
	volumes []string

	mu       sync.Mutex
	run      scenario.Run
	pod      *v1.Pod
	gone     bool
	watchErr error
}

// Play plays a scenario in a new namespace. It returns an error only if the scenario could not be played or observed. What the node does wrong is in the run.
func Play(ctx context.Context, s scenario.Scenario, on Node, namespace string) (run scenario.Run, err error) {
	p := &player{node: on, namespace: namespace, pods: on.Client.CoreV1().Pods(namespace)}
	if err := CreateNamespace(ctx, on.Client, namespace); err != nil {
		return run, err
	}
	defer func() {
		err = errors.Join(err, p.removePods(context.WithoutCancel(ctx)), p.removeVolumes(context.WithoutCancel(ctx)))
	}()
	stuck, err := p.prepare(ctx, s.Objects)
	if stuck != "" || err != nil {
		return scenario.Run{Stuck: stuck}, err
	}

	watcher, err := p.pods.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + scenario.PodName, ResourceVersion: "0"})
	if err != nil {
		return run, err
	}
	var following sync.WaitGroup
	defer following.Wait()
	defer watcher.Stop()
	p.start = time.Now()
	following.Go(func() { p.follow(watcher) })
	if _, err := p.pods.Create(ctx, s.Pod(namespace, on.Name), metav1.CreateOptions{}); err != nil {
		return run, err
	}
	stuck, err = p.takeSteps(ctx, s.Steps)

	p.mu.Lock()
	run = scenario.Run{Stuck: stuck, Log: slices.Clone(p.run.Log)}
	err = errors.Join(err, p.watchErr)
	p.mu.Unlock()
	if err != nil {
		return run, err
	}
	err = p.noteEvents(ctx, &run)
	return run, err
}

// CreateNamespace returns once the controllers have put in it what a pod's token volume needs.
func CreateNamespace(ctx context.Context, client kubernetes.Interface, name string) error {
	core := client.CoreV1()
	if _, err := core.Namespaces().Create(ctx, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, false, func(ctx context.Context) (bool, error) {
		_, err := core.ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
		if err == nil {
			_, err = core.ConfigMaps(name).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
		}
		return err == nil, IgnoreNotFound(err)
	})
	if err != nil {
		return fmt.Errorf("waiting for the controller manager to fill namespace %s: %w", name, err)
	}
	return nil
}

func (p *player) prepare(ctx context.Context, objects []scenario.Object) (stuck string, err error) {
	for _, object := range objects {
		if err := p.create(ctx, object); err != nil {
			return "", err
		}
		if object.Claim != nil {
			if err := p.awaitBinding(ctx, object.Claim.Name); err != nil {
				return "", err
			}
		}
		if object.Pod == nil {
			continue
		}
		err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, false, func(context.Context) (bool, error) {
			pod, err := p.pods.Get(ctx, object.Pod.Name, metav1.GetOptions{})
			return err == nil && scenario.Condition("ready").Holds(pod, false), err
		})
		if wait.Interrupted(err) {
			return "ready neighbour " + object.Pod.Name, ctx.Err()
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

func (p *player) follow(watcher watch.Interface) {
	ended := errors.New("the watch of the pod ended early")
	for event := range watcher.ResultChan() {
		pod, ok := event.Object.(*v1.Pod)
		if !ok {
			ended = fmt.Errorf("watching the pod: %w", apierrors.FromObject(event.Object))
			break
		}
		p.mu.Lock()
		if event.Type == watch.Deleted {
			p.gone = true
			p.run.NoteGone(time.Since(p.start))
		} else {
			p.pod = pod
			p.run.NoteStatus(time.Since(p.start), &pod.Status)
		}
		p.mu.Unlock()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watchErr = ended
}

func (p *player) takeSteps(ctx context.Context, steps []scenario.Step) (stuck string, err error) {
	for _, step := range steps {
		switch {
		case step.Sleep != 0:
			err = Sleep(ctx, step.Sleep.Duration())
		case step.Until != "":
			if err = p.await(ctx, step); wait.Interrupted(err) {
				return string(step.Until), ctx.Err()
			}
		default:
			// The API server refuses a step when the node has left the pod in the wrong state for it.
			var refusal apierrors.APIStatus
			if err = p.act(ctx, step); errors.As(err, &refusal) {
				return fmt.Sprintf("%s: %v", step.Verb(), err), nil
			}
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}

func (p *player) await(ctx context.Context, step scenario.Step) error {
	return wait.PollUntilContextTimeout(ctx, conditionPoll, step.Timeout(), true, func(context.Context) (bool, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		return step.Until.Holds(p.pod, p.gone), p.watchErr
	})
}

func (p *player) act(ctx context.Context, step scenario.Step) error {
	p.mu.Lock()
	p.run.NoteStep(time.Since(p.start), step)
	p.mu.Unlock()
	switch {
	case step.Delete != nil:
		return p.pods.Delete(ctx, scenario.PodName, *step.Delete)
	case step.Evict != nil:
		return p.pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: scenario.PodName}})
	case step.Patch != nil:
		_, err := p.pods.Patch(ctx, scenario.PodName, types.StrategicMergePatchType, step.Patch, metav1.PatchOptions{}, step.To)
		return err
	case step.Create != nil:
		return p.create(ctx, *step.Create)
	}
	return p.node.Control(ctx, step.Node)
}

func (p *player) create(ctx context.Context, object scenario.Object) (err error) {
	core := p.node.Client.CoreV1()
	switch {
	case object.ConfigMap != nil:
		_, err = core.ConfigMaps(p.namespace).Create(ctx, object.ConfigMap.DeepCopy(), metav1.CreateOptions{})
	case object.Secret != nil:
		_, err = core.Secrets(p.namespace).Create(ctx, object.Secret.DeepCopy(), metav1.CreateOptions{})
	case object.ResourceClaim != nil:
		err = p.createClaim(ctx, scenario.ClaimOn(p.node.Name, object.ResourceClaim))
	case object.Claim != nil:
		err = p.createVolumeClaim(ctx, object.Claim)
	default:
		neighbour := object.Pod.DeepCopy()
		neighbour.Spec.NodeName = p.node.Name
		_, err = p.pods.Create(ctx, neighbour, metav1.CreateOptions{})
	}
	return err
}

// createClaim allocates in the scheduler's place, since the scenario's pod names its node.
func (p *player) createClaim(ctx context.Context, claim *resourcev1.ResourceClaim) error {
	claims := p.node.Client.ResourceV1().ResourceClaims(p.namespace)
	created, err := claims.Create(ctx, claim, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	created.Status = claim.Status
	_, err = claims.UpdateStatus(ctx, created, metav1.UpdateOptions{})
	return err
}

func (p *player) noteEvents(ctx context.Context, run *scenario.Run) error {
	if err := Sleep(ctx, eventDelay); err != nil {
		return err
	}
	events, err := p.node.Client.CoreV1().Events(p.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for i := range events.Items {
		run.NoteEvent(&events.Items[i])
	}
	return nil
}

// removePods frees the node for the scenarios that follow.
func (p *player) removePods(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	_, err := p.pods.Patch(ctx, scenario.PodName, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	return errors.Join(IgnoreNotFound(err),
		p.pods.DeleteCollection(ctx, metav1.DeleteOptions{GracePeriodSeconds: new(int64(1))}, metav1.ListOptions{}))
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// IgnoreNotFound returns nil for the error of an object that is not there.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
