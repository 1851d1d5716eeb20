// Package peercert makes and parses the keys and certificates with which
// KubeStow's parts know each other. Keys are ECDSA P-256. It imports only the
// standard library, so that the mover can use it.
package peercert

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	certificateBlock = "CERTIFICATE"
	// clockSkew is how far a certificate is backdated, for peers whose clocks are behind.
	clockSkew = time.Hour
)

// never is RFC 5280's date for a certificate that does not expire.
var never = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)

// KeyPair is a certificate and its key, in PEM.
type KeyPair struct {
	Cert, Key []byte
}

// TLS parses the pair, and checks that the key is the certificate's.
func (k KeyPair) TLS() (tls.Certificate, error) {
	return tls.X509KeyPair(k.Cert, k.Key)
}

// Request describes a certificate to make.
type Request struct {
	Subject pkix.Name
	// Hosts are the DNS names and IP addresses that it may serve. With none, it is no server's.
	Hosts []string
	// Client lets it identify a client.
	Client bool
	// Lifetime is how long it is valid from now. Zero is for as long as its issuer, or forever.
	Lifetime time.Duration
}

func (r Request) template() *x509.Certificate {
	now := time.Now()
	template := &x509.Certificate{
		Subject: r.Subject, NotBefore: now.Add(-clockSkew), NotAfter: never,
		KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true,
	}
	if r.Lifetime != 0 {
		template.NotAfter = now.Add(r.Lifetime)
	}
	if r.Client {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	if len(r.Hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	for _, host := range r.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// SelfSigned makes a new key, and a certificate that can sign no other.
func SelfSigned(r Request) (KeyPair, error) {
	return create(r.template(), nil)
}

// Authority is a CA.
type Authority struct {
	// KeyPair is the CA's own. Peers trust its Cert.
	KeyPair
	parsed tls.Certificate
}

// NewAuthority makes a CA that signs only leaves. With a lifetime of zero, it does not expire.
func NewAuthority(name string, lifetime time.Duration) (*Authority, error) {
	template := Request{Subject: pkix.Name{CommonName: name}, Lifetime: lifetime}.template()
	template.IsCA, template.MaxPathLenZero = true, true
	template.KeyUsage |= x509.KeyUsageCertSign
	pair, err := create(template, nil)
	if err != nil {
		return nil, err
	}
	parsed, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	return &Authority{KeyPair: pair, parsed: parsed}, nil
}

// Issue makes a new key and signs its certificate, which ends no later than the CA's.
func (a *Authority) Issue(r Request) (KeyPair, error) {
	template := r.template()
	if template.NotAfter.After(a.parsed.Leaf.NotAfter) {
		template.NotAfter = a.parsed.Leaf.NotAfter
	}
	return create(template, &a.parsed)
}

// Pool trusts this CA alone.
func (a *Authority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.parsed.Leaf)
	return pool
}

// create has the new key sign its own certificate if issuer is nil.
func create(template *x509.Certificate, issuer *tls.Certificate) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, fmt.Errorf("making a key: %w", err)
	}
	parent, signer := template, crypto.PrivateKey(key)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return KeyPair{}, fmt.Errorf("making a certificate for %s: %w", template.Subject, err)
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return KeyPair{}, fmt.Errorf("encoding a key: %w", err)
	}
	return KeyPair{
		Cert: EncodeCertificate(certDER),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, nil
}

// EncodeCertificate turns DER into PEM.
func EncodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: der})
}

// ParseCertificate reads the certificate that a PEM text starts with.
func ParseCertificate(text []byte) (*x509.Certificate, error) {
	block, _ := pem.Decode(text)
	if block == nil || block.Type != certificateBlock {
		return nil, errors.New("expected a certificate in PEM, starting with -----BEGIN CERTIFICATE-----")
	}
	return x509.ParseCertificate(block.Bytes)
}
