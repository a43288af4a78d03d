package loadbalancer

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const byAddress = "address"

// controller has one worker, so that two Services never get the same address.
type controller struct {
	client   kubernetes.Interface
	services cache.Indexer
	// unseen holds the addresses that were written and that the cache may not show yet,
	// each with the version of the Service that it was written over.
	unseen map[netip.Addr]*v1.Service
}

// Run serves the cluster's Services until ctx ends. It keeps nothing but what their statuses say.
func Run(ctx context.Context, client kubernetes.Interface) error {
	// The informer would report each stop of the API server on the user's terminal.
	ctx = logr.NewContext(ctx, logr.Discard())
	informer := coreinformers.NewFilteredServiceInformer(client, metav1.NamespaceAll, 0, cache.Indexers{byAddress: indexAddresses}, func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector("spec.type", string(v1.ServiceTypeLoadBalancer)).String()
	})
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, 10*time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	enqueue := func(service any) { queue.Add(cache.MetaObjectToName(service.(*v1.Service)).String()) }
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, service any) { enqueue(service) }})
	if err != nil {
		return err
	}
	var watching sync.WaitGroup
	watching.Go(func() { informer.RunWithContext(ctx) })
	defer watching.Wait()
	select {
	case <-informer.HasSyncedChecker().Done():
	case <-ctx.Done():
		return nil
	}

	c := &controller{client: client, services: informer.GetIndexer(), unseen: map[netip.Addr]*v1.Service{}}
	for {
		key, shutDown := queue.Get()
		if shutDown {
			return nil
		}
		if c.sync(ctx, key) {
			queue.Forget(key)
		} else {
			queue.AddRateLimited(key)
		}
		queue.Done(key)
	}
}

func indexAddresses(service any) (keys []string, _ error) {
	for _, address := range addressesOf(service.(*v1.Service)) {
		keys = append(keys, address.String())
	}
	return keys, nil
}

// sync reports whether the Service needs nothing more.
func (c *controller) sync(ctx context.Context, key string) bool {
	maps.DeleteFunc(c.unseen, func(_ netip.Addr, old *v1.Service) bool {
		cached, _, _ := c.services.Get(old) // A Service always has a key.
		return cached != old
	})
	cached, exists, _ := c.services.GetByKey(key) // It never fails.
	if !exists {
		return true
	}
	service := cached.(*v1.Service)
	if !served(service) {
		return true
	}
	chosen, ok := choose(service, func(address netip.Addr) bool { return c.isFreeFor(service, address) })
	if !ok {
		return false
	}
	if slices.Equal(chosen, addressesOf(service)) {
		return true
	}

	updated := service.DeepCopy()
	updated.Status.LoadBalancer.Ingress = nil
	for _, address := range chosen {
		updated.Status.LoadBalancer.Ingress = append(updated.Status.LoadBalancer.Ingress, v1.LoadBalancerIngress{IP: address.String()})
		// A write whose answer is lost may have been made all the same.
		c.unseen[address] = service
	}
	// The update names the version that it saw, so it overwrites no other controller's address.
	_, err := c.client.CoreV1().Services(service.Namespace).UpdateStatus(ctx, updated, metav1.UpdateOptions{FieldManager: manager})
	return err == nil
}

func (c *controller) isFreeFor(service *v1.Service, address netip.Addr) bool {
	holders, _ := c.services.ByIndex(byAddress, address.String()) // The index exists.
	if pending := c.unseen[address]; pending != nil {
		holders = append(holders, pending)
	}
	return !slices.ContainsFunc(holders, func(holder any) bool { return holder.(*v1.Service).UID != service.UID })
}
