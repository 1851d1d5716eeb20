package moverapi

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCRDsAdmitTheSameSchemes(t *testing.T) {
	alternatives := regexp.MustCompile(`\(\?i:([a-z0-9|?]+)\)://`)
	for _, kind := range []string{"imports", "datasets", "profiles"} {
		text, err := os.ReadFile("../../../manifests/chart/templates/crds/kubestow.io_" + kind + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, rule := range alternatives.FindAllStringSubmatch(string(text), -1) {
			got = append(got, strings.Split(strings.Replace(rule[1], "https?", "http|https", 1), "|")...)
		}
		slices.Sort(got)
		if diff := cmp.Diff(slices.Sorted(slices.Values(Schemes())), slices.Compact(got)); diff != "" {
			t.Errorf("the schemes of %s (-mover +CRD):\n%s", kind, diff)
		}
	}
}

func TestSplitHubURL(t *testing.T) {
	for raw, want := range map[string]HubURL{
		"hf://org/model":                             {"models", "org/model", "", ""},
		"HF://models/org/model/":                     {"models", "org/model", "", ""},
		"hf://org/model:v1":                          {"models", "org/model", "v1", ""},
		"hf://org/model@refs/pr/1":                   {"models", "org/model", "refs/pr/1", ""},
		"hf://org/model@refs%2Fpr%2F1/a b%20.bin":    {"models", "org/model", "refs/pr/1", "a b%20.bin"},
		"hf://org/model/a@b/":                        {"models", "org/model", "", "a@b/"},
		"hf://datasets/o/n@refs/convert/parquet/en/": {"datasets", "o/n", "refs/convert/parquet", "en/"},
		"hf://datasets/org/":                         {"datasets", "org", "", ""},
	} {
		if got, ok := SplitHubURL(raw); !ok || got != want {
			t.Errorf("%s: got %+v, want %+v", raw, got, want)
		}
	}
}

func TestSelection(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		want          bool
	}{
		{"*.json", "a/b/c.json", true},
		{"*.json", "a.jsonl", false},
		{"*.JSON", "a.json", false},
		{"config.json", "a/config.json", false},
		{" ./config.json", "config.json", true},
		{"onnx/", "onnx/a/b", true},
		{"onnx", "onnx/a", false},
		{"a?c", "a/c", true},
		{"*-0000[1-3]-*", "m-00002-of", true},
		{"[!a-c]", "b", false},
		{"[^a]", "^", true},
		{"[]]", "]", true},
		{"[!]", "[!]", true},
		{"a[", "a[", true},
		{`a\*(é)+`, `a\x(é)+`, true},
	} {
		included, err := NewSelection([]string{"other", c.pattern}, nil)
		excluded, _ := NewSelection([]string{"*"}, []string{c.pattern})
		if err != nil || included.Selects(c.path) != c.want || excluded.Selects(c.path) == c.want {
			t.Errorf("%q on %q: want %t (%v)", c.pattern, c.path, c.want, err)
		}
	}
}

// FuzzSource covers what users type: a URL, a checksum and a pattern.
func FuzzSource(f *testing.F) {
	for _, seed := range []string{"hf://datasets/o/n@refs/pr/1/a/", "oci://r:1/a:b", "az://a/c", "*.[!a-c]?", "md5:00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, raw := range []string{text, "hf://" + text} {
			hub, onHub := SplitHubURL(raw)
			if name := hub.Repository + "/" + hub.Path; validateURL(raw) == nil && onHub && !fs.ValidPath(strings.TrimSuffix(name, "/")) {
				t.Errorf("%q leaves its repository: %+v", raw, hub)
			}
		}
		if sum, err := ParseChecksum(text); err == nil {
			if again, _ := ParseChecksum(sum.String()); again != sum {
				t.Errorf("%q is %v, and then %v", text, sum, again)
			}
		}
		s, err := NewSelection([]string{text}, nil)
		if literal := !strings.Contains(text, "[") && strings.Trim(strings.TrimSpace(text), "./") == text; err == nil && literal && !s.Selects(text) {
			t.Errorf("%q does not select itself", text)
		}
	})
}
