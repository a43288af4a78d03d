// Package csi is a simulated, attachable CSI driver: what the external provisioner,
// attacher and resizer of a real one do, and what a kubelet does on its behalf.
//
// The API objects are its only state, but for the files that scripts write. Every write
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
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	storageinformers "k8s.io/client-go/informers/storage/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

const (
	// DriverName is the name of the CSIDriver, and its classes' provisioner.
	DriverName = nodespec.StorageDriver
	// ClassName is the name of the StorageClass that Run makes.
	ClassName = "kubeletsim"

	workers = 16
	// backgroundWorkers are few, so that they take little from nodes that are starting.
	backgroundWorkers = 2
	requestTimeout    = time.Minute
)

type action string

const (
	install   action = "install"
	provision action = "provision"
	reclaim   action = "reclaim"
	attach    action = "attach"
	expand    action = "expand"
	modify    action = "modify"
	register  action = "register"
)

// task is an action that the object with this cache key may need.
type task struct {
	action action
	key    string
}

// errNotYet has a task tried again with no word in the log. It waits for something that no watch shows.
var errNotYet = errors.New("not yet")

// Options are the driver's settings.
type Options struct {
	// LocalCluster says that the cluster is there only for the simulated nodes. The StorageClass is then
	// the default one, unless there is one, and volumes that others made for a served driver can be changed.
	// In a cluster that others use too, that would bind their claims to empty volumes, and lie about real ones.
	LocalCluster bool
	// Provisioners are the others that the driver stands in for.
	Provisioners Provisioners
	// Quiet leaves out the events that are no warnings.
	Quiet bool
}

// Driver serves the claims, volumes and attachments of its provisioners, and the CSINodes of simulated Nodes.
type Driver struct {
	options                                                Options
	client                                                 kubernetes.Interface
	claims, volumes, classes, attachments, nodes, csiNodes cache.SharedIndexInformer
	// background has the CSINodes that set no limit, which nothing waits for.
	queue, background taskQueue
	contents          contents
	// listed holds, as its keys, the drivers that each simulated Node has.
	listed sync.Map
	// logged keeps an outage from costing a line of log for each object.
	logged rate.Sometimes
}

type taskQueue = workqueue.TypedRateLimitingInterface[task]

func newQueue() taskQueue {
	return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[task](100*time.Millisecond, 15*time.Second))
}

// New makes no request, and starts no goroutine.
func New(client kubernetes.Interface, options Options) *Driver {
	d := &Driver{
		options:     options,
		client:      client,
		volumes:     coreinformers.NewPersistentVolumeInformer(client, 0, nil),
		classes:     storageinformers.NewStorageClassInformer(client, 0, nil),
		attachments: storageinformers.NewVolumeAttachmentInformer(client, 0, cache.Indexers{byVolume: attachedVolume, byNode: awaitedNode}),
		nodes:       coreinformers.NewNodeInformer(client, 0, cache.Indexers{byOwner: nodeOwner}),
		csiNodes:    storageinformers.NewCSINodeInformer(client, 0, nil),
		logged:      rate.Sometimes{Interval: 30 * time.Second},
	}
	d.claims = coreinformers.NewPersistentVolumeClaimInformer(client, metav1.NamespaceAll, 0, cache.Indexers{byClass: d.waitingClaimClass})
	for _, name := range options.Provisioners.drivers() {
		d.listed.Store(name, true)
	}
	return d
}

// Run makes the CSIDriver and the StorageClass if they are missing, and then serves. It
// retries whatever the API server refuses, and returns nil when ctx ends. It can be called once.
func (d *Driver) Run(ctx context.Context) error {
	var wg sync.WaitGroup
	defer wg.Wait()
	d.queue = newQueue()
	defer d.queue.ShutDown()
	d.background = newQueue()
	defer d.background.ShutDown()

	if err := errors.Join(
		watch(d.claims, d.claimChanged, nil),
		watch(d.volumes, d.volumeChanged, d.volumeDeleted),
		watch(d.classes, d.classChanged, nil),
		watch(d.attachments, d.attachmentChanged, d.attachmentDeleted),
		d.watchNodes(),
		d.watchCSINodes(),
	); err != nil {
		return err
	}
	var synced []cache.InformerSynced
	for _, informer := range []cache.SharedIndexInformer{d.claims, d.volumes, d.classes, d.attachments, d.nodes} {
		wg.Go(func() { informer.RunWithContext(ctx) })
		synced = append(synced, informer.HasSynced)
	}
	wg.Go(func() { d.runCSINodes(ctx) })
	d.queue.Add(task{action: install})
	if cache.WaitForCacheSync(ctx.Done(), synced...) {
		for range workers {
			wg.Go(func() { d.work(ctx, d.queue) })
		}
		for range backgroundWorkers {
			wg.Go(func() { d.work(ctx, d.background) })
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
	return errors.Join(err, informer.SetTransform(compact))
}

// compact drops what the driver does not read of an object.
func compact(object any) (any, error) {
	switch object := object.(type) {
	case *corev1.Node:
		return newNode(object), nil
	case metav1.Object:
		object.SetManagedFields(nil) // About half of an object's memory.
	}
	return object, nil
}

func cached[T any](informer cache.SharedIndexInformer, key string) (T, bool) {
	object, _, _ := informer.GetStore().GetByKey(key) // A store in memory cannot fail.
	typed, ok := object.(T)
	return typed, ok
}

func (d *Driver) work(ctx context.Context, queue taskQueue) {
	for {
		t, shutDown := queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		switch err := d.perform(ctx, t); {
		case err == nil || ctx.Err() != nil:
			queue.Forget(t)
		case errors.Is(err, errNotYet):
			queue.AddRateLimited(t)
		default:
			d.logged.Do(func() {
				klog.FromContext(ctx).Error(err, "The simulated CSI driver will try again", "action", t.action, "object", t.key)
			})
			queue.AddRateLimited(t)
		}
		queue.Done(t)
	}
}

func (d *Driver) perform(ctx context.Context, t task) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch t.action {
	case provision:
		return d.provision(ctx, t.key)
	case reclaim:
		return d.reclaim(ctx, t.key)
	case attach:
		return d.attach(ctx, t.key)
	case expand:
		return d.expand(ctx, t.key)
	case modify:
		return d.modify(ctx, t.key)
	case register:
		return d.register(ctx, t.key)
	default:
		return d.install(ctx)
	}
}
