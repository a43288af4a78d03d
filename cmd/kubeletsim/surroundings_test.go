package main_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// startScript makes a pod whose script sees the projected sources in /v, and whose output is its termination message.
func (w *world) startScript(name, script, sources, more string) {
	w.t.Helper()
	w.createPod(name, w.name+"-0", func(p *v1.Pod) {
		w.Expect(yaml.UnmarshalStrict(fmt.Appendf(nil, `{restartPolicy: Never, serviceAccountName: app, volumes: [{name: v, projected: {sources: [%s]}}],
			containers: [{name: app, image: busybox, command: [sh, -c, %q], volumeMounts: [{name: v, mountPath: /v}]}], %s}`,
			sources, "{ "+script+"; } >/dev/termination-log", more), &p.Spec)).To(Succeed())
	})
}

func (w *world) output(name string) string {
	w.t.Helper()
	w.Eventually(w.pod).WithArguments(name).Should(HaveField("Status.Phase", v1.PodSucceeded), "pod %s", name)
	return w.pod(name).Status.ContainerStatuses[0].State.Terminated.Message
}

func (w *world) awaitEvent(message string) {
	w.t.Helper()
	w.Eventually(func() (*v1.EventList, error) {
		return w.cluster.Client.CoreV1().Events(w.name).List(w.ctx, metav1.ListOptions{})
	}).Should(HaveField("Items", ContainElement(HaveField("Message", ContainSubstring(message)))))
}

func userOf(w *world, grants ...[]rbac.Grant) string {
	var rules []rbacv1.PolicyRule
	for _, g := range slices.Concat(grants...) {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{g.Group}, Resources: []string{path.Join(g.Resource, g.Subresource)}, Verbs: []string{g.Verb}})
	}
	return w.userWith(rules...)
}

// certify returns a certificate of an authority, in PEM, for a key or with nil for itself.
func certify(w *world, subject any, from time.Time) string {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	w.Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{NotBefore: from, NotAfter: from.Add(time.Hour), BasicConstraintsValid: true, IsCA: subject == nil}
	if subject == nil {
		subject = public
	}
	der, err := x509.CreateCertificate(rand.Reader, template, &x509.Certificate{}, subject, private)
	w.Expect(err).NotTo(HaveOccurred())
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// sign plays the signer for a pod's one request.
func (w *world) sign(pod, verdict string) {
	w.t.Helper()
	api := w.cluster.Client.CertificatesV1().PodCertificateRequests(w.name)
	var list *certificatesv1.PodCertificateRequestList
	w.Eventually(func() (_ *certificatesv1.PodCertificateRequestList, err error) {
		list, err = api.List(w.ctx, metav1.ListOptions{FieldSelector: "spec.podName=" + pod})
		return list, err
	}).Should(HaveField("Items", HaveLen(1)))
	r, now := &list.Items[0], time.Now().Truncate(time.Second)
	r.Status.Conditions = []metav1.Condition{{Type: verdict, Status: metav1.ConditionTrue, Reason: "Policy", LastTransitionTime: metav1.Now()}}
	if verdict == certificatesv1.PodCertificateRequestConditionTypeIssued {
		stub, err := x509.ParseCertificateRequest(r.Spec.StubPKCS10Request)
		w.Expect(err).NotTo(HaveOccurred())
		r.Status.CertificateChain, r.Status.NotBefore = certify(w, stub.PublicKey, now), &metav1.Time{Time: now}
		r.Status.BeginRefreshAt, r.Status.NotAfter = &metav1.Time{Time: now.Add(30 * time.Minute)}, &metav1.Time{Time: now.Add(time.Hour)}
	}
	w.Expect(api.UpdateStatus(w.ctx, r, metav1.UpdateOptions{})).NotTo(BeNil())
}

const (
	tokenSource = `{serviceAccountToken: {path: token}}`
	appAccount  = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}"
)

func certificateSource(keyType string) string {
	return `{podCertificate: {signerName: example.com/pods, keyType: ` + keyType + `, credentialBundlePath: both}}`
}

func TestContainersSeeTheCluster(t *testing.T) {
	t.Parallel()
	needs := rbac.Needs{MakesNodes: true, LookUps: true}
	for _, profile := range []string{"faithful", "wire"} {
		t.Run(profile, func(t *testing.T) {
			w := newWorld(t, "seen-"+profile)
			w.apply(appAccount + "\n---\n{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {ports: [{port: 5432}]}}")
			args := []string{"--nodes=1", "--profile=" + profile}
			if profile != "wire" {
				args = append(args, userOf(w, needs.Required(), needs.Useful(), rbac.Credentials()))
			}
			p := w.run(args...)

			const variables = "echo $DB_SERVICE_HOST:$DB_SERVICE_PORT $KUBERNETES_PORT"
			w.startScript("links", variables, tokenSource, "")
			w.startScript("no-links", variables, tokenSource, "enableServiceLinks: false")
			// The pause lets the Node authorizer learn of the pod.
			w.startScript("token", "until grep -q '[.]' /v/token; do sleep 1; done; cat /v/token", tokenSource, "")
			signer := "example.com/" + w.name
			w.startScript("roots", "cat /v/roots", `{clusterTrustBundle: {signerName: `+signer+`, labelSelector: {matchLabels: {live: "1"}}, path: roots}}`, "")
			w.startScript("issued", "cat /v/both", certificateSource("ECDSAP256"), "")
			w.startScript("denied", "true", certificateSource("ED25519"), "")

			t.Log("A certificate is for the pod's own key, and the pod waits for it.")
			w.sign("issued", certificatesv1.PodCertificateRequestConditionTypeIssued)
			w.sign("denied", certificatesv1.PodCertificateRequestConditionTypeDenied)

			t.Log("A pod waits for the trust bundles that it selects.")
			w.awaitEvent("matched zero ClusterTrustBundles")
			roots := []string{certify(w, nil, time.Now()), certify(w, nil, time.Now())}
			for i, root := range roots {
				w.Expect(w.cluster.Client.CertificatesV1().ClusterTrustBundles().Create(w.ctx, &certificatesv1.ClusterTrustBundle{
					ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(strings.ReplaceAll(signer, "/", ":"), ":", i), Labels: map[string]string{"live": fmt.Sprint(i)}},
					Spec:       certificatesv1.ClusterTrustBundleSpec{SignerName: signer, TrustBundle: "A comment.\n" + root},
				}, metav1.CreateOptions{})).NotTo(BeNil())
			}
			w.Expect(w.output("roots")).To(Equal(roots[1]))
			both := []byte(w.output("issued"))
			w.Expect(tls.X509KeyPair(both, both)).NotTo(BeZero())
			w.awaitEvent(`PodCertificateRequest was permanently denied: reason="Policy"`)

			db := get(w, w.cluster.Client.CoreV1().Services(w.name).Get, "db")
			w.Expect(w.output("links")).To(Equal(db.Spec.ClusterIP + ":5432 tcp://10.96.0.1:443\n"))
			w.Expect(w.output("no-links")).To(Equal(": tcp://10.96.0.1:443\n"))

			t.Log("The token is real, and bound to its pod.")
			w.Expect(w.cluster.Client.AuthenticationV1().TokenReviews().Create(w.ctx, &authenticationv1.TokenReview{
				Spec: authenticationv1.TokenReviewSpec{Token: w.output("token")},
			}, metav1.CreateOptions{})).To(HaveField("Status.User", And(
				HaveField("Username", "system:serviceaccount:"+w.name+":app"),
				HaveField("Extra", HaveKeyWithValue("authentication.kubernetes.io/pod-uid", ConsistOf(string(w.pod("token").UID)))))))
			w.Expect(p.Output()).NotTo(ContainSubstring("Not allowed to read what pods refer to"))
		})
	}
}

func TestVolumesFollowUpdates(t *testing.T) {
	t.Parallel()
	for _, profile := range []string{"faithful", "wire"} {
		t.Run(profile, func(t *testing.T) {
			w := newWorld(t, "follow-"+profile)
			w.apply(appAccount + "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: old}}")
			w.run("--nodes=1", "--profile="+profile)
			w.startScript("app", "cat /v/a; until grep -q new /v/a && test -s /v/b -a -s /v/c; do sleep 0.2; done; echo '' $(cat /v/a) $(cat /v/b) $(cat /v/c)",
				`{configMap: {name: settings}}, {secret: {name: key, optional: true}}, `+
					`{downwardAPI: {items: [{path: c, fieldRef: {fieldPath: "metadata.labels['c']"}}]}}`, "")
			w.Eventually(w.pod).WithArguments("app").Should(HaveField("Status.Phase", v1.PodRunning))

			core, meta := w.cluster.Client.CoreV1(), func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
			w.Expect(core.ConfigMaps(w.name).Update(w.ctx, &v1.ConfigMap{ObjectMeta: meta("settings"), Data: map[string]string{"a": "new"}}, metav1.UpdateOptions{})).NotTo(BeNil())
			w.Expect(core.Secrets(w.name).Create(w.ctx, &v1.Secret{ObjectMeta: meta("key"), StringData: map[string]string{"b": "made"}}, metav1.CreateOptions{})).NotTo(BeNil())
			// As on a real node, a change to the pod saves the wait for its next sync.
			changes := 0
			w.Eventually(func() (*v1.Pod, error) {
				changes++
				return w.pods.Patch(w.ctx, "app", types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{"c":"set","change":"%d"}}}`, changes), metav1.PatchOptions{})
			}).WithPolling(time.Second).Should(HaveField("Status.Phase", v1.PodSucceeded))
			w.Expect(w.output("app")).To(Equal("old new made set\n"))
		})
	}
}

func TestWhatMayNotBeReadIsAssumed(t *testing.T) {
	w := newWorld(t, "unseen")
	w.apply(appAccount)
	p := w.run("--nodes=1", userOf(w, rbac.Needs{MakesNodes: true}.Required()))
	for _, name := range []string{"first", "second"} {
		w.startScript(name, "test -e /v/roots -a -e /v/both && echo $(cat /v/token) $KUBERNETES_SERVICE_HOST",
			tokenSource+", {clusterTrustBundle: {name: none, path: roots}}, "+certificateSource("ED25519"), "")
		w.Expect(w.output(name)).To(Equal("simulated-token 10.96.0.1\n"))
	}
	for _, kind := range []string{"token", "service", "clustertrustbundle", "podcertificaterequest"} {
		w.Expect(strings.Count(p.Output(), `kind="`+kind+`"`)).To(Equal(1), kind)
	}
}
