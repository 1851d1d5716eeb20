package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// KeyPair is a certificate and its key, in PEM.
type KeyPair struct {
	Cert, Key []byte
}

// Write saves the pair as base.crt and base.key.
func (k KeyPair) Write(base string) error {
	return errors.Join(os.WriteFile(base+".crt", k.Cert, 0o600), os.WriteFile(base+".key", k.Key, 0o600))
}

// authority is a CA whose key is only ever in memory.
type authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

func newAuthority(name string) (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	cert, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: name, NotBefore: time.Now().Add(-time.Hour)}, key)
	if err != nil {
		return nil, err
	}
	return &authority{cert: cert, key: key}, nil
}

func (a *authority) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: a.cert.Raw})
}

// issue signs a client certificate, which is also a server's if hosts are given.
func (a *authority) issue(subject pkix.Name, hosts ...string) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, err
	}
	template := &x509.Certificate{
		Subject:     subject,
		NotBefore:   a.cert.NotBefore,
		NotAfter:    a.cert.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if len(hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	if err != nil {
		return KeyPair{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return KeyPair{}, err
	}
	return KeyPair{Cert: pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der}), Key: keyPEM}, nil
}

// writePKI makes the CAs, and the files that etcd and the API server read.
// Each of the three has a CA of its own, so that a user's certificate opens
// neither etcd nor the front proxy's right to impersonate.
func (cp *ControlPlane) writePKI() error {
	for _, role := range []struct {
		name  string
		hosts []string
	}{
		{APIServerUser, []string{cp.opts.BindAddress, cp.serviceIP, "localhost", "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}},
		{"etcd", []string{Loopback}},
		{"front-proxy", nil},
	} {
		ca, err := newAuthority(role.name + "-ca")
		if err != nil {
			return err
		}
		pair, err := ca.issue(pkix.Name{CommonName: role.name}, role.hosts...)
		if err != nil {
			return err
		}
		if err := errors.Join(pair.Write(cp.path(role.name)), os.WriteFile(cp.path(role.name+"-ca.crt"), ca.pem(), 0o600)); err != nil {
			return err
		}
		if role.name == APIServerUser {
			cp.ca = ca
		}
	}
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	return os.WriteFile(cp.path("service-account.key"), key, 0o600)
}

// ServingCert issues a certificate for hosts that the cluster's clients trust.
func (cp *ControlPlane) ServingCert(name string, hosts ...string) (KeyPair, error) {
	return cp.ca.issue(pkix.Name{CommonName: name}, hosts...)
}
