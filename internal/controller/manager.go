// Package controller assembles stow-manager's manager: its cache, controllers, leader election and probes.
package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/promises"
	"kubestow.io/kubestow/internal/controller/sidecar"
	"kubestow.io/kubestow/internal/policy/overrun"
)

// leaseName is the one that the chart lets the manager write.
const leaseName = "kubestow-manager"

// NewManager returns a manager that has every controller, and has not started yet.
// Of base it keeps the webhook server and the cache's settings by kind.
func NewManager(ctx context.Context, o *Options, base manager.Options) (manager.Manager, error) {
	if err := o.validate(); err != nil {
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
	caching, err := cacheOptions()
	if err != nil {
		return nil, err
	}
	maps.Copy(caching.ByObject, base.Cache.ByObject)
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
		WebhookServer:                 base.WebhookServer,
	})
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", restConfig.Host, err)
	}
	return mgr, errors.Join(
		addIndexes(ctx, mgr.GetFieldIndexer()),
		sidecar.Register(mgr, o.namespace),
		promises.Add(mgr, overrun.Rules{Evict: o.evictOverruns, Namespace: o.namespace}),
		addMoverControllers(ctx, mgr, o),
		mgr.AddHealthzCheck("ping", healthz.Ping),
	)
}
