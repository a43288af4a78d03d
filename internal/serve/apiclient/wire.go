package apiclient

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
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// wireKubelet makes, for the wire profile, those of one kubelet's requests that the core has no
// need of: its standing watches, its CSINode, the watches of what its pods refer to, and their tokens.
// The methods that take pods also work on nil.
type wireKubelet struct {
	client *Client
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
	objects map[objectKey]*watchedObject
	tokens  map[tokenKey]*token
	// newTokens wakes the goroutine that asks for them.
	newTokens chan struct{}
}

func newWireKubelet(ctx context.Context, c *Client, node string) *wireKubelet {
	return &wireKubelet{client: c, node: node, ctx: ctx, pods: map[types.UID]*podspec.Pod{}}
}

func (k *wireKubelet) connect(connected bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case connected && k.link == nil:
		l := &link{objects: map[objectKey]*watchedObject{}, newTokens: make(chan struct{}, 1)}
		l.ctx, l.cut = context.WithCancel(k.ctx)
		k.link = l
		k.openStandingWatches(l.ctx)
		k.client.roster.start(func() { k.startUp(l.ctx) })
		k.client.roster.start(func() { k.requestTokens(l) })
		k.podsChanged()
	case !connected && k.link != nil:
		k.link.cut()
		k.link = nil
	}
}

// certificateRequests are served from Kubernetes 1.37 on.
const certificateRequests = "podcertificaterequests"

func (k *wireKubelet) openStandingWatches(ctx context.Context) {
	c, start := k.client, k.client.roster.start
	api := c.watches.patient
	start(func() {
		mirror(ctx, c, api.CoreV1().RESTClient(), selection{resource: "nodes", fields: named(k.node)}, feed[*v1.Node]{})
	})
	start(func() {
		mirror(ctx, c, api.CoreV1().RESTClient(), selection{resource: "services", fields: "spec.clusterIP!=" + v1.ClusterIPNone}, feed[*v1.Service]{})
	})
	start(func() {
		mirror(ctx, c, api.StorageV1().RESTClient(), selection{resource: "csidrivers"}, feed[*storagev1.CSIDriver]{})
	})
	start(func() {
		mirror(ctx, c, api.NodeV1().RESTClient(), selection{resource: "runtimeclasses"}, feed[*nodev1.RuntimeClass]{})
	})
	start(func() {
		mirror(ctx, c, api.CertificatesV1().RESTClient(), selection{resource: certificateRequests, fields: onNode(k.node)}, feed[*certificatesv1.PodCertificateRequest]{})
	})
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
func (k *wireKubelet) try(ctx context.Context, what string, requests func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := requests(limited)
	// The Node authorizer learns of a pod a moment after its node does, and a pod may be gone by now.
	if err != nil && ctx.Err() == nil && !apierrors.IsForbidden(err) && !isGone(err) && !apierrors.IsConflict(err) {
		k.client.failures.log(k.client.roster.log, "A kubelet's request for "+what+" failed; trying again", err)
	}
	return err
}

func (k *wireKubelet) setPods(pods []request.Pod) {
	if k == nil {
		return
	}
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

// setPod takes nil for a pod that is gone.
func (k *wireKubelet) setPod(uid types.UID, pod *podspec.Pod) {
	if k == nil {
		return
	}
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

func (k *wireKubelet) podsChanged() {
	if k.link != nil {
		k.reconcileObjects()
		k.reconcileTokens()
	}
}
