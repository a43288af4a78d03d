package main

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// startDelay stands for the start of the plugin's own pod. Such a plugin cannot be back before a new kubelet has admitted its pods.
const startDelay = 3 * time.Second

type plugin struct {
	pluginapi.UnimplementedDevicePluginServer
}

// runPlugin registers again with each new kubelet, which shows itself by removing the plugins' sockets.
func runPlugin(ctx context.Context) error {
	const endpoint = "testdevices.sock"
	folder := filepath.Join(*root, "device-plugins")
	for ctx.Err() == nil {
		server := grpc.NewServer()
		pluginapi.RegisterDevicePluginServer(server, plugin{})
		err := serve(ctx, server, filepath.Join(folder, endpoint), func() error { return register(ctx, folder, endpoint) })
		if status.Code(err) == codes.Unavailable {
			log.Printf("the kubelet was stopped during the registration: %v", err)
		} else if err != nil {
			return err
		}
		time.Sleep(startDelay)
	}
	return nil
}

func register(ctx context.Context, folder, endpoint string) error {
	kubelet, err := grpc.NewClient("unix://"+filepath.Join(folder, "kubelet.sock"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer func() { _ = kubelet.Close() }()
	request := &pluginapi.RegisterRequest{Version: pluginapi.Version, Endpoint: endpoint, ResourceName: scenario.DeviceResource}
	_, err = pluginapi.NewRegistrationClient(kubelet).Register(ctx, request, grpc.WaitForReady(true))
	return err
}

func (plugin) GetDevicePluginOptions(context.Context, *pluginapi.Empty) (*pluginapi.DevicePluginOptions, error) {
	return &pluginapi.DevicePluginOptions{}, nil
}

func (plugin) ListAndWatch(_ *pluginapi.Empty, stream grpc.ServerStreamingServer[pluginapi.ListAndWatchResponse]) error {
	return reportHealth(stream.Context(), func(broken bool) error {
		var devices []*pluginapi.Device
		for i := range scenario.DeviceCount {
			devices = append(devices, &pluginapi.Device{ID: fmt.Sprintf("widget-%d", i), Health: pluginapi.Healthy})
		}
		if broken {
			devices[0].Health = pluginapi.Unhealthy
		}
		return stream.Send(&pluginapi.ListAndWatchResponse{Devices: devices})
	})
}

func (plugin) Allocate(_ context.Context, request *pluginapi.AllocateRequest) (*pluginapi.AllocateResponse, error) {
	response := &pluginapi.AllocateResponse{}
	for range request.ContainerRequests {
		response.ContainerResponses = append(response.ContainerResponses, &pluginapi.ContainerAllocateResponse{})
	}
	return response, nil
}
