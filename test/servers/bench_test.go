//go:build servers

package servers

import (
	"testing"

	"kubestow.io/kubestow/test/bench/download"
)

// It times nothing. It shows that each tool of the benchmark gets the model whole.
func TestModelBenchmarkHasWorkingPeers(t *testing.T) {
	t.Chdir("../..")
	rig, err := download.Start(t.TempDir(), download.Distant)
	must(t, err)
	defer rig.Stop()
	model, err := rig.Model(8, 8<<20)
	must(t, err)
	for _, tool := range []download.Tool{download.Mover, download.HubClient, download.Oras} {
		if _, err := rig.Measure(t.Context(), tool, model); err != nil {
			t.Errorf("%s: %v", tool.Name, err)
		}
	}
	_, err = rig.Measure(t.Context(), download.Mover, model.FromRegistry())
	must(t, err)
}
