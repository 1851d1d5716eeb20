// Package controlplane runs a real Kubernetes control plane as local processes:
// etcd, kube-apiserver, kube-controller-manager and the stock scheduler. It
// knows nothing of KubeStow, nor of what plays the nodes.
package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"kubestow.io/kubestow/internal/protocol/peercert"
	"kubestow.io/kubestow/test/cluster/process"
)

// Loopback is the address that everything listens on by default.
const Loopback = "127.0.0.1"

// DefaultServiceCIDR is the default range of cluster IPs.
const DefaultServiceCIDR = "10.96.0.0/16"

// APIServerUser is who the API server is to a kubelet.
const APIServerUser = "apiserver"

// KubernetesDir is where the programs of the Kubernetes version under test are,
// given the repository's bin/. The Makefile's KUBERNETES chooses it.
func KubernetesDir(binDir string) string {
	if dir := os.Getenv("KUBERNETES_BIN"); dir != "" {
		return filepath.Join(binDir, "..", dir)
	}
	return binDir
}

// Options configure a control plane.
type Options struct {
	// BinDir is the repository's bin/.
	BinDir string
	// StateDir takes keys and etcd's data, and LogDir one log for each program.
	StateDir, LogDir string
	// BindAddress is the API server's IP address, by default Loopback. The other
	// programs never listen beyond loopback.
	BindAddress string
	// ServiceCIDR is the range of cluster IPs, by default DefaultServiceCIDR.
	ServiceCIDR string
	// Extra flags come last, and so override ours.
	APIServerFlags, ControllerManagerFlags, SchedulerFlags []string
}

// ControlPlane is a running control plane.
type ControlPlane struct {
	// Admin may do anything.
	Admin *rest.Config

	opts      Options
	url       string
	serviceIP string
	ca        *peercert.Authority
	ports     process.Ports
	processes []*process.Process
	// apiServerFlags are ours, without those of the options.
	apiServerFlags []string
}

// Start returns once the API server is ready and the controllers are at work.
// The context bounds only the start. After an error nothing is left running.
func Start(ctx context.Context, opts Options) (*ControlPlane, error) {
	opts.BindAddress = cmp.Or(opts.BindAddress, Loopback)
	opts.ServiceCIDR = cmp.Or(opts.ServiceCIDR, DefaultServiceCIDR)
	services, err := netip.ParsePrefix(opts.ServiceCIDR)
	if err != nil {
		return nil, fmt.Errorf("service CIDR: %w", err)
	}
	if err := errors.Join(process.RequireBinaries(opts.BinDir, "etcd"),
		process.RequireBinaries(KubernetesDir(opts.BinDir), "kube-apiserver", "kube-controller-manager", "kube-scheduler")); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(opts.StateDir, 0o700); err != nil {
		return nil, err
	}
	cp := &ControlPlane{opts: opts, serviceIP: services.Masked().Addr().Next().String()}
	if err := cp.start(ctx); err != nil {
		cp.Stop()
		return nil, err
	}
	return cp, nil
}

func (cp *ControlPlane) start(ctx context.Context) error {
	if err := cp.writePKI(); err != nil {
		return err
	}
	etcdURL, err := cp.startEtcd(ctx)
	if err != nil {
		return err
	}
	client, err := cp.startAPIServer(ctx, etcdURL)
	if err != nil {
		return err
	}
	return cp.startControllers(ctx, client)
}

// Stop ends every program. They are killed, as their state is of no further use.
func (cp *ControlPlane) Stop() {
	for _, p := range slices.Backward(cp.processes) {
		p.Kill()
	}
	cp.ports.Release()
}

// Err reports the programs that have ended by themselves.
func (cp *ControlPlane) Err() error {
	var errs []error
	for _, p := range cp.processes {
		errs = append(errs, p.Err())
	}
	return errors.Join(errs...)
}

func (cp *ControlPlane) path(name string) string {
	return filepath.Join(cp.opts.StateDir, name)
}

func (cp *ControlPlane) run(name string, flags ...[]string) (*process.Process, error) {
	dir := KubernetesDir(cp.opts.BinDir)
	if name == "etcd" {
		dir = cp.opts.BinDir
	}
	p, err := process.Start(process.Spec{
		Path:    filepath.Join(dir, name),
		Args:    slices.Concat(flags...),
		LogPath: filepath.Join(cp.opts.LogDir, name+".log"),
	})
	if err == nil {
		cp.processes = append(cp.processes, p)
	}
	return p, err
}

func (cp *ControlPlane) startEtcd(ctx context.Context) (string, error) {
	clientPort, err := cp.ports.Reserve(Loopback)
	if err != nil {
		return "", err
	}
	peerPort, err := cp.ports.Reserve(Loopback)
	if err != nil {
		return "", err
	}
	url, peerURL := "https://"+process.Address(Loopback, clientPort), "https://"+process.Address(Loopback, peerPort)
	ca, cert, key := cp.path("etcd-ca.crt"), cp.path("etcd.crt"), cp.path("etcd.key")
	p, err := cp.run("etcd", []string{
		"--data-dir=" + cp.path("etcd-data"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls=" + url, "--advertise-client-urls=" + url,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=default=" + peerURL,
		"--client-cert-auth", "--trusted-ca-file=" + ca, "--cert-file=" + cert, "--key-file=" + key,
		"--peer-client-cert-auth", "--peer-trusted-ca-file=" + ca, "--peer-cert-file=" + cert, "--peer-key-file=" + key,
	})
	if err != nil {
		return "", err
	}
	client, err := kubernetes.NewForConfig(&rest.Config{
		Host: url, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAFile: ca, CertFile: cert, KeyFile: key, NextProtos: []string{"http/1.1"}},
	})
	if err != nil {
		return "", err
	}
	return url, p.WaitReady(ctx, answers(client, "/readyz"))
}

func (cp *ControlPlane) startAPIServer(ctx context.Context, etcdURL string) (kubernetes.Interface, error) {
	port, err := cp.ports.Reserve(cp.opts.BindAddress)
	if err != nil {
		return nil, err
	}
	cp.url = "https://" + process.Address(cp.opts.BindAddress, port)
	flags := []string{
		"--bind-address=" + cp.opts.BindAddress, "--advertise-address=" + cp.opts.BindAddress, "--secure-port=" + strconv.Itoa(port),
		"--tls-cert-file=" + cp.path("apiserver.crt"), "--tls-private-key-file=" + cp.path("apiserver.key"),
		"--client-ca-file=" + cp.path("apiserver-ca.crt"),
		"--etcd-servers=" + etcdURL, "--etcd-cafile=" + cp.path("etcd-ca.crt"),
		"--etcd-certfile=" + cp.path("etcd.crt"), "--etcd-keyfile=" + cp.path("etcd.key"),
		"--requestheader-client-ca-file=" + cp.path("front-proxy-ca.crt"), "--requestheader-allowed-names=front-proxy",
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + cp.path("front-proxy.crt"), "--proxy-client-key-file=" + cp.path("front-proxy.key"),
		"--kubelet-client-certificate=" + cp.path("apiserver.crt"), "--kubelet-client-key=" + cp.path("apiserver.key"),
		"--kubelet-certificate-authority=" + cp.path("apiserver-ca.crt"), "--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + cp.path("service-account.key"),
		"--service-account-signing-key-file=" + cp.path("service-account.key"),
		"--service-cluster-ip-range=" + cp.opts.ServiceCIDR,
		"--authorization-mode=Node,RBAC", "--allow-privileged",
		// The second is on in some distributions, and asks more of our RBAC.
		"--enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement",
	}
	if address, err := netip.ParseAddr(cp.opts.BindAddress); err == nil && address.IsLoopback() {
		confinement, err := cp.loopbackFlags()
		if err != nil {
			return nil, err
		}
		flags = append(flags, confinement...)
	}
	cp.apiServerFlags = flags
	if cp.Admin, err = cp.UserConfig("admin", "system:masters"); err != nil {
		return nil, err
	}
	return cp.runAPIServer(ctx, cp.opts.APIServerFlags)
}

// RestartAPIServer replaces the API server by one with other extra flags. Nothing else may use cp meanwhile.
func (cp *ControlPlane) RestartAPIServer(ctx context.Context, flags ...string) error {
	return cp.replaceAPIServer(ctx, 0, flags)
}

// InterruptAPIServer is like RestartAPIServer, but keeps the flags and leaves a gap.
func (cp *ControlPlane) InterruptAPIServer(ctx context.Context, gap time.Duration) error {
	return cp.replaceAPIServer(ctx, gap, cp.opts.APIServerFlags)
}

// SignalAPIServer is for a signal that does not end it.
func (cp *ControlPlane) SignalAPIServer(signal os.Signal) error {
	return cp.processes[cp.apiServer()].Signal(signal)
}

func (cp *ControlPlane) apiServer() int {
	return slices.IndexFunc(cp.processes, func(p *process.Process) bool { return p.Name() == "kube-apiserver" })
}

func (cp *ControlPlane) replaceAPIServer(ctx context.Context, gap time.Duration, flags []string) error {
	i := cp.apiServer()
	cp.processes[i].Kill()
	cp.processes = slices.Delete(cp.processes, i, i+1)
	time.Sleep(gap)
	_, err := cp.runAPIServer(ctx, flags)
	return err
}

func (cp *ControlPlane) runAPIServer(ctx context.Context, extra []string) (kubernetes.Interface, error) {
	p, err := cp.run("kube-apiserver", cp.apiServerFlags, extra)
	if err != nil {
		return nil, err
	}
	client, err := kubernetes.NewForConfig(cp.Admin)
	if err != nil {
		return nil, err
	}
	return client, p.WaitReady(ctx, answers(client, "/readyz"))
}

// loopbackFlags are for an API server with no cluster network behind it. What it
// sent to a Service, a pod or a node would go out by this machine's default route.
func (cp *ControlPlane) loopbackFlags() ([]string, error) {
	// All such traffic is given to a proxy whose socket never exists.
	egress := fmt.Sprintf(`apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`, cp.path("no-cluster-network"))
	return []string{
		"--egress-selector-config-file=" + cp.path("egress.yaml"),
		// A call to a Service then fails sooner and more clearly: it has no endpoints.
		"--enable-aggregator-routing",
		// An endpoint may not be a loopback address.
		"--endpoint-reconciler-type=none",
	}, os.WriteFile(cp.path("egress.yaml"), []byte(egress), 0o600)
}

func (cp *ControlPlane) startControllers(ctx context.Context, client kubernetes.Interface) error {
	manager, err := cp.runController("kube-controller-manager", []string{
		"--use-service-account-credentials", "--root-ca-file=" + cp.path("apiserver-ca.crt"),
		"--service-account-private-key-file=" + cp.path("service-account.key"),
		"--kube-api-qps=200", "--kube-api-burst=400",
		// By default it makes this directory under /usr.
		"--flex-volume-plugin-dir=" + cp.path("flex-volume"),
	}, cp.opts.ControllerManagerFlags)
	if err != nil {
		return err
	}
	scheduler, err := cp.runController("kube-scheduler", nil, cp.opts.SchedulerFlags)
	if err != nil {
		return err
	}
	if err := scheduler.WaitReady(ctx, answers(client, "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler")); err != nil {
		return err
	}
	return manager.WaitReady(ctx, answers(client, "/api/v1/namespaces/default/serviceaccounts/default"))
}

func (cp *ControlPlane) runController(name string, flags, extra []string) (*process.Process, error) {
	config, err := cp.UserConfig("system:" + name)
	if err != nil {
		return nil, err
	}
	kubeconfig := cp.path(name + ".kubeconfig")
	if err := WriteKubeconfig(kubeconfig, config); err != nil {
		return nil, err
	}
	// They hold their leases as in any cluster, but do not lose them to a stalled machine.
	return cp.run(name, []string{
		"--kubeconfig=" + kubeconfig, "--secure-port=0",
		"--leader-elect-lease-duration=2h", "--leader-elect-renew-deadline=1h", "--leader-elect-retry-period=10s",
	}, flags, extra)
}

// answers checks that a GET of the path succeeds.
func answers(client kubernetes.Interface, path string) func(context.Context) error {
	return func(ctx context.Context) error {
		return client.Discovery().RESTClient().Get().AbsPath(path).Do(ctx).Error()
	}
}
