//go:build servers

package servers

import (
	"os"
	"path/filepath"
	"testing"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/hub"
	"kubestow.io/kubestow/test/origin"
)

// The Hub cannot be run, so its own client vouches for the stand-in, and says which files to expect.
func TestHub(t *testing.T) {
	t.Parallel()
	const token = "hf_madeUpToken"
	cdn, err := origin.Start(origin.Options{})
	must(t, err)
	t.Cleanup(cdn.Close)
	h, err := hub.Start(cdn)
	must(t, err)
	h.SetPageSize(3)
	model := map[string]origin.Object{"model-1.safetensors": origin.Generated(1, 9<<20), "model-2.safetensors": origin.Generated(2, 1), "empty": origin.Bytes(nil)}
	for _, name := range []string{".gitattributes", "config.json", "onnx.json", "onnx/a/config.json", "onnx/model.safetensors", "odd/a b+c%20#?.json", "odd/模型", "A.JSON"} {
		model[name] = origin.Bytes([]byte("the content of " + name))
	}
	h.Push("org/model", "main", model)
	h.Restrict("org/model", hub.Access{Token: token})
	h.Push("datasets/org/set", "refs/pr/1", map[string]origin.Object{"train/0.parquet": origin.Generated(3, 2<<20), "README.md": origin.Bytes([]byte("rows"))})
	env := []string{"HF_ENDPOINT=" + h.URL, "HF_TOKEN=" + token, "HF_HUB_DISABLE_TELEMETRY=1", "HF_HUB_DISABLE_UPDATE_CHECK=1"}

	for name, c := range map[string]struct {
		url           string
		theirs, flags []string
	}{
		"a private model": {url: "hf://org/model", theirs: []string{"org/model"}},
		"one file":        {url: "hf://org/model/model-1.safetensors", theirs: []string{"org/model", "model-1.safetensors"}},
		"a pull request":  {url: "hf://datasets/org/set@refs/pr/1/", theirs: []string{"org/set", "--repo-type", "dataset", "--revision", "refs/pr/1"}},
		"patterns": {url: "hf://org/model/", theirs: []string{"org/model"}, flags: []string{
			"--include", "*.json", "--include", "*[!2].safetensors", "--include", "odd???", "--exclude", "onnx/",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			want := t.TempDir()
			args := append(append([]string{"download", "--local-dir", want}, c.theirs...), c.flags...)
			_, err := process.Output(command(t, env, "hf", args...))
			must(t, err)
			must(t, os.RemoveAll(filepath.Join(want, ".cache")))
			if got := (&importRun{url: c.url, flags: c.flags, env: env}).run(t).wantSameAs(want); !moverapi.IsRevision(got.Revision) {
				t.Errorf("got %+v, want a revision", got.Result)
			}
		})
	}
}
