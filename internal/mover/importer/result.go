package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/unpack"
	"kubestow.io/kubestow/internal/mover/owners"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// explain gives any error a reason. Those of the source bring their own, so a
// bare system error is the target's.
func explain(ctx context.Context, err error, spec moverapi.ImportSpec) (moverapi.Reason, string) {
	target := cmp.Or(spec.Device, spec.Dir)
	_, isPath := errors.AsType[*fs.PathError](err)
	_, isErrno := errors.AsType[syscall.Errno](err)
	switch reason := failure.ReasonOf(err); {
	case ctx.Err() != nil:
		return moverapi.ReasonInterrupted, "stopped before the end; the next run resumes"
	case reason != "":
		return reason, err.Error()
	case errors.Is(err, unpack.ErrTooLarge):
		return moverapi.ReasonTooLarge, err.Error()
	case errors.Is(err, unpack.ErrBadArchive), errors.Is(err, unpack.ErrUnsupported):
		return moverapi.ReasonBadArchive, err.Error()
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return moverapi.ReasonNoSpace, fmt.Sprintf("%s has no room: %v; the next run resumes", target, err)
	case isPath, isErrno:
		return moverapi.ReasonTargetUnwritable, fmt.Sprintf("cannot write %s as uid %d, gid %d: %v", target, os.Geteuid(), os.Getegid(), err)
	default:
		return moverapi.ReasonInternal, err.Error()
	}
}

// describeDenial says whose the volume is: as facts, from which a controller
// chooses the next identity, and in words.
func (im *Importer) describeDenial(ctx context.Context, err error) (*moverapi.Owners, string) {
	if !errors.Is(err, fs.ErrPermission) || im.spec.Device != "" {
		return nil, ""
	}
	found := owners.SurveyImport(ctx, im.spec.Dir, path.Join(im.spec.Path))
	if found == nil {
		return nil, ""
	}
	name, inode := wholeDir, found.Root
	if closed, ok := errors.AsType[closedDir](err); ok && closed.name != wholeDir {
		name, inode = closed.name, closed.inode
		if name == moverapi.StateDir || path.Dir(name) == moverapi.StateDir {
			found.State = &inode
		} else {
			found.Dest = &inode
		}
	}
	text := fmt.Sprintf("; %s belongs to uid %d, gid %d, and has mode %04o", filepath.Join(im.spec.Dir, name), inode.UID, inode.GID, inode.Mode)
	switch {
	case !im.spec.Init || int(inode.UID) == os.Geteuid():
	case inode.UID != 0:
		text += fmt.Sprintf("; set runAsUser: %d in the pod's securityContext", inode.UID)
	case found.Empty():
		text += "; the volume is empty, so set fsGroup in the pod's securityContext"
	default:
		text += "; set fsGroup in the pod's securityContext, which also gives that group the files that the volume already contains"
	}
	return found, text
}

// otherPath is where a finished owner's output went, if that cannot be where spec
// asks for it. With no path, a file is recorded under its own name.
func otherPath(marker moverapi.Marker, spec moverapi.ImportSpec) string {
	want := path.Clean(spec.Path)
	if spec.Owner == "" || marker.Path == want || want == wholeDir && !strings.Contains(marker.Path, "/") {
		return ""
	}
	// Escaped, a whole path may not fit a result.
	if len(marker.Path) > maxNameBytes {
		return strings.ToValidUTF8(marker.Path[:maxNameBytes], "") + "…"
	}
	return marker.Path
}
