package cli

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"kubestow.io/kubestow/internal/cli/internal/clitest"
	"kubestow.io/kubestow/internal/cli/internal/output"
)

// run gives the plugin the API's kubeconfig, and returns all that it wrote.
func run(api *clitest.API, program string, args ...string) (string, int) {
	var out clitest.Transcript
	process := slices.Insert(args, 0, program, "--kubeconfig", api.Kubeconfig)
	status := Run(api.Context(), genericiooptions.IOStreams{Out: &out, ErrOut: &out}, process)
	return out.String(), status
}

func TestVersion(t *testing.T) {
	if got, status := run(clitest.NewAPI(t, nil), "kubectl-stow", "version"); got != "kubectl-stow unknown\n" || status != 0 {
		t.Errorf("got %q and exit status %d", got, status)
	}
}

func TestAnUnknownFlagPointsToTheHelp(t *testing.T) {
	const want = "error: unknown flag: --pol; see kubectl stow nodes --help\n"
	if got, status := run(clitest.NewAPI(t, nil), "kubectl-stow", "nodes", "--pol", "data"); got != want || status != output.StatusError {
		t.Errorf("got %q and exit status %d", got, status)
	}
}

func TestCompletion(t *testing.T) {
	api := clitest.NewAPI(t, nil, clitest.Namespace, clitest.Profile("{}"), clitest.Node("a", "True"), clitest.Node("b", "True"), clitest.Object("Import", "debian", "", ""),
		clitest.Object("Pod", "db-0", "", ""), clitest.Object("Pod", "web", "", ""), clitest.Object("Pod", "db-1", "", ""))
	api.Refuse(http.StatusForbidden, "syncs")
	for typed, want := range map[string]string{
		"explain db":                   "db-0 db-1 :4",
		"explain pod/w":                "pod/web :4",
		"explain web ":                 ":4",
		"explain -n other ":            ":4",
		"explain -n ":                  "shop :4",
		"doctor --context t":           "there :4",
		"doctor --skip api,po":         "api,pods api,policies :4",
		"nodes a ":                     "b :4",
		"nodes -o ":                    "json yaml :4",
		"status ":                      "dataset/ import/ sync/ :6",
		"status imports/":              "imports/debian :4",
		"status sync/":                 ":4",
		"check pod/w":                  "pod/web :4",
		"check --profile ":             "production :4",
		"check --fail-on Mi":           "Mixed :4",
		"pair a --sender-context ":     "here there :4",
		"pair a --receiver-namespace ": "shop :4",
	} {
		out, _ := run(api, "/bin/kubectl_complete-stow", strings.Split(typed, " ")...)
		// The rest is for people, on standard error.
		got, _, _ := strings.Cut(out, "\nCompletion ended")
		if got = strings.ReplaceAll(got, "\n", " "); got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}
