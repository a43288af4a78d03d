// Package dra is the API server's side of a group's simulated DRA drivers: their ResourceSlices and DeviceClasses.
//
// The core says when a node's slices need a look, and which faults it has. Here they are
// compared with what a watch shows, and written if they differ. Only slices with the group's label are ever touched.
package dra

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
)

// Drivers is a loop.Server that adds the drivers' watch and requests to another. For a group with no drivers it watches nothing.
type Drivers struct {
	loop.Server
	client *apiclient.Client
	shape  nodespec.Shape
	names  []string
	seen   seen
	// listed is closed once seen has had its first list.
	listed chan struct{}
	// classesDue is true until the DeviceClasses have been made, if they are to be.
	classesDue atomic.Bool
	// cleared is true once the slices of a group that no longer has drivers are gone.
	cleared atomic.Bool
}

// New makes no request. With makeClasses, each driver gets a DeviceClass of its name, unless there is one.
func New(others loop.Server, client *apiclient.Client, shape nodespec.Shape, makeClasses bool) *Drivers {
	d := &Drivers{Server: others, client: client, shape: shape, names: shape.Devices.Drivers(), listed: make(chan struct{})}
	d.seen.echoes = map[content]content{}
	d.classesDue.Store(makeClasses)
	return d
}

func ofGroup(group string) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: nodespec.GroupLabel + "=" + group}
}

// Preflight finds a server that is too old for the group's drivers.
func (d *Drivers) Preflight(ctx context.Context) error {
	if len(d.names) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, apiclient.RequestTimeout)
	defer cancel()
	_, err := d.client.Typed().ResourceV1().ResourceSlices().List(ctx, metav1.ListOptions{Limit: 1})
	if apierrors.IsNotFound(err) {
		return errors.New("the API server does not serve resource.k8s.io/v1, which DRA devices need; use Kubernetes v1.34 or later, or --device-plugins")
	}
	return err
}

// Watch implements loop.Server.
func (d *Drivers) Watch(ctx context.Context, send func(engine.Input)) {
	var slices sync.WaitGroup
	defer slices.Wait()
	if len(d.names) > 0 {
		slices.Go(func() { d.watchSlices(ctx, send) })
	}
	d.Server.Watch(ctx, send)
}

func (d *Drivers) watchSlices(ctx context.Context, send func(engine.Input)) {
	listed := sync.OnceFunc(func() { close(d.listed) })
	selection := apiclient.Selection{API: d.client.Watching().ResourceV1().RESTClient(), Resource: "resourceslices", Labels: ofGroup(d.shape.Group).LabelSelector}
	apiclient.Mirror(ctx, d.client, selection, apiclient.Feed[*resourcev1.ResourceSlice]{
		Listed: func(list []*resourcev1.ResourceSlice) {
			for _, node := range d.seen.replace(list) {
				send(engine.SlicesChanged{Node: node})
			}
			listed()
		},
		Changed: func(slice *resourcev1.ResourceSlice) {
			d.seen.put(slice)
			send(engine.SlicesChanged{Node: nodeOf(slice)})
		},
		Deleted: func(slice *resourcev1.ResourceSlice) {
			d.seen.remove(slice)
			send(engine.SlicesChanged{Node: nodeOf(slice)})
		},
	})
}

// Do implements loop.Server.
func (d *Drivers) Do(ctx context.Context, node string, r request.Request) request.Result {
	carry := func(send func(context.Context) error) request.Result {
		return d.client.Carry(ctx, r, func(ctx context.Context) (request.Result, error) { return request.Result{}, send(ctx) })
	}
	if publication, ok := r.(*request.PublishSlices); ok {
		return carry(func(ctx context.Context) error { return d.publish(ctx, publication) })
	}
	result := d.Server.Do(ctx, node, r)
	// The deletion of a Node, by anybody, is followed by that of its Lease. Not every cluster has a garbage collector for the slices.
	var gone types.UID
	switch r := r.(type) {
	case *request.RemoveLease:
		node, gone = r.Node, r.NodeUID
	case *request.RemoveNode:
		if result.Outcome == request.OK {
			node, gone = r.Name, r.UID
		}
	}
	if gone == "" || len(d.names) == 0 {
		return result
	}
	removal := carry(func(ctx context.Context) error { return d.removeOwned(ctx, node, gone) })
	if removal.Outcome == request.Unavailable {
		return removal
	}
	return result
}

func (d *Drivers) awaitList(ctx context.Context) error {
	select {
	case <-d.listed:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for the list of ResourceSlices: %w", ctx.Err())
	}
}

func (d *Drivers) publish(ctx context.Context, r *request.PublishSlices) error {
	if len(d.names) == 0 {
		return d.clear(ctx)
	}
	if err := d.awaitList(ctx); err != nil {
		return err
	}
	left := d.seen.of(r.Node)
	for _, driver := range d.names {
		pool := Pool(&d.shape, driver, r)
		if err := d.writePool(ctx, pool, left); err != nil {
			return err
		}
		for _, slice := range pool {
			delete(left, slice.Name)
		}
	}
	for name := range left {
		if err := d.remove(ctx, name); err != nil {
			return err
		}
	}
	return d.makeClasses(ctx)
}

// writePool writes all of a pool's slices if any differs, since a scheduler uses only those of the highest generation.
func (d *Drivers) writePool(ctx context.Context, pool []*resourcev1.ResourceSlice, has map[string]seenSlice) error {
	var generation int64
	for _, slice := range has {
		if slice.driver == pool[0].Spec.Driver {
			generation = max(generation, slice.generation)
		}
	}
	current := true
	for _, slice := range pool {
		current = current && has[slice.Name].generation == generation && d.seen.shows(has[slice.Name], slice)
	}
	if current {
		return nil
	}
	for _, slice := range pool {
		slice.Spec.Pool.Generation = generation + 1
		_, exists := has[slice.Name]
		if err := d.write(ctx, slice, exists); err != nil {
			return err
		}
	}
	return nil
}

// write does not rely on exists, since the watch may be behind, and does not show a slice that has lost its label.
func (d *Drivers) write(ctx context.Context, slice *resourcev1.ResourceSlice, exists bool) (err error) {
	api := d.client.Typed().ResourceV1().ResourceSlices()
	noteStored := d.seen.beginWrite(slice)
	var stored *resourcev1.ResourceSlice
	if !exists {
		stored, err = api.Create(ctx, slice, metav1.CreateOptions{})
	}
	if exists || apierrors.IsAlreadyExists(err) {
		stored, err = api.Update(ctx, slice, metav1.UpdateOptions{})
	}
	if err == nil {
		noteStored(stored)
	}
	return err
}

func (d *Drivers) remove(ctx context.Context, name string) error {
	err := d.client.Typed().ResourceV1().ResourceSlices().Delete(ctx, name, metav1.DeleteOptions{})
	if apiclient.IsGone(err) {
		return nil
	}
	return err
}

// removeOwned leaves the slices of a newer Node of that name.
func (d *Drivers) removeOwned(ctx context.Context, node string, uid types.UID) error {
	if err := d.awaitList(ctx); err != nil {
		return err
	}
	for name, slice := range d.seen.of(node) {
		if slice.owner != uid {
			continue
		}
		if err := d.remove(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (d *Drivers) makeClasses(ctx context.Context) error {
	if !d.classesDue.Swap(false) {
		return nil
	}
	for _, driver := range d.names {
		_, err := d.client.Typed().ResourceV1().DeviceClasses().Create(ctx, class(driver), metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			d.classesDue.Store(true)
			return err
		}
	}
	return nil
}

// clear is done once for all the nodes that ask, and again only if it fails.
func (d *Drivers) clear(ctx context.Context) error {
	if d.cleared.Swap(true) {
		return nil
	}
	err := RemoveAll(ctx, d.client.Typed(), d.shape.Group)
	if err != nil {
		d.cleared.Store(false)
	}
	return err
}

// RemoveAll deletes the slices of a group's nodes.
func RemoveAll(ctx context.Context, client kubernetes.Interface, group string) error {
	err := client.ResourceV1().ResourceSlices().DeleteCollection(ctx, metav1.DeleteOptions{}, ofGroup(group))
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("removing the group's ResourceSlices: %w", err)
	}
	return nil
}
