//go:build e2e

// Package e2e tests the built image and chart on real kubelets. Run it with make e2e.
package e2e

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// routed checks, without creating a pod, that one with a disk need is admitted and sent to our scheduler.
func routed(ctx context.Context, s *rig.Scenario, namespace string) error {
	pod := s.Pod(namespace, "trial", "true")
	pod.Annotations[v1alpha1.AnnotationDisk] = "1Mi"
	if err := s.Client.Create(ctx, pod, client.DryRunAll); err != nil {
		return err
	}
	if pod.Spec.SchedulerName != v1alpha1.DefaultSchedulerName {
		return fmt.Errorf("a pod with a disk need went to %s", pod.Spec.SchedulerName)
	}
	return nil
}

// watchAdmission tries pods until stop, which fails the test if even one was not routed.
func watchAdmission(s *rig.Scenario, namespace string) (stop func()) {
	stopping, failures := make(chan struct{}), make(chan []error)
	tries := 0
	go func() {
		var errs []error
		for tick := time.Tick(200 * time.Millisecond); ; tries++ {
			if err := routed(context.Background(), s, namespace); err != nil {
				errs = append(errs, fmt.Errorf("at %s: %w", time.Now().Format(time.TimeOnly), err))
			}
			select {
			case <-tick:
			case <-stopping:
				failures <- errs
				return
			}
		}
	}()
	stop = sync.OnceFunc(func() {
		close(stopping)
		if errs := <-failures; len(errs) > 0 {
			s.Errorf("%d of %d pods were not routed:\n%v", len(errs), tries+1, errors.Join(errs...))
		}
	})
	s.Cleanup(stop)
	return stop
}
