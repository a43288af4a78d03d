package survival

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// witness follows a namespace's pods past the proxy, and notes what should never happen to one.
type witness struct {
	store cache.Store

	mu sync.Mutex
	// running is how each pod was first seen with its container running.
	running map[types.UID]string
	found   []string
}

func startWitness(t *testing.T, client kubernetes.Interface, namespace string) *witness {
	w := &witness{running: map[types.UID]string{}}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", namespace, fields.Everything()),
		ObjectType:    &v1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: w.see, UpdateFunc: func(_, pod any) { w.see(pod) }},
	})
	w.store = store
	go informer.RunWithContext(logr.NewContext(t.Context(), logr.Discard()))
	return w
}

func (w *witness) see(object any) {
	pod := object.(*v1.Pod)
	w.mu.Lock()
	defer w.mu.Unlock()
	note := func(format string, args ...any) { w.found = append(w.found, pod.Name+" "+fmt.Sprintf(format, args...)) }
	if pod.DeletionTimestamp == nil && (pod.Status.Phase == v1.PodFailed || pod.Status.Phase == v1.PodSucceeded) {
		note("ended unasked: %s %s", pod.Status.Reason, pod.Status.Message)
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.RestartCount > 0 {
			note("restarted")
		}
		if c.State.Running == nil {
			continue
		}
		now := fmt.Sprint(pod.Status.PodIP, " ", c.ContainerID, " ", c.State.Running.StartedAt)
		if first, seen := w.running[pod.UID]; !seen {
			w.running[pod.UID] = now
		} else if now != first {
			note("changed from %s to %s", first, now)
		}
	}
}

func (w *witness) findings() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.found)
}

func (w *witness) pods() (pods []*v1.Pod) {
	for _, object := range w.store.List() {
		pods = append(pods, object.(*v1.Pod))
	}
	return pods
}

func isReady(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == v1.PodReady && c.Status == v1.ConditionTrue })
}
