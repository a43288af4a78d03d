package wire

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// watchedObject is a ConfigMap or a Secret. A kubelet watches each while a pod of its refers to it, and never GETs one.
type watchedObject struct {
	stop context.CancelFunc
	// known is closed once current is set, or never will be.
	known   chan struct{}
	current atomic.Pointer[podspec.Object]
}

func isWatched(kind podspec.RefKind) bool { return kind == podspec.ConfigMap || kind == podspec.Secret }

func (k *kubelet) reconcileObjects() {
	wanted := map[apiclient.ObjectKey]bool{}
	objects := k.link.objects
	for _, pod := range k.pods {
		for _, ref := range pod.Template.Refs {
			if !isWatched(ref.Kind) || ref.Name == "" {
				continue
			}
			key := apiclient.ObjectKey{Kind: ref.Kind, Namespace: pod.Namespace, Name: ref.Name}
			wanted[key] = true
			if objects[key] == nil {
				objects[key] = k.watchObject(key)
			}
		}
	}
	for key, object := range objects {
		if !wanted[key] {
			object.stop()
			delete(objects, key)
		}
	}
}

func (k *kubelet) watchObject(key apiclient.ObjectKey) *watchedObject {
	o := &watchedObject{known: make(chan struct{})}
	var ctx context.Context
	ctx, o.stop = context.WithCancel(k.link.ctx)
	known := sync.OnceFunc(func() { close(o.known) })
	set := func(content *podspec.Object, immutable *bool) {
		o.current.Store(content)
		known()
		if immutable != nil && *immutable {
			o.stop()
		}
	}
	missing := func() { set(key.Missing(), nil) }
	k.shard.Go(func() {
		defer known()
		select {
		case <-ctx.Done():
			return
		case <-time.After(headStart):
		}
		s := apiclient.Selection{API: k.client.Watching().CoreV1().RESTClient(), Resource: key.Kind.String() + "s", Namespace: key.Namespace, Fields: named(key.Name)}
		if key.Kind == podspec.ConfigMap {
			apiclient.Mirror(ctx, k.client, s, feedOfOne(func(m *v1.ConfigMap) { set(k.shard.Objects.ConfigMap(m), m.Immutable) }, missing))
		} else {
			apiclient.Mirror(ctx, k.client, s, feedOfOne(func(s *v1.Secret) { set(k.shard.Objects.Secret(s), s.Immutable) }, missing))
		}
	})
	return o
}

func feedOfOne[T runtime.Object](exists func(T), missing func()) apiclient.Feed[T] {
	return apiclient.Feed[T]{Changed: exists, Deleted: func(T) { missing() }, Listed: func(list []T) {
		if len(list) == 0 {
			missing()
		} else {
			exists(list[0])
		}
	}}
}

// read returns nil if the watch has ended with nothing to show, as it does when the pods have ended.
func (k *kubelet) read(ctx context.Context, key apiclient.ObjectKey) (*podspec.Object, error) {
	var o *watchedObject
	k.mu.Lock()
	if k.link != nil {
		o = k.link.objects[key]
	}
	k.mu.Unlock()
	if o == nil {
		return nil, nil
	}
	select {
	case <-o.known:
		return o.current.Load(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
