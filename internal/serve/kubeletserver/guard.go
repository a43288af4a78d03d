package kubeletserver

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// guard is a kubelet's authentication and authorization, in webhook mode and without anonymous access.
// Upstream's authenticators would link much of an API server, and give its feature gates to every importer of the library.
type guard struct {
	cluster kubernetes.Interface
	log     klog.Logger
	answers *cache.LRUExpireCache
	asking  singleflight.Group
	// turns keeps a flood of made-up tokens from becoming one of reviews.
	turns *semaphore.Weighted
	// said holds the missing grants that have been named in the log.
	said sync.Map
}

// The times for which answers are kept are the kubelet's defaults.
const (
	tokenTTL, allowedTTL, deniedTTL = 2 * time.Minute, 5 * time.Minute, 30 * time.Second
	clientCATTL                     = time.Minute

	mostAnswers, mostReviews = 16 << 10, 32
	reviewTimeout            = 10 * time.Second
)

func newGuard(cluster kubernetes.Interface, log klog.Logger) *guard {
	return &guard{cluster: cluster, log: log, answers: cache.NewLRUExpireCache(mostAnswers), turns: semaphore.NewWeighted(mostReviews)}
}

// missingGrant is the failure of a question that the simulator may not ask.
type missingGrant rbac.Grant

func (m missingGrant) Error() string {
	return "kubeletsim cannot check who calls, so it lets nobody in: it is not allowed to " + rbac.Describe(rbac.Grant(m))
}

// ask returns the API server's answer to a question, which it keeps for as long as get says.
func ask[T any](g *guard, grant rbac.Grant, question []byte, get func(context.Context) (T, time.Duration, error)) (T, error) {
	key := fmt.Sprintf("%s %x", grant.Resource, sha256.Sum256(question))
	answer, err, _ := g.asking.Do(key, func() (any, error) {
		if known, ok := g.answers.Get(key); ok {
			return known, nil
		}
		ctx, cancel := context.WithTimeout(context.Background(), reviewTimeout)
		defer cancel()
		if err := g.turns.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer g.turns.Release(1)
		answer, ttl, err := get(ctx)
		if err == nil {
			g.answers.Add(key, answer, ttl)
		}
		return answer, err
	})
	if apierrors.IsForbidden(err) {
		if _, said := g.said.LoadOrStore(grant.Resource, true); !said {
			g.log.Info("Refusing callers of the kubelet's API, such as kubectl logs, since they cannot be checked", "missingGrant", rbac.Describe(grant))
		}
		err = missingGrant(grant)
	}
	typed, _ := answer.(T)
	return typed, err
}

// authenticate has replied if it returns false.
func (g *guard) authenticate(w http.ResponseWriter, r *http.Request) (*authenticationv1.UserInfo, bool) {
	var failure error
	for _, method := range []func(*http.Request) (*authenticationv1.UserInfo, error){g.byCertificate, g.byToken} {
		caller, err := method(r)
		if err == nil && caller != nil && caller.Username != user.Anonymous {
			return caller, true
		}
		failure = errors.Join(failure, err)
	}
	if missing, ok := errors.AsType[missingGrant](failure); ok {
		// The API server passes on the text of a 500, and not that of a 401.
		http.Error(w, missing.Error(), http.StatusInternalServerError)
	} else {
		g.log.V(2).Info("Unauthorized caller of the kubelet's API", "err", failure)
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
	}
	return nil, false
}

func (g *guard) byCertificate(r *http.Request) (*authenticationv1.UserInfo, error) {
	if r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		return nil, nil
	}
	roots, err := ask(g, rbac.ReadClientCA, nil, g.readClientCA)
	if err != nil {
		return nil, err
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, intermediate := range r.TLS.PeerCertificates[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	leaf := r.TLS.PeerCertificates[0]
	if _, err := leaf.Verify(options); err != nil || leaf.Subject.CommonName == "" {
		return nil, err
	}
	return &authenticationv1.UserInfo{Username: leaf.Subject.CommonName, Groups: append([]string{user.AllAuthenticated}, leaf.Subject.Organization...)}, nil
}

// readClientCA never falls back on the kubeconfig's authority, which may sign for anybody: it vouches only for servers.
func (g *guard) readClientCA(ctx context.Context) (*x509.CertPool, time.Duration, error) {
	published, err := g.cluster.CoreV1().ConfigMaps(rbac.ReadClientCA.Namespace).Get(ctx, rbac.ReadClientCA.Name, metav1.GetOptions{})
	if err != nil {
		return nil, 0, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(published.Data["client-ca-file"])) {
		return nil, 0, errors.New("the API server has no client CA")
	}
	return roots, clientCATTL, nil
}

func (g *guard) byToken(r *http.Request) (*authenticationv1.UserInfo, error) {
	words := strings.Fields(r.Header.Get("Authorization"))
	if r.TLS == nil || len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return nil, nil
	}
	return ask(g, rbac.ReviewTokens, []byte(words[1]), func(ctx context.Context) (*authenticationv1.UserInfo, time.Duration, error) {
		review, err := g.cluster.AuthenticationV1().TokenReviews().Create(ctx,
			&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: words[1]}}, metav1.CreateOptions{})
		if err != nil || !review.Status.Authenticated {
			return nil, deniedTTL, err
		}
		return new(review.Status.User), tokenTTL, nil
	})
}

// subresourcesOf returns the subresources of a Node of which a path needs one.
func subresourcesOf(path string) []string {
	switch first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/"); first {
	case "stats", "metrics":
		return []string{first}
	case "pods", "healthz":
		return []string{first, "proxy"}
	case "runningpods":
		return []string{"pods", "proxy"}
	default:
		return []string{"proxy"}
	}
}

// authorize has replied if it returns false.
func (g *guard) authorize(w http.ResponseWriter, r *http.Request, caller *authenticationv1.UserInfo, node string, subresources []string) bool {
	verb := "get"
	if r.Method == http.MethodPost {
		verb = "create"
	}
	for _, subresource := range subresources {
		allowed, err := g.allows(caller, authorizationv1.ResourceAttributes{Verb: verb, Version: "v1", Resource: "nodes", Subresource: subresource, Name: node})
		if err != nil {
			message := fmt.Sprintf("Authorization error (user=%s, verb=%s, resource=nodes, subresource=%s)", caller.Username, verb, subresource)
			if missing, ok := errors.AsType[missingGrant](err); ok {
				message = missing.Error()
			}
			g.log.V(2).Info("Cannot authorize a caller of the kubelet's API", "err", err)
			http.Error(w, message, http.StatusInternalServerError)
			return false
		}
		if allowed {
			return true
		}
	}
	http.Error(w, fmt.Sprintf("Forbidden (user=%s, verb=%s, resource=nodes, subresource(s)=%v)", caller.Username, verb, subresources), http.StatusForbidden)
	return false
}

func (g *guard) allows(caller *authenticationv1.UserInfo, attributes authorizationv1.ResourceAttributes) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &attributes, User: caller.Username, UID: caller.UID, Groups: caller.Groups, Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range caller.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	question, err := json.Marshal(spec)
	if err != nil {
		return false, err
	}
	return ask(g, rbac.ReviewAccess, question, func(ctx context.Context) (bool, time.Duration, error) {
		review, err := g.cluster.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
		if err != nil || !review.Status.Allowed {
			return false, deniedTTL, err
		}
		return true, allowedTTL, nil
	})
}
