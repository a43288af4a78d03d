package intercept

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// scope returns what the container can refer to, with no object read yet. Its
// addresses are loopback, on which it can listen, and which it may dial.
func (s *Session) scope() (*podenv.Scope, *podspec.Container) {
	pod := new(podspec.Converter).Convert(s.pod.DeepCopy())
	return &podenv.Scope{
		Pod: pod, Template: pod.Template, Objects: make([]*podspec.Object, len(pod.Template.Refs)),
		NodeName: s.pod.Spec.NodeName, NodeIP: loopback, PodIP: loopback, Allocatable: s.allocatable, EmptyDirs: emptyDirs{},
	}, &pod.Template.Regular()[s.container]
}

// emptyDirs are empty, since no init container has run.
type emptyDirs struct{}

func (emptyDirs) ReadFile(string, string) (string, bool) { return "", false }
func (emptyDirs) Uncertain(string, int) bool             { return false }

// read puts the objects behind some of the template's references into the scope.
func (s *Session) read(ctx context.Context, scope *podenv.Scope, refs []int) (err error) {
	for _, ref := range refs {
		switch scope.Template.Refs[ref].Kind {
		case podspec.ConfigMap, podspec.Secret, podspec.TrustBundle:
			scope.Objects[ref], err = s.objects.LookUp(ctx, scope.NodeName, &request.LookUp{Pod: scope.Pod, Ref: ref})
		case podspec.Token:
			source := scope.Template.Source(ref).ServiceAccountToken
			var value []byte
			value, err = s.token(ctx, tokenKey{source.Audience, ptr.Deref(source.ExpirationSeconds, tokenSeconds)})
			scope.Objects[ref] = &podspec.Object{Data: map[string][]byte{podspec.TokenKey: value}}
		case podspec.Services:
			// The other Services' addresses are simulated, so the process is not told of them.
			scope.Objects[ref] = podspec.ServicesObject([]*v1.Service{{
				ObjectMeta: metav1.ObjectMeta{Name: podspec.APIService},
				Spec:       v1.ServiceSpec{ClusterIP: s.server.Addr().String(), Ports: []v1.ServicePort{{Name: "https", Port: int32(s.server.Port())}}},
			}})
		default:
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// standInForSecret gives a serving certificate for a Secret that a volume needs
// and that has never been seen: the Job or the issuer that would make it is simulated.
func (s *Session) standInForSecret(scope *podenv.Scope, source *v1.SecretProjection) {
	ref := scope.Template.Ref(podspec.Secret, source.Name)
	if !scope.Objects[ref].Missing {
		delete(s.madeUp, source.Name)
		return
	}
	// A pod that nothing calls is not likely to wait for a certificate, unless the user says that it can do without the Secret.
	if ptr.Deref(source.Optional, false) || !s.served && !scope.Template.Assumes(ref) {
		return
	}
	object := s.madeUp[source.Name]
	if object == nil {
		if s.started {
			return // It was real, and has been deleted.
		}
		s.Note("Secret %s does not exist; until it does, its volume has a certificate that the API server trusts", source.Name)
		object = s.certificateSecret(scope, source.Name)
		s.madeUp[source.Name] = object
	}
	scope.Objects[ref] = object
}

// certificateSecret has the keys of cert-manager and of kube-webhook-certgen, and those that the volumes name, if their names tell what they are.
func (s *Session) certificateSecret(scope *podenv.Scope, name string) *podspec.Object {
	keys := []string{v1.TLSCertKey, v1.TLSPrivateKeyKey, "ca.crt", "cert", "key", "ca"}
	for _, volume := range scope.Template.Volumes {
		for _, projection := range volume.Projections {
			if projection.Secret == nil || projection.Secret.Name != name {
				continue
			}
			for _, item := range projection.Secret.Items {
				keys = append(keys, item.Key)
			}
		}
	}
	data := map[string][]byte{}
	for _, key := range keys {
		word := strings.ToLower(key)
		switch {
		case strings.Contains(word, "key"):
			data[key] = s.certificate.Key
		case strings.HasPrefix(word, "ca"), strings.Contains(word, "ca."):
			data[key] = s.certificate.Authority
		case strings.Contains(word, "cert"), strings.HasSuffix(word, ".crt"), strings.HasSuffix(word, ".pem"):
			data[key] = s.certificate.Certificate
		}
	}
	return &podspec.Object{Data: data}
}

const tokenSeconds = 3600

type tokenKey struct {
	audience string
	seconds  int64
}

type token struct {
	value   []byte
	renewAt time.Time
}

// token returns one of the pod's ServiceAccount. It is not bound to the pod, so the process outlasts a rollout or an eviction.
func (s *Session) token(ctx context.Context, key tokenKey) ([]byte, error) {
	known := s.tokens[key]
	// The wall clock decides, since it goes on while the machine sleeps.
	now := time.Now().Round(0)
	if now.Before(known.renewAt) {
		return known.value, nil
	}
	asked := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: &key.seconds}}
	if key.audience != "" {
		asked.Spec.Audiences = []string{key.audience}
	}
	account := s.pod.Spec.ServiceAccountName
	answer, err := s.client.CoreV1().ServiceAccounts(s.Namespace).CreateToken(ctx, account, asked, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot get a token for ServiceAccount %q: %w", account, err)
	}
	s.tokens[key] = token{[]byte(answer.Status.Token), now.Add(apiclient.RenewAfter(answer))}
	return s.tokens[key].value, nil
}

// The kubeconfig and its token lie beside the volumes' root, where no mount can reach them.
func (s *Session) kubeconfigFile() string { return filepath.Join(s.Dir, "kubeconfig") }
func (s *Session) tokenFile() string      { return filepath.Join(s.Dir, "token") }

func (s *Session) writeToken(ctx context.Context) error {
	value, err := s.token(ctx, tokenKey{seconds: tokenSeconds})
	if err != nil {
		return err
	}
	written, err := os.ReadFile(s.tokenFile())
	if err == nil && string(written) == string(value) {
		return nil
	}
	next := s.tokenFile() + ".next"
	err = os.WriteFile(next, value, fileMode)
	if err != nil {
		return err
	}
	return os.Rename(next, s.tokenFile())
}

func (s *Session) writeKubeconfig() error {
	const name = "intercept"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: s.Namespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: s.Cluster.Host, CertificateAuthorityData: s.Cluster.CAData, CertificateAuthority: s.Cluster.CAFile}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {TokenFile: s.tokenFile()}},
	}, s.kubeconfigFile())
}
