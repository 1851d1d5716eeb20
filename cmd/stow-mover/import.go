package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"kubestow.io/kubestow/internal/mover/fanout"
	"kubestow.io/kubestow/internal/mover/importer"
	"kubestow.io/kubestow/internal/mover/progress"
	"kubestow.io/kubestow/internal/mover/status"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/statusapi"
)

func newImportCommand() *cobra.Command {
	var spec moverapi.ImportSpec
	cmd := &cobra.Command{
		Use:   moverapi.ImportCommand + " URL DIR",
		Short: "Download an object or a prefix into a directory",
		Long: `Download an object or a prefix into a directory.

URL is ` + moverapi.SchemesInWords() + `.
In a bucket or on the Hugging Face Hub, a trailing slash means every file under
that prefix. Nothing appears in DIR until it is verified and flushed.
If a run fails or is killed, the same command resumes it.`,
		Example: `  stow-mover import https://images.example/debian.qcow2 disks --unpack auto
  stow-mover import s3://datasets/imagenet/ /data --path imagenet --max-size 150Gi
  stow-mover import hf://Qwen/Qwen3-8B model --include '*.safetensors' --include '*.json'`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec.URL, spec.Dir = args[0], args[1]
			return report(cmd, spec, runImport(cmd, spec))
		},
	}
	spec.AddFlags(cmd.Flags())
	cmd.Flags().SortFlags = false
	return cmd
}

// importRun is an import by itself, or one with peers.
type importRun interface {
	Progress() moverapi.Progress
	Run(ctx context.Context, log io.Writer) moverapi.Result
}

func runImport(cmd *cobra.Command, spec moverapi.ImportSpec) moverapi.Result {
	var im importRun = importer.New(spec)
	if spec.Peers != (moverapi.PeerOptions{}) {
		im = fanout.New(spec)
	}
	if spec.StatusAddress != "" {
		options := status.Options{Address: spec.StatusAddress, ManagerCert: spec.ManagerCert, PodUID: os.Getenv(statusapi.PodUIDVariable)}
		if server, err := status.Start(options, status.Progress(im.Progress)); err != nil {
			cmd.PrintErrln("Not serving progress:", err)
		} else {
			defer server.Close()
		}
	}
	display := progress.Start(cmd.ErrOrStderr(), func() progress.Snapshot {
		p := im.Progress()
		return progress.Snapshot{Phase: string(p.Phase), Bytes: p.BytesDone, TotalBytes: p.BytesTotal, Objects: p.FilesDone, TotalObjects: p.FilesTotal}
	})
	defer display.Stop()
	return untilStopped(cmd.Context(), stopPatience, func() moverapi.Result { return im.Run(cmd.Context(), display) })
}

// stopPatience ends before kubelet's default grace of 30 s, so that a result is still written.
const stopPatience = 20 * time.Second

// untilStopped gives up on a run that outlasts a signal, as in a library or on a
// mount that does not answer. To the volume that is a kill, after which the next run resumes.
func untilStopped(ctx context.Context, patience time.Duration, run func() moverapi.Result) moverapi.Result {
	ended := make(chan moverapi.Result, 1)
	go func() { ended <- run() }()
	select {
	case result := <-ended:
		return result
	case <-ctx.Done():
	}
	select {
	case result := <-ended:
		return result
	case <-time.After(patience):
		return moverapi.Result{Reason: moverapi.ReasonInterrupted, Message: "stopped before the position was saved; the next run resumes from an earlier one"}
	}
}

func report(cmd *cobra.Command, spec moverapi.ImportSpec, result moverapi.Result) error {
	if spec.ResultFile != "" {
		// The exit status still tells the outcome.
		if err := os.WriteFile(spec.ResultFile, result.Encode(), 0o644); err != nil {
			cmd.PrintErrln("Could not write the result:", err)
		}
	}
	if !result.Succeeded {
		return errors.New(string(result.Reason) + ": " + result.Message)
	}
	if spec.MeasureOnly {
		size := "unknown"
		if result.Size > 0 {
			size = fmt.Sprint(result.Size)
		}
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), size)
		return nil
	}
	if spec.ResolveOnly {
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), result.Revision)
		return nil
	}
	verb, files, hint := "Imported", "files", ""
	if result.Files == 1 {
		files = "file"
	}
	if result.AlreadyDone {
		if verb = "Already imported"; spec.Owner == "" && !spec.Init {
			hint = "; --overwrite imports again"
		}
	}
	if result.Revision != "" {
		hint = ", of revision " + result.Revision + hint
	}
	if from := result.Sources; from != (moverapi.Sources{}) {
		hint += fmt.Sprintf("; %d bytes from the origin, %d from peers, %d already on this node", from.Origin, from.Peers, from.Base)
	}
	_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%s %d %s, %d bytes, %s%s\n", verb, result.Files, files, result.Bytes, result.ContentDigest, hint)
	return nil
}
