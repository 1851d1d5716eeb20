// Package controller assembles stow-manager: its cache, webhooks, controllers, certificate and probes.
package controller

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/sidecar"
	"kubestow.io/kubestow/webhook"
	"kubestow.io/kubestow/webhook/cert"
)

// The chart's names for what the manager may touch.
const (
	serviceName       = "stow-manager"
	secretName        = "stow-manager-tls"
	configurationName = "kubestow"
	leaseName         = "kubestow-manager"
)

// Run serves until ctx ends.
func Run(ctx context.Context, o *Options) error {
	if err := o.validate(); err != nil {
		return err
	}
	var certificate cert.Source
	mgr, err := newManager(o, &certificate)
	if err != nil {
		return err
	}

	secret := client.ObjectKey{Namespace: o.namespace, Name: secretName}
	if err := certificate.Watch(ctx, mgr, secret); err != nil {
		return err
	}
	if o.rotateCertificate {
		names := append([]string{serviceName + "." + o.namespace + ".svc"}, o.extraDNSNames...)
		if err := cert.Rotate(mgr, cert.Rotation{Secret: secret, Configuration: configurationName, DNSNames: names}); err != nil {
			return err
		}
	}
	o.installation.MoverImage = o.moverImage
	if err := errors.Join(
		addIndexes(ctx, mgr.GetFieldIndexer()),
		webhook.Register(ctx, mgr, o.installation),
		webhook.RegisterSidecars(ctx, mgr, o.namespace),
		sidecar.Register(mgr, o.namespace),
		addMoverControllers(ctx, mgr, o),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("certificate", certificate.Ready),
		mgr.AddReadyzCheck("webhook-server", mgr.GetWebhookServer().StartedChecker()),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newManager(o *Options, certificate *cert.Source) (manager.Manager, error) {
	host, port, err := o.webhookHostPort()
	if err != nil {
		return nil, err
	}
	restConfig, err := config.GetConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w", err)
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	caching, err := cacheOptions(o.namespace)
	if err != nil {
		return nil, err
	}
	mgr, err := manager.New(restConfig, manager.Options{
		Scheme:                        scheme,
		Cache:                         caching,
		Client:                        clientOptions(),
		Metrics:                       metricsserver.Options{BindAddress: o.metricsAddress},
		HealthProbeBindAddress:        o.healthAddress,
		PprofBindAddress:              o.pprofAddress,
		LeaderElection:                o.leaderElect,
		LeaderElectionID:              leaseName,
		LeaderElectionNamespace:       o.namespace,
		LeaderElectionReleaseOnCancel: true,
		WebhookServer: webhookserver.NewServer(webhookserver.Options{
			Host: host, Port: port,
			TLSOpts: []func(*tls.Config){func(c *tls.Config) { c.GetCertificate = certificate.GetCertificate }},
		}),
	})
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", restConfig.Host, err)
	}
	return mgr, nil
}
