// Package store reads and writes a cluster's objects straight in etcd, with the
// API server's own codecs, keys and storage versions. Nothing validates or
// admits what it writes, so it is for a cluster that does not run yet.
//
// It links much of k8s.io/kubernetes, which registers feature gates.
package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
)

// Entry is one key of etcd.
type Entry struct {
	// Key lacks the API server's prefix, as in /pods/default/web.
	Key   string
	Value []byte
	// Expires is true if etcd drops the key by itself, as it does an Event's.
	Expires bool
}

// Store is a connection to one cluster's etcd.
type Store struct {
	// Codec encodes what a Writer is given.
	Codec  *Codec
	client *clientv3.Client
	prefix string
}

// Open connects to etcd. The caller must call Close.
func Open(access localcluster.EtcdAccess) (*Store, error) {
	codec, err := NewCodec()
	if err != nil {
		return nil, err
	}
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{access.URL}, TLS: access.TLS, Logger: zap.NewNop()})
	if err != nil {
		return nil, fmt.Errorf("connecting to etcd: %w", err)
	}
	return &Store{Codec: codec, client: client, prefix: strings.TrimSuffix(access.Prefix, "/")}, nil
}

// Close ends the connection.
func (s *Store) Close() {
	_ = s.client.Close() // Every write has been answered.
}

// requestTimeout bounds each request, since etcd's client would wait forever for a server that is gone.
const requestTimeout = 2 * time.Minute

// Range calls visit with each of the API server's keys, in order, as they all
// were at one moment. It stops at the first error.
func (s *Store) Range(ctx context.Context, visit func(Entry) error) error {
	// etcd counts all remaining keys for each page, so small pages are costly.
	const pageSize = 5000
	from := s.prefix + "/"
	end := clientv3.GetPrefixRangeEnd(from)
	var revision int64
	for {
		pageCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		page, err := s.client.Get(pageCtx, from, clientv3.WithRange(end), clientv3.WithLimit(pageSize), clientv3.WithRev(revision))
		cancel()
		if err != nil {
			return fmt.Errorf("reading from etcd: %w", err)
		}
		if revision == 0 {
			revision = page.Header.Revision
		}
		for _, pair := range page.Kvs {
			entry := Entry{Key: string(pair.Key[len(s.prefix):]), Value: pair.Value, Expires: pair.Lease != 0}
			if err := visit(entry); err != nil {
				return err
			}
		}
		if !page.More {
			return nil
		}
		from = string(page.Kvs[len(page.Kvs)-1].Key) + "\x00"
	}
}
