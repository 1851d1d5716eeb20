package fanout

import (
	"bytes"
	"crypto/tls"
	"errors"
	"path/filepath"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// loadTLS gives the settings of both ends, each of which accepts only the key that it has itself.
func loadTLS(dir string) (*tls.Config, error) {
	own, err := tls.LoadX509KeyPair(filepath.Join(dir, moverapi.KeyPeerCert), filepath.Join(dir, moverapi.KeyPeerKey))
	if err != nil {
		return nil, failure.New(moverapi.ReasonInvalidSpec, "the peers' key: %w", err)
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{own},
		SessionTicketsDisabled: true,
		// The handshake proves that the other end has its certificate's key. Pinning
		// that key, and not verifying a chain, keeps addresses and clocks out of it.
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].RawSubjectPublicKeyInfo, own.Leaf.RawSubjectPublicKeyInfo) {
				return errors.New("it does not have this Dataset's key")
			}
			return nil
		},
	}, nil
}
