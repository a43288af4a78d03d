package operate

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// AskedPods is a request for a fault that has been written to its pods.
type AskedPods struct {
	Pods []*AskedPod
	// Spared says, of each selected pod that the request cannot strike, why not.
	Spared []string
	answers
}

// AskedPod is what a request does to one pod.
type AskedPod struct {
	Namespace, Name string
	fault.PodChange

	// pod is the newest version, and group that of its node.
	pod   *v1.Pod
	group string
}

// PodGrants returns what AskPods needs, in a namespace or with "" in all.
func PodGrants(namespace string) []rbac.Grant {
	return []rbac.Grant{
		listNodes,
		{Verb: "list", Resource: "pods", Namespace: namespace},
		{Verb: "watch", Resource: "pods", Namespace: namespace},
		{Verb: "patch", Resource: "pods", Subresource: "status", Namespace: namespace},
	}
}

// AskPods writes a request to the annotations of its targets. It touches
// only pods on simulated nodes, and whatever it refuses, it refuses before the first write.
func (c Cluster) AskPods(ctx context.Context, targets PodTargets, r fault.PodRequest) (*AskedPods, error) {
	err := c.Preflight(ctx, PodGrants(targets.Namespace))
	if err != nil {
		return nil, err
	}
	pods, version, err := c.podsOf(ctx, targets, r)
	if err != nil {
		return nil, err
	}
	nodes, err := c.nodesOf(ctx, pods)
	if err != nil {
		return nil, err
	}
	a := &AskedPods{answers: newAnswers(c.Typed().CoreV1().Pods(targets.Namespace), targets.listOptions(), version)}
	a.Pods, a.Spared, err = targets.choose(pods, nodes, r)
	if err != nil {
		return nil, err
	}
	var reached atomic.Int64
	err = inParallel(ctx, a.Pods, func(ctx context.Context, p *AskedPod) error {
		err := c.markPod(ctx, p, r)
		if err != nil {
			return fmt.Errorf("%s: %w", targets.nameOf(p.pod), err)
		}
		reached.Add(1)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w. The request reached %d of %s", err, reached.Load(), Count(len(a.Pods), "pod"))
	}
	for _, p := range a.Pods {
		asked := p.pod.Annotations[fault.Annotation]
		if asked != p.pod.Annotations[fault.SeenAnnotation] {
			a.waiting[p.pod.UID] = written{name: targets.nameOf(p.pod), group: p.group, version: podspec.ParseVersion(p.pod.ResourceVersion), fault: asked}
		}
	}
	return a, nil
}

// nodesOf returns the Nodes of those pods by name, and perhaps others.
func (c Cluster) nodesOf(ctx context.Context, pods []*v1.Pod) (map[string]*node, error) {
	var options metav1.ListOptions
	switch {
	case len(pods) == 0:
		return nil, nil
	case len(pods) == 1 && pods[0].Spec.NodeName != "":
		options = named(pods[0].Spec.NodeName)
	}
	nodes, _, err := c.nodes(ctx, options)
	byName := map[string]*node{}
	for _, n := range nodes {
		byName[n.Name] = n
	}
	return byName, err
}

var errPodLost = errors.New("it has just been deleted")

// markPod writes what the request makes of the pod's latest version. The write names
// that version, so it undoes nobody else's, and does not reach a successor of the same name.
func (c Cluster) markPod(ctx context.Context, p *AskedPod, r fault.PodRequest) error {
	api := c.Typed().CoreV1().Pods(p.Namespace)
	for {
		var err error
		p.PodChange, err = r.Apply(p.pod, time.Now())
		if err != nil || p.Faults.String() == p.pod.Annotations[fault.Annotation] {
			return err
		}
		change := marks{annotations: map[string]string{fault.Annotation: p.Faults.String()}}
		body, err := change.patch(podspec.ParseVersion(p.pod.ResourceVersion))
		if err != nil {
			return err
		}
		// The status subresource needs only a grant that every simulator has, and passes by the webhooks for pods, which the fault may take down.
		latest, err := api.Patch(ctx, p.Name, types.MergePatchType, body, metav1.PatchOptions{}, "status")
		switch {
		case err == nil:
			p.pod = latest
			return nil
		case apierrors.IsNotFound(err):
			return errPodLost
		case !apierrors.IsConflict(err):
			return err
		}
		list, err := api.List(ctx, named(p.Name))
		if err != nil {
			return err
		}
		if len(list.Items) == 0 || list.Items[0].UID != p.pod.UID {
			return errPodLost
		}
		p.pod = &list.Items[0]
	}
}
