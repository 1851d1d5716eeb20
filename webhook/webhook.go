// Package webhook admits pods in the namespaces that opted in. It applies their
// Profile, injects their imports, holds them back from unfilled claims and unfenced
// volumes, and checks what they ask of KubeStow. It also warns of other objects that
// will lead to refusals.
//
// Each rule_*.go file holds one rule, a pure function. The handlers gather what
// the rules need from the manager's cache.
package webhook

import (
	"context"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// Installation describes the other parts of KubeStow.
type Installation struct {
	// Pools are the names of the pools that the agents measure.
	Pools []string
	// StorageClasses provision their volumes from those pools.
	StorageClasses []string
	// SchedulerNames are the names that stow-scheduler answers to.
	SchedulerNames []string
	// MoverImage is the image that holds stow-mover, for injected imports.
	MoverImage moverpod.Image
}

// Register adds the Profile webhooks, their metrics and their readiness check to a
// manager that has not started yet.
func Register(ctx context.Context, mgr manager.Manager, installation Installation) error {
	watched := map[string]client.Object{
		"namespaces":             &corev1.Namespace{},
		"profiles":               &v1alpha1.Profile{},
		"limitranges":            &corev1.LimitRange{},
		"priorityclasses":        &schedulingv1.PriorityClass{},
		"persistentvolumeclaims": &corev1.PersistentVolumeClaim{},
		"imports":                &v1alpha1.Import{},
	}
	if len(installation.StorageClasses) > 0 {
		watched["storageclasses"] = &storagev1.StorageClass{}
	}
	for name, kind := range watched {
		informer, err := mgr.GetCache().GetInformer(ctx, kind)
		if err != nil {
			return fmt.Errorf("watching %s: %w", name, err)
		}
		err = mgr.AddReadyzCheck(name, func(*http.Request) error {
			if !informer.HasSynced() {
				return fmt.Errorf("still listing %s", name)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}

	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Import{}, claimIndex, claimOfImport); err != nil {
		return fmt.Errorf("indexing Imports: %w", err)
	}

	counter := newAdmissionCounter()
	if err := metrics.Registry.Register(counter); err != nil {
		return fmt.Errorf("registering the admission metrics: %w", err)
	}
	lookup := lookup{cached: mgr.GetCache(), live: mgr.GetAPIReader()}
	server := mgr.GetWebhookServer()
	v := &validator{installation, lookup, counter}
	m := &mutator{installation, lookup, counter}
	// Each is served twice. The chart says which pods wait for an answer, and which go on without.
	for _, w := range []podWebhook{
		{"mutate-pods", counter, m.handle}, {"mutate-if-up", counter, m.handle},
		{"validate-pods", counter, v.handle}, {"validate-if-up", counter, v.handle},
	} {
		server.Register("/"+w.name, w)
	}
	for _, a := range []*adviser{
		{"warn-workloads", counter, v.adviseWorkload},
		{"warn-namespaces", counter, v.adviseNamespace},
		{"warn-profiles", counter, v.adviseProfile},
		{"warn-imports", counter, v.adviseImport},
		{"warn-datasets", counter, v.adviseDataset},
	} {
		server.Register("/"+a.name, a.webhook())
	}
	return nil
}
