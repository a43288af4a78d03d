package main

import (
	"context"
	"os"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	v1 "k8s.io/api/core/v1"
	registerapi "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// storagePlugin is the node's part of a CSI driver. Each of its volumes is an empty folder.
type storagePlugin struct {
	registration
	csi.UnimplementedNodeServer
}

func runStoragePlugin(ctx context.Context) error {
	p := &storagePlugin{}
	server := grpc.NewServer()
	registerapi.RegisterRegistrationServer(server, p)
	csi.RegisterNodeServer(server, p)
	return serveRegistered(ctx, server, "testdisks.sock")
}

func (*storagePlugin) GetInfo(context.Context, *registerapi.InfoRequest) (*registerapi.PluginInfo, error) {
	return &registerapi.PluginInfo{Type: registerapi.CSIPlugin, Name: scenario.StorageDriver, SupportedVersions: []string{"1.0.0"}}, nil
}

func (*storagePlugin) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{
		NodeId: "machine-" + *nodeName, MaxVolumesPerNode: scenario.MaxVolumes,
		AccessibleTopology: &csi.Topology{Segments: map[string]string{v1.LabelTopologyZone: scenario.Zone}},
	}, nil
}

func (*storagePlugin) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	expands := &csi.NodeServiceCapability_Rpc{Rpc: &csi.NodeServiceCapability_RPC{Type: csi.NodeServiceCapability_RPC_EXPAND_VOLUME}}
	return &csi.NodeGetCapabilitiesResponse{Capabilities: []*csi.NodeServiceCapability{{Type: expands}}}, nil
}

func (*storagePlugin) NodePublishVolume(_ context.Context, request *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	return &csi.NodePublishVolumeResponse{}, os.MkdirAll(request.TargetPath, 0o755)
}

// NodeUnpublishVolume leaves the folder to the kubelet, which removes it if it is empty.
func (*storagePlugin) NodeUnpublishVolume(context.Context, *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	return &csi.NodeUnpublishVolumeResponse{}, nil
}

func (*storagePlugin) NodeExpandVolume(_ context.Context, request *csi.NodeExpandVolumeRequest) (*csi.NodeExpandVolumeResponse, error) {
	return &csi.NodeExpandVolumeResponse{CapacityBytes: request.GetCapacityRange().GetRequiredBytes()}, nil
}
