package apiclient

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// watchedObject is a ConfigMap or a Secret. A kubelet watches each while a pod of its refers to it, and never GETs one.
type watchedObject struct {
	stop context.CancelFunc
	// known is closed once current is set, or never will be.
	known   chan struct{}
	current atomic.Pointer[podspec.Object]
}

func isWatched(kind podspec.RefKind) bool { return kind == podspec.ConfigMap || kind == podspec.Secret }

func (k *wireKubelet) reconcileObjects() {
	wanted, objects := map[objectKey]bool{}, k.link.objects
	for _, pod := range k.pods {
		for _, ref := range pod.Template.Refs {
			if key := (objectKey{ref.Kind, pod.Namespace, ref.Name}); isWatched(ref.Kind) && ref.Name != "" {
				if wanted[key] = true; objects[key] == nil {
					objects[key] = k.watchObject(key)
				}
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

func (k *wireKubelet) watchObject(key objectKey) *watchedObject {
	c, o := k.client, &watchedObject{known: make(chan struct{})}
	var ctx context.Context
	ctx, o.stop = context.WithCancel(k.link.ctx)
	known := sync.OnceFunc(func() { close(o.known) })
	set := func(content *podspec.Object, immutable *bool) {
		o.current.Store(content)
		if known(); immutable != nil && *immutable {
			o.stop()
		}
	}
	missing := func() { set(missingObject(key), nil) }
	c.roster.start(func() {
		defer known()
		select {
		case <-ctx.Done():
			return
		case <-time.After(headStart):
		}
		core, s := c.watches.patient.CoreV1().RESTClient(), selection{resource: key.kind.String() + "s", namespace: key.namespace, fields: named(key.name)}
		if key.kind == podspec.ConfigMap {
			mirror(ctx, c, core, s, feedOfOne(func(m *v1.ConfigMap) { set(c.objects.configMap(m), m.Immutable) }, missing))
		} else {
			mirror(ctx, c, core, s, feedOfOne(func(s *v1.Secret) { set(c.objects.secret(s), s.Immutable) }, missing))
		}
	})
	return o
}

func feedOfOne[T runtime.Object](exists func(T), missing func()) feed[T] {
	return feed[T]{changed: exists, deleted: func(T) { missing() }, listed: func(list []T) {
		if len(list) == 0 {
			missing()
		} else {
			exists(list[0])
		}
	}}
}

// read returns nil if the watch has ended with nothing to show, as it does when the pods have ended.
func (k *wireKubelet) read(ctx context.Context, key objectKey) (*podspec.Object, error) {
	var o *watchedObject
	if k.mu.Lock(); k.link != nil {
		o = k.link.objects[key]
	}
	if k.mu.Unlock(); o == nil {
		return nil, nil
	}
	select {
	case <-o.known:
		return o.current.Load(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
