package snapshot

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/store"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// Save writes a cluster's objects as they all were at one moment, and returns how many.
// The file holds none of the cluster's keys, and nothing that they signed.
func Save(ctx context.Context, etcd localcluster.EtcdAccess, settings Settings, file io.Writer) (objects int, _ error) {
	from, err := store.Open(etcd)
	if err != nil {
		return 0, err
	}
	defer from.Close()
	w, err := newWriter(file, settings)
	if err != nil {
		return 0, err
	}
	err = from.Range(ctx, func(entry store.Entry) error {
		if bytes.HasPrefix(entry.Value, []byte("k8s:enc:")) {
			return errors.New(`the cluster encrypts its objects, so no other could read them; use "snapshot export"`)
		}
		entry, keep, err := withoutKeys(from.Codec, entry)
		if err != nil || !keep {
			return err
		}
		objects++
		return w.write([]byte(entry.Key), entry.Value)
	})
	if err != nil {
		return 0, err
	}
	return objects, w.close()
}

// ownKeys start the keys of what one API server says about itself. Another writes its own.
var ownKeys = []string{
	// An API server would add its authorities to these, and so keep the old ones trusted.
	"/configmaps/kube-system/extension-apiserver-authentication",
	"/clustertrustbundles/kubernetes.io:",
	"/leases/kube-system/apiserver-",
}

// withoutKeys takes from an entry what the cluster's keys have signed, or drops it.
func withoutKeys(codec *store.Codec, entry store.Entry) (_ store.Entry, keep bool, _ error) {
	// What expires is an Event, or the API server's address.
	if entry.Expires || slices.ContainsFunc(ownKeys, func(start string) bool { return strings.HasPrefix(entry.Key, start) }) {
		return entry, false, nil
	}
	if !strings.HasPrefix(entry.Key, "/secrets/") && !strings.HasPrefix(entry.Key, "/certificatesigningrequests/") {
		return entry, true, nil
	}
	object, err := codec.Decode(entry.Value)
	if err != nil {
		return entry, false, err
	}
	switch object := object.(type) {
	case *certificatesv1.CertificateSigningRequest:
		// Its certificate would be void, and a new one would let the old cluster's user into the new.
		return entry, !strings.HasPrefix(object.Spec.SignerName, "kubernetes.io/"), nil
	case *corev1.Secret:
		if object.Type == corev1.SecretTypeServiceAccountToken {
			// The token controller fills these in again.
			delete(object.Data, corev1.ServiceAccountTokenKey)
			delete(object.Data, corev1.ServiceAccountRootCAKey)
			entry, err = codec.Encode(object)
		}
	}
	return entry, true, err
}

// Restore writes the snapshot's objects into a new cluster, whose authority has the certificate rootCA.
func (s *Snapshot) Restore(ctx context.Context, codec *store.Codec, to *store.Writer, rootCA []byte) error {
	return s.each(ctx, func(entry store.Entry) error {
		if !strings.HasPrefix(entry.Key, "/configmaps/") || !strings.HasSuffix(entry.Key, "/"+podspec.RootCA) {
			return to.PutRaw(entry)
		}
		// The controller manager would replace it too, but only after pods could have read it.
		object, err := codec.Decode(entry.Value)
		if err != nil {
			return err
		}
		if published, ok := object.(*corev1.ConfigMap); ok {
			published.Data = map[string]string{corev1.ServiceAccountRootCAKey: string(rootCA)}
		}
		return to.Put(object)
	})
}
