// Command testdevices gives a real kubelet the devices that the conformance scenarios use: it is a device plugin, a
// DRA driver and a CSI driver, none with any hardware. The first device of the first two is unhealthy while the file that -broken names exists.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	registerapi "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

var (
	root       = flag.String("root", "/var/lib/kubelet", "the kubelet's `folder`")
	kubeconfig = flag.String("kubeconfig", "", "the cluster, in which the drivers find their claims")
	nodeName   = flag.String("node", "", "the node's `name`, which is also that of its pool of devices")
	brokenFile = flag.String("broken", "/run/broken-device", "the `file` that breaks the first device")
)

const pollPeriod = 20 * time.Millisecond

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return runPlugin(ctx) })
	tasks.Go(func() error { return runDriver(ctx, client) })
	tasks.Go(func() error { return runStoragePlugin(ctx) })
	runSidecars(ctx, client)
	return tasks.Wait()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// serve returns when ctx ends, or when somebody has removed the socket.
func serve(ctx context.Context, server *grpc.Server, socket string, listening func() error) error {
	_ = os.Remove(socket) // If an old one stays, Listen says so.
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	defer server.Stop()
	go func() { _ = server.Serve(listener) }() // It ends with Stop.
	err = listening()
	for err == nil && ctx.Err() == nil && exists(socket) {
		time.Sleep(pollPeriod)
	}
	return err
}

// registration is what the plugins have in common that the kubelet finds by itself.
type registration struct {
	registerapi.UnimplementedRegistrationServer
}

func (registration) NotifyRegistrationStatus(context.Context, *registerapi.RegistrationStatus) (*registerapi.RegistrationStatusResponse, error) {
	return &registerapi.RegistrationStatusResponse{}, nil
}

// serveRegistered is serve for a socket in the folder where the kubelet looks for plugins.
func serveRegistered(ctx context.Context, server *grpc.Server, socket string) error {
	return serve(ctx, server, filepath.Join(*root, "plugins_registry", socket), func() error { return nil })
}

// reportHealth calls send at once, and then whenever the first device breaks or recovers.
func reportHealth(ctx context.Context, send func(broken bool) error) error {
	broken := exists(*brokenFile)
	err := send(broken)
	for err == nil && ctx.Err() == nil {
		time.Sleep(pollPeriod)
		if exists(*brokenFile) != broken {
			broken = !broken
			err = send(broken)
		}
	}
	return err
}
