package main

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	healthapi "k8s.io/kubelet/pkg/apis/dra-health/v1"
	draapi "k8s.io/kubelet/pkg/apis/dra/v1"
	registerapi "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// healthLasts is how long the kubelet may believe a report. With it the driver need not repeat itself.
const healthLasts = 24 * time.Hour

// driver publishes no ResourceSlice, since the scenarios bring their claims allocated.
type driver struct {
	registration
	draapi.UnimplementedDRAPluginServer
	healthapi.UnimplementedDRAResourceHealthServer
	client kubernetes.Interface
}

func runDriver(ctx context.Context, client kubernetes.Interface) error {
	d := &driver{client: client}
	server := grpc.NewServer()
	registerapi.RegisterRegistrationServer(server, d)
	draapi.RegisterDRAPluginServer(server, d)
	healthapi.RegisterDRAResourceHealthServer(server, d)
	return serveRegistered(ctx, server, "testdevices.sock")
}

func (*driver) GetInfo(context.Context, *registerapi.InfoRequest) (*registerapi.PluginInfo, error) {
	return &registerapi.PluginInfo{
		Type: registerapi.DRAPlugin, Name: scenario.DeviceDriver,
		SupportedVersions: []string{draapi.DRAPluginService, healthapi.DRAResourceHealthService},
	}, nil
}

func (d *driver) NodePrepareResources(ctx context.Context, request *draapi.NodePrepareResourcesRequest) (*draapi.NodePrepareResourcesResponse, error) {
	response := &draapi.NodePrepareResourcesResponse{Claims: map[string]*draapi.NodePrepareResourceResponse{}}
	for _, ref := range request.Claims {
		claim, err := d.client.ResourceV1().ResourceClaims(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		prepared := &draapi.NodePrepareResourceResponse{}
		for _, result := range claim.Status.Allocation.Devices.Results {
			prepared.Devices = append(prepared.Devices, &draapi.Device{RequestNames: []string{result.Request}, PoolName: result.Pool, DeviceName: result.Device})
		}
		response.Claims[ref.Uid] = prepared
	}
	return response, nil
}

func (*driver) NodeUnprepareResources(_ context.Context, request *draapi.NodeUnprepareResourcesRequest) (*draapi.NodeUnprepareResourcesResponse, error) {
	response := &draapi.NodeUnprepareResourcesResponse{Claims: map[string]*draapi.NodeUnprepareResourceResponse{}}
	for _, ref := range request.Claims {
		response.Claims[ref.Uid] = &draapi.NodeUnprepareResourceResponse{}
	}
	return response, nil
}

func (*driver) NodeWatchResources(_ *healthapi.NodeWatchResourcesRequest, stream grpc.ServerStreamingServer[healthapi.NodeWatchResourcesResponse]) error {
	return reportHealth(stream.Context(), func(broken bool) error {
		var devices []*healthapi.DeviceHealth
		for i := range scenario.DeviceCount {
			devices = append(devices, &healthapi.DeviceHealth{
				Device: &healthapi.DeviceIdentifier{PoolName: *nodeName, DeviceName: fmt.Sprintf("gadget-%d", i)},
				Health: healthapi.HealthStatus_HEALTHY, LastUpdatedTime: time.Now().Unix(), HealthCheckTimeoutSeconds: int64(healthLasts.Seconds()),
			})
		}
		if broken {
			devices[0].Health = healthapi.HealthStatus_UNHEALTHY
		}
		return stream.Send(&healthapi.NodeWatchResourcesResponse{Devices: devices})
	})
}
