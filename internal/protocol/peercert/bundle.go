package peercert

import (
	"crypto/x509"
	"encoding/pem"
)

// ParseBundle returns the certificates in PEM text. It skips what it cannot read, as a TLS peer does.
func ParseBundle(text []byte) (certs []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil {
			certs = append(certs, cert)
		}
	}
	return certs
}
