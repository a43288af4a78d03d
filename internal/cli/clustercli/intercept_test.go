package clustercli_test

import (
	"crypto/tls"
	"encoding/json"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// interceptor returns a user with a folder of their own for temporary files, and that folder.
func (c operatorsCluster) interceptor(t *testing.T) (user, string) {
	temp := t.TempDir()
	return user{home: c.home, env: []string{"TMPDIR=" + temp, "KUBERNETES_SERVICE_HOST=outer.invalid", "OWN=mine"}}, temp
}

func interceptManager(args ...string) []string {
	return append([]string{"intercept", "deployment/manager", "-n", "ops"}, args...)
}

func contentOf(path string) func() (string, error) {
	return func() (string, error) {
		data, err := os.ReadFile(path)
		return string(data), err
	}
}

func entriesOf(dir string) func() ([]os.DirEntry, error) {
	return func() ([]os.DirEntry, error) { return os.ReadDir(dir) }
}

func testInterceptedSurroundings(t *testing.T, g *WithT, c operatorsCluster) {
	u, temp := c.interceptor(t)
	binary, err := testcluster.ClusterBinary()
	g.Expect(err).NotTo(HaveOccurred())
	const script = `exec 2>&1; env; echo "args $*"; "$0" kubectl auth whoami; "$0" kubectl get secrets
		echo "account $(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace)"
		echo "fixed $(head -n 1 /tmp/k8s-webhook-server/serving-certs/tls.crt)"; exit 7`
	output := u.run(t, 7, interceptManager("--pod-args", "--", "sh", "-c", script, binary)...)
	root := regexp.MustCompile(`(?m)^KUBELETSIM_ROOT=(.*)$`).FindStringSubmatch(output)[1]
	g.Expect(strings.Split(output, "\n")).To(ContainElements(
		"POD_NAMESPACE=ops", "POD_IP=127.0.0.1", "GREETING=hello ops", "PASSWORD=swordfish", "OWN=mine",
		"SETTINGS="+root+"/etc/manager", "TMPDIR="+root+"/tmp", "PATH="+os.Getenv("PATH"),
		"args --config="+root+"/etc/manager/level --name=hello ops",
		MatchRegexp(`^Username +system:serviceaccount:ops:manager$`),
		ContainSubstring(`cannot list resource "secrets" in API group "" in the namespace "ops"`),
		ContainSubstring("left out, since they could steer your machine: LD_PRELOAD, PATH, TMPDIR;"),
		ContainSubstring("that port needs root"),
	))
	g.Expect(output).NotTo(Or(ContainSubstring("LD_PRELOAD="), ContainSubstring("outer.invalid")))
	if strings.Contains(output, "the process finds nothing at") {
		t.Log("This system has no mount namespaces for this user, so the fixed paths are not tested.")
		g.Expect(output).NotTo(ContainSubstring("KUBERNETES_SERVICE_HOST="))
	} else {
		g.Expect(strings.Split(output, "\n")).To(ContainElements("account ops", "fixed -----BEGIN CERTIFICATE-----", "KUBERNETES_SERVICE_HOST=127.0.0.1"))
	}
	g.Expect(os.ReadDir(temp)).To(BeEmpty())
}

// testInterceptedTraffic listens for the command, with the certificate that the command is given.
func testInterceptedTraffic(t *testing.T, g *WithT, c operatorsCluster) {
	offer := c.guard(t, "intercepted", serviceHook("ops", "manager", nil), registrationv1.Fail)
	toSidecar := serviceHook("ops", "manager", nil)
	toSidecar.Service.Port = new(int32(8443))
	offerToSidecar := c.guard(t, "sidecar", toSidecar, registrationv1.Fail)
	g.Eventually(offer).Should(ContainSubstring(simulatedWarning))
	g.Eventually(offerToSidecar).Should(ContainSubstring(simulatedWarning))

	hook := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(r.Body).Decode(&review) // A request through the proxy has no body.
		review.Response = &admissionv1.AdmissionResponse{Result: &metav1.Status{Message: "the process says no"}}
		if review.Request != nil {
			review.Response.UID = review.Request.UID
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	defer hook.Close()
	u, temp := c.interceptor(t)
	port := strconv.Itoa(hook.Listener.Addr().(*net.TCPAddr).Port)
	p := u.start(t, interceptManager("--port=443="+port, "--", "sh", "-c", `echo "$KUBELETSIM_ROOT is mine"; sleep 600`)...)
	p.WaitForOutput(" is mine", patience)
	root := regexp.MustCompile(`(?m)^(.*) is mine$`).FindStringSubmatch(p.Output())[1]
	certs := filepath.Join(root, "tmp/k8s-webhook-server/serving-certs")
	pair, err := tls.LoadX509KeyPair(filepath.Join(certs, "tls.crt"), filepath.Join(certs, "tls.key"))
	g.Expect(err).NotTo(HaveOccurred())
	hook.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	hook.StartTLS()

	// No request may still meet a stand-in, although the API server had a connection to one, and there is another replica.
	for range 5 {
		g.Expect(failure(offer)()).To(MatchError(ContainSubstring("the process says no")))
	}
	g.Expect(offerToSidecar()).To(ContainSubstring(simulatedWarning))
	g.Expect(c.get(t, "/api/v1/namespaces/ops/services/https:manager:hook/proxy/")()).To(ContainSubstring("the process says no"))
	g.Expect(u.run(t, 1, interceptManager("--", "true")...)).To(ContainSubstring("is intercepted already"))

	checkInterceptedFiles(t, g, c, root)
	g.Expect(os.ReadDir(temp)).To(HaveLen(1), "a mount path has left the folder")

	// The listener outlives the kill, as a stray process would, and the API server has a connection to it.
	g.Expect(failure(offer)()).To(MatchError(ContainSubstring("the process says no")))
	family := familyOf(t, p.PID())
	family.find(t, "sleep 600")
	p.Signal(syscall.SIGKILL)
	g.Eventually(offer).Should(ContainSubstring(simulatedWarning))
	g.Eventually(entriesOf(temp)).Should(BeEmpty())
	g.Eventually(func() []string { return family.survivors(t) }).Should(BeEmpty())

	hook.Close()
	p = u.start(t, interceptManager("--port=443="+port, "--", "sh", "-c", "echo started; exec sleep 600")...)
	p.WaitForOutput("started", patience)
	g.Eventually(failure(offer)).Should(MatchError(ContainSubstring("the process does not listen on port " + port)))
	p.Signal(syscall.SIGTERM)
	g.Expect(p.Wait(patience)).To(Equal(128 + int(syscall.SIGTERM)))
	g.Expect(offer()).To(ContainSubstring(simulatedWarning))
}

func checkInterceptedFiles(t *testing.T, g *WithT, c operatorsCluster, root string) {
	g.Expect(contentOf(root + "/etc/manager/level")()).To(Equal("one"))
	g.Expect(contentOf(root + "/etc/manager/password")()).To(Equal("swordfish"))
	g.Expect(contentOf(root + "/escaped/password")()).To(Equal("swordfish"))
	g.Expect(os.ReadDir(root + "/scratch")).To(BeEmpty())
	g.Expect(os.ReadDir(root + "/host")).To(BeEmpty())
	g.Expect(os.Stat(filepath.Dir(root))).To(HaveField("Mode()", fs.ModeDir|0o700))
	g.Expect(os.Stat(root + "/bin/sh")).To(HaveField("Mode()", fs.FileMode(0o600)))

	_, err := c.client.CoreV1().ConfigMaps("ops").Patch(t.Context(), "settings", types.MergePatchType, []byte(`{"data": {"level": "two"}}`), metav1.PatchOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Eventually(contentOf(root + "/etc/manager/level")).Should(Equal("two"))
	g.Expect(contentOf(root + "/etc/manager/password")()).To(Equal("swordfish"))

	// The real Secret replaces the certificate that stood in for it.
	certs := root + "/tmp/k8s-webhook-server/serving-certs"
	made := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "tls"}, StringData: map[string]string{"tls.crt": "real"}}
	g.Expect(c.client.CoreV1().Secrets("ops").Create(t.Context(), made, metav1.CreateOptions{})).Error().To(Succeed())
	g.Eventually(contentOf(certs + "/tls.crt")).Should(Equal("real"))
	g.Expect(certs + "/tls.key").NotTo(BeAnExistingFile())
}

func testInterceptRefusals(t *testing.T, g *WithT, c operatorsCluster) {
	u, temp := c.interceptor(t)
	other := filepath.Join(t.TempDir(), "kubeconfig")
	own, err := os.ReadFile(filepath.Join(c.defaultDir(), "kubeconfig"))
	g.Expect(err).NotTo(HaveOccurred())
	write(t, other, strings.ReplaceAll(string(own), "kubeletsim.dev/egress", "example.com/other"))
	g.Expect(c.client.CoreV1().Secrets("ops").Delete(t.Context(), "login", metav1.DeleteOptions{})).To(Succeed())
	for want, args := range map[string][]string{
		`a command after "--"`:               interceptManager("true"),
		"not found in the namespace default": {"intercept", "deployment/manager", "--", "true"},
		"name a deployment":                  {"intercept", "service/manager", "--", "true"},
		"it has sidecar, manager":            interceptManager("-c", "other", "--", "true"),
		"as in 443=8443":                     interceptManager("--port=443", "--", "true"),
		"works only on a cluster that":       interceptManager("--kubeconfig", other, "--", "true"),
		`secret "login" not found`:           interceptManager("--", "true"),
	} {
		g.Expect(u.run(t, 1, args...)).To(ContainSubstring(want))
	}
	g.Expect(os.ReadDir(temp)).To(BeEmpty())
}

func testInterceptWithoutAService(t *testing.T, g *WithT, c operatorsCluster) {
	u, _ := c.interceptor(t)
	const spec = `{"spec": {"volumes": [{"name": "tls", "secret": {"secretName": "unmade"}}],
		"containers": [{"name": "c", "image": "app", "volumeMounts": [{"name": "tls", "mountPath": "/tls"}]}]}}`
	c.run(t, 0, "kubectl", "run", "unserved", "--image=app", "--overrides", spec)
	show := []string{"intercept", "pod/unserved", "--", "sh", "-c", `cat "$KUBELETSIM_ROOT/tls/tls.crt"`}
	g.Expect(u.run(t, 1, show...)).To(ContainSubstring(`secret "unmade" not found`))
	c.run(t, 0, "kubectl", "annotate", "pod/unserved", "kubeletsim.dev/assume-objects=true")
	g.Expect(u.run(t, 0, show...)).To(ContainSubstring("BEGIN CERTIFICATE"))
}
