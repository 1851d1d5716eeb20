package cert

import (
	"bytes"
	"crypto/x509"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

// world runs nextStep on a made-up clock. API servers and replicas lag by as
// much as the delays allow.
type world struct {
	t *testing.T
	state
	names []string
	// served is the last certificate written, which replicas keep if the Secret loses it.
	served []byte
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, state: state{now: time.Unix(1_800_000_000, 0)}, names: []string{"stow-manager.ns.svc"}}
	if steps, took := w.settle(); steps != 2 || took != 0 {
		t.Fatalf("the first certificate took %d steps and %s", steps, took)
	}
	return w
}

func (w *world) trusts(bundle, cert []byte, name string) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	certs, err := certutil.ParseCertsPEM(cert)
	if err == nil {
		_, err = certs[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: w.now})
	}
	return err == nil
}

// settle steps until nothing is due, and fails if any step could fail an admission.
func (w *world) settle() (steps int, took time.Duration) {
	w.t.Helper()
	start := w.now
	var olderBundle, olderCert []byte
	for range 10 {
		next, wait, err := nextStep(w.state, w.names)
		switch {
		case err != nil:
			w.t.Fatal(err)
		case next == nil && wait == time.Hour:
			for _, name := range w.names {
				if !w.trusts(w.published, w.served, name) {
					w.t.Fatalf("the certificate is not good for %s", name)
				}
			}
			return steps, w.now.Sub(start)
		case next == nil:
			w.now, w.stableFor = w.now.Add(wait), w.stableFor+wait
			continue
		}
		if w.stableFor >= trustDelay {
			olderBundle = nil
		}
		if w.stableFor >= retireDelay {
			olderCert = nil
		}
		if !bytes.Equal(next[bundleKey], w.published) {
			olderBundle, w.published = w.published, next[bundleKey]
		}
		if cert := next["tls.crt"]; cert != nil && !bytes.Equal(cert, w.served) {
			olderCert, w.served = w.served, cert
		}
		w.data, w.stableFor = next, 0
		steps++
		for _, bundle := range [][]byte{olderBundle, w.published} {
			for _, cert := range [][]byte{olderCert, w.served} {
				if bundle != nil && cert != nil && !w.trusts(bundle, cert, w.names[0]) {
					w.t.Fatalf("after step %d an API server may distrust a replica", steps)
				}
			}
		}
	}
	w.t.Fatal("the rotation does not end")
	return 0, 0
}

func TestRotationKeepsTrust(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*world)
		steps  int
	}{
		"nothing is due":      {func(w *world) { w.now = w.now.Add(200 * day) }, 0},
		"certificate is due":  {func(w *world) { w.now = w.now.Add(300 * day) }, 1},
		"a name is added":     {func(w *world) { w.names = append(w.names, "localhost") }, 1},
		"key is damaged":      {func(w *world) { w.data["tls.key"] = []byte("x") }, 1},
		"CA's key is removed": {func(w *world) { delete(w.data, caKeyKey) }, 3},
		"Secret is wiped":     {func(w *world) { w.data = nil }, 3},
		"CA is due": {func(w *world) {
			w.now, w.served = w.now.Add(caLifetime-renewBefore-100*day), nil
			w.settle()
			w.now = w.now.Add(101 * day)
		}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.change(w)
			if steps, _ := w.settle(); steps != c.steps {
				t.Errorf("took %d steps, want %d", steps, c.steps)
			}
			if n := bytes.Count(w.published, []byte("BEGIN")); n != 1 {
				t.Errorf("%d CAs stay trusted", n)
			}
		})
	}
}

func TestExpiredCAIsReplacedAtOnce(t *testing.T) {
	w := newWorld(t)
	w.now, w.served, w.published = w.now.Add(2*caLifetime), nil, nil
	delete(w.data, "tls.crt")
	if _, took := w.settle(); took != 0 {
		t.Errorf("waited %s, with nothing left to protect", took)
	}
}
