// Package cert keeps the webhooks' serving certificate in a Secret, and
// serves it from there.
//
// Certificates are made by cert-controller. Its own controller is not used: it
// swaps the CA in one step, which fails admissions until every replica has the
// new certificate, and it must list all Secrets of the namespace.
package cert

import (
	"bytes"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
)

// The Secret has these beside tls.crt and tls.key.
const (
	// bundleKey has the CAs that the API server must trust. The first signs.
	bundleKey = "ca.crt"
	caKeyKey  = "ca.key"
)

const (
	day = 24 * time.Hour

	caLifetime      = 3650 * day
	servingLifetime = 365 * day
	renewBefore     = 90 * day
	clockSkew       = time.Hour

	// trustDelay is how long API servers get to learn a new CA before it is used.
	trustDelay = 10 * time.Second
	// retireDelay is how long replicas get to load a new certificate before the old CA is dropped.
	retireDelay = 10 * time.Minute
)

// state is what the next step of a rotation depends on.
type state struct {
	data map[string][]byte
	// published is what the webhook configurations trust now.
	published []byte
	// stableFor is how long data has been unchanged, with its bundle published.
	stableFor time.Duration
	now       time.Time
}

// nextStep returns the Secret's next data, or nil and how long nothing is due.
// A CA is replaced in three steps, and the API server trusts every certificate
// in use throughout: add the new CA, sign with it, drop the old one.
func nextStep(s state, dnsNames []string) (map[string][]byte, time.Duration, error) {
	issuer := &rotator.CertRotator{
		CAName: "kubestow-ca", CAOrganization: "KubeStow",
		DNSName: dnsNames[0], ExtraDNSNames: dnsNames[1:],
		ExtKeyUsages: &[]x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	next := make(map[string][]byte, len(s.data))
	maps.Copy(next, s.data)

	ca := signer(s.data, s.now)
	if ca == nil {
		ca, err := issuer.CreateCACert(s.now.Add(-clockSkew), s.now.Add(caLifetime))
		if err != nil {
			return nil, 0, fmt.Errorf("making a CA: %w", err)
		}
		// If the Secret was wiped, only the published bundle knows what replicas still serve.
		next[bundleKey], next[caKeyKey] = joinBundles(s.now, ca.CertPEM, s.data[bundleKey], s.published), ca.KeyPEM
		return next, 0, nil
	}

	overlapping := !bytes.Equal(s.data[bundleKey], ca.CertPEM)
	if !servingIsCurrent(s, ca, dnsNames) {
		if overlapping && s.stableFor < trustDelay {
			return nil, trustDelay - s.stableFor, nil
		}
		cert, key, err := issuer.CreateCertPEM(ca, s.now.Add(-clockSkew), s.now.Add(servingLifetime))
		if err != nil {
			return nil, 0, fmt.Errorf("making a serving certificate: %w", err)
		}
		next[corev1.TLSCertKey], next[corev1.TLSPrivateKeyKey] = cert, key
		return next, 0, nil
	}

	if !overlapping {
		return nil, time.Hour, nil
	}
	if s.stableFor < retireDelay {
		return nil, retireDelay - s.stableFor, nil
	}
	next[bundleKey] = ca.CertPEM
	return next, 0, nil
}

// signer returns the CA to sign with, or nil if it is missing, damaged or due for renewal.
func signer(data map[string][]byte, now time.Time) *rotator.KeyPairArtifacts {
	pair, err := tls.X509KeyPair(data[bundleKey], data[caKeyKey])
	if err != nil {
		return nil
	}
	key, isRSA := pair.PrivateKey.(*rsa.PrivateKey)
	if !isRSA || !pair.Leaf.IsCA || now.Before(pair.Leaf.NotBefore) || now.Add(renewBefore).After(pair.Leaf.NotAfter) {
		return nil
	}
	return &rotator.KeyPairArtifacts{Cert: pair.Leaf, Key: key, CertPEM: encode(pair.Leaf), KeyPEM: data[caKeyKey]}
}

func servingIsCurrent(s state, ca *rotator.KeyPairArtifacts, dnsNames []string) bool {
	return !slices.ContainsFunc(dnsNames, func(name string) bool {
		valid, err := rotator.ValidCert(ca.CertPEM, s.data[corev1.TLSCertKey], s.data[corev1.TLSPrivateKeyKey], name, nil, s.now.Add(renewBefore))
		return err != nil || !valid
	})
}

// joinBundles keeps the order, and leaves out what is repeated, expired or unreadable.
func joinBundles(now time.Time, bundles ...[]byte) []byte {
	var joined []byte
	for _, bundle := range bundles {
		certs, _ := certutil.ParseCertsPEM(bundle) // What cannot be read is trusted by no one.
		for _, cert := range certs {
			if encoded := encode(cert); now.Before(cert.NotAfter) && !bytes.Contains(joined, encoded) {
				joined = append(joined, encoded...)
			}
		}
	}
	return joined
}

func encode(cert *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: cert.Raw})
}
