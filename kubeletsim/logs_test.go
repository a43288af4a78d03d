package kubeletsim_test

import (
	"context"
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

func TestTheLibraryServesLogsAndExec(t *testing.T) {
	g := NewWithT(t)
	cluster := testcluster.Start(t, testcluster.Options{APIServerOnly: true})
	address, err := localcluster.FreeAddress(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	at := netip.MustParseAddrPort(address)
	simulator, err := kubeletsim.New(cluster.RESTConfig(), kubeletsim.Config{
		Profile: kubeletsim.Lean, ServerAddress: address, Advertise: kubeletsim.Advertise{IP: at.Addr(), Port: at.Port()},
	})
	g.Expect(err).NotTo(HaveOccurred())
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- simulator.Run(ctx) }()
	g.Expect(simulator.WaitReady(ctx)).To(Succeed())

	pods := cluster.Client.CoreV1().Pods("default")
	_, err = pods.Create(ctx, &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "app"}, Spec: v1.PodSpec{
		NodeName: "sim-0", Containers: []v1.Container{{Name: "app", Image: "busybox", Command: []string{"sh", "-c", "echo hello; sleep 9999"}}},
	}}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	logs := func() ([]byte, error) { return pods.GetLogs("app", &v1.PodLogOptions{}).DoRaw(ctx) }
	g.Eventually(logs, patience, 100*time.Millisecond).Should(BeEquivalentTo("hello\n"))
	exec := testcluster.Run(t, testcluster.Command(t, testcluster.ClusterBinary,
		"kubectl", "--kubeconfig", cluster.Kubeconfig(), "--cache-dir", t.TempDir(), "exec", "app", "--", "sh", "-c", "echo $HOSTNAME; exit 3"))
	g.Expect(exec.Wait(patience)).To(Equal(3))
	g.Expect(exec.Stdout()).To(Equal("app\n"))

	stop()
	g.Eventually(ended, patience).Should(Receive(BeNil()))
}
