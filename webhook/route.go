package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/webhook/internal/rules"
)

// An answer is a response, and the result and reason by which it is counted.
type answer struct {
	response       admission.Response
	result, reason string
}

// A handler's error fails the call, and so leaves it to the webhook's failure policy.
type handler func(context.Context, admission.Request) (answer, error)

// errUnreadable marks a request that no API server would send.
var errUnreadable = errors.New("reading the AdmissionReview")

func admit(j rules.Judgement) answer {
	if len(j.Warnings) == 0 {
		return answer{admission.Allowed(""), "allowed", "None"}
	}
	return answer{admission.Allowed("").WithWarnings(j.Warnings...), "warned", j.Reason}
}

// decide refuses an object that has violations.
func decide(j rules.Judgement, kind schema.GroupKind, name string) answer {
	if len(j.Violations) == 0 {
		return admit(j)
	}
	refusal := admission.Denied("").WithWarnings(j.Warnings...)
	refusal.Result = &apierrors.NewInvalid(kind, name, j.Violations).ErrStatus
	return answer{refusal, "denied", j.Reason}
}

// bestEffort admits an object that judge fails to judge.
func bestEffort(judge func(context.Context, admission.Request) (rules.Judgement, error)) handler {
	return func(ctx context.Context, request admission.Request) (answer, error) {
		j, err := judge(ctx, request)
		if err != nil {
			return answer{admission.Allowed("").WithWarnings("KubeStow could not check this: " + err.Error()), "error", "LookupFailed"}, nil
		}
		return decide(j, schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}, request.Name), nil
	}
}

func newAdmissionCounter() *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kubestow_admissions_total",
		Help: "Admission requests answered, by webhook, result and the first reason for it.",
	}, []string{"webhook", "result", "reason"})
}

// A route serves one webhook, and counts its answers.
type route struct {
	name    string
	handle  handler
	counter *prometheus.CounterVec
}

// ServeHTTP turns a failure into an HTTP error, and a panic into a dropped call.
// admission.Webhook alone would answer both with a refusal, which the API server
// takes at its word whatever the failure policy.
func (r route) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var a answer
	var err error
	hook := admission.Webhook{RecoverPanic: new(false), Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		a, err = r.handle(ctx, request)
		return a.response
	})}
	review := bufferedResponse{ResponseWriter: w}
	hook.ServeHTTP(&review, request)
	if a.result == "" && err == nil {
		// The handler was not called, and the answer says why.
		err = fmt.Errorf("%w: %s", errUnreadable, &review.body)
	}
	switch {
	case errors.Is(err, errUnreadable):
		a.result, a.reason = "error", "Unreadable"
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		a.result, a.reason = "error", "LookupFailed"
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		// An API server that has hung up reports that itself.
		_, _ = review.body.WriteTo(w)
	}
	r.counter.WithLabelValues(r.name, a.result, a.reason).Inc()
}

type bufferedResponse struct {
	http.ResponseWriter
	body bytes.Buffer
}

func (b *bufferedResponse) Write(p []byte) (int, error) { return b.body.Write(p) }
