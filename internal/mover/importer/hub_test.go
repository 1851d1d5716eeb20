package importer

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/hub"
	"kubestow.io/kubestow/test/origin"
)

const hubToken = "hf_madeUpToken"

// hubFixture has a stand-in for the Hub, whose CDN is the fixture's origin.
type hubFixture struct {
	*fixture
	hub *hub.Hub
}

func newHubFixture(t *testing.T, url string) hubFixture {
	f := newFixture(t)
	h, err := hub.Start(f.origin)
	f.must(err)
	f.spec = moverapi.ImportSpec{URL: url, Dir: f.spec.Dir, CredentialsDir: t.TempDir()}
	f.setSecret(moverapi.KeyHubEndpoint, h.URL+"/\n")
	return hubFixture{f, h}
}

func (f *fixture) setSecret(key, value string) {
	f.must(os.WriteFile(filepath.Join(f.spec.CredentialsDir, key), []byte(value), 0o600))
}

func (f hubFixture) push(name, ref string, files map[string]string) string {
	objects := map[string]origin.Object{}
	for path, data := range files {
		objects[path] = origin.Bytes([]byte(data))
	}
	return f.hub.Push(name, ref, objects)
}

func TestHubURLs(t *testing.T) {
	model := map[string]string{
		".gitattributes": "a", "config.json": "{}", "empty": "", "model.safetensors": "weights",
		"onnx-notes.md": "n", "onnx/a b+c#?%20.json": "odd", "onnx/deep/model.safetensors": "other weights",
	}
	for _, c := range []struct {
		url              string
		include, exclude []string
		want             map[string]string
	}{
		{url: "hf://org/model/", want: model},
		{url: " HF://models/org/model@main\n", want: model},
		{url: "hf://org/model@refs/pr/1", want: map[string]string{"proposed": "p"}},
		{url: "hf://org/model@feature%2Fx/", want: map[string]string{"feature": "f"}},
		{url: "hf://datasets/org/model", want: map[string]string{"rows.csv": "1,2"}},
		{url: "hf://org/model/onnx/deep/", want: map[string]string{"model.safetensors": "other weights"}},
		{url: "hf://org/model/model.safetensors", want: map[string]string{"model.safetensors": "weights"}},
		{url: "hf://org/model/onnx/a b+c#?%20.json", want: map[string]string{"a b+c#?%20.json": "odd"}},
		{url: "hf://org/model/empty", want: map[string]string{"empty": ""}},
		{url: "hf://org/model", include: []string{"*.safetensors", "*.json"}, exclude: []string{"onnx/"}, want: map[string]string{"config.json": "{}", "model.safetensors": "weights"}},
	} {
		t.Run(c.url, func(t *testing.T) {
			f := newHubFixture(t, c.url)
			f.hub.SetPageSize(2)
			f.push("org/model", "main", model)
			f.push("org/model", "refs/pr/1", map[string]string{"proposed": "p"})
			f.push("org/model", "feature/x", map[string]string{"feature": "f"})
			f.push("datasets/org/model", "main", map[string]string{"rows.csv": "1,2"})
			f.spec.Include, f.spec.Exclude = c.include, c.exclude
			if got := f.succeed(); !moverapi.IsRevision(got.Revision) {
				t.Errorf("got %+v, want a revision", got)
			}
			f.contains(c.want)
		})
	}
}

func TestHubRefusalsSayWhatToDo(t *testing.T) {
	for _, c := range []struct {
		url, token string
		reason     moverapi.Reason
		advice     string
	}{
		{"hf://org/gated", "", moverapi.ReasonUnauthorized, "accept its terms at http://127.0.0.1"},
		{"hf://org/gated/a.safetensors", "hf_ofAnother", moverapi.ReasonUnauthorized, "wait for approval"},
		{"hf://org/private", "", moverapi.ReasonUnauthorized, "does not exist or is private"},
		{"hf://org/missing", hubToken, moverapi.ReasonNotFound, "does not exist or is private"},
		{"hf://org/private@v9", hubToken, moverapi.ReasonNotFound, "no such branch"},
		{"hf://org/private/folder", hubToken, moverapi.ReasonNotFound, "end a folder with a slash"},
		{"hf://org/private/tree/main/", hubToken, moverapi.ReasonNotFound, "put a revision after @"},
		{"hf://org/private", `"` + hubToken + `"`, moverapi.ReasonUnauthorized, "no quotes"},
	} {
		t.Run(c.url, func(t *testing.T) {
			f := newHubFixture(t, c.url)
			for name, gated := range map[string]bool{"org/gated": true, "org/private": false} {
				f.push(name, "main", map[string]string{"a.safetensors": "a", "folder/b": "b"})
				f.hub.Restrict(name, hub.Access{Token: hubToken, Gated: gated})
			}
			if c.token != "" {
				f.setSecret(moverapi.KeyHubToken, c.token)
			}
			if got := f.fail(c.reason, c.advice); strings.Contains(got.Message+f.log.String(), "hf_") {
				t.Errorf("the token is in %q or %q", got.Message, &f.log)
			}
			f.contains(nil)
		})
	}
}

func TestHubIsAskedOnceForEachFileAndKeepsItsToken(t *testing.T) {
	files := map[string]string{"config.json": "{}", "model.safetensors": string(content(1, 30*mib))}
	for url, most := range map[string]int{"hf://org/model": 2, "hf://org/model/model.safetensors": 2} {
		t.Run(url, func(t *testing.T) {
			f := newHubFixture(t, url)
			f.push("org/model", "main", files)
			f.hub.Restrict("org/model", hub.Access{Token: hubToken})
			f.setSecret(moverapi.KeyHubToken, hubToken+"\n")
			f.hub.Limit(1)
			f.succeed()
			if calls := f.hub.Calls(); calls.Resolve > most || calls.API > 3 {
				t.Errorf("made %+v calls", calls)
			}
			for _, r := range f.origin.Log() {
				if strings.Contains(fmt.Sprint(r), hubToken) {
					t.Fatalf("the CDN got the token: %v", r)
				}
			}
		})
	}
}

func TestBranchIsResolvedOnce(t *testing.T) {
	f := newHubFixture(t, "hf://org/model")
	first := map[string]string{"config.json": "first", "model.safetensors": string(content(1, 5*mib))}
	commit := f.push("org/model", "main", first)
	lift := f.origin.Inject(origin.Fault{Stall: true, After: 70_000})
	im, _, stop := f.start()
	f.await("a saved position", func() bool { r := f.saved(); return r.Prefix != nil && r.Prefix.At.Offset == 70_000 })
	if progress, result := im.Progress(), stop(); progress.Revision != commit || result.Revision != commit {
		t.Errorf("got %+v and %+v, want the revision %s", progress, result, commit)
	}
	lift()

	f.push("org/model", "main", map[string]string{"config.json": "second"})
	for _, run := range []string{"resumed", "repeated", "pinned"} {
		if run == "pinned" {
			f.spec.Dir, f.spec.Revision = t.TempDir(), commit
		}
		if got := f.succeed(); got.Revision != commit {
			t.Errorf("the %s run got %+v, want the revision %s", run, got, commit)
		}
		f.contains(first)
	}
	if !strings.Contains(f.log.String(), "Resuming after 70005 bytes") {
		t.Errorf("it did not resume:\n%s", &f.log)
	}
}

func TestHalfUploadedModelIsNotTakenForWhole(t *testing.T) {
	f := newHubFixture(t, "hf://org/model")
	whole := map[string]string{"1.safetensors": "one", "2.safetensors": "two"}
	f.push("org/model", "main", map[string]string{"README.md": "soon"})
	f.spec.Include, f.spec.Checksum = []string{"*.safetensors"}, manifestDigest(whole)
	f.fail(moverapi.ReasonNotFound, "select no file", "README.md")
	f.push("org/model", "main", map[string]string{"1.safetensors": "one"})
	f.fail(moverapi.ReasonChecksumMismatch, f.spec.Checksum)
	f.contains(nil)
	f.push("org/model", "main", whole)
	f.succeed()
	f.contains(whole)
}

func TestFileThatIsNotWhatTheHubPublishes(t *testing.T) {
	files := map[string]string{"config.json": "{}", "small.safetensors": "small", "large.safetensors": string(content(1, 5*mib))}
	for name, data := range files {
		for _, url := range []string{"hf://org/model/", "hf://org/model/" + name} {
			t.Run(name+" of "+url, func(t *testing.T) {
				f := newHubFixture(t, url)
				commit := f.push("org/model", "main", files)
				f.hub.Damage("org/model", commit, name, origin.Bytes([]byte("X"+data[1:])))
				if got := f.fail(moverapi.ReasonChecksumMismatch, name); got.RulesOutRevision() || got.SourceVersion != "" {
					t.Errorf("%+v blames the revision", got)
				}
				f.contains(nil)
				f.push("org/model", "main", files)
				if got := f.succeed(); got.ContentDigest != manifestDigest(files) && got.ContentDigest != digestOf([]byte(data)) {
					t.Errorf("got %+v", got)
				}
			})
		}
	}
}

func TestHubMirrorThatOnlyListsWholeRepositories(t *testing.T) {
	f := newHubFixture(t, "hf://org/model/onnx/")
	f.hub.SetPageSize(1)
	f.push("org/model", "main", map[string]string{"a": "a", "onnx/b": "b", "onnx/c": "c"})
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/onnx") {
			http.NotFound(w, r)
			return
		}
		f.hub.ServeHTTP(w, r)
	}))
	defer mirror.Close()
	f.setSecret(moverapi.KeyHubEndpoint, mirror.URL)
	f.succeed()
	f.contains(map[string]string{"b": "b", "c": "c"})
}
