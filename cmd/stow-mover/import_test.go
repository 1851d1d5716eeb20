package main

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

func TestEmptyFlagIsRefused(t *testing.T) {
	server := startOrigin(t)
	url, dir := server.Put("file", origin.Bytes([]byte("content"))), t.TempDir()
	for _, flag := range []string{"--checksum", "--expect-digest", "--path", "--device", "--owner", "--s3-endpoint", "--credentials-dir"} {
		start(t, nil, "import", url, dir, flag, "").wantExit(1, flag+" is empty")
	}
	start(t, nil, "sync", dir, t.TempDir(), "--once", "--exclude", "a", "--exclude", "").wantExit(1, "--exclude is empty")
	start(t, nil, "receive", dir, "--client-name=").wantExit(1, "--client-name is empty")
	if n := server.Requests(); n != 0 {
		t.Errorf("made %d requests", n)
	}
}

func TestRunThatIgnoresTheSignalIsLeft(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	result := untilStopped(ctx, time.Millisecond, func() moverapi.Result {
		cancel()
		<-t.Context().Done()
		return moverapi.Result{Succeeded: true}
	})
	if result.Reason != moverapi.ReasonInterrupted {
		t.Errorf("got %+v", result)
	}
}

func TestDeniedImportSaysWhoseTheVolumeIs(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("NOT TESTED: it takes root to run movers as several users")
	}
	url, top := startOrigin(t).Put("file", origin.Bytes([]byte("content"))), t.TempDir()
	must(t, os.Chmod(filepath.Dir(top), 0o755))
	must(t, os.Chmod(top, 0o777))
	volume := func(name string, uid int, mode os.FileMode) string {
		dir := filepath.Join(top, name)
		must(t, os.Mkdir(dir, 0))
		must(t, os.Chmod(dir, mode))
		must(t, os.Chown(dir, uid, uid))
		return dir
	}
	as := func(uid uint32) *syscall.Credential { return &syscall.Credential{Uid: uid, Gid: uid} }
	denied := func(dir, path, advice string) *moverapi.Owners {
		t.Helper()
		spec := moverapi.ImportSpec{URL: url, Dir: dir, Path: path, Init: true, ResultFile: filepath.Join(top, "result")}
		start(t, as(65532), spec.Args()...).wantExit(1, "TargetUnwritable", advice)
		if _, err := os.Lstat(filepath.Join(dir, moverapi.StateDir)); err == nil {
			t.Error("the mover has left state behind")
		}
		text, err := os.ReadFile(spec.ResultFile)
		must(t, err)
		result, err := moverapi.ParseResult(string(text))
		must(t, err)
		return result.Target
	}

	if got := denied(volume("new", 0, 0o755), "", "the volume is empty, so set fsGroup"); !got.Empty() || got.Root != (moverapi.Inode{Mode: 0o755}) {
		t.Errorf("a new volume: got %+v", got)
	}
	private := volume("private", 999, 0o700)
	if got := denied(private, "", "set runAsUser: 999"); got.Empty() || got.Root.UID != 999 {
		t.Errorf("a private volume: got %+v", got)
	}
	start(t, as(999), "import", url, private, "--init").wantExit(0)

	open := volume("open", 0, 0o777)
	volume("open/data", 70, 0o755)
	if got := denied(open, "data/file", "set runAsUser: 70"); got.Dest == nil || got.Dest.UID != 70 {
		t.Errorf("a private directory: got %+v", got)
	}
	// One mover's state does not lock another user's out.
	start(t, as(70), "import", url, open, "--path", "data/file").wantExit(0)
	start(t, as(65532), "import", url, open, "--path", "file").wantExit(0)
}
