package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/unpack"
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
