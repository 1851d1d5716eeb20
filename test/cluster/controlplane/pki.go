package controlplane

import (
	"crypto/x509/pkix"
	"errors"
	"os"
	"time"

	"k8s.io/client-go/util/keyutil"

	"kubestow.io/kubestow/internal/protocol/peercert"
)

const caLifetime = 3650 * 24 * time.Hour

// KeyPair is a certificate and its key, in PEM.
type KeyPair peercert.KeyPair

// Write saves the pair as base.crt and base.key.
func (k KeyPair) Write(base string) error {
	return errors.Join(os.WriteFile(base+".crt", k.Cert, 0o600), os.WriteFile(base+".key", k.Key, 0o600))
}

// issue signs a client certificate, which is also a server's if hosts are given.
func issue(ca *peercert.Authority, subject pkix.Name, hosts ...string) (KeyPair, error) {
	pair, err := ca.Issue(peercert.Request{Subject: subject, Hosts: hosts, Client: true})
	return KeyPair(pair), err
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
		ca, err := peercert.NewAuthority(role.name+"-ca", caLifetime)
		if err != nil {
			return err
		}
		pair, err := issue(ca, pkix.Name{CommonName: role.name}, role.hosts...)
		if err != nil {
			return err
		}
		if err := errors.Join(pair.Write(cp.path(role.name)), os.WriteFile(cp.path(role.name+"-ca.crt"), ca.Cert, 0o600)); err != nil {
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
	return issue(cp.ca, pkix.Name{CommonName: name}, hosts...)
}
