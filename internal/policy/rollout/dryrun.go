package rollout

import (
	"time"

	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// A dry run is repeated, as policies and quotas that are not watched may change.
const (
	repeatPassed  = 5 * time.Minute
	repeatRefused = 30 * time.Second
	// RepeatInconclusive follows one that proves nothing.
	RepeatInconclusive = 5 * time.Second
)

// maxExceptions bounds a decision's size. Past it, no workload gets the sidecar.
const maxExceptions = 200

// DryRun is what came of creating a workload's next pod in one. That meets validation,
// Pod Security, quotas and every webhook, ours too, as a real pod would.
type DryRun struct {
	// Inputs is a digest of all that is known to bear on it.
	Inputs string
	At     time.Time
	// Failures are by the name of the sidecar.
	Failures map[string]Failure
}

// Failure is why a pod with a sidecar was not admitted.
type Failure struct {
	Cause string
	// Refused means that the sidecar cannot be in that pod. Otherwise the dry run proves nothing.
	Refused bool
}

// Expires returns when to repeat it.
func (d DryRun) Expires() time.Time {
	life := repeatPassed
	for _, f := range d.Failures {
		if life = min(life, repeatRefused); !f.Refused {
			life = RepeatInconclusive
		}
	}
	return d.At.Add(life)
}

// Approve decides which workloads get a sidecar, from the dry run of each. It also
// returns those that do not. enabled is whether the namespace lets sidecars in.
func Approve(s *injection.Sidecar, workloads []*Workload, dryRuns map[*Workload]DryRun, enabled bool) (next sidecarapi.Decision, excepted []*Workload) {
	next.Want = s.Decision.Want
	for _, w := range workloads {
		// A dry run that proves nothing leaves things as they were.
		if f, failed := dryRuns[w].Failures[s.Name]; failed && (f.Refused || !s.Injects(w.Owner, w.Labels)) {
			next.Except, excepted = append(next.Except, w.Owner), append(excepted, w)
		}
	}
	if len(excepted) > maxExceptions {
		next.Except = nil
	} else if next.Wanted && enabled {
		next.Approved = s.Fingerprint
	}
	return next, excepted
}
