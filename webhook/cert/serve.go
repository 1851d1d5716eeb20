package cert

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Source keeps the last usable certificate seen in the Secret. It follows a
// watch, because kubelet takes up to a minute to update a mounted Secret.
type Source struct {
	current atomic.Pointer[tls.Certificate]
}

// Watch follows a Secret, on every replica, once the manager starts.
func (s *Source) Watch(ctx context.Context, mgr manager.Manager, key client.ObjectKey) error {
	informer, err := mgr.GetCache().GetInformer(ctx, &corev1.Secret{})
	if err != nil {
		return fmt.Errorf("watching Secret %s: %w", key, err)
	}
	load := func(object any) {
		secret, ok := object.(*corev1.Secret)
		if !ok || client.ObjectKeyFromObject(secret) != key || len(secret.Data[corev1.TLSCertKey]) == 0 {
			return
		}
		pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
		if err != nil {
			mgr.GetLogger().Error(err, "Ignoring an unusable webhook certificate", "secret", key)
			return
		}
		s.current.Store(&pair)
	}
	if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    load,
		UpdateFunc: func(_, object any) { load(object) },
	}); err != nil {
		return fmt.Errorf("watching Secret %s: %w", key, err)
	}
	return metrics.Registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "kubestow_webhook_certificate_expiration_timestamp_seconds",
		Help: "When the certificate that this replica serves expires, or 0 if it has none.",
	}, s.expiry))
}

func (s *Source) expiry() float64 {
	if pair := s.current.Load(); pair != nil {
		return float64(pair.Leaf.NotAfter.Unix())
	}
	return 0
}

// GetCertificate is for tls.Config.
func (s *Source) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	pair := s.current.Load()
	if pair == nil {
		return nil, errors.New("the webhook certificate has not been issued yet")
	}
	return pair, nil
}

// Ready is a readiness check that passes while there is a certificate that has not expired.
func (s *Source) Ready(*http.Request) error {
	pair, err := s.GetCertificate(nil)
	if err == nil && time.Now().After(pair.Leaf.NotAfter) {
		return fmt.Errorf("the webhook certificate expired at %s", pair.Leaf.NotAfter.Format(time.RFC3339))
	}
	return err
}
