package rsync

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestOldVersionsAreRefused(t *testing.T) {
	for banner, want := range map[string]moverapi.Reason{
		"rsync  version 2.6.9  protocol version 29":                        moverapi.ReasonRsyncUnusable,
		"openrsync: protocol version 29\nrsync version 2.6.9 compatible\n": moverapi.ReasonRsyncUnusable,
		"rsync  version 3.2.3  protocol version 31":                        moverapi.ReasonRsyncUnusable,
		"rsync  version 3.2.7  protocol version 31":                        "",
		"rsync  version v3.10.0  protocol version 33":                      "",
	} {
		if _, err := parseBanner("rsync", banner); failure.ReasonOf(err) != want {
			t.Errorf("%q gives %v", banner, err)
		}
	}
}

func TestAPeerGivesNoOptions(t *testing.T) {
	for _, text := range []string{"", "L", ".L --copy-links", ".L\n", "x.L"} {
		if args, err := (Options{Abilities: text}).serverArgs(nil); err == nil {
			t.Errorf("%q gives %q", text, args)
		}
	}
}

func TestReport(t *testing.T) {
	for _, c := range []struct {
		status int
		stderr string
		want   moverapi.Reason
	}{
		{24, `file has vanished: "/s/a"`, ""},
		{23, "rsync: [sender] read errors mapping \"/s/a\": No data available (61)\nERROR: a failed verification -- update discarded.", ""},
		{23, "rsync: [sender] read errors mapping \"/s/a\": Input/output error (5)\nfile has vanished: \"/s/b\"", moverapi.ReasonSourceUnreadable},
		{23, `rsync: [sender] send_files failed to open "/s/a: Not a directory (20)": Permission denied (13)`, moverapi.ReasonSourceUnreadable},
		{23, "ERROR: a failed verification -- update discarded.", moverapi.ReasonTransferFailed},
		{23, `rsync: [generator] failed to set times on "/d/.": Operation not permitted (1)`, ""},
		{23, `rsync: [generator] failed to set times on "/d/a": Operation not permitted (1)`, moverapi.ReasonTargetUnwritable},
		{11, `rsync: [receiver] write failed on "/d/a": No space left on device (28)`, moverapi.ReasonNoSpace},
		{12, `file has vanished: "/s/a"`, moverapi.ReasonTransferFailed},
		{23, "", moverapi.ReasonTransferFailed},
	} {
		var o output
		_, _ = fmt.Fprintln(&o, c.stderr)
		if got := o.report(exec.Command("sh", "-c", fmt.Sprint("exit ", c.status)).Run()); got.Reason != c.want {
			t.Errorf("%d with %q gives %+v, want %q", c.status, c.stderr, got, c.want)
		}
	}
}

func TestConfinement(t *testing.T) {
	p, err := Find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if p.Unconfined != nil {
		t.Skipf("NOT TESTED: %v", p.Unconfined)
	}
	source, target, outside := t.TempDir(), t.TempDir(), t.TempDir()
	for _, c := range []struct {
		from, to string
		allowed  bool
	}{{source, target, true}, {source, outside, false}, {outside, target, false}, {target, source, false}} {
		if err := os.WriteFile(c.from+"/file", []byte("text"), 0o644); err != nil {
			t.Fatal(err)
		}
		_ = os.Remove(c.to + "/file")
		proc, err := p.start(p.command(c.from, []string{"file", c.to + "/"}), access{read: source, write: target})
		if err != nil {
			t.Fatal(err)
		}
		<-proc.done
		if _, err := os.Stat(c.to + "/file"); (err == nil) != c.allowed {
			t.Errorf("%+v: rsync gives %v, and the copy %v", c, proc.err, err)
		}
	}
}

func TestAbilitiesIn(t *testing.T) {
	args := []string{"source", "rsync", "--server", "--sender", "-lHtprSe.iLsfxCIvu", "--numeric-ids", ".", "./"}
	if got := abilitiesIn(args); got != ".iLsfxCIvu" {
		t.Errorf("got %q", got)
	}
}
