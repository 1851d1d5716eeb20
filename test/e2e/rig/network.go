package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"kubestow.io/kubestow/test/cluster/process"
)

// The addresses are from the range set aside for benchmarks. Node N is
// 198.18.0.1N on the bridge, and its pods are in 198.18.N.0/24. The sandbox
// routes between them, and has no default route.
const (
	// HostAddress is where nodes and pods reach the test process and the API server.
	HostAddress = "198.18.0.1"

	serviceCIDR = "198.19.0.0/16"
	bridge      = "rig"

	forwardingSysctl = "/proc/sys/net/ipv4/ip_forward"
)

func startBridge(ctx context.Context) error {
	if err := os.WriteFile(forwardingSysctl, []byte("1"), 0); err != nil {
		return err
	}
	return ip(ctx,
		"link set lo up",
		// With no address of its own, a bridge changes it as its ports come and go.
		"link add "+bridge+" address 02:00:00:00:00:01 type bridge",
		"address add "+HostAddress+"/24 dev "+bridge,
		"link set "+bridge+" up")
}

// plugIn gives the node an interface on the bridge, whose other end has the node's name.
func (n *Node) plugIn(ctx context.Context) error {
	err := ip(ctx,
		fmt.Sprintf("link add %s type veth peer name eth0 netns %s", n.Name, n.PID),
		fmt.Sprintf("link set %s master %s up", n.Name, bridge),
		fmt.Sprintf("route add %s via %s", n.podCIDR, n.Address))
	if err != nil {
		return err
	}
	return batch(n.Command(ctx, "ip", "-batch", "-"),
		"link set lo up",
		"address add "+n.Address+"/24 dev eth0",
		"link set eth0 up",
		"route add default via "+HostAddress)
}

// routeServices lets the test process reach cluster IPs, through one node's kube-proxy.
func routeServices(ctx context.Context, via *Node) error {
	return ip(ctx, "route add "+serviceCIDR+" via "+via.Address)
}

func ip(ctx context.Context, commands ...string) error {
	return batch(exec.CommandContext(ctx, "ip", "-batch", "-"), commands...)
}

func batch(cmd *exec.Cmd, commands ...string) error {
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if _, err := process.Output(cmd); err != nil {
		return fmt.Errorf("running %q: %w", commands, err)
	}
	return nil
}
