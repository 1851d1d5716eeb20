// Package sidecarapi has the annotations by which the controller of OnDemandSidecars
// tells the webhook, and its own successor, which pods get a sidecar.
package sidecarapi

import (
	"time"

	"kubestow.io/kubestow/internal/protocol/record"
)

const (
	keyPrefix = "sidecars.kubestow.io/"
	// AnnotationDecision has the controller's Decision, on an OnDemandSidecar.
	AnnotationDecision = keyPrefix + "decision"
	// AnnotationRollout has a Stamp, on a pod template. The chart's policy names it too.
	AnnotationRollout = keyPrefix + "rollout"
	// AnnotationDryRun lists the sidecars to add to a pod in a dry run, whatever was decided.
	AnnotationDryRun = keyPrefix + "trial"
)

// DecisionCodec is that of AnnotationDecision.
var DecisionCodec = record.Codec[Decision]{Version: 1}

// Decision is what the leading manager tells the webhook of every replica.
type Decision struct {
	Want
	// Approved is the fingerprint of the spec that was tried on the target
	// workloads. Any other spec is not injected, as it may make pods inadmissible.
	Approved string `json:"approved,omitempty"`
	// Except are the workloads whose dry run failed.
	Except []Owner `json:"except,omitempty"`
}

// Want is whether a sidecar should run.
type Want struct {
	Wanted bool `json:"wanted"`
	// IdleSince is when demand for a wanted sidecar was first seen to be zero.
	IdleSince time.Time `json:"idleSince,omitzero"`
}

// Owner names a workload within its namespace.
type Owner struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (o Owner) String() string { return o.Kind + " " + o.Name }
