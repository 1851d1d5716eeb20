package webhook

import (
	"context"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// adviser is a webhook that only warns. It admits a request even when it fails,
// since failurePolicy Ignore covers only a call that gets no answer.
type adviser struct {
	name    string
	counter admissionCounter
	advise  func(context.Context, *admission.Request) ([]string, reason, error)
}

// Handle implements admission.Handler.
func (a *adviser) Handle(ctx context.Context, request admission.Request) admission.Response {
	warnings, why, err := a.advise(ctx, &request)
	switch {
	case err != nil:
		a.counter.count(a.name, resultError, reasonLookupFailed)
		warnings = []string{"KubeStow could not check this: " + err.Error()}
	case len(warnings) > 0:
		a.counter.count(a.name, resultWarned, why)
	default:
		a.counter.count(a.name, resultAllowed, reasonNone)
	}
	return admission.Allowed("").WithWarnings(warnings...)
}

// webhook turns a panic into a dropped call, which is admitted, and not into a refusal.
func (a *adviser) webhook() http.Handler {
	return &admission.Webhook{Handler: a, RecoverPanic: new(false)}
}
