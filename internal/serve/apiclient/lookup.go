package apiclient

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/weakcache"
)

// Objects reads what pods refer to. An object is read when a pod needs it, and
// held by the pods that do: there is no watch, and no copy of a cluster's Secrets.
type Objects struct {
	api kubernetes.Interface
	// content holds each version of a ConfigMap or Secret once, and each set of trust bundles or Services.
	content weakcache.Cache[objectVersion, podspec.Object]
	// recent holds the answers that are the same for many pods and seldom change.
	recent *cache.LRUExpireCache
	// contentOf is nil unless the process runs the CSI driver.
	contentOf ContentSource
	// forbidden holds the kinds that have been named in the log.
	forbidden sync.Map
}

type objectVersion struct {
	uid     types.UID
	version string
}

// NewObjects returns a reader that has read nothing yet.
func NewObjects(api kubernetes.Interface) *Objects {
	return &Objects{api: api, recent: cache.NewLRUExpireCache(recentMost)}
}

// ObjectKey names something that a pod refers to.
type ObjectKey struct {
	Kind            podspec.RefKind
	Namespace, Name string
}

// KeyOf returns what a look-up is for.
func KeyOf(r *request.LookUp) ObjectKey {
	return ObjectKey{r.Pod.Template.Refs[r.Ref].Kind, r.Pod.Namespace, r.Pod.RefName(r.Ref)}
}

func (k ObjectKey) isRootCA() bool { return k.Kind == podspec.ConfigMap && k.Name == podspec.RootCA }

// Missing returns the answer for an object that does not exist.
func (k ObjectKey) Missing() *podspec.Object {
	if k.isRootCA() {
		return podspec.Assumed // without a controller manager nobody ever makes it, and no pod could start
	}
	return podspec.MissingObject(k.Kind, k.Name)
}

// combined returns the one copy of what is made from those versions of several objects.
func (o *Objects) combined(parts []metav1.Object, build func() *podspec.Object) *podspec.Object {
	versions := sha256.New()
	for _, part := range parts {
		versions.Write([]byte(string(part.GetUID()) + " " + part.GetResourceVersion() + " "))
	}
	return o.content.Get(objectVersion{version: string(versions.Sum(nil))}, build)
}

// ConfigMap returns the one copy of that version.
func (o *Objects) ConfigMap(m *v1.ConfigMap) *podspec.Object {
	return o.content.Get(objectVersion{m.UID, m.ResourceVersion}, func() *podspec.Object { return podspec.ConfigMapObject(m) })
}

// Secret returns the one copy of that version.
func (o *Objects) Secret(s *v1.Secret) *podspec.Object {
	return o.content.Get(objectVersion{s.UID, s.ResourceVersion}, func() *podspec.Object {
		return &podspec.Object{Data: s.Data, Version: podspec.ParseVersion(s.ResourceVersion)}
	})
}

const (
	recentFor  = time.Minute
	recentMost = 16 << 10
)

// lookUpOrAssume takes what it may not read to exist, and does not ask for that kind in that namespace for a while.
func (o *Objects) lookUpOrAssume(ctx context.Context, node string, r *request.LookUp) (*podspec.Object, error) {
	key := KeyOf(r)
	kindHere := ObjectKey{Kind: key.Kind, Namespace: key.Namespace}
	if _, forbidden := o.recent.Get(kindHere); forbidden && key.Name != "" {
		return podspec.Assumed, nil
	}
	object, err := o.LookUp(ctx, node, r)
	if !apierrors.IsForbidden(err) {
		return object, err
	}
	_, said := o.forbidden.LoadOrStore(key.Kind, true)
	if !said {
		logOf(ctx).Info("Not allowed to read what pods refer to, so taking it to exist", "kind", key.Kind.String(), "refusal", err.Error())
	}
	o.recent.Add(kindHere, podspec.Assumed, recentFor)
	return podspec.Assumed, nil
}

// LookUp answers a look-up, or returns the server's refusal.
func (o *Objects) LookUp(ctx context.Context, node string, r *request.LookUp) (*podspec.Object, error) {
	key := KeyOf(r)
	if key.Name == "" {
		return &podspec.Object{Problem: fmt.Sprintf("pod \"%s/%s\": ResourceClaim not created yet", r.Pod.Namespace, r.Pod.Name)}, nil
	}
	if known, ok := o.recent.Get(key); ok {
		return known.(*podspec.Object), nil
	}
	object, err := o.read(ctx, key, node, r)
	switch {
	case IsGone(err):
		if key.isRootCA() {
			o.recent.Add(key, key.Missing(), time.Second)
		}
		return key.Missing(), nil
	case apierrors.IsNotFound(err) && (key.Kind == podspec.ResourceClaim || key.Kind == podspec.TrustBundle || key.Kind == podspec.Certificate):
		return podspec.Assumed, nil // a server from before these had a version v1
	case err == nil && key.isRootCA():
		o.recent.Add(key, object, recentFor)
	}
	return object, err
}

func (o *Objects) read(ctx context.Context, key ObjectKey, node string, r *request.LookUp) (*podspec.Object, error) {
	client, t := o.api, r.Pod.Template
	switch key.Kind {
	case podspec.Services:
		return o.readServices(ctx, r.Pod)
	case podspec.Token:
		return readToken(ctx, client, r.Pod, t.Source(r.Ref).ServiceAccountToken)
	case podspec.TrustBundle:
		return o.readTrustBundle(ctx, t.Source(r.Ref).ClusterTrustBundle)
	case podspec.Certificate:
		return certify(ctx, client, node, r)
	case podspec.ConfigMap:
		m, err := client.CoreV1().ConfigMaps(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return o.ConfigMap(m), nil
	case podspec.Secret:
		s, err := client.CoreV1().Secrets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return o.Secret(s), nil
	case podspec.ResourceClaim:
		claim, err := client.ResourceV1().ResourceClaims(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return podspec.ClaimObject(claim), nil
	case podspec.InlineVolume:
		return o.readInline(ctx, r.Pod, key.Name)
	default:
		return o.readClaim(ctx, key, node)
	}
}
