package csi

import (
	"context"
	"net"
	"os"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Volumes are whole mebibytes, and large enough for ext4 to have a journal.
const (
	sizeStep = 1 << 20
	minBytes = 16 << 20
)

// controller is the driver as csi-provisioner and csi-snapshotter see it.
type controller struct {
	spec.UnimplementedIdentityServer
	spec.UnimplementedControllerServer
	*Disks

	name string
}

// ServeController offers the disks to the sidecars of the named driver, for as long as this process lasts.
func (d *Disks) ServeController(driver, socket string) error {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	server, c := grpc.NewServer(), &controller{Disks: d, name: driver}
	spec.RegisterIdentityServer(server, c)
	spec.RegisterControllerServer(server, c)
	go func() { _ = server.Serve(listener) }() // The sidecars end if it has gone.
	return nil
}

func (c *controller) GetPluginInfo(context.Context, *spec.GetPluginInfoRequest) (*spec.GetPluginInfoResponse, error) {
	return &spec.GetPluginInfoResponse{Name: c.name, VendorVersion: "1"}, nil
}

func (c *controller) Probe(context.Context, *spec.ProbeRequest) (*spec.ProbeResponse, error) {
	return &spec.ProbeResponse{}, nil
}

func (c *controller) GetPluginCapabilities(context.Context, *spec.GetPluginCapabilitiesRequest) (*spec.GetPluginCapabilitiesResponse, error) {
	return &spec.GetPluginCapabilitiesResponse{Capabilities: []*spec.PluginCapability{{
		Type: &spec.PluginCapability_Service_{Service: &spec.PluginCapability_Service{Type: spec.PluginCapability_Service_CONTROLLER_SERVICE}},
	}}}, nil
}

func (c *controller) ControllerGetCapabilities(context.Context, *spec.ControllerGetCapabilitiesRequest) (*spec.ControllerGetCapabilitiesResponse, error) {
	response := &spec.ControllerGetCapabilitiesResponse{}
	for _, rpc := range []spec.ControllerServiceCapability_RPC_Type{
		spec.ControllerServiceCapability_RPC_CREATE_DELETE_VOLUME,
		spec.ControllerServiceCapability_RPC_CREATE_DELETE_SNAPSHOT,
		spec.ControllerServiceCapability_RPC_SINGLE_NODE_MULTI_WRITER,
		// The provisioner then deletes no volume that is attached. Our attacher does not call for it.
		spec.ControllerServiceCapability_RPC_PUBLISH_UNPUBLISH_VOLUME,
	} {
		response.Capabilities = append(response.Capabilities, &spec.ControllerServiceCapability{
			Type: &spec.ControllerServiceCapability_Rpc{Rpc: &spec.ControllerServiceCapability_RPC{Type: rpc}},
		})
	}
	return response, nil
}

func (c *controller) CreateVolume(_ context.Context, request *spec.CreateVolumeRequest) (*spec.CreateVolumeResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.ensurePool(); err != nil {
		return nil, err
	}
	name, source := request.GetName(), request.GetVolumeContentSource()
	if c.volumes[name] == nil {
		v := &disk{
			bytes: (max(request.GetCapacityRange().GetRequiredBytes(), minBytes) + sizeStep - 1) / sizeStep * sizeStep,
			block: request.GetVolumeCapabilities()[0].GetBlock() != nil,
		}
		snapshot := source.GetSnapshot().GetSnapshotId()
		if source != nil && c.snapshots[snapshot] == nil {
			return nil, status.Errorf(codes.NotFound, "there is no snapshot %q", snapshot)
		}
		if err := c.create(name, v, snapshot); err != nil {
			return nil, err
		}
	}
	return &spec.CreateVolumeResponse{Volume: &spec.Volume{VolumeId: name, CapacityBytes: c.volumes[name].bytes, ContentSource: source}}, nil
}

func (c *controller) DeleteVolume(_ context.Context, request *spec.DeleteVolumeRequest) (*spec.DeleteVolumeResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.volumes[request.GetVolumeId()] == nil {
		return &spec.DeleteVolumeResponse{}, nil
	}
	return &spec.DeleteVolumeResponse{}, c.remove(request.GetVolumeId())
}

func (c *controller) CreateSnapshot(_ context.Context, request *spec.CreateSnapshotRequest) (*spec.CreateSnapshotResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name, volume := request.GetName(), request.GetSourceVolumeId()
	if c.snapshots[name] == nil {
		if c.volumes[volume] == nil {
			return nil, status.Errorf(codes.NotFound, "there is no volume %q", volume)
		}
		began := timestamppb.Now()
		if err := c.cut(volume, name); err != nil {
			return nil, err
		}
		c.snapshots[name] = &spec.Snapshot{SnapshotId: name, SourceVolumeId: volume, SizeBytes: c.volumes[volume].bytes, CreationTime: began, ReadyToUse: true}
	}
	return &spec.CreateSnapshotResponse{Snapshot: c.snapshots[name]}, nil
}

func (c *controller) DeleteSnapshot(_ context.Context, request *spec.DeleteSnapshotRequest) (*spec.DeleteSnapshotResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := request.GetSnapshotId()
	if c.snapshots[name] == nil {
		return &spec.DeleteSnapshotResponse{}, nil
	}
	delete(c.snapshots, name)
	return &spec.DeleteSnapshotResponse{}, os.Remove(c.image(name))
}
