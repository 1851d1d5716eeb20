package importer

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const signature = "c2lnbmF0dXJlLW9mLXRoZS1saW5r"

func (f *fixture) sign(query string) {
	f.spec.CredentialsDir = f.TempDir()
	f.must(os.WriteFile(filepath.Join(f.spec.CredentialsDir, moverapi.KeyURL), []byte(f.spec.URL+"?"+query), 0o600))
}

func TestRenewedLinkResumesAndLeavesNoTrace(t *testing.T) {
	f := newFixture(t)
	data := content(1, mib)
	f.serve("file", data)
	f.sign("sig=" + signature + "1")
	f.interruptObject(1000)
	wantNoTrace := func() {
		f.must(filepath.WalkDir(f.spec.Dir, func(name string, d fs.DirEntry, err error) error {
			if text, _ := os.ReadFile(name); bytes.Contains(text, []byte(signature)) || strings.Contains(name, signature) {
				t.Errorf("%s has the signature", name)
			}
			return err
		}))
	}
	wantNoTrace()
	f.sign("sig=" + signature + "2")
	result := f.succeed()
	f.contains(map[string]string{"file": string(data)})
	wantNoTrace()
	if said := f.log.String() + string(result.Encode()); !strings.Contains(said, "Resuming after 1000 bytes") || strings.Contains(said, signature) {
		t.Errorf("the mover said: %s", said)
	}
	if log := f.origin.Log(); log[len(log)-1].URL.RawQuery != "sig="+signature+"2" {
		t.Errorf("the last request was for %s", log[len(log)-1].URL.RawQuery)
	}
}

func TestSignatureThatAServerEchoesIsHidden(t *testing.T) {
	f := newFixture(t)
	f.serveBy(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.URL.Query().Get("sig")+"://elsewhere")
		w.WriteHeader(http.StatusFound)
	})
	const short = "signatureoftwenty123"
	f.sign("sig=" + short)
	if result := f.fail(moverapi.ReasonNetwork, "[redacted]"); strings.Contains(result.Message+f.log.String(), short) {
		t.Errorf("the mover said: %s\n%s", result.Message, &f.log)
	}
}
