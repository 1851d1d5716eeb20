package imports

import (
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

const (
	reasonImported         = "Imported"
	reasonSourceNotAllowed = "SourceNotAllowed"
)

func finishedOutcome(im *v1alpha1.Import, c claims.Completion) reconcile.Outcome {
	target := im.Spec.Target
	if path.Clean(c.Path) != path.Clean(target.Path) {
		return reconcile.Stalled("AlreadyImported", "an Import of this name has filled claim %s, with the path %.200q, and never runs again; use another name",
			target.ClaimName, c.Path)
	}
	files := "files"
	if c.Files == 1 {
		files = "file"
	}
	return reconcile.Ready(reasonImported, "filled claim %s with %d %s, %s", target.ClaimName, c.Files, files, size(c.Bytes))
}

// inUse reports whether any pod but the Import's own has the claim, or may get it
// at any moment. One that a scheduling gate holds cannot.
func inUse(im *v1alpha1.Import, users []*mounts.Pod) (reconcile.Outcome, bool) {
	users = slices.DeleteFunc(slices.Clone(users), func(pod *mounts.Pod) bool {
		return pod.Gated || pod.Mover == kind && pod.Name == podPrefix+im.Name
	})
	if len(users) == 0 {
		return reconcile.Outcome{}, false
	}
	who, fix := "pod "+users[0].Name, "the import waits until no other pod uses it"
	if len(users) > 1 {
		who += fmt.Sprintf(" and %d more", len(users)-1)
	} else if users[0].Mover == kind {
		fix = "the Imports of one claim take turns"
	}
	return reconcile.Waiting("ClaimInUse", "claim %s is in use by %s; %s", im.Spec.Target.ClaimName, who, fix), true
}

// running keeps the pods that have surely mounted their claims.
func running(users []*mounts.Pod) []*mounts.Pod {
	return slices.DeleteFunc(users, func(pod *mounts.Pod) bool { return !pod.Running })
}

func startingOutcome(record attempts.Record, pod *corev1.Pod) reconcile.Outcome {
	return reconcile.Waiting("Starting", "attempt %d: pod %s is starting", record.Attempts, pod.Name)
}

func stuckOutcome(state moverpod.State) reconcile.Outcome {
	// The pod's watch tells of the cure. The delay only keeps this from counting as an error.
	outcome := reconcile.Retrying(state.Cause.Reason, "%s", state.Cause.Message).After(10 * time.Minute)
	if state.Cause.Reason == moverpod.ReasonUnschedulable {
		return outcome.After(moverrun.SteerAgain)
	}
	return outcome
}

func leavingOutcome(pod *corev1.Pod, state moverpod.State) reconcile.Outcome {
	if state.Cause.Reason == moverpod.ReasonNodeLost {
		return stuckOutcome(state)
	}
	return reconcile.Waiting("Starting", "the next attempt starts once pod %s of the last is gone", pod.Name)
}

func backoffOutcome(record attempts.Record, plan attempts.Plan) reconcile.Outcome {
	message := fmt.Sprintf("attempt %d failed: %s", record.Attempts, moverpod.Redact(record.Last.Message))
	if m := record.Mismatch; m.Repeated && (plan.RejectVersion != "" || !plan.RetryAt.Before(m.At.Time().Add(attempts.MismatchPause))) {
		message += fmt.Sprintf("; the source gave %s twice, so it is not downloaded again before %s unless it or the spec changes",
			m.Digest, m.At.Time().Add(attempts.MismatchPause).Format(time.RFC3339))
	}
	return reconcile.Retrying(moverpod.KnownReason(record.Last.Reason), "%s", message)
}

func size(bytes int64) string {
	value, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	for ; value >= 1024; value /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %s", value, units[0])
}
