package apiclient

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/weakcache"
)

// objects is what look-ups share. An object is read when a pod needs it, and
// held by the pods that do: there is no watch, and no copy of a cluster's Secrets.
type objects struct {
	// content holds each version of a ConfigMap or Secret once, and each set of trust bundles or Services.
	content weakcache.Cache[objectVersion, podspec.Object]
	// recent holds the answers that are the same for many pods and seldom change.
	recent *cache.LRUExpireCache
	// forbidden holds the kinds that have been named in the log.
	forbidden sync.Map
}

type objectVersion struct {
	uid     types.UID
	version string
}

type objectKey struct {
	kind            podspec.RefKind
	namespace, name string
}

func (k objectKey) isRootCA() bool { return k.kind == podspec.ConfigMap && k.name == podspec.RootCA }

func missingObject(key objectKey) *podspec.Object {
	if key.isRootCA() {
		return podspec.Assumed // without a controller manager nobody ever makes it, and no pod could start
	}
	return podspec.MissingObject(key.kind, key.name)
}

// combined returns the one copy of what is made from those versions of several objects.
func (o *objects) combined(parts []metav1.Object, build func() *podspec.Object) *podspec.Object {
	versions := sha256.New()
	for _, part := range parts {
		versions.Write([]byte(string(part.GetUID()) + " " + part.GetResourceVersion() + " "))
	}
	return o.content.Get(objectVersion{version: string(versions.Sum(nil))}, build)
}

func (o *objects) configMap(m *v1.ConfigMap) *podspec.Object {
	return o.content.Get(objectVersion{m.UID, m.ResourceVersion}, func() *podspec.Object { return podspec.ConfigMapObject(m) })
}

func (o *objects) secret(s *v1.Secret) *podspec.Object {
	return o.content.Get(objectVersion{s.UID, s.ResourceVersion}, func() *podspec.Object { return &podspec.Object{Data: s.Data} })
}

type driverKey string

const (
	recentFor  = time.Minute
	recentMost = 16 << 10
)

func (c *Client) lookUp(ctx context.Context, log logr.Logger, node string, r *request.LookUp) (*podspec.Object, error) {
	ref := r.Pod.Template.Refs[r.Ref]
	key := objectKey{ref.Kind, r.Pod.Namespace, r.Pod.RefName(r.Ref)}
	kindHere := objectKey{kind: key.kind, namespace: key.namespace}
	if key.name == "" {
		return &podspec.Object{Problem: fmt.Sprintf("pod \"%s/%s\": ResourceClaim not created yet", r.Pod.Namespace, r.Pod.Name)}, nil
	}
	if c.config.Wire && isWatched(key.kind) {
		if k := c.wireKubeletOf(node); k != nil {
			return k.read(ctx, key)
		}
		return nil, nil
	}
	for _, k := range [...]objectKey{key, kindHere} {
		if known, ok := c.objects.recent.Get(k); ok {
			return known.(*podspec.Object), nil
		}
	}
	object, err := c.read(ctx, key, node, r)
	switch {
	case apierrors.IsForbidden(err) && c.config.Wire:
		return nil, nil // the Node authorizer has yet to learn of the pod
	case apierrors.IsForbidden(err):
		if _, said := c.objects.forbidden.LoadOrStore(key.kind, true); !said {
			log.Info("Not allowed to read what pods refer to, so taking it to exist", "kind", key.kind.String(), "refusal", err.Error())
		}
		c.objects.recent.Add(kindHere, podspec.Assumed, recentFor)
		return podspec.Assumed, nil
	case isGone(err):
		if key.isRootCA() {
			c.objects.recent.Add(key, missingObject(key), time.Second)
		}
		return missingObject(key), nil
	case apierrors.IsNotFound(err) && (key.kind == podspec.ResourceClaim || key.kind == podspec.TrustBundle || key.kind == podspec.Certificate):
		return podspec.Assumed, nil // a server from before these had a version v1
	case err == nil && key.isRootCA():
		c.objects.recent.Add(key, object, recentFor)
	}
	return object, err
}

func (c *Client) read(ctx context.Context, key objectKey, node string, r *request.LookUp) (*podspec.Object, error) {
	client, t := c.writes.typed, r.Pod.Template
	switch key.kind {
	case podspec.Services:
		return c.readServices(ctx, r.Pod)
	case podspec.Token:
		return readToken(ctx, client, r.Pod, t.Source(r.Ref).ServiceAccountToken)
	case podspec.TrustBundle:
		return c.readTrustBundle(ctx, t.Source(r.Ref).ClusterTrustBundle)
	case podspec.Certificate:
		return certify(ctx, client, node, r)
	case podspec.ConfigMap:
		m, err := client.CoreV1().ConfigMaps(key.namespace).Get(ctx, key.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return c.objects.configMap(m), nil
	case podspec.Secret:
		s, err := client.CoreV1().Secrets(key.namespace).Get(ctx, key.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return c.objects.secret(s), nil
	case podspec.ResourceClaim:
		claim, err := client.ResourceV1().ResourceClaims(key.namespace).Get(ctx, key.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		object := &podspec.Object{UID: claim.UID}
		for _, consumer := range claim.Status.ReservedFor {
			object.ReservedFor = append(object.ReservedFor, consumer.UID)
		}
		return object, nil
	default:
		return c.readVolume(ctx, key)
	}
}

func (c *Client) readVolume(ctx context.Context, key objectKey) (*podspec.Object, error) {
	core := c.writes.typed.CoreV1()
	claim, err := core.PersistentVolumeClaims(key.namespace).Get(ctx, key.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if claim.Status.Phase != v1.ClaimBound || claim.Spec.VolumeName == "" {
		return &podspec.Object{Problem: "PVC is not bound"}, nil
	}
	volume, err := core.PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	object := &podspec.Object{}
	if csi := volume.Spec.CSI; csi != nil {
		attaches, err := c.attaches(ctx, csi.Driver)
		if err != nil {
			return nil, err
		}
		if attaches {
			object.Attachment = v1.UniqueVolumeName("kubernetes.io/csi/" + csi.Driver + "^" + csi.VolumeHandle)
		}
	}
	return object, nil
}

// attaches reports whether a CSI driver's volumes must be attached, as they must unless it says otherwise.
func (c *Client) attaches(ctx context.Context, name string) (bool, error) {
	if known, ok := c.objects.recent.Get(driverKey(name)); ok {
		return known.(bool), nil
	}
	driver, err := c.writes.typed.StorageV1().CSIDrivers().Get(ctx, name, metav1.GetOptions{})
	if isGone(err) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	attaches := driver.Spec.AttachRequired == nil || *driver.Spec.AttachRequired
	c.objects.recent.Add(driverKey(name), attaches, recentFor)
	return attaches, nil
}
