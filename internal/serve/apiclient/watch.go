package apiclient

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

const (
	pageSize    = 500
	pageTimeout = 2 * time.Minute
	watchPeriod = 5 * time.Minute
	boundPods   = "spec.nodeName!="
)

// source is one resource to follow. client-go's reflector would hold a whole
// list before it hands any of it over; this passes each page on as it comes.
type source struct {
	// list sends all objects, and returns the version to watch from.
	list  func(context.Context) (string, error)
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
	event func(watch.Event)
}

// Watch implements loop.Server. Pods come only after the Nodes that they are sorted to.
func (c *Client) Watch(ctx context.Context, send func(engine.Input)) {
	var followers sync.WaitGroup
	ctx, log := quiet(ctx), logr.FromContextOrDiscard(ctx)
	if r := &c.roster; c.config.OwnWatches {
		r.ctx, r.log, r.send, r.members = ctx, log, send, map[string]*member{}
		defer r.wait()
		c.follow(ctx, log, c.nodeSource(send))
		return
	}
	followPods := sync.OnceFunc(func() { followers.Go(func() { c.follow(ctx, log, c.podSource(log, send)) }) })
	c.follow(ctx, log, c.nodeSource(func(in engine.Input) {
		send(in)
		followPods()
	}))
	followers.Wait()
}

func (c *Client) follow(ctx context.Context, log logr.Logger, s source) {
	first := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 10, Cap: 4 * time.Second}
	backOff, version := first, ""
	for ctx.Err() == nil {
		began, from := time.Now(), version
		var err error
		if from == "" {
			version, err = s.list(ctx)
		} else {
			version, err = watchFrom(ctx, s, from)
		}
		watched := from != ""
		if watched && (version != from || time.Since(began) > first.Cap) {
			backOff = first
		}
		if err == nil && version != from {
			// In a burst the server ends each watch that falls behind. Waiting would leave it further behind.
			continue
		}
		pause := backOff.Step()
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) {
			version = ""
		} else if err != nil && ctx.Err() == nil {
			c.failures.unavailable(log, err)
			pause += classify(err, maxRetryAfter).RetryAfter
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// watchFrom returns the last version that it saw.
func watchFrom(ctx context.Context, s source, version string) (string, error) {
	period := wait.Jitter(watchPeriod, 1)
	ctx, cancel := context.WithTimeout(ctx, period+requestTimeout)
	defer cancel()
	w, err := s.watch(ctx, metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(period.Seconds()))})
	if err != nil {
		return version, err
	}
	defer w.Stop()
	for e := range w.ResultChan() {
		object, ok := e.Object.(metav1.Object)
		if !ok {
			return version, apierrors.FromObject(e.Object)
		}
		if version = object.GetResourceVersion(); e.Type != watch.Bookmark {
			s.event(e)
		}
	}
	return version, nil
}

// pages calls page until the list ends, and returns the list's version.
func pages(ctx context.Context, fieldSelector string, page func(context.Context, metav1.ListOptions) (metav1.ListInterface, error)) (string, error) {
	options := metav1.ListOptions{FieldSelector: fieldSelector, Limit: pageSize}
	for {
		limited, cancel := context.WithTimeout(ctx, pageTimeout)
		list, err := page(limited, options)
		if cancel(); err != nil {
			return "", err
		}
		if options.Continue = list.GetContinue(); options.Continue == "" {
			return list.GetResourceVersion(), nil
		}
	}
}

func (c *Client) nodeSource(send func(engine.Input)) source {
	api := c.watches.patient.CoreV1().Nodes()
	return source{
		list: func(ctx context.Context) (string, error) {
			var nodes []*nodespec.Node
			version, err := pages(ctx, "", func(ctx context.Context, options metav1.ListOptions) (metav1.ListInterface, error) {
				list, err := api.List(ctx, options)
				for i := 0; err == nil && i < len(list.Items); i++ {
					nodes = append(nodes, c.convertNode(&list.Items[i]))
				}
				return list, err
			})
			if err == nil {
				send(engine.NodeList{Nodes: nodes, Version: podspec.ParseVersion(version)})
			}
			return version, err
		},
		watch: api.Watch,
		event: func(e watch.Event) {
			if node := c.convertNode(e.Object.(*v1.Node)); e.Type == watch.Deleted {
				send(engine.NodeDeleted{Node: node})
			} else {
				send(engine.NodeChanged{Node: node})
			}
		},
	}
}

func (c *Client) podSource(log logr.Logger, send func(engine.Input)) source {
	changed := func(pod request.Pod) { send(engine.PodChanged{Pod: pod}) }
	return source{
		list: func(ctx context.Context) (string, error) {
			send(engine.PodListBegins{})
			version, err := c.listPods(ctx, log, boundPods, changed)
			if err == nil {
				send(engine.PodListEnds{})
			}
			return version, err
		},
		watch: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = boundPods
			return c.watches.patient.CoreV1().Pods("").Watch(ctx, options)
		},
		event: func(e watch.Event) {
			if pod := e.Object.(*v1.Pod); e.Type == watch.Deleted {
				send(engine.PodDeleted{Node: pod.Spec.NodeName, UID: pod.UID})
			} else {
				c.convert(log, pod, changed)
			}
		},
	}
}

func (c *Client) listPods(ctx context.Context, log logr.Logger, fieldSelector string, each func(request.Pod)) (string, error) {
	return pages(ctx, fieldSelector, func(limited context.Context, options metav1.ListOptions) (metav1.ListInterface, error) {
		list, err := c.watches.patient.CoreV1().Pods("").List(limited, options)
		for i := 0; err == nil && i < len(list.Items); i++ {
			// A copy, so that what is kept of one pod does not keep the whole page.
			c.convert(log, new(list.Items[i]), each)
		}
		return list, err
	})
}

func (c *Client) listPodsOf(ctx context.Context, log logr.Logger, node string) (pods []request.Pod, err error) {
	_, err = c.listPods(ctx, log, onNode(node), func(pod request.Pod) { pods = append(pods, pod) })
	return pods, err
}

// convert leaves out a pod that it cannot convert: one odd pod must not stop the others.
func (c *Client) convert(log logr.Logger, pod *v1.Pod, then func(request.Pod)) {
	defer func() {
		if cause := recover(); cause != nil {
			c.failures.log(log, "Ignoring a pod that kubeletsim cannot read; please report this",
				fmt.Errorf("%s/%s: %v", pod.Namespace, pod.Name, cause))
		}
	}()
	node := pod.Spec.NodeName
	then(request.Pod{Pod: c.config.Pods.Convert(pod), Node: node, Status: &pod.Status})
}
