package sides

import (
	"crypto/x509"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
)

const (
	// This label marks the only Secrets that may be renewed or replaced.
	managedByLabel = "app.kubernetes.io/managed-by"
	managedByUs    = "kubectl-stow"

	// NameSuffix ends a receiver's default name. It is under a domain that is reserved for private use, and nothing looks it up.
	NameSuffix = ".kubestow.internal"
)

// A Pair is two certificates from a CA that can sign no more, as its key is gone.
type Pair struct {
	Name        string
	ServerNames []string
	// Expires is zero for never.
	Expires time.Time
	CA      []byte
	keys    [2]peercert.KeyPair
}

// SecretName is that of one side of the named pair.
func SecretName(name string, side int) string { return name + "-" + Names[side] }

// NewPair makes one that does not expire if validity is zero. With no server names it has the default one.
func NewPair(name string, serverNames []string, validity time.Duration) (*Pair, error) {
	p := &Pair{Name: name, ServerNames: serverNames}
	if len(serverNames) == 0 {
		p.ServerNames = []string{name + NameSuffix}
	}
	if validity > 0 {
		p.Expires = time.Now().Add(validity)
	}
	ca, err := peercert.NewAuthority(name, validity)
	if err != nil {
		return nil, err
	}
	p.CA = ca.Cert
	// Neither certificate is good for the other's role.
	for side, request := range [2]peercert.Request{Sender: {Client: true}, Receiver: {Hosts: p.ServerNames}} {
		request.Subject.CommonName, request.Subject.OrganizationalUnit = Names[side], []string{name}
		if p.keys[side], err = ca.Issue(request); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Secret is a new one for a side.
func (p *Pair) Secret(side int, namespace string) *corev1.Secret {
	s := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: SecretName(p.Name, side), Labels: map[string]string{managedByLabel: managedByUs}},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{},
	}
	p.Install(s, side, p.CA)
	return s
}

// Install gives a Secret the side's key and certificate, and the CAs to trust.
func (p *Pair) Install(s *corev1.Secret, side int, trusted []byte) {
	s.Data[moverapi.KeyTLSCert], s.Data[moverapi.KeyTLSKey], s.Data[moverapi.KeyCA] = p.keys[side].Cert, p.keys[side].Key, trusted
}

// IsOurs reports whether kubectl stow made a Secret.
func IsOurs(s *corev1.Secret) bool {
	return s.Labels[managedByLabel] == managedByUs && s.Type == corev1.SecretTypeTLS
}

// Trusts ignores dates, so that an expired pair can be renewed.
func Trusts(s, peer *corev1.Secret) bool {
	leaf, err := peercert.ParseCertificate(peer.Data[moverapi.KeyTLSCert])
	return err == nil && slices.ContainsFunc(peercert.ParseBundle(s.Data[moverapi.KeyCA]), func(ca *x509.Certificate) bool {
		return leaf.CheckSignatureFrom(ca) == nil
	})
}

// ServerNamesIn returns none if there is no Secret, or no certificate in it.
func ServerNamesIn(s *corev1.Secret) []string {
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
