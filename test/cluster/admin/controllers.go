package admin

import (
	"context"
	"errors"
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"kubestow.io/kubestow/test/cluster/process"
)

// RunControllers runs what add gives to a manager, within this process, until stop is called.
func (a *Access) RunControllers(logPath string, add func(manager.Manager) error) (stop func(), err error) {
	log, err := process.OpenLog(logPath)
	if err != nil {
		return nil, err
	}
	logger := logr.FromSlogHandler(slog.NewTextHandler(log, nil))
	mgr, err := manager.New(a.Config, manager.Options{
		Logger:     logger,
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: ptr.To(true)}, // One process may run several clusters.
	})
	if err == nil {
		err = add(mgr)
	}
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}

	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := mgr.Start(ctx); err != nil && !errors.Is(err, context.Canceled) {
			logger.Error(err, "The controllers have stopped")
		}
		_ = log.Close()
	}()
	return func() {
		cancel()
		<-done
	}, nil
}
