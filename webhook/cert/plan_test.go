package cert

import (
	"bytes"
	"crypto/x509"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

// simulation runs nextStep on a made-up clock. API servers and replicas lag by as
// much as the delays allow.
type simulation struct {
	t *testing.T
	state
	names []string
	// served is the last certificate written, which replicas keep if the Secret loses it.
	served []byte
}

func newSimulation(t *testing.T) *simulation {
	t.Helper()
	s := &simulation{t: t, state: state{now: time.Unix(1_800_000_000, 0)}, names: []string{"stow-manager.ns.svc"}}
	if steps, took := s.settle(); steps != 2 || took != 0 {
		t.Fatalf("the first certificate took %d steps and %s", steps, took)
	}
	return s
}

func (s *simulation) trusts(bundle, cert []byte, name string) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	certs, err := certutil.ParseCertsPEM(cert)
	if err == nil {
		_, err = certs[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: s.now})
	}
	return err == nil
}

// settle steps until nothing is due, and fails if any step could fail an admission.
func (s *simulation) settle() (steps int, took time.Duration) {
	s.t.Helper()
	start := s.now
	var olderBundle, olderCert []byte
	for range 10 {
		next, wait, err := nextStep(s.state, s.names)
		switch {
		case err != nil:
			s.t.Fatal(err)
		case next == nil && wait == time.Hour:
			for _, name := range s.names {
				if !s.trusts(s.published, s.served, name) {
					s.t.Fatalf("the certificate is not good for %s", name)
				}
			}
			return steps, s.now.Sub(start)
		case next == nil:
			s.now, s.stableFor = s.now.Add(wait), s.stableFor+wait
			continue
		}
		if s.stableFor >= trustDelay {
			olderBundle = nil
		}
		if s.stableFor >= retireDelay {
			olderCert = nil
		}
		if !bytes.Equal(next[bundleKey], s.published) {
			olderBundle, s.published = s.published, next[bundleKey]
		}
		if cert := next["tls.crt"]; cert != nil && !bytes.Equal(cert, s.served) {
			olderCert, s.served = s.served, cert
		}
		s.data, s.stableFor = next, 0
		steps++
		for _, bundle := range [][]byte{olderBundle, s.published} {
			for _, cert := range [][]byte{olderCert, s.served} {
				if bundle != nil && cert != nil && !s.trusts(bundle, cert, s.names[0]) {
					s.t.Fatalf("after step %d an API server may distrust a replica", steps)
				}
			}
		}
	}
	s.t.Fatal("the rotation does not end")
	return 0, 0
}

func TestRotationKeepsTrust(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*simulation)
		steps  int
	}{
		"nothing is due":      {func(s *simulation) { s.now = s.now.Add(200 * day) }, 0},
		"certificate is due":  {func(s *simulation) { s.now = s.now.Add(300 * day) }, 1},
		"a name is added":     {func(s *simulation) { s.names = append(s.names, "localhost") }, 1},
		"key is damaged":      {func(s *simulation) { s.data["tls.key"] = []byte("x") }, 1},
		"CA's key is removed": {func(s *simulation) { delete(s.data, caKeyKey) }, 3},
		"Secret is wiped":     {func(s *simulation) { s.data = nil }, 3},
		"CA is due": {func(s *simulation) {
			s.now, s.served = s.now.Add(caLifetime-renewBefore-100*day), nil
			s.settle()
			s.now = s.now.Add(101 * day)
		}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSimulation(t)
			c.change(s)
			if steps, _ := s.settle(); steps != c.steps {
				t.Errorf("took %d steps, want %d", steps, c.steps)
			}
			if n := bytes.Count(s.published, []byte("BEGIN")); n != 1 {
				t.Errorf("%d CAs stay trusted", n)
			}
		})
	}
}

func TestExpiredCAIsReplacedAtOnce(t *testing.T) {
	s := newSimulation(t)
	s.now, s.served, s.published = s.now.Add(2*caLifetime), nil, nil
	delete(s.data, "tls.crt")
	if _, took := s.settle(); took != 0 {
		t.Errorf("waited %s, with nothing left to protect", took)
	}
}
