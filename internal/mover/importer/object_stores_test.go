package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

func TestFolderMarkersWithoutASlash(t *testing.T) {
	f := newFixture(t)
	want := map[string]string{"a/one": "1", "a.txt": "", "b/two": "2", "empty": ""}
	// These put b and its files on different pages of the listing.
	for i := range 1000 {
		want[fmt.Sprintf("b-%d", i)] = ""
	}
	f.serveTree(want)
	f.serveTree(map[string]string{"a": "", "b": ""})
	f.succeed()
	f.contains(want)
}

func TestPrefixFromAStoreThatIgnoresRanges(t *testing.T) {
	f := newFixture(t)
	want := map[string]string{"large": string(large()), "small": "1"}
	f.serveTree(want)
	f.origin.Inject(origin.Fault{IgnoreRange: true})
	f.succeed()
	f.contains(want)
}

func TestGoogleObjectsThatAreStoredCompressed(t *testing.T) {
	want := map[string]string{"large": strings.Repeat("row\n", 2*mib), "mislabelled": "plain", "small": "a,b\n"}
	stored := map[string][]byte{"large": gzipped([]byte(want["large"])), "mislabelled": []byte("plain"), "small": gzipped([]byte(want["small"]))}
	fixtureFor := func(url string) *fixture {
		return &fixture{T: t, spec: moverapi.ImportSpec{URL: url, Dir: t.TempDir()}}
	}
	f := fixtureFor("gs://bucket/")
	t.Setenv("STORAGE_EMULATOR_HOST", f.host(func(w http.ResponseWriter, r *http.Request) {
		if _, name, ok := strings.Cut(r.URL.Path, "/o/"); ok {
			w.Header().Set("X-Goog-Generation", "1")
			w.Header().Set("Content-Encoding", "gzip")
			static("v1", stored[name])(w, r)
			return
		}
		var items []map[string]string
		for _, name := range slices.Sorted(maps.Keys(stored)) {
			items = append(items, map[string]string{"name": name, "size": fmt.Sprint(len(stored[name])), "generation": "1", "contentEncoding": "gzip"})
		}
		_ = json.NewEncoder(w).Encode(map[string][]map[string]string{"items": items})
	}))
	f.succeed()
	f.contains(want)

	f = fixtureFor("gs://bucket/large")
	f.succeed()
	f.contains(map[string]string{"large": want["large"]})
}

func TestObjectsAreCheckedAgainstGoogle(t *testing.T) {
	// This is CRC-32C's published check value.
	const check, crc = "123456789", "4waSgw=="
	for _, url := range []string{"gs://bucket/set/", "gs://bucket/set/file"} {
		t.Run(url, func(t *testing.T) {
			f := &fixture{T: t, spec: moverapi.ImportSpec{URL: url, Dir: t.TempDir()}}
			var data atomic.Pointer[string]
			t.Setenv("STORAGE_EMULATOR_HOST", f.host(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "/o") {
					_, _ = fmt.Fprintf(w, `{"items": [{"name": "set/file", "size": "%d", "generation": "1", "crc32c": %q}]}`, len(check), crc)
					return
				}
				w.Header().Set("X-Goog-Generation", "1")
				// A prefix has to go by its listing.
				if !strings.HasSuffix(url, "/") {
					w.Header().Set("X-Goog-Hash", "crc32c="+crc)
				}
				static("v1", []byte(*data.Load()))(w, r)
			}))
			data.Store(new("X" + check[1:]))
			f.fail(moverapi.ReasonChecksumMismatch, "set/file", "crc32c:e3069283")
			f.contains(nil)
			data.Store(new(check))
			f.succeed()
			f.contains(map[string]string{"file": check})
		})
	}
}
