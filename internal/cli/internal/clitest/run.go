package clitest

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"kubestow.io/kubestow/internal/cli/internal/output"
)

// A Command is the NewCommand of a command's package.
type Command func(*genericclioptions.ConfigFlags) *cobra.Command

// Execute runs a command, whose name is the first of args. The kubeconfig is never the user's.
func Execute(ctx context.Context, command Command, streams genericiooptions.IOStreams, kubeconfig string, args ...string) error {
	root := &cobra.Command{SilenceUsage: true, SilenceErrors: true}
	kube := genericclioptions.NewConfigFlags(true)
	kube.AddFlags(root.PersistentFlags())
	root.AddCommand(command(kube))
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetArgs(slices.Concat(args, []string{"--kubeconfig", kubeconfig}))
	return root.ExecuteContext(ctx)
}

// Execute returns the exit status.
func (api *API) Execute(ctx context.Context, out *Transcript, args ...string) int {
	return output.Report(out, Execute(ctx, api.command, genericiooptions.IOStreams{Out: out, ErrOut: out}, api.Kubeconfig, args...))
}

// Transcript is what a command has written to both streams.
type Transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *Transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (api *API) Stow(args string) (string, int) {
	var out Transcript
	status := api.Execute(api.Context(), &out, strings.Fields(args)...)
	return out.String(), status
}

// Want compares all that a command writes, less a leading newline of want, and its exit status.
func (api *API) Want(args string, status int, want string) {
	api.Helper()
	got, gotStatus := api.Stow(args)
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" || gotStatus != status {
		api.Errorf("%s: exit status %d, want %d; (-want +got):\n%s", args, gotStatus, status, diff)
	}
}

// WantJSON compares without regard to layout.
func (api *API) WantJSON(args, want string) {
	api.Helper()
	text, _ := api.Stow(args + " -o json")
	var got, wanted any
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&got); err != nil {
		api.Fatalf("%s: %v in %s", args, err, text)
	}
	if err := json.Unmarshal([]byte(want), &wanted); err != nil {
		api.Fatal(err)
	}
	if diff := cmp.Diff(wanted, got); diff != "" {
		api.Errorf("%s (-want +got):\n%s", args, diff)
	}
}
