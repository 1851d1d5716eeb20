package kubelet

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"kubestow.io/kubestow/test/cluster/process"
)

// markerPort is reserved on a pod's address, to reserve the address against other clusters.
const markerPort = 19999

// network is a pod's address and the ports that it listens on.
type network struct {
	ip    string
	ports process.Ports
	// listeners leads from a port in the pod's spec to the host:port that stands for it.
	listeners map[int]string
}

// randomLoopback avoids 127.0.*, where this machine's own services are.
func randomLoopback() string {
	return fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(254), rand.IntN(256), 1+rand.IntN(254))
}

// open takes an address of the pod's own. Where loopback has only one, as on macOS, pods share that.
func (n *network) open(candidate func() string) {
	n.ip, n.listeners = nodeIP, map[int]string{}
	for range 3 {
		if ip := candidate(); n.ports.ReserveAddress(process.Address(ip, markerPort)) == nil {
			n.ip = ip
			return
		}
	}
}

// listen returns where the pod is to listen. That is another port if the one it wants is taken.
func (n *network) listen(port int) (string, error) {
	if n.listeners[port] == "" {
		address := process.Address(n.ip, port)
		if n.ports.ReserveAddress(address) != nil {
			other, err := n.ports.Reserve(n.ip)
			if err != nil {
				return "", err
			}
			address = process.Address(n.ip, other)
		}
		n.listeners[port] = address
	}
	return n.listeners[port], nil
}

// rewriteAddress localizes a host:port, alone or in a URL, that is the pod's own
// or a Service's. Any other text is returned as it is.
func (s *sandbox) rewriteAddress(ctx context.Context, value string) (string, error) {
	address := value
	if _, rest, isURL := strings.Cut(value, "://"); isURL {
		address, _, _ = strings.Cut(rest, "/")
	}
	host, portText, splitErr := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil || number == 0 {
		return value, nil
	}
	port := int(number)
	ip, _ := netip.ParseAddr(host) // A name gives the zero address, which matches nothing.

	var local string
	var err error
	switch {
	case host == "" || ip.IsUnspecified() || (host == s.network.ip && host != nodeIP):
		if local, err = s.network.listen(port); err == nil && local != process.Address(s.network.ip, port) {
			s.warn(ctx, "PortMoved", fmt.Sprintf("Port %d is taken on this machine, so the pod listens on %s. Services reach it there, but the manager cannot.", port, local))
		}
	case s.kubelet.opts.ServiceCIDR.Contains(ip) || serviceName(host) != "":
		local, err = s.kubelet.services.frontend(target{host, port})
	default:
		return value, nil
	}
	return strings.Replace(value, address, local, 1), err
}

// serviceName returns NAME.NAMESPACE if host is a Service's name in DNS.
func serviceName(host string) string {
	if name, ok := strings.CutSuffix(strings.TrimSuffix(strings.TrimSuffix(host, "."), ".cluster.local"), ".svc"); ok {
		return name
	}
	return ""
}
