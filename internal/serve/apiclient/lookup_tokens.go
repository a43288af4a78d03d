package apiclient

import (
	"context"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

func readToken(ctx context.Context, client kubernetes.Interface, pod *podspec.Pod, source *v1.ServiceAccountTokenProjection) (*podspec.Object, error) {
	answer, err := RequestToken(ctx, client, pod, source.Audience, source.ExpirationSeconds)
	if err != nil {
		return nil, err
	}
	return &podspec.Object{
		Data: map[string][]byte{podspec.TokenKey: []byte(answer.Status.Token)}, Renewal: &podspec.Renewal{After: RenewAfter(answer)},
	}, nil
}

// RequestToken asks for a token that ends with its pod.
func RequestToken(ctx context.Context, client kubernetes.Interface, pod *podspec.Pod, audience string, seconds *int64) (*authenticationv1.TokenRequest, error) {
	spec := authenticationv1.TokenRequestSpec{
		ExpirationSeconds: seconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: v1.SchemeGroupVersion.Version, Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}
	if audience != "" {
		spec.Audiences = []string{audience}
	}
	accounts := client.CoreV1().ServiceAccounts(pod.Namespace)
	return accounts.CreateToken(ctx, pod.Template.Spec.ServiceAccountName, &authenticationv1.TokenRequest{Spec: spec}, metav1.CreateOptions{})
}

// RenewAfter goes by the answer, since the server may grant less than was asked for.
func RenewAfter(answer *authenticationv1.TokenRequest) time.Duration {
	life := time.Duration(ptr.Deref(answer.Spec.ExpirationSeconds, 3600)) * time.Second
	return min(life/5*4, 24*time.Hour)
}
