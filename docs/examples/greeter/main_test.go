//go:build long || race

package main

import (
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

func TestAGreetingGetsItsMessage(t *testing.T) {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(3 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	cluster := testcluster.Start(t, testcluster.Options{APIServerOnly: true})
	test, err := os.ReadFile("test.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	_, objects, _ := strings.Cut(string(test), "\n---\n")
	// The Greeting is refused until its definition is served.
	g.Eventually(func() ([]byte, error) {
		apply := testcluster.Command(t, testcluster.ClusterBinary, "kubectl", "--kubeconfig", cluster.Kubeconfig(), "--cache-dir", t.TempDir(), "apply", "--validate=false", "-f-")
		apply.Stdin = strings.NewReader(objects)
		return apply.CombinedOutput()
	}).Should(ContainSubstring("/load created"))

	t.Setenv("KUBECONFIG", cluster.Kubeconfig())
	os.Args = []string{"greeter", "--listen=127.0.0.1:0"}
	go main()
	api := dynamic.NewForConfigOrDie(cluster.RESTConfig()).Resource(greetings).Namespace("default")
	g.Eventually(api.Get).WithArguments(t.Context(), "load", metav1.GetOptions{}).
		Should(HaveField("Object", HaveKeyWithValue("status", HaveKeyWithValue("message", "Hello, world"))))
}
