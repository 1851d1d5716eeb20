package csi

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"kubestow.io/kubestow/test/e2e/sandbox"
)

// DiskGroup may read and write a block volume, as may root.
const DiskGroup = 6

// plugin is the driver as one node's kubelet sees it.
type plugin struct {
	spec.UnimplementedNodeServer
	registration.UnimplementedRegistrationServer

	driver   *Driver
	nodeName string
	// published has the mount points of pods. The driver's lock guards it.
	published map[string]bool
}

// Serve offers the driver to a node's kubelet, for as long as this process lasts.
func (d *Driver) Serve(nodeName string, machine *sandbox.Machine, kubeletRoot string) error {
	listener, err := net.Listen("unix", machine.Path(path.Join(kubeletRoot, "plugins_registry", d.Name+".sock")))
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.nodes == nil {
		d.nodes = map[string]*node{}
	}
	d.nodes[nodeName] = &node{Machine: machine, name: nodeName, attached: map[string]bool{}, staged: map[string]string{}}

	server, p := grpc.NewServer(), &plugin{driver: d, nodeName: nodeName, published: map[string]bool{}}
	registration.RegisterRegistrationServer(server, p)
	spec.RegisterNodeServer(server, p)
	go func() { _ = server.Serve(listener) }() // Kubelet reports a plugin that has gone.
	return nil
}

// GetInfo names no endpoint, so kubelet keeps to this socket.
func (p *plugin) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: p.driver.Name, SupportedVersions: []string{"1.0.0"}}, nil
}

func (p *plugin) NotifyRegistrationStatus(context.Context, *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	return &registration.RegistrationStatusResponse{}, nil
}

func (p *plugin) NodeGetInfo(context.Context, *spec.NodeGetInfoRequest) (*spec.NodeGetInfoResponse, error) {
	return &spec.NodeGetInfoResponse{NodeId: p.nodeName}, nil
}

func (p *plugin) NodeGetCapabilities(context.Context, *spec.NodeGetCapabilitiesRequest) (*spec.NodeGetCapabilitiesResponse, error) {
	response := &spec.NodeGetCapabilitiesResponse{}
	for _, rpc := range []spec.NodeServiceCapability_RPC_Type{
		spec.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME, spec.NodeServiceCapability_RPC_SINGLE_NODE_MULTI_WRITER,
	} {
		response.Capabilities = append(response.Capabilities, &spec.NodeServiceCapability{
			Type: &spec.NodeServiceCapability_Rpc{Rpc: &spec.NodeServiceCapability_RPC{Type: rpc}},
		})
	}
	return response, nil
}

func (p *plugin) NodeStageVolume(ctx context.Context, request *spec.NodeStageVolumeRequest) (*spec.NodeStageVolumeResponse, error) {
	volume := request.GetVolumeId()
	return &spec.NodeStageVolumeResponse{}, p.driver.onNode(p.nodeName, func(n *node) error {
		if !n.attached[volume] {
			return status.Errorf(codes.FailedPrecondition, "%s is not attached to %s", volume, p.nodeName)
		}
		if _, staged := n.staged[volume]; staged {
			return nil
		}
		staging := ""
		if request.GetVolumeCapability().GetBlock() == nil {
			staging = request.GetStagingTargetPath()
			if err := p.driver.mount(ctx, n, volume, staging); err != nil {
				return err
			}
		}
		n.staged[volume] = staging
		return p.driver.enforce(ctx, n, volume)
	})
}

func (p *plugin) NodeUnstageVolume(ctx context.Context, request *spec.NodeUnstageVolumeRequest) (*spec.NodeUnstageVolumeResponse, error) {
	return &spec.NodeUnstageVolumeResponse{}, p.driver.onNode(p.nodeName, func(n *node) error {
		if staging := n.staged[request.GetVolumeId()]; staging != "" {
			if err := n.run(ctx, "umount", staging); err != nil {
				return err
			}
		}
		delete(n.staged, request.GetVolumeId())
		return nil
	})
}

func (p *plugin) NodePublishVolume(ctx context.Context, request *spec.NodePublishVolumeRequest) (*spec.NodePublishVolumeResponse, error) {
	target := request.GetTargetPath()
	return &spec.NodePublishVolumeResponse{}, p.driver.onNode(p.nodeName, func(n *node) error {
		staging, staged := n.staged[request.GetVolumeId()]
		if !staged {
			return status.Errorf(codes.FailedPrecondition, "%s is not staged on %s", request.GetVolumeId(), p.nodeName)
		}
		if staging == "" {
			return publishDevice(p.driver.Path(request.GetVolumeId()), n.Path(target))
		}
		if p.published[target] {
			return nil
		}
		if err := os.MkdirAll(n.Path(target), 0o750); err != nil {
			return err
		}
		options := "bind"
		if request.GetReadonly() {
			options += ",ro"
		}
		err := n.run(ctx, "mount", "-o", options, staging, target)
		p.published[target] = err == nil
		return err
	})
}

func (p *plugin) NodeUnpublishVolume(ctx context.Context, request *spec.NodeUnpublishVolumeRequest) (*spec.NodeUnpublishVolumeResponse, error) {
	target := request.GetTargetPath()
	return &spec.NodeUnpublishVolumeResponse{}, p.driver.onNode(p.nodeName, func(n *node) error {
		if p.published[target] {
			if err := n.run(ctx, "umount", target); err != nil {
				return err
			}
		}
		delete(p.published, target)
		if err := os.Remove(n.Path(target)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// publishDevice makes a node of its own for the device, with the owners and the mode that udev gives a disk.
func publishDevice(device, target string) error {
	var stat unix.Stat_t
	if err := unix.Stat(device, &stat); err != nil {
		return err
	}
	if err := unix.Mknod(target, unix.S_IFBLK, int(stat.Rdev)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return errors.Join(os.Chown(target, 0, DiskGroup), os.Chmod(target, 0o660))
}
