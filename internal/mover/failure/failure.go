// Package failure ties an error to the reason that the mover reports for it.
package failure

import (
	"errors"
	"fmt"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

type reasoned struct {
	reason moverapi.Reason
	error
}

func (r reasoned) Unwrap() error { return r.error }

// New is fmt.Errorf with a reason.
func New(reason moverapi.Reason, format string, args ...any) error {
	return reasoned{reason, fmt.Errorf(format, args...)}
}

// ReasonOf returns the outermost reason in err, or "" if it has none.
func ReasonOf(err error) moverapi.Reason {
	var r reasoned
	errors.As(err, &r)
	return r.reason
}
