package process

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// These lie below the ports that Linux and macOS give to outgoing connections,
// so none is taken by chance while its program is starting or stopped.
const (
	firstPort = 20000
	portCount = 10000
)

// Ports reserves TCP ports against every other cluster on the machine. The
// reservation is a UDP socket of the same number, which leaves the TCP port
// free for the program and which the kernel releases however we end.
// The zero value is ready for use.
type Ports struct {
	mu      sync.Mutex
	markers []net.PacketConn
}

// Reserve returns a port that is free on host.
func (p *Ports) Reserve(host string) (int, error) {
	var last error
	for range 200 {
		port := firstPort + rand.IntN(portCount) //nolint:gosec // Not a secret.
		if last = p.ReserveAddress(Address(host, port)); last == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("found no free port on %s: %w", host, last)
}

// ReserveAddress reserves one host:port, if it is free.
func (p *Ports) ReserveAddress(address string) error {
	marker, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	probe, err := net.Listen("tcp", address)
	if err != nil {
		_ = marker.Close()
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.markers = append(p.markers, marker)
	return probe.Close()
}

// Release gives up all reservations.
func (p *Ports) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, marker := range p.markers {
		_ = marker.Close()
	}
	p.markers = nil
}

// Address joins a host and a port.
func Address(host string, port int) string {
	return net.JoinHostPort(host, strconv.Itoa(port))
}
