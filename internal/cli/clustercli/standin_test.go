package clustercli_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// operatorsCluster is one cluster that the steps of a test share.
type operatorsCluster struct {
	user
	client kubernetes.Interface
}

func startOperatorsCluster(t *testing.T, args ...string) operatorsCluster {
	u := user{home: t.TempDir()}
	u.up(t, append([]string{"--nodes=2"}, args...)...)
	return operatorsCluster{u, connect(t, u.defaultDir())}
}

func (c operatorsCluster) apply(t *testing.T, files ...string) {
	t.Helper()
	args := []string{"kubectl", "apply"}
	for _, file := range files {
		path, err := filepath.Abs(filepath.Join("testdata", file))
		if err != nil {
			t.Fatal(err)
		}
		args = append(args, "-f", path)
	}
	c.run(t, 0, args...)
}

// get returns a function that reads a path of the API server.
func (c operatorsCluster) get(t *testing.T, path string) func() (string, error) {
	return func() (string, error) {
		body, err := c.client.Discovery().RESTClient().Get().AbsPath(path).DoRaw(t.Context())
		return string(body), err
	}
}

// guard registers a validating webhook for the ConfigMaps that have its name as their label "guard".
// It returns a function that offers one, and returns the warnings.
func (c operatorsCluster) guard(t *testing.T, name string, target registrationv1.WebhookClientConfig, policy registrationv1.FailurePolicyType) func() (string, error) {
	t.Helper()
	object := metav1.ObjectMeta{Name: name, Labels: map[string]string{"guard": name}}
	_, err := c.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: name + ".guard.example", ClientConfig: target, ObjectSelector: &metav1.LabelSelector{MatchLabels: object.Labels}, FailurePolicy: &policy,
			SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1beta1", "v1"},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return func() (string, error) {
		result := c.client.CoreV1().RESTClient().Post().Namespace("default").Resource("configmaps").Param("dryRun", metav1.DryRunAll).
			Body(&corev1.ConfigMap{ObjectMeta: object}).Do(t.Context())
		var warnings []string
		for _, warning := range result.Warnings() {
			warnings = append(warnings, warning.Text)
		}
		return strings.Join(warnings, "\n"), result.Error()
	}
}

func serviceHook(namespace, name string, caBundle []byte) registrationv1.WebhookClientConfig {
	return registrationv1.WebhookClientConfig{Service: &registrationv1.ServiceReference{Namespace: namespace, Name: name}, CABundle: caBundle}
}

func failure(call func() (string, error)) func() error {
	return func() error {
		_, err := call()
		return err
	}
}

// caBundles are those that charts have while nothing has filled them in, and one whose key nobody here holds.
func caBundles(t *testing.T) map[string][]byte {
	foreign, _, err := certutil.GenerateSelfSignedCertKey("hook.default.svc", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return map[string][]byte{"empty": nil, "newline": []byte("\n"), "placeholder": []byte("-----BEGIN CERTIFICATE-----\nfill me in"), "foreign": foreign}
}

func TestOperators(t *testing.T) {
	t.Parallel()
	c := startOperatorsCluster(t)
	c.apply(t, "webhook.yaml", "conversion.yaml", "intercept.yaml")
	for _, step := range []struct {
		name string
		test func(*testing.T, *WithT, operatorsCluster)
	}{
		{"a simulated webhook allows, whatever its caBundle", testSimulatedWebhooks},
		{"a simulated APIService is available, whatever its caBundle", testSimulatedAPIService},
		{"a simulated conversion loses nothing that is stored", testSimulatedConversion},
		{"an intercepting command has the pod's surroundings", testInterceptedSurroundings},
		{"it gets the Service's calls and the volumes' updates, until it is killed", testInterceptedTraffic},
		{"intercept refuses what it cannot do", testInterceptRefusals},
		{"a Secret that is taken to exist does not hold intercept up", testInterceptWithoutAService},
		{"doctor finds the Services that lead to no pod", testDoctorOnServices},
		{"without a ready pod the failure policy decides", testNoReadyPod},
	} {
		t.Run(step.name, func(t *testing.T) { step.test(t, newGomega(t), c) })
	}
}

const simulatedWarning = "is simulated, and allowed this unchanged"

func testSimulatedWebhooks(t *testing.T, g *WithT, c operatorsCluster) {
	g.Expect(c.get(t, tunnel.StandInsPath)()).To(Equal("ok\n"))
	for name, bundle := range caBundles(t) {
		offer := c.guard(t, name, serviceHook("default", "hook", bundle), registrationv1.Fail)
		g.Eventually(offer).Should(Equal("kubeletsim: the webhook of Service default/hook "+simulatedWarning), name)
		stored, err := c.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), name, metav1.GetOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(stored.Webhooks[0].ClientConfig.CABundle)).To(Equal(string(bundle)))
	}
	g.Expect(c.run(t, 0, "kubectl", "run", "mutated", "--image=nginx")).To(ContainSubstring(simulatedWarning))
}

func testSimulatedAPIService(t *testing.T, g *WithT, c operatorsCluster) {
	const apiServices = "/apis/apiregistration.k8s.io/v1/apiservices"
	g.Eventually(c.get(t, "/apis/example.com/v1")).Should(ContainSubstring(`"resources":[]`))
	g.Expect(failure(c.get(t, "/apis/example.com/v1/things"))()).To(Satisfy(apierrors.IsNotFound))

	type spec struct {
		CABundle []byte `json:"caBundle"`
	}
	for name, bundle := range caBundles(t) {
		group := name + ".example.com"
		body, err := json.Marshal(map[string]any{"metadata": map[string]any{"name": "v1." + group}, "spec": map[string]any{
			"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100, "caBundle": bundle,
			"service": map[string]any{"namespace": "default", "name": "hook"},
		}})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(c.client.Discovery().RESTClient().Post().AbsPath(apiServices).Body(body).Do(t.Context()).Error()).To(Succeed())
		g.Eventually(c.get(t, "/apis/"+group+"/v1")).Should(ContainSubstring("APIResourceList"), name)

		// By now the aggregator has written the status from its own copy.
		text, err := c.get(t, apiServices+"/v1."+group)()
		g.Expect(err).NotTo(HaveOccurred())
		var stored struct{ Spec spec }
		g.Expect(json.Unmarshal([]byte(text), &stored)).To(Succeed())
		g.Expect(string(stored.Spec.CABundle)).To(Equal(string(bundle)))
	}
	g.Eventually(func() error {
		_, _, err := c.client.Discovery().ServerGroupsAndResources()
		return err
	}).Should(Succeed())

	// A chart of metrics-server takes the metrics API over, and its simulated pod goes on serving it.
	patch := []byte(`{"spec": {"service": {"namespace": "default", "name": "hook"}}}`)
	g.Expect(c.client.Discovery().RESTClient().Patch(types.MergePatchType).AbsPath(apiServices, "v1beta1.metrics.k8s.io").Body(patch).Do(t.Context()).Error()).To(Succeed())
	g.Expect(c.client.CoreV1().Services("kube-system").Delete(t.Context(), "kubeletsim-metrics", metav1.DeleteOptions{})).To(Succeed())
	g.Eventually(c.get(t, "/apis/metrics.k8s.io/v1beta1/nodes")).Should(ContainSubstring("sim-1"))
}

func testSimulatedConversion(t *testing.T, g *WithT, c operatorsCluster) {
	namespaces := c.client.CoreV1().Namespaces()
	g.Expect(namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "zoo"}}, metav1.CreateOptions{})).Error().To(Succeed())
	mice := func(version string) string { return "/apis/zoo.example.com/" + version + "/namespaces/zoo/mice" }
	create := func(version, name, spec string) error {
		body := `{"apiVersion": "zoo.example.com/` + version + `", "kind": "Mouse", "metadata": {"name": "` + name + `"}, "spec": ` + spec + `}`
		return c.client.Discovery().RESTClient().Post().AbsPath(mice(version)).Body([]byte(body)).Do(t.Context()).Error()
	}
	g.Eventually(func() error { return create("v1", "old", `{"size": 9007199254740993, "color": "grey"}`) }).Should(Succeed())
	g.Expect(c.get(t, mice("v2")+"/old")()).To(And(ContainSubstring(`"apiVersion":"zoo.example.com/v2"`), ContainSubstring(`"spec":{"size":9007199254740993}`)))
	g.Expect(create("v2", "plain", `{"size": 2}`)).To(Succeed())
	g.Expect(c.get(t, mice("v1")+"/plain")()).To(ContainSubstring(`"spec":{"size":2}`))
	g.Expect(create("v2", "lossy", `{"shade": "grey"}`)).To(MatchError(And(ContainSubstring("is simulated"), ContainSubstring("would lose spec.shade"))))

	g.Expect(namespaces.Delete(t.Context(), "zoo", metav1.DeleteOptions{})).To(Succeed())
	g.Eventually(failure(c.get(t, "/api/v1/namespaces/zoo"))).Should(Satisfy(apierrors.IsNotFound))
}

func testDoctorOnServices(t *testing.T, g *WithT, c operatorsCluster) {
	c.apply(t, "astray.yaml")
	for name, why := range map[string]string{
		"headless": "which is headless", "misnamed": "whose pods have no port named webhook", "outside": "whose endpoints are no pods",
	} {
		offer := c.guard(t, name, serviceHook("default", name, nil), registrationv1.Fail)
		g.Eventually(failure(offer)).Should(MatchError(ContainSubstring("failed calling webhook")))
		g.Expect(c.run(t, 1, "doctor")).To(ContainSubstring("calls the Service default/" + name + ", " + why))
	}
}

func testNoReadyPod(t *testing.T, g *WithT, c operatorsCluster) {
	strict := c.guard(t, "strict", serviceHook("default", "hook", nil), registrationv1.Fail)
	lenient := c.guard(t, "lenient", serviceHook("default", "hook", nil), registrationv1.Ignore)
	// The API server now holds a connection, which must not outlast the pod.
	g.Eventually(strict).Should(ContainSubstring(simulatedWarning))
	g.Eventually(lenient).Should(ContainSubstring(simulatedWarning))
	g.Expect(c.client.CoreV1().Pods("default").Delete(t.Context(), "hook", metav1.DeleteOptions{})).To(Succeed())
	noPod := MatchError(ContainSubstring("no endpoints available for Service default/hook"))
	g.Eventually(failure(strict)).Should(noPod)
	g.Expect(lenient()).To(BeEmpty())
	// This one has a connection of its own to make.
	g.Eventually(failure(c.guard(t, "later", serviceHook("default", "hook", []byte("later")), registrationv1.Fail))).Should(noPod)
}
