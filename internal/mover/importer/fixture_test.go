package importer

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

const mib = 1 << 20

// TestMain hides the developer's credentials and proxies.
func TestMain(m *testing.M) {
	temp, path := os.TempDir(), os.Getenv("PATH")
	os.Clearenv()
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"HF_ENDPOINT": "unset", "TMPDIR": temp, "PATH": path,
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

type fixture struct {
	*testing.T
	origin *origin.Server
	spec   moverapi.ImportSpec
	log    bytes.Buffer
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	server, err := origin.Start(origin.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return &fixture{T: t, origin: server, spec: moverapi.ImportSpec{Dir: t.TempDir(), S3: moverapi.S3Options{Endpoint: server.URL}}}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// serve makes data the source, under a key.
func (f *fixture) serve(key string, data []byte) { f.spec.URL = f.origin.Put(key, origin.Bytes(data)) }

// serveTree makes files the source, as a prefix.
func (f *fixture) serveTree(files map[string]string) {
	for name, data := range files {
		f.origin.Put("set/"+name, origin.Bytes([]byte(data)))
	}
	f.spec.URL = "s3://bucket/set/"
}

// serveBy makes a handler the source, of the object "file".
func (f *fixture) serveBy(handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	f.Cleanup(server.Close)
	f.spec.URL = server.URL + "/file"
}

func (f *fixture) succeed() moverapi.Result {
	f.Helper()
	result := New(f.spec).Run(f.Context(), &f.log)
	if !result.Succeeded {
		f.Fatalf("failed with %s: %s\n%s", result.Reason, result.Message, &f.log)
	}
	return result
}

func (f *fixture) fail(reason moverapi.Reason, fragments ...string) moverapi.Result {
	f.Helper()
	result := New(f.spec).Run(f.Context(), &f.log)
	if result.Reason != reason {
		f.Fatalf("got %+v, want the reason %s\n%s", result, reason, &f.log)
	}
	for _, fragment := range fragments {
		if !strings.Contains(result.Message, fragment) {
			f.Errorf("the message %q lacks %q", result.Message, fragment)
		}
	}
	return result
}

// start runs an import in the background. stop interrupts it, and wait does not.
func (f *fixture) start() (im *Importer, wait, stop func() moverapi.Result) {
	ctx, cancel := context.WithCancel(f.Context())
	im = New(f.spec)
	done := make(chan struct{})
	var result moverapi.Result
	go func() {
		defer close(done)
		result = im.Run(ctx, io.Discard)
	}()
	wait = func() moverapi.Result { <-done; return result }
	stop = func() moverapi.Result { cancel(); return wait() }
	f.Cleanup(func() { stop() })
	return im, wait, stop
}

func (f *fixture) await(what string, condition func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("timed out waiting for %s", what)
		}
	}
}

// saved is the record on the volume now.
func (f *fixture) saved() journal.Record {
	name := filepath.Join(f.spec.Dir, moverapi.StateDir, workPrefix+moverapi.OwnerKey(New(f.spec).owner), journalName)
	file, err := os.Open(name)
	if err != nil {
		return journal.Record{}
	}
	defer func() { _ = file.Close() }()
	j, err := journal.Read(file, 0)
	f.must(err)
	return j.Record
}

// interruptObject leaves a partial copy of the object's first n bytes, with n under a piece.
func (f *fixture) interruptObject(n int64) {
	f.Helper()
	lift := f.origin.Inject(origin.Fault{Stall: true, After: n})
	defer lift()
	_, _, stop := f.start()
	f.await("a saved offset", func() bool { r := f.saved(); return r.Object != nil && r.Object.At.Offset == n })
	if result := stop(); result.Reason != moverapi.ReasonInterrupted {
		f.Fatalf("got %+v, want an interruption", result)
	}
}

// served runs do and returns how many bytes the origin sent meanwhile.
func (f *fixture) served(do func()) int64 {
	before := f.origin.BytesServed()
	do()
	return f.origin.BytesServed() - before
}

// asked runs do and returns how many bytes it asked for in ranges, and which paths
// it asked for whole. Unlike served, it ignores what earlier runs' responses still send.
func (f *fixture) asked(do func()) (ranges int64, whole []string) {
	f.spec.CredentialsDir = f.TempDir()
	f.must(os.WriteFile(filepath.Join(f.spec.CredentialsDir, moverapi.KeyToken), []byte("counted"), 0o600))
	f.must(os.WriteFile(filepath.Join(f.spec.CredentialsDir, moverapi.KeyAccessKeyID), []byte("counted"), 0o600))
	f.must(os.WriteFile(filepath.Join(f.spec.CredentialsDir, moverapi.KeySecretAccessKey), []byte("counted"), 0o600))
	do()
	for _, r := range f.origin.Log() {
		var first, last int64
		if !strings.Contains(r.Header.Get("Authorization"), "counted") || r.URL.Query().Has("list-type") {
			continue
		}
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); err == nil {
			ranges += last - first + 1
		} else {
			whole = append(whole, r.URL.Path)
		}
	}
	slices.Sort(whole)
	return ranges, whole
}

// wantResumedAt completes an interrupted object, and checks that nothing before offset is asked for.
func (f *fixture) wantResumedAt(offset int64) {
	f.Helper()
	f.spec.CredentialsDir = f.TempDir()
	f.must(os.WriteFile(filepath.Join(f.spec.CredentialsDir, moverapi.KeyToken), []byte("resumed"), 0o600))
	f.succeed()
	for _, r := range f.origin.Log() {
		var first int64
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &first)
		if r.Header.Get("Authorization") == "Bearer resumed" && first < offset {
			f.Errorf("resuming at %d asked for the range %q", offset, r.Header.Get("Range"))
		}
	}
}

func (f *fixture) write(name, data string) {
	f.Helper()
	name = filepath.Join(f.spec.Dir, name)
	f.must(os.MkdirAll(filepath.Dir(name), 0o755))
	f.must(os.WriteFile(name, []byte(data), 0o644))
}

// contains checks every file and empty directory ("name/") outside the state directory.
func (f *fixture) contains(want map[string]string) {
	f.Helper()
	brief := func(data string) string {
		if len(data) > 40 {
			return digestOf([]byte(data))
		}
		return data
	}
	got, wanted, volume := map[string]string{}, map[string]string{}, os.DirFS(f.spec.Dir)
	for name, data := range want {
		wanted[name] = brief(data)
	}
	f.must(fs.WalkDir(volume, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case name == moverapi.StateDir:
			return fs.SkipDir
		case d.IsDir():
			entries, err := fs.ReadDir(volume, name)
			if len(entries) == 0 {
				got[name+"/"] = ""
			}
			return err
		}
		data, err := fs.ReadFile(volume, name)
		got[name] = brief(string(data))
		return err
	}))
	if diff := cmp.Diff(wanted, got); diff != "" {
		f.Errorf("the volume's files (-want +got):\n%s", diff)
	}
}

// scratch is the length of all files in work directories, but for the journals.
func (f *fixture) scratch() (total int64) {
	dirs, _ := filepath.Glob(filepath.Join(f.spec.Dir, moverapi.StateDir, workPrefix+"*"))
	for _, dir := range dirs {
		f.must(filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() && info.Name() != journalName {
				total += info.Size()
			}
			return err
		}))
	}
	return total
}

func content(seed uint64, size int64) []byte {
	data := make([]byte, size)
	_, _ = io.ReadFull(origin.Generated(seed, size).Reader(), data)
	return data
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func tarred(files map[string]string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name]))})
		_, _ = io.WriteString(w, files[name])
	}
	_ = w.Close()
	return out.Bytes()
}
