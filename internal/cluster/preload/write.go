package preload

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/endpointslice/topologycache"
	"k8s.io/kubernetes/pkg/serviceaccount"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/store"
)

// press writes a plan into a cluster.
type press struct {
	*plan
	codec  *store.Codec
	writer *store.Writer
	// written holds the keys so far.
	written uniqueNames
	// rootCA and signer are the new cluster's, since the rehearsal had keys of its own.
	rootCA []byte
	signer serviceaccount.TokenGenerator
	// zones is what the controller manager knows of the zones' sizes.
	zones func() *topologycache.TopologyCache
}

func (p *plan) write(ctx context.Context, filling *localcluster.Filling) error {
	key, err := keyutil.PrivateKeyFromFile(filling.SignerKeyFile())
	if err != nil {
		return err
	}
	signer, err := serviceaccount.JWTTokenGenerator(serviceaccount.LegacyIssuer, key)
	if err != nil {
		return err
	}
	etcd, err := store.Open(filling.Etcd())
	if err != nil {
		return err
	}
	defer etcd.Close()
	w := &press{plan: p, codec: etcd.Codec, writer: etcd.NewWriter(ctx), written: uniqueNames{}, rootCA: filling.RootCA(), signer: signer}
	w.zones = sync.OnceValue(func() *topologycache.TopologyCache {
		zones := topologycache.NewTopologyCache()
		zones.SetNodes(logr.Discard(), p.fleet.api())
		return zones
	})
	err = w.writeAll()
	return cmp.Or(err, w.writer.Close())
}

func (w *press) writeAll() error {
	const reportEvery = 5 * time.Second
	reported := time.Now()
	for number := range w.Copies {
		objects, err := w.stampCopy(number)
		if err != nil {
			return err
		}
		if err := w.put(objects...); err != nil {
			return err
		}
		if time.Since(reported) > reportEvery {
			w.report("%d of %d copies are written", number+1, w.Copies)
			reported = time.Now()
		}
	}
	if err := w.putCSINodes(); err != nil {
		return err
	}
	// A Node lists its drivers, and the images and volumes of its pods, so it comes after them.
	for _, n := range w.fleet {
		if err := w.put(append(resourceSlices(&n.group.Shape, n.Node), n.finish(), n.lease(w.original.lease))...); err != nil {
			return err
		}
	}
	return w.putNodePorts()
}

func (w *press) put(objects ...runtime.Object) error {
	for _, object := range objects {
		entry, err := w.codec.Encode(object)
		if err != nil {
			return err
		}
		if !w.written.take(entry.Key) {
			return fmt.Errorf("two copies would both have %s; rename the object of the manifest whose name is another's with a number added", entry.Key[1:])
		}
		if err := w.writer.PutRaw(entry); err != nil {
			return err
		}
	}
	return nil
}

func (w *press) putNodePorts() error {
	taken, err := w.services.takenPorts()
	if taken == nil || err != nil {
		return err
	}
	// It is no object of the API, so its key does not follow from its kind and name.
	taken.Name = "servicenodeports"
	entry, err := w.codec.Encode(taken)
	if err != nil {
		return err
	}
	entry.Key = nodePortsKey
	return w.writer.PutRaw(entry)
}
