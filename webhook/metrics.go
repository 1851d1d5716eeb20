package webhook

import "github.com/prometheus/client_golang/prometheus"

// result is what became of one admission request.
type result string

const (
	resultPatched result = "patched"
	resultAllowed result = "allowed"
	resultWarned  result = "warned"
	resultDenied  result = "denied"
	resultError   result = "error"
)

// reason names the rule behind a result.
type reason string

const (
	reasonNone             reason = "None"
	reasonLookupFailed     reason = "LookupFailed"
	reasonSourceNotAllowed reason = "SourceNotAllowed"
)

type admissionCounter struct{ *prometheus.CounterVec }

func newAdmissionCounter() admissionCounter {
	return admissionCounter{prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kubestow_admissions_total",
		Help: "Admission requests answered, by webhook, result and the first reason for it.",
	}, []string{"webhook", "result", "reason"})}
}

func (c admissionCounter) count(webhook string, result result, reason reason) {
	c.WithLabelValues(webhook, string(result), string(reason)).Inc()
}
