package pair

import (
	"crypto/x509"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
)

// The sides of a pair, as indexes.
const (
	sender = iota
	receiver
)

var sideNames = [2]string{sender: "sender", receiver: "receiver"}

// This label marks the only Secrets that may be renewed or replaced.
const (
	managedByLabel = "app.kubernetes.io/managed-by"
	managedByPair  = "kubectl-stow"
)

// A pair is two certificates from a CA that can sign no more, as its key is gone.
type pair struct {
	name        string
	serverNames []string
	expires     time.Time
	ca          []byte
	keys        [2]peercert.KeyPair
}

func secretName(name string, side int) string { return name + "-" + sideNames[side] }

func newPair(name string, serverNames []string, validity time.Duration) (*pair, error) {
	p := &pair{name: name, serverNames: serverNames, expires: time.Now().Add(validity)}
	ca, err := peercert.NewAuthority(name, validity)
	if err != nil {
		return nil, err
	}
	p.ca = ca.Cert
	// Neither certificate is good for the other's role.
	for side, request := range [2]peercert.Request{sender: {Client: true}, receiver: {Hosts: serverNames}} {
		request.Subject.CommonName, request.Subject.OrganizationalUnit = sideNames[side], []string{name}
		if p.keys[side], err = ca.Issue(request); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *pair) secret(side int, namespace string) *corev1.Secret {
	s := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: secretName(p.name, side), Labels: map[string]string{managedByLabel: managedByPair}},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{},
	}
	p.install(s, side, p.ca)
	return s
}

func (p *pair) install(s *corev1.Secret, side int, trusted []byte) {
	s.Data[moverapi.KeyTLSCert], s.Data[moverapi.KeyTLSKey], s.Data[moverapi.KeyCA] = p.keys[side].Cert, p.keys[side].Key, trusted
}

// trusts ignores dates, so that an expired pair can be renewed.
func trusts(s, peer *corev1.Secret) bool {
	leaf, err := peercert.ParseCertificate(peer.Data[moverapi.KeyTLSCert])
	return err == nil && slices.ContainsFunc(peercert.ParseBundle(s.Data[moverapi.KeyCA]), func(ca *x509.Certificate) bool {
		return leaf.CheckSignatureFrom(ca) == nil
	})
}

// validAfter returns the certificates in text that have not expired by then.
func validAfter(text []byte, then time.Time) (kept []byte) {
	for _, cert := range peercert.ParseBundle(text) {
		if cert.NotAfter.After(then) {
			kept = append(kept, peercert.EncodeCertificate(cert.Raw)...)
		}
	}
	return kept
}

// serverNamesIn returns none if there is no Secret, or no certificate in it.
func serverNamesIn(s *corev1.Secret) []string {
	if s == nil {
		return nil
	}
	leaf, err := peercert.ParseCertificate(s.Data[moverapi.KeyTLSCert])
	if err != nil {
		return nil
	}
	names := leaf.DNSNames
	for _, ip := range leaf.IPAddresses {
		names = append(names, ip.String())
	}
	return names
}
