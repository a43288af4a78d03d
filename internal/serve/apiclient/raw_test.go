package apiclient

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/randfill"

	"github.com/kubeletsim/kubeletsim/internal/core/patch"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// These tests hold the fast paths to what client-go and apimachinery do.

func plainlyEncoded(t *testing.T, mediaType string, object runtime.Object) []byte {
	t.Helper()
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	versions := schema.GroupVersions{v1.SchemeGroupVersion, coordinationv1.SchemeGroupVersion}
	encoded, err := runtime.Encode(scheme.Codecs.WithoutConversion().EncoderForVersion(info.Serializer, versions), object)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func filler(seed int64) *randfill.Filler {
	return randfill.NewWithSeed(seed).NumElements(0, 2).MaxDepth(6).Funcs(
		func(*metav1.TypeMeta, randfill.Continue) {},
		func(f *metav1.FieldsV1, _ randfill.Continue) { *f = metav1.FieldsV1{} },
	)
}

func TestEncodeAgreesWithApimachinery(t *testing.T) {
	g := NewWithT(t)
	for seed := range int64(200) {
		for _, c := range []struct {
			apiVersion, kind string
			object           interface {
				runtime.Object
				Marshal() ([]byte, error)
			}
		}{
			{"coordination.k8s.io/v1", "Lease", &coordinationv1.Lease{}}, {"v1", "Event", &v1.Event{}}, {"v1", "DeleteOptions", &metav1.DeleteOptions{}},
		} {
			filler(seed).Fill(c.object)
			g.Expect(encode(c.apiVersion, c.kind, c.object)).To(Equal(plainlyEncoded(t, runtime.ContentTypeProtobuf, c.object)), "seed %d", seed)
		}
	}
}

func TestVersionOfAgreesWithDecoding(t *testing.T) {
	g := NewWithT(t)
	for seed := range int64(100) {
		for _, object := range []runtime.Object{&v1.Pod{}, &v1.Event{}, &coordinationv1.Lease{}} {
			filler(seed).Fill(object)
			object.(metav1.Object).SetResourceVersion(strconv.FormatUint(1<<(seed%64), 10))
			for _, mediaType := range []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON} {
				reply := plainlyEncoded(t, mediaType, object)
				decoded, _, err := scheme.Codecs.UniversalDeserializer().Decode(reply, nil, nil)
				g.Expect(err).To(Succeed())
				want := podspec.ParseVersion(decoded.(metav1.Object).GetResourceVersion())
				g.Expect(versionOf(reply)).To(SatisfyAll(Equal(want), Not(BeZero())), "seed %d", seed)
				for cut := 0; cut < len(reply); cut += 1 + len(reply)/20 {
					g.Expect(versionOf(reply[:cut])).To(BeElementOf(uint64(0), want), "seed %d, cut at %d", seed, cut)
				}
			}
		}
	}
	g.Expect(versionOf(plainlyEncoded(t, runtime.ContentTypeProtobuf, &metav1.Status{Status: metav1.StatusSuccess}))).To(BeZero())
	g.Expect(versionOf([]byte("<html>"))).To(BeZero())
}

func plainClient(config *rest.Config) kubernetes.Interface {
	config = rest.CopyConfig(config)
	config.ContentType, config.AcceptContentTypes, config.UserAgent, config.QPS = runtime.ContentTypeProtobuf, acceptProtobuf, userAgent, -1
	return kubernetes.NewForConfigOrDie(config)
}

var aPod = &podspec.Pod{Namespace: "team", Name: "web-0.a", UID: "1234", Template: &podspec.Template{}}

func TestWritesAgreeWithClientGo(t *testing.T) {
	type sent struct {
		method, uri, body string
		header            http.Header
	}
	seen := make(chan sent, 10)
	config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Header.Del("Accept-Encoding")
		r.Header.Del("Accept") // the same types, spelt with or without a space
		seen <- sent{r.Method, r.RequestURI, string(body), r.Header}
		reply(t, w, http.StatusOK, &metav1.Status{Status: metav1.StatusSuccess})
	})
	config.Host += "/k8s/clusters/c-1/"
	config.BearerToken, config.Impersonate.UserName = "secret", "somebody"
	ctx, client, plain := t.Context(), newGroup(t, Config{REST: config}), plainClient(config)

	now := time.Now()
	status := &request.PodStatus{Pod: aPod, Status: &v1.PodStatus{Phase: v1.PodRunning}}
	event := func(count int32) *v1.Event {
		return &v1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "web.1f"}, Count: count, Message: `<"é">`, LastTimestamp: metav1.NewTime(time.Unix(0, 0))}
	}
	for name, c := range map[string]struct {
		request request.Request
		plainly func() (any, error)
	}{
		"lease": {&request.RenewLease{Node: "sim-0", NodeUID: "77", Time: now, Duration: 40 * time.Second, Version: 12, UID: "88"}, func() (any, error) {
			return plain.CoordinationV1().Leases("kube-node-lease").Update(ctx, &coordinationv1.Lease{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: "kube-node-lease", Name: "sim-0", ResourceVersion: "12", UID: "88",
					OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: "sim-0", UID: "77"}},
				},
				Spec: coordinationv1.LeaseSpec{HolderIdentity: new("sim-0"), LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NewMicroTime(now))},
			}, metav1.UpdateOptions{})
		}},
		"status": {status, func() (any, error) {
			body, _ := patch.PodStatus(status)
			return plain.CoreV1().Pods("team").Patch(ctx, "web-0.a", types.StrategicMergePatchType, body, metav1.PatchOptions{}, "status")
		}},
		"delete": {&request.DeletePod{Pod: aPod}, func() (any, error) {
			return nil, plain.CoreV1().Pods("team").Delete(ctx, "web-0.a", metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions("1234")})
		}},
		"event": {request.Event{Event: event(1)}, func() (any, error) {
			return plain.CoreV1().Events("team").Create(ctx, event(1), metav1.CreateOptions{})
		}},
		"event again": {request.Event{Event: event(2)}, func() (any, error) {
			body := `{"count":2,"lastTimestamp":"1970-01-01T00:00:00Z","message":"\u003c\"é\"\u003e"}`
			return plain.CoreV1().Events("team").Patch(ctx, "web.1f", types.StrategicMergePatchType, []byte(body), metav1.PatchOptions{})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(client.Do(ctx, "sim-0", c.request).Outcome).To(Equal(request.OK))
			g.Expect(c.plainly()).Error().To(Succeed())
			g.Expect(seen).To(HaveLen(2))
			g.Expect(<-seen).To(Equal(<-seen))
		})
	}
}

func TestFailuresAgreeWithClientGo(t *testing.T) {
	pods := schema.GroupResource{Resource: "pods"}
	status := func(err *apierrors.StatusError) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { reply(t, w, int(err.ErrStatus.Code), &err.ErrStatus) }
	}
	page := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", code) }
	}
	for name, c := range map[string]struct {
		answer     http.HandlerFunc
		retryAfter int
		want       request.Outcome
	}{
		"gone":            {status(apierrors.NewNotFound(pods, "web")), 0, request.Gone},
		"no such path":    {status(apierrors.NewGenericServerResponse(404, "", schema.GroupResource{}, "", "", 0, false)), 0, request.Unavailable},
		"a stray 404":     {page(404), 0, request.Unavailable},
		"conflict":        {status(apierrors.NewConflict(pods, "web", errors.New("no"))), 0, request.Conflict},
		"invalid":         {status(apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "web", nil)), 0, request.Refused},
		"forbidden":       {status(apierrors.NewForbidden(pods, "web", errors.New("no"))), 0, request.Refused},
		"too large":       {page(413), 0, request.Refused},
		"unauthorized":    {status(apierrors.NewUnauthorized("no")), 0, request.Unavailable},
		"internal":        {status(apierrors.NewInternalError(errors.New("no"))), 0, request.Unavailable},
		"bad gateway":     {page(502), 0, request.Unavailable},
		"too many":        {page(429), 7, request.Unavailable},
		"too many, typed": {status(apierrors.NewTooManyRequests("later", 3)), 3, request.Unavailable},
		"starting":        {page(503), 5, request.Unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			g, calls := NewWithT(t), make(chan struct{}, 100)
			config := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if calls <- struct{}{}; c.retryAfter != 0 {
					w.Header().Set("Retry-After", fmt.Sprint(c.retryAfter))
				}
				c.answer(w, r)
			})
			plain := plainClient(config).CoreV1().RESTClient().Delete().Resource("pods").Name("web").MaxRetries(0).Do(t.Context()).Error()
			client := newGroup(t, Config{REST: config})
			for _, got := range []request.Result{
				classify(plain, maxRetryAfter),
				client.Do(t.Context(), "sim-0", &request.DeletePod{Pod: aPod}),
				client.Do(t.Context(), "sim-0", &request.GetNode{Name: "sim-0"}),
			} {
				g.Expect(got.Outcome).To(Equal(c.want))
				g.Expect(got.RetryAfter).To(Equal(time.Duration(c.retryAfter) * time.Second))
				g.Expect(apierrors.ReasonForError(got.Err)).To(Equal(apierrors.ReasonForError(plain)))
			}
			g.Expect(calls).To(HaveLen(3), "nothing is tried again behind the lane's back")
		})
	}
}
