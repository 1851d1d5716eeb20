package moverclient

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/protocol/peercert"
)

const (
	// secretName is also in the chart, which grants it by name.
	secretName = "stow-manager-identity"
	// rereadAfter is how long replicas may disagree after the Secret was deleted.
	rereadAfter = time.Minute
	loadTimeout = 10 * time.Second
)

// identity is the key pair that all replicas share. It does not expire, since
// running movers trust no other. Deleting the Secret replaces it.
type identity struct {
	secret client.ObjectKey
	// reader is uncached: the manager's cache can select only one Secret by name.
	reader client.Reader
	writer client.Writer

	mu      sync.Mutex
	current *credential
	readAt  time.Time
}

type credential struct {
	pem string
	tls tls.Certificate
}

func (i *identity) get(ctx context.Context) (*credential, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.current != nil && time.Since(i.readAt) < rereadAfter {
		return i.current, nil
	}
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	// On a conflict another replica was first, and its pair is the one to use.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return i.load(ctx) })
	if err != nil && i.current == nil {
		return nil, fmt.Errorf("loading the manager's identity from Secret %s: %w", i.secret, err)
	} else if err != nil {
		log.FromContext(ctx).Error(err, "Keeping the identity that was last read", "secret", i.secret)
	}
	i.readAt = time.Now()
	return i.current, nil
}

func (i *identity) load(ctx context.Context) error {
	var secret corev1.Secret
	err := i.reader.Get(ctx, i.secret, &secret)
	if apierrors.IsNotFound(err) {
		// RBAC can limit a create by name only if it is an apply.
		if err = i.writer.Apply(ctx, corev1ac.Secret(i.secret.Name, i.secret.Namespace)); err == nil {
			err = i.reader.Get(ctx, i.secret, &secret)
		}
	}
	if err != nil {
		return err
	}
	pair := peercert.KeyPair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
	if i.use(pair) == nil {
		return nil
	}
	if pair, err = peercert.SelfSigned(peercert.Request{Subject: pkix.Name{CommonName: "stow-manager"}, Client: true}); err != nil {
		return err
	}
	secret.Data = map[string][]byte{corev1.TLSCertKey: pair.Cert, corev1.TLSPrivateKeyKey: pair.Key}
	if err := i.writer.Update(ctx, &secret); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Made a new identity, as the Secret had no usable one", "secret", i.secret)
	return i.use(pair)
}

func (i *identity) use(pair peercert.KeyPair) error {
	parsed, err := pair.TLS()
	if err != nil {
		return err
	}
	// Encoded afresh, so that a key stored beside the certificate cannot reach a pod's spec.
	i.current = &credential{pem: string(peercert.EncodeCertificate(parsed.Leaf.Raw)), tls: parsed}
	return nil
}
