package exclude

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// If the two disagreed, a file that rsync leaves alone could be deleted.
func TestAgreesWithRsync(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{"", "a", "b", "a/a", "a/b", "b/a", "a/b/a"} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"ab", "c", "*", "]", "-", "a.b", "é"} {
			if err := os.WriteFile(filepath.Join(root, dir, name), nil, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	patterns := []string{"a", "a/", "/a", "a/b", "/a/b/", "**/a", "a/**", "/**/c", "b/**/c", "**", "a**c", "*/c", "[]]", "[a-]", "[!a-b]", "[a", `\*`, `*\`, "??", "!"}
	parts := []string{"a", "b", "c", "/", "/", "*", "**", "?", "[a-c]", "[^a]", `\*`, "."}
	for random := rand.New(rand.NewPCG(1, 2)); len(patterns) < 80; {
		var pattern string
		for range 1 + random.IntN(5) {
			pattern += parts[random.IntN(len(parts))]
		}
		if moverapi.ValidateExcludes([]string{pattern}) == nil {
			patterns = append(patterns, pattern)
		}
	}
	for _, pattern := range patterns {
		cmd := exec.Command("rsync", "-rn8", "--out-format=%n", "--filter=- "+pattern, root+"/", filepath.Join(root, "absent"))
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", cmd, err)
		}
		var want, got []string
		for line := range strings.Lines(string(out)) {
			if name := strings.TrimRight(line, "/\n"); name != "." && !strings.HasPrefix(name, "created ") {
				want = append(want, name)
			}
		}
		set := New([]string{pattern})
		_ = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case path == ".":
			case !set.Match(path, entry.IsDir()):
				got = append(got, path)
			case entry.IsDir():
				return fs.SkipDir
			}
			return err
		})
		slices.Sort(want)
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-rsync +ours):\n%s", pattern, diff)
		}
	}
}
