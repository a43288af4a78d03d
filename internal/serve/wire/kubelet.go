package wire

import (
	"context"
	"sync"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// kubelet makes those of one kubelet's requests that the core has no need of: its
// standing watches, its CSINode, the watches of what its pods refer to, and their tokens.
type kubelet struct {
	client *apiclient.Client
	shard  *apiclient.Shard
	node   string
	// ctx has the node's identity, and ends when the node leaves the roster.
	ctx context.Context

	mu sync.Mutex
	// pods holds those that have not ended.
	pods map[types.UID]*podspec.Pod
	// link is nil while the kubelet is silent.
	link *link
}

// link is what a kubelet has open while it can reach the API server.
type link struct {
	ctx     context.Context
	cut     context.CancelFunc
	objects map[apiclient.ObjectKey]*watchedObject
	tokens  map[tokenKey]*token
	// newTokens wakes the goroutine that asks for them.
	newTokens chan struct{}
}

// Connect implements apiclient.Companion.
func (k *kubelet) Connect(connected bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case connected && k.link == nil:
		l := &link{objects: map[apiclient.ObjectKey]*watchedObject{}, newTokens: make(chan struct{}, 1)}
		l.ctx, l.cut = context.WithCancel(k.ctx)
		k.link = l
		k.openStandingWatches(l.ctx)
		k.shard.Go(func() { k.startUp(l.ctx) })
		k.shard.Go(func() { k.requestTokens(l) })
		k.podsChanged()
	case !connected && k.link != nil:
		k.link.cut()
		k.link = nil
	}
}

func (k *kubelet) openStandingWatches(ctx context.Context) {
	api := k.client.Watching()
	core := api.CoreV1().RESTClient()
	stand[*v1.Node](ctx, k, apiclient.Selection{API: core, Resource: "nodes", Fields: named(k.node)})
	stand[*v1.Service](ctx, k, apiclient.Selection{API: core, Resource: "services", Fields: "spec.clusterIP!=" + v1.ClusterIPNone})
	stand[*storagev1.CSIDriver](ctx, k, apiclient.Selection{API: api.StorageV1().RESTClient(), Resource: "csidrivers"})
	stand[*nodev1.RuntimeClass](ctx, k, apiclient.Selection{API: api.NodeV1().RESTClient(), Resource: "runtimeclasses"})
	// These are served from Kubernetes 1.37 on.
	stand[*certificatesv1.PodCertificateRequest](ctx, k, apiclient.Selection{
		API: api.CertificatesV1().RESTClient(), Resource: "podcertificaterequests", Fields: apiclient.OnNode(k.node), Optional: true,
	})
}

// stand keeps a watch open, and throws away what it brings.
func stand[T runtime.Object](ctx context.Context, k *kubelet, s apiclient.Selection) {
	k.shard.Go(func() { apiclient.Mirror(ctx, k.client, s, apiclient.Feed[T]{}) })
}

func named(name string) string {
	return fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
}

// A kubelet's volume manager backs off like this.
const firstPause, longestPause = 500 * time.Millisecond, 2*time.Minute + 2*time.Second

// headStart passes before a new pod's watches and tokens are asked for. The Node authorizer hears of the pod when we do,
// and refuses them until it has. A kubelet is seldom that quick: it admits the pod first, and its volume manager polls.
const headStart = 100 * time.Millisecond

// try makes requests that no lane carries.
func (k *kubelet) try(ctx context.Context, what string, requests func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, apiclient.RequestTimeout)
	defer cancel()
	err := requests(limited)
	// The Node authorizer learns of a pod a moment after its node does, and a pod may be gone by now.
	if err != nil && ctx.Err() == nil && !apierrors.IsForbidden(err) && !apiclient.IsGone(err) && !apierrors.IsConflict(err) {
		k.client.LogFailure(ctx, "A kubelet's request for "+what+" failed; trying again", err)
	}
	return err
}

// SetPods implements apiclient.Companion.
func (k *kubelet) SetPods(pods []request.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	clear(k.pods)
	for _, pod := range pods {
		if !podspec.Terminal(pod.Phase) {
			k.pods[pod.UID] = pod.Pod
		}
	}
	k.podsChanged()
}

// SetPod implements apiclient.Companion.
func (k *kubelet) SetPod(uid types.UID, pod *podspec.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch old := k.pods[uid]; {
	case pod == nil || podspec.Terminal(pod.Phase):
		delete(k.pods, uid)
	case old != nil && old.Template == pod.Template:
		return
	default:
		k.pods[uid] = pod
	}
	k.podsChanged()
}

func (k *kubelet) podsChanged() {
	if k.link != nil {
		k.reconcileObjects()
		k.reconcileTokens()
	}
}
