package controller

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"kubestow.io/kubestow/internal/controller/dataset"
	"kubestow.io/kubestow/internal/controller/failover"
	"kubestow.io/kubestow/internal/controller/imports"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/controller/moverrun/moverclient"
	"kubestow.io/kubestow/internal/controller/syncs"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

// addMoverControllers adds those that run mover pods or fence volumes, and what they share.
func addMoverControllers(ctx context.Context, mgr manager.Manager, o *Options) error {
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	api, err := kubernetes.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	shared := &moverrun.Runtime{
		Image: o.moverImage, Client: mgr.GetClient(), Events: reconcile.NewRecorder(mgr), Cache: mgr.GetCache(), Live: mgr.GetAPIReader(),
		Status: moverclient.New(mgr.GetAPIReader(), mgr.GetClient(), o.namespace),
		Mounts: mounts.New(api.CoreV1().Pods(metav1.NamespaceAll)),
	}
	return errors.Join(
		mgr.Add(shared.Mounts),
		imports.Add(ctx, mgr, shared),
		dataset.Add(ctx, mgr, shared),
		syncs.Add(ctx, mgr, shared),
		failover.Add(mgr, api, shared.Mounts.Fencing, o.namespace, o.failover),
	)
}
