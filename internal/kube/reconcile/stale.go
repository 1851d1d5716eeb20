package reconcile

import (
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ErrStale ends a pass that found a cache to be behind the API server. It is no
// failure, and is not reported: a watch is about to bring what the pass lacked.
var ErrStale = errors.New("the cache is behind")

// StaleRetry is how soon such a pass is made again, in case no watch asks for it.
const StaleRetry = time.Second

// IsStale reports whether err is ErrStale, or the conflict of a write that was based on an old version.
func IsStale(err error) bool {
	return errors.Is(err, ErrStale) || apierrors.IsConflict(err)
}
