package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// By default etcd takes 128 operations and 1.5 MiB in a transaction.
	batchKeys  = 128
	batchBytes = 1 << 20
	// inFlight keeps etcd busy while the next batch is made.
	inFlight = 4
	// eventLifetime is the API server's default --event-ttl.
	eventLifetime = time.Hour
)

// Writer writes entries in batched transactions. It is safe for concurrent use.
// Each key may be written once: two writes of one key have no order.
type Writer struct {
	store   *Store
	ctx     context.Context
	sending *errgroup.Group

	mu    sync.Mutex
	batch []clientv3.Op
	bytes int
	lease clientv3.LeaseID // for the entries that expire
}

// NewWriter returns a Writer that works until ctx ends. The caller must call Close.
func (s *Store) NewWriter(ctx context.Context) *Writer {
	sending, ctx := errgroup.WithContext(ctx)
	sending.SetLimit(inFlight)
	return &Writer{store: s, ctx: ctx, sending: sending}
}

// Put writes an object, as Codec.Encode describes. It does not keep the object.
func (w *Writer) Put(object runtime.Object) error {
	entry, err := w.store.Codec.Encode(object)
	if err != nil {
		return err
	}
	return w.PutRaw(entry)
}

// PutRaw writes an entry as it is. Its error may be that of an earlier write.
func (w *Writer) PutRaw(entry Entry) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	lease := clientv3.NoLease
	if entry.Expires {
		if err := w.ensureLease(); err != nil {
			return err
		}
		lease = w.lease
	}
	size := len(entry.Key) + len(entry.Value)
	if len(w.batch) == batchKeys || w.bytes+size > batchBytes {
		w.send()
	}
	w.batch = append(w.batch, clientv3.OpPut(w.store.prefix+entry.Key, string(entry.Value), clientv3.WithLease(lease)))
	w.bytes += size
	return nil
}

func (w *Writer) ensureLease() error {
	if w.lease != clientv3.NoLease {
		return nil
	}
	ctx, cancel := context.WithTimeout(w.ctx, requestTimeout)
	defer cancel()
	granted, err := w.store.client.Grant(ctx, int64(eventLifetime.Seconds()))
	if err != nil {
		return fmt.Errorf("writing to etcd: %w", err)
	}
	w.lease = granted.ID
	return nil
}

func (w *Writer) send() {
	batch := w.batch
	if len(batch) == 0 {
		return
	}
	w.batch = nil
	w.bytes = 0
	w.sending.Go(func() error {
		ctx, cancel := context.WithTimeout(w.ctx, requestTimeout)
		defer cancel()
		_, err := w.store.client.Txn(ctx).Then(batch...).Commit()
		if err != nil {
			return fmt.Errorf("writing %s and %d more keys to etcd: %w", batch[0].KeyBytes(), len(batch)-1, err)
		}
		return nil
	})
}

// Close returns once all is written, or with the first error.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.send()
	return w.sending.Wait()
}
