package apiclient

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// View says how a group sees the cluster's Nodes and pods.
type View struct {
	Selector *nodespec.Selector
	// Pods also says which Nodes are disregarded.
	Pods *podspec.Converter
	// Content, if set, knows the files on some volumes.
	Content ContentSource
}

const boundPods = "spec.nodeName!="

func (s *Sender) node(in *v1.Node) *nodespec.Node {
	node := nodespec.Convert(in, s.view.Selector)
	node.Disregarded = node.Disregarded || s.view.Pods.Disregard.Matches(&in.ObjectMeta)
	return node
}

func (s *Sender) nodeSource(send func(engine.Input)) source {
	api := s.client.Watching().CoreV1().Nodes()
	return source{
		list: func(ctx context.Context) (string, error) {
			var nodes []*nodespec.Node
			version, err := Pages(ctx, api.List, metav1.ListOptions{}, func(page *v1.NodeList, first bool) {
				if first {
					nodes = nil
				}
				for i := range page.Items {
					nodes = append(nodes, s.node(&page.Items[i]))
				}
			})
			if err == nil {
				send(engine.NodeList{Nodes: nodes, Version: podspec.ParseVersion(version)})
			}
			return version, err
		},
		watch: api.Watch,
		event: func(e watch.Event) {
			node := s.node(e.Object.(*v1.Node))
			if e.Type == watch.Deleted {
				send(engine.NodeDeleted{Node: node})
			} else {
				send(engine.NodeChanged{Node: node})
			}
		},
	}
}

func (s *Sender) podSource(ctx context.Context, send func(engine.Input)) source {
	changed := func(pod *v1.Pod) {
		send(engine.PodSeen{Node: pod.Spec.NodeName, UID: pod.UID, Status: &pod.Status, Convert: func(then func(request.Pod)) { s.convert(ctx, pod, then) }})
	}
	return source{
		list: func(ctx context.Context) (string, error) {
			send(engine.PodListBegins{})
			version, err := s.listPods(ctx, boundPods, func() { send(engine.PodListBegins{}) }, changed)
			if err == nil {
				send(engine.PodListEnds{})
			}
			return version, err
		},
		watch: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = boundPods
			return s.client.Watching().CoreV1().Pods("").Watch(ctx, options)
		},
		event: func(e watch.Event) {
			pod := e.Object.(*v1.Pod)
			if e.Type == watch.Deleted {
				send(engine.PodDeleted{Node: pod.Spec.NodeName, UID: pod.UID})
			} else {
				changed(pod)
			}
		},
	}
}

// listPods calls startOver if the pods that it has passed on so far no longer count.
func (s *Sender) listPods(ctx context.Context, fieldSelector string, startOver func(), each func(*v1.Pod)) (string, error) {
	begun := false
	return Pages(ctx, s.client.Watching().CoreV1().Pods("").List, metav1.ListOptions{FieldSelector: fieldSelector}, func(page *v1.PodList, first bool) {
		if first && begun {
			startOver()
		}
		begun = true
		for i := range page.Items {
			// A copy, so that what is kept of one pod does not keep the whole page.
			each(new(page.Items[i]))
		}
	})
}

func (s *Sender) podsOf(ctx context.Context, node string) (pods []request.Pod, err error) {
	keep := func(pod request.Pod) { pods = append(pods, pod) }
	_, err = s.listPods(ctx, OnNode(node), func() { pods = nil }, func(pod *v1.Pod) { s.convert(ctx, pod, keep) })
	return pods, err
}

// convert leaves out a pod that it cannot convert: one odd pod must not stop the others.
func (s *Sender) convert(ctx context.Context, pod *v1.Pod, then func(request.Pod)) {
	defer func() {
		if cause := recover(); cause != nil {
			s.client.LogFailure(ctx, "Ignoring a pod that kubeletsim cannot read; please report this",
				fmt.Errorf("%s/%s: %v", pod.Namespace, pod.Name, cause))
		}
	}()
	node := pod.Spec.NodeName
	then(request.Pod{Pod: s.view.Pods.Convert(pod), Node: node, Status: &pod.Status})
}
