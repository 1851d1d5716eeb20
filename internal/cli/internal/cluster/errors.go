package cluster

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubestow.io/kubestow/api/v1alpha1"
)

// ErrNotInstalled is the error for a list of one of KubeStow's kinds that is not served.
var ErrNotInstalled = errors.New("KubeStow is not installed in this cluster: the API server does not serve " +
	v1alpha1.GroupVersion.String() + "; install the Helm chart, or check --context")

// A readError is a request, such as "list pods", that failed.
type readError struct {
	request string
	err     error
}

func (e readError) Error() string { return "cannot " + e.request + ": " + e.err.Error() }
func (e readError) Unwrap() error { return e.err }

// WhyUnread is for a command that goes on without what it could not read.
func WhyUnread(err error) string {
	read, ok := errors.AsType[readError](err)
	switch {
	case errors.Is(err, ErrNotInstalled):
		return "the API server does not serve all of KubeStow's kinds"
	case ok && apierrors.IsForbidden(err):
		return "you may not " + read.request
	case ok:
		return read.Error()
	}
	return err.Error()
}

// ExplainAccess adds to a refusal the rights that the command needs.
func ExplainAccess(err error, needs string) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w\n%s", err, needs)
	}
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("you must be logged in to the server: %w", err)
	}
	return err
}
