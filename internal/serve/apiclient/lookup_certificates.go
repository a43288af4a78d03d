package apiclient

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

var notIssued = &podspec.Object{Problem: "credential bundle is not issued yet", Renewal: &podspec.Renewal{}}

// certify takes a pod's certificate one step further: it files a PodCertificateRequest if one is
// due, or looks whether the signer has answered. All state is in the Object, and so goes with the pod.
func certify(ctx context.Context, client kubernetes.Interface, node string, r *request.LookUp) (*podspec.Object, error) {
	last := r.Last
	if last == nil || last.Renewal == nil {
		last = notIssued
	}
	if name := last.Renewal.Request; name != "" {
		filed, err := client.CertificatesV1().PodCertificateRequests(r.Pod.Namespace).Get(ctx, name, metav1.GetOptions{})
		switch {
		case err == nil:
			return signersAnswer(filed, last), nil
		case apierrors.IsForbidden(err):
			// The Node authorizer refuses a node a request that it has yet to learn of, or that is gone.
			if time.Since(last.Renewal.At) < abandonAfter {
				return last, nil
			}
		case !IsGone(err):
			return nil, err
		}
	} else if time.Now().Before(last.Renewal.At) {
		return last, nil
	}
	renewal, err := fileRequest(ctx, client, node, r)
	if IsGone(err) {
		return last, nil // the service account may yet be made
	}
	if err != nil {
		return nil, err
	}
	// A certificate stays in use until the next is there.
	return &podspec.Object{Problem: last.Problem, Data: last.Data, Renewal: renewal}, nil
}

const abandonAfter = 10 * time.Minute

func signersAnswer(filed *certificatesv1.PodCertificateRequest, last *podspec.Object) *podspec.Object {
	// never is past the life of any pod.
	never := time.Now().AddDate(100, 0, 0)
	for _, c := range filed.Status.Conditions {
		switch c.Type {
		case certificatesv1.PodCertificateRequestConditionTypeDenied, certificatesv1.PodCertificateRequestConditionTypeFailed:
			return &podspec.Object{
				Problem: fmt.Sprintf("PodCertificateRequest was permanently %s: reason=%q message=%q", strings.ToLower(c.Type), c.Reason, c.Message),
				Renewal: &podspec.Renewal{At: never},
			}
		case certificatesv1.PodCertificateRequestConditionTypeIssued:
			due := ptr.Deref(filed.Status.BeginRefreshAt, metav1.NewTime(never)).Time
			return &podspec.Object{
				Data:    map[string][]byte{podspec.PrivateKey: last.Renewal.Key, podspec.CertificatesKey: certificatesIn(filed.Status.CertificateChain)},
				Renewal: &podspec.Renewal{At: due},
			}
		}
	}
	return last
}

func fileRequest(ctx context.Context, client kubernetes.Interface, node string, r *request.LookUp) (*podspec.Renewal, error) {
	pod, source := r.Pod, r.Pod.Template.Source(r.Ref).PodCertificate
	account, err := client.CoreV1().ServiceAccounts(pod.Namespace).Get(ctx, pod.Template.Spec.ServiceAccountName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	key, proof, err := newKey(source.KeyType)
	if err != nil {
		return nil, fmt.Errorf("making a key for pod %s: %w", pod, err)
	}
	filed, err := client.CertificatesV1().PodCertificateRequests(pod.Namespace).Create(ctx, &certificatesv1.PodCertificateRequest{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName:    "req-",
			OwnerReferences: []metav1.OwnerReference{{APIVersion: v1.SchemeGroupVersion.Version, Kind: "Pod", Name: pod.Name, UID: pod.UID}},
		},
		Spec: certificatesv1.PodCertificateRequestSpec{
			SignerName: source.SignerName, MaxExpirationSeconds: source.MaxExpirationSeconds, UnverifiedUserAnnotations: source.UserAnnotations,
			PodName: pod.Name, PodUID: pod.UID, NodeName: types.NodeName(node), NodeUID: r.NodeUID,
			ServiceAccountName: account.Name, ServiceAccountUID: account.UID, StubPKCS10Request: proof,
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	return &podspec.Renewal{At: time.Now(), Request: filed.Name, Key: key}, nil
}

var (
	rsaBits = map[string]int{"RSA3072": 3072, "RSA4096": 4096}
	curves  = map[string]func() elliptic.Curve{"ECDSAP256": elliptic.P256, "ECDSAP384": elliptic.P384, "ECDSAP521": elliptic.P521}
)

// newKey returns a private key in PEM, and the empty signing request that proves its possession.
func newKey(keyType string) (keyPEM, proof []byte, err error) {
	var key crypto.Signer
	switch {
	case rsaBits[keyType] != 0:
		key, err = rsa.GenerateKey(rand.Reader, rsaBits[keyType])
	case curves[keyType] != nil:
		key, err = ecdsa.GenerateKey(curves[keyType](), rand.Reader)
	case keyType == "ED25519":
		_, key, err = ed25519.GenerateKey(rand.Reader)
	default:
		err = fmt.Errorf("the key type %q is not known", keyType)
	}
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	proof, err = x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	return pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: der}), proof, err
}
