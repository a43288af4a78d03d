//go:build long

package clustercli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeletsim/kubeletsim/internal/cluster/standin"
	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

const exampleOperator = "../../../docs/examples/operator"

// helmUser has Helm and kubeletsim-cluster in their PATH, and a copy of the example in their home.
func helmUser(t *testing.T) user {
	g := newGomega(t)
	helm, err := exec.LookPath(os.Getenv("KUBELETSIM_HELM"))
	if err != nil {
		helm, err = exec.LookPath("helm")
	}
	if err != nil {
		t.Skip(`This needs Helm; run "make test-operators".`)
	}
	binary, err := testcluster.ClusterBinary()
	g.Expect(err).NotTo(HaveOccurred())
	u := user{home: t.TempDir()}
	u.env = []string{"PATH=" + strings.Join([]string{filepath.Dir(binary), filepath.Dir(helm), os.Getenv("PATH")}, string(os.PathListSeparator))}
	g.Expect(os.CopyFS(u.home, os.DirFS(exampleOperator))).To(Succeed())
	return u
}

func TestAChartInstallsAndUninstalls(t *testing.T) {
	g, u := newGomega(t), helmUser(t)
	// The chart is installed as it is, so a rule takes the Secret of its Job to exist.
	write(t, filepath.Join(u.home, "cluster.yaml"), `{groups: [{name: sim, nodes: 2}], rules: [{set: {assume-objects: "true"}}]}`)
	output := u.run(t, 0, "up", "--config=cluster.yaml", "--", "sh", "-ec", `
		exec 2>&1
		kubectl() { kubeletsim-cluster kubectl "$@"; }
		usable() {
			kubectl create namespace "$1"
			kubectl -n "$1" create deployment web --image=nginx --replicas=2
			kubectl -n "$1" rollout status deployment/web --timeout=2m
			kubectl -n "$1" run bare --image=nginx
			kubectl api-resources >/dev/null
			kubectl delete namespace "$1" --timeout=2m
		}
		helm install flock ./chart -n flock --create-namespace --wait --timeout=2m
		kubectl wait apiservice/v1.dashboard.example.com --for=condition=Available
		kubectl -n flock get service dashboard -o jsonpath='balancer {.status.loadBalancer.ingress[0].ip}{"\n"}'
		usable installed
		helm uninstall flock -n flock --wait --timeout=2m
		echo uninstalled
		kubectl get apiservices,mutatingwebhookconfigurations,validatingwebhookconfigurations -o name
		kubectl delete namespace flock --timeout=2m
		usable afterwards`)
	installed, afterwards, _ := strings.Cut(output, "\nuninstalled\n")
	g.Expect(installed).To(And(
		MatchRegexp(`balancer \d+\.\d+\.\d+\.\d+`),
		ContainSubstring("the webhook of Service flock/dashboard "+simulatedWarning),
		ContainSubstring(`namespace "installed" deleted`),
	))
	g.Expect(afterwards).To(ContainSubstring(`namespace "afterwards" deleted`))
	g.Expect(afterwards).NotTo(MatchRegexp(`dashboard|k8s\.io/flock|simulated`))
}

// TestTheTutorial runs the page's "sh" blocks in one shell. The lines of its "text" blocks must be printed, in their order.
func TestTheTutorial(t *testing.T) {
	g, u := newGomega(t), helmUser(t)
	page, err := os.ReadFile("../../../docs/tutorial.md")
	g.Expect(err).NotTo(HaveOccurred())
	blocks := map[string]string{}
	for _, block := range regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks[block[1]] += block[2]
	}
	// The first block has no language. It builds the operator, and opens the shell.
	g.Expect(blocks[""]).To(Equal("cd docs/examples/operator\ngo build -o operator .\nkubeletsim-cluster up --nodes 3 -- bash\n"))
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", filepath.Join(u.home, "operator"), ".")
	build.Dir = exampleOperator
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	built, err := build.CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), string(built))

	output := u.run(t, 0, "up", "--nodes=3", "--", "bash", "-ec", "exec 2>&1\n"+blocks["sh"])
	t.Log(output)
	g.Expect(blocks["text"]).To(ContainSubstring("a flock has at most 5 pods"))
	for line := range strings.Lines(blocks["text"]) {
		var found bool
		_, output, found = strings.Cut(output, strings.TrimSpace(line))
		g.Expect(found).To(BeTrue(), "the tutorial did not print %q in its place", line)
	}
}

func TestAnotherAPIServerNeedsTheAuthorityInTheBundle(t *testing.T) {
	g := newGomega(t)
	binary, err := testcluster.ClusterBinary()
	g.Expect(err).NotTo(HaveOccurred())
	// Without the variable, the built-in API server is upstream's command.
	upstream := filepath.Join(t.TempDir(), "kube-apiserver")
	write(t, upstream, "#!/bin/sh\nunset "+standin.AuthorityVariable+"\nexec '"+binary+"' kube-apiserver \"$@\"\n")
	c := startOperatorsCluster(t, "--apiserver="+upstream)
	c.apply(t, "webhook.yaml")
	g.Expect(failure(c.get(t, tunnel.StandInsPath))()).To(Satisfy(apierrors.IsNotFound))
	g.Eventually(c.get(t, "/apis/example.com/v1")).Should(ContainSubstring("APIResourceList"))

	authority, err := os.ReadFile(filepath.Join(c.defaultDir(), "pki", "stand-in-ca.crt"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Eventually(c.guard(t, "trusting", serviceHook("default", "hook", authority), registrationv1.Fail)).Should(ContainSubstring(simulatedWarning))
	g.Eventually(failure(c.guard(t, "plain", serviceHook("default", "hook", nil), registrationv1.Fail))).Should(MatchError(ContainSubstring("unknown authority")))
}
