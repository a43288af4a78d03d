// Package csi is the control-plane half of a simulated, attachable CSI driver:
// what the external provisioner and attacher of a real one do.
//
// Its volumes hold no data, so the API objects are its only state. Every write
// is idempotent, so it can be restarted, or run twice, at any moment. It sets
// no finalizers: there is nothing to clean up behind an object, and so none is
// stuck once the simulator is gone.
package csi

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	storageinformers "k8s.io/client-go/informers/storage/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

const (
	// DriverName is the name of the CSIDriver, and its classes' provisioner.
	DriverName = "csi.kubeletsim.dev"
	// ClassName is the name of the StorageClass that Run makes.
	ClassName = "kubeletsim"

	workers        = 16
	requestTimeout = time.Minute
)

type action string

const (
	install   action = "install"
	provision action = "provision"
	reclaim   action = "reclaim"
	attach    action = "attach"
)

// task is an action that the object with this cache key may need.
type task struct {
	action action
	key    string
}

// Options are the driver's settings.
type Options struct {
	// DefaultClass makes the StorageClass the default one, unless there is one. In a cluster that
	// others use too, that would bind their claims to empty volumes.
	DefaultClass bool
}

type driver struct {
	Options
	client                                kubernetes.Interface
	claims, volumes, classes, attachments cache.SharedIndexInformer
	queue                                 workqueue.TypedRateLimitingInterface[task]
	// logged keeps an outage from costing a line of log for each object.
	logged rate.Sometimes
}

// Run makes the CSIDriver and the StorageClass if they are missing, and serves
// the driver's claims, volumes and attachments. It retries whatever the API
// server refuses, and returns nil when ctx ends.
func Run(ctx context.Context, client kubernetes.Interface, options Options) error {
	d := &driver{
		Options:     options,
		client:      client,
		claims:      coreinformers.NewPersistentVolumeClaimInformer(client, metav1.NamespaceAll, 0, cache.Indexers{byClass: waitingClaimClass}),
		volumes:     coreinformers.NewPersistentVolumeInformer(client, 0, nil),
		classes:     storageinformers.NewStorageClassInformer(client, 0, nil),
		attachments: storageinformers.NewVolumeAttachmentInformer(client, 0, cache.Indexers{byVolume: attachedVolume}),
		queue:       workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[task](100*time.Millisecond, 15*time.Second)),
		logged:      rate.Sometimes{Interval: 30 * time.Second},
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	defer d.queue.ShutDown()

	if err := errors.Join(
		watch(d.claims, d.claimChanged, nil),
		watch(d.volumes, d.volumeChanged, nil),
		watch(d.classes, d.classChanged, nil),
		watch(d.attachments, d.attachmentChanged, d.attachmentDeleted),
	); err != nil {
		return err
	}
	var synced []cache.InformerSynced
	for _, informer := range []cache.SharedIndexInformer{d.claims, d.volumes, d.classes, d.attachments} {
		wg.Go(func() { informer.RunWithContext(ctx) })
		synced = append(synced, informer.HasSynced)
	}
	d.queue.Add(task{action: install})
	if cache.WaitForCacheSync(ctx.Done(), synced...) {
		for range workers {
			wg.Go(func() { d.work(ctx) })
		}
	}
	<-ctx.Done()
	return nil
}

func watch[T metav1.Object](informer cache.SharedIndexInformer, changed, deleted func(T)) error {
	call := func(handler func(T), object any) {
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		if typed, ok := object.(T); ok && handler != nil {
			handler(typed)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { call(changed, object) },
		UpdateFunc: func(_, object any) { call(changed, object) },
		DeleteFunc: func(object any) { call(deleted, object) },
	})
	return errors.Join(err, informer.SetTransform(func(object any) (any, error) {
		if typed, ok := object.(T); ok {
			typed.SetManagedFields(nil) // About half of an object's memory.
		}
		return object, nil
	}))
}

func cached[T any](informer cache.SharedIndexInformer, key string) (T, bool) {
	object, _, _ := informer.GetStore().GetByKey(key) // A store in memory cannot fail.
	typed, ok := object.(T)
	return typed, ok
}

func (d *driver) work(ctx context.Context) {
	for {
		t, shutDown := d.queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		if err := d.perform(ctx, t); err == nil {
			d.queue.Forget(t)
		} else if ctx.Err() == nil {
			d.logged.Do(func() {
				klog.FromContext(ctx).Error(err, "The simulated CSI driver will try again", "action", t.action, "object", t.key)
			})
			d.queue.AddRateLimited(t)
		}
		d.queue.Done(t)
	}
}

func (d *driver) perform(ctx context.Context, t task) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch t.action {
	case provision:
		return d.provision(ctx, t.key)
	case reclaim:
		return d.reclaim(ctx, t.key)
	case attach:
		return d.attach(ctx, t.key)
	default:
		return d.install(ctx)
	}
}
