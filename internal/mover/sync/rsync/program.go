// Package rsync runs the two ends of a transfer. The receiver is the client, which
// pulls, so its options decide what happens to the target:
//
//	receiver  rsync OPTIONS --rsh='stow-mover rsync-shell' --temp-dir=… --partial-dir=… source:./ ./
//	sender    rsync --server --sender -eABILITIES OPTIONS . ./
//
// Each side builds its own command line, and takes only Options from the other. The
// client's cannot delete a tree. Where the kernel has Landlock, each end is also
// confined to its volume, the server's read-only.
//
// rsync sleeps for 20 ms or so as it ends, which a pass waits out to learn its exit
// status. On SIGTERM it sleeps for 400 ms, so only a client that is cut off gets
// that, to put its partial file away.
package rsync

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// oldest checks a sender's file list against its own excludes, as 3.2.5 began to, and does so correctly for --files-from.
var oldest = []int{3, 2, 7}

const howToInstall = "install rsync 3.2.7 or later and put it first in PATH (on macOS: brew install rsync)"

// Program is the installed rsync.
type Program struct {
	path         string
	Xattrs, ACLs bool
	// Unconfined says why the kernel cannot keep it inside a volume. It is nil if it can.
	Unconfined error
}

// Find looks in PATH.
func Find(ctx context.Context) (*Program, error) {
	path, err := exec.LookPath("rsync")
	if err == nil {
		path, err = filepath.Abs(path)
	}
	var banner []byte
	if err == nil {
		banner, err = exec.CommandContext(ctx, path, "--version").Output()
	}
	if err != nil {
		return nil, failure.New(moverapi.ReasonRsyncUnusable, "cannot run rsync: %w; %s", err, howToInstall)
	}
	p, err := parseBanner(path, string(banner))
	if err != nil {
		return nil, err
	}
	probe, err := p.start(p.command("/", []string{"--version"}), access{})
	if err == nil {
		<-probe.done
		err = probe.err
	}
	p.Unconfined = err
	return p, nil
}

var versionLine = regexp.MustCompile(`^rsync +version v?(\d+)\.(\d+)\.(\d+)`)

func parseBanner(path, banner string) (*Program, error) {
	var version []int
	if match := versionLine.FindStringSubmatch(banner); match != nil {
		for _, digits := range match[1:] {
			n, _ := strconv.Atoi(digits)
			version = append(version, n)
		}
	}
	if slices.Compare(version, oldest) < 0 {
		first, _, _ := strings.Cut(banner, "\n")
		return nil, failure.New(moverapi.ReasonRsyncUnusable, "%s is too old (%.80q); %s", path, first, howToInstall)
	}
	has := func(feature string) bool {
		return strings.Contains(banner, " "+feature+",") && !strings.Contains(banner, "no "+feature)
	}
	return &Program{path: path, Xattrs: has("xattrs"), ACLs: has("ACLs")}, nil
}
