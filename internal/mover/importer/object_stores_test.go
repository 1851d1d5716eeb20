package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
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
