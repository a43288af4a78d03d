//go:build long || race

package main

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"
	healthapi "k8s.io/kubelet/pkg/apis/dra-health/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// registry is the part of a kubelet to which a device plugin makes itself known.
type registry struct {
	pluginapi.UnimplementedRegistrationServer
	requests chan *pluginapi.RegisterRequest
}

func (r registry) Register(_ context.Context, request *pluginapi.RegisterRequest) (*pluginapi.Empty, error) {
	r.requests <- request
	return &pluginapi.Empty{}, nil
}

func dial(t *testing.T, socket ...string) *grpc.ClientConn {
	conn, err := grpc.NewClient("unix://"+filepath.Join(socket...), grpc.WithTransportCredentials(insecure.NewCredentials()))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestTheFirstDeviceOfEachKindBreaks(t *testing.T) {
	g := NewWithT(t)
	// The path of a socket must be shorter than that of t.TempDir may be.
	folder, err := os.MkdirTemp("", "")
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(os.RemoveAll(folder)).To(Succeed()) })
	*root = folder
	*brokenFile = filepath.Join(folder, "broken")
	// Only preparing a claim would ask the cluster.
	*kubeconfig = filepath.Join(folder, "kubeconfig")
	const noCluster = "current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]"
	g.Expect(os.WriteFile(*kubeconfig, []byte(noCluster), 0o600)).To(Succeed())
	for _, name := range []string{"device-plugins", "plugins_registry"} {
		g.Expect(os.Mkdir(filepath.Join(folder, name), 0o700)).To(Succeed())
	}
	listener, err := net.Listen("unix", filepath.Join(folder, "device-plugins", "kubelet.sock"))
	g.Expect(err).NotTo(HaveOccurred())
	kubelet := grpc.NewServer()
	registered := make(chan *pluginapi.RegisterRequest, 1)
	pluginapi.RegisterRegistrationServer(kubelet, registry{requests: registered})
	go func() { _ = kubelet.Serve(listener) }() // It ends with Stop.
	defer kubelet.Stop()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- run(ctx) }()
	var request *pluginapi.RegisterRequest
	g.Eventually(ctx, registered).Should(Receive(&request))
	g.Expect(request.ResourceName).To(BeEquivalentTo(scenario.DeviceResource))
	widgets, err := pluginapi.NewDevicePluginClient(dial(t, folder, "device-plugins", request.Endpoint)).ListAndWatch(ctx, &pluginapi.Empty{})
	g.Expect(err).NotTo(HaveOccurred())
	gadgets, err := healthapi.NewDRAResourceHealthClient(dial(t, folder, "plugins_registry", "testdevices.sock")).
		NodeWatchResources(ctx, &healthapi.NodeWatchResourcesRequest{}, grpc.WaitForReady(true))
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(widgets.Recv()).To(HaveField("Devices", HaveEach(HaveField("Health", pluginapi.Healthy))))
	g.Expect(gadgets.Recv()).To(HaveField("Devices", HaveEach(HaveField("Health", healthapi.HealthStatus_HEALTHY))))
	g.Expect(os.WriteFile(*brokenFile, nil, 0o600)).To(Succeed())
	g.Expect(widgets.Recv()).To(HaveField("Devices", ContainElement(HaveField("Health", pluginapi.Unhealthy))))
	g.Expect(gadgets.Recv()).To(HaveField("Devices", ContainElement(HaveField("Health", healthapi.HealthStatus_UNHEALTHY))))

	cancel()
	g.Expect(<-ended).To(Succeed())
}
