// Package admission measures how long the pod webhooks take to answer, beside a
// webhook that does nothing on the same server.
package admission

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/webhook"
)

const doNothingPath = "/do-nothing"

// A Rig serves KubeStow's webhooks and the one that does nothing from this
// process. Their caches are filled from a real API server.
type Rig struct {
	cluster *cluster.Cluster
	ports   process.Ports
	stop    func() error

	url       string
	client    *http.Client
	namespace string
	pod       corev1.Pod
	// apiCalls counts the server's requests to the API server, watches aside.
	apiCalls atomic.Int64
}

// Start sets up a rig, with its logs under dir.
func Start(ctx context.Context, dir string) (*Rig, error) {
	c, err := cluster.Start(ctx, cluster.Options{Dir: dir})
	if err != nil {
		return nil, err
	}
	r := &Rig{cluster: c, stop: func() error { return nil }}
	if err = r.storeProfile(ctx); err == nil {
		c.Scheduler.Stop()
		c.Manager.Stop()
		err = r.serve(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, r.Stop())
	}
	return r, nil
}

// Stop ends the server and the cluster.
func (r *Rig) Stop() error {
	err := r.stop()
	r.ports.Release()
	r.cluster.Stop()
	return errors.Join(err, cluster.RemoveData(r.cluster.Dir))
}

func (r *Rig) serve(ctx context.Context) error {
	port, err := r.ports.Reserve(controlplane.Loopback)
	if err != nil {
		return err
	}
	certDir := filepath.Join(r.cluster.Dir, "state")
	if err := r.makeCertificate(certDir); err != nil {
		return err
	}
	r.url = "https://" + process.Address(controlplane.Loopback, port)

	config := rest.CopyConfig(r.cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return callCounter{next, &r.apiCalls} })
	mgr, err := manager.New(config, manager.Options{
		Scheme:        r.cluster.Client.Scheme(),
		Metrics:       metricsserver.Options{BindAddress: "0"},
		WebhookServer: webhookserver.NewServer(webhookserver.Options{Host: controlplane.Loopback, Port: port, CertDir: certDir}),
	})
	if err != nil {
		return err
	}
	installation := webhook.Installation{Pools: []string{v1alpha1.NodePool, "data"}, SchedulerNames: []string{v1alpha1.DefaultSchedulerName}}
	if err := webhook.Register(ctx, mgr, installation); err != nil {
		return err
	}
	mgr.GetWebhookServer().Register(doNothingPath, &admission.Webhook{
		Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response { return admission.Allowed("") }),
	})

	running, cancel := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(running) }()
	r.stop = func() error {
		cancel()
		return <-ended
	}
	return process.Poll(ctx, time.Minute, func(ctx context.Context) error {
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the webhooks' cache has not synced")
		}
		return mgr.GetWebhookServer().StartedChecker()(nil)
	})
}

// makeCertificate also makes the client that trusts it, which speaks HTTP/1.1
// as the API server does to a Service.
func (r *Rig) makeCertificate(dir string) error {
	cert, key, err := certutil.GenerateSelfSignedCertKey(controlplane.Loopback, nil, nil)
	if err != nil {
		return err
	}
	r.client, err = rest.HTTPClientFor(&rest.Config{
		Timeout:         10 * time.Second,
		TLSClientConfig: rest.TLSClientConfig{CAData: cert, NextProtos: []string{"http/1.1"}},
	})
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "tls.crt"), cert, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
}

type callCounter struct {
	next  http.RoundTripper
	calls *atomic.Int64
}

func (c callCounter) RoundTrip(request *http.Request) (*http.Response, error) {
	if !request.URL.Query().Has("watch") {
		c.calls.Add(1)
	}
	return c.next.RoundTrip(request)
}
