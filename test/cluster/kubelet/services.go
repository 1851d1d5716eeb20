package kubelet

import (
	"context"
	"io"
	"net"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kubestow.io/kubestow/test/cluster/process"
)

// target is a Service's cluster IP or DNS name, and one of its ports.
type target struct {
	host string
	port int
}

// services stands in for kube-proxy. Each target gets a port on loopback, and
// each connection to that goes to a pod that the Service selects at that moment.
type services struct {
	// backend returns no address if there is no such pod.
	backend func(context.Context, target) string
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	frontends map[target]string
}

func newServices(backend func(context.Context, target) string) *services {
	ctx, cancel := context.WithCancel(context.Background())
	return &services{backend: backend, ctx: ctx, cancel: cancel, frontends: map[target]string{}}
}

func (s *services) close() {
	s.cancel()
	s.running.Wait()
}

// frontend returns the address that stands for a target until the cluster ends.
func (s *services) frontend(t target) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if address, ok := s.frontends[t]; ok {
		return address, nil
	}
	listener, err := net.Listen("tcp", process.Address(nodeIP, 0))
	if err != nil {
		return "", err
	}
	context.AfterFunc(s.ctx, func() { _ = listener.Close() })
	s.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() { s.forward(conn, t) })
		}
	})
	s.frontends[t] = listener.Addr().String()
	return s.frontends[t], nil
}

func (s *services) forward(from net.Conn, t target) {
	defer func() { _ = from.Close() }()
	address := s.backend(s.ctx, t)
	if address == "" {
		return
	}
	to, err := (&net.Dialer{}).DialContext(s.ctx, "tcp", address)
	if err != nil {
		return
	}
	hangUp := func() { _, _ = from.Close(), to.Close() }
	defer hangUp()
	defer context.AfterFunc(s.ctx, hangUp)()
	var both sync.WaitGroup
	for _, way := range [][2]net.Conn{{from, to}, {to, from}} {
		both.Go(func() {
			if _, err := io.Copy(way[1], way[0]); err != nil || way[1].(*net.TCPConn).CloseWrite() != nil {
				hangUp()
			}
		})
	}
	both.Wait()
}

func (k *Kubelet) backend(ctx context.Context, t target) string {
	list := &corev1.ServiceList{}
	if k.live.List(ctx, list) != nil {
		return ""
	}
	for _, service := range list.Items {
		i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return int(p.Port) == t.port })
		if i < 0 || len(service.Spec.Selector) == 0 || (service.Spec.ClusterIP != t.host && service.Name+"."+service.Namespace != serviceName(t.host)) {
			continue
		}
		for _, s := range k.find(func(s *sandbox) bool { return s.key.Namespace == service.Namespace }) {
			if _, lost := k.nodeState(s.node); !lost {
				if address := s.endpoint(service.Spec.Selector, service.Spec.Ports[i].TargetPort); address != "" {
					return address
				}
			}
		}
	}
	return ""
}

// endpoint returns where the pod listens on a port, if it is selected and not stopping.
func (s *sandbox) endpoint(selector map[string]string, port intstr.IntOrString) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over || !s.killAt.IsZero() || !labels.SelectorFromSet(selector).Matches(labels.Set(s.pod.Labels)) {
		return ""
	}
	number := port.IntVal
	for _, c := range s.containers {
		for _, p := range c.spec.Ports {
			if port.Type == intstr.String && p.Name == port.StrVal {
				number = p.ContainerPort
			}
		}
	}
	return s.network.listeners[int(number)]
}
