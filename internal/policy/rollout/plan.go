package rollout

import (
	"slices"
	"time"

	"kubestow.io/kubestow/internal/policy/backoff"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// repairBackoff spaces the repairs that follow the first, which is made at once.
var repairBackoff = backoff.Curve{Initial: time.Minute, Max: 24 * time.Hour, Factor: 4}

// forgetAfter is well past the longest such pause.
const forgetAfter = 48 * time.Hour

// Action is what to do with a workload.
type Action int

// The actions.
const (
	// Leave it: its pods are right.
	Leave Action = iota
	// Roll it, by writing the plan's stamp.
	Roll
	// Await the rollout that is under way.
	Await
	// BackOff until the plan's NotBefore: earlier rollouts did not help.
	BackOff
	// GiveUp on it: it would not replace its pods.
	GiveUp
)

// Plan is the decision on one workload.
type Plan struct {
	Action Action
	// Wrong names the sidecars that some pod lacks, has in another revision, or should not have.
	Wrong     []string
	Stamp     sidecarapi.Stamp
	NotBefore time.Time
}

// Decide compares a workload's pods with the sidecars of its namespace. written
// is the last stamp that this process gave it, if any: should some tool keep
// taking the stamp off, that is what keeps the two from rolling it without end.
func Decide(w *Workload, pods []*Pod, sidecars []*injection.Sidecar, written sidecarapi.Stamp, now time.Time) Plan {
	var due []*injection.Sidecar
	var goal []string
	for _, s := range sidecars {
		if s.Injects(w.Owner, w.Labels) {
			due, goal = append(due, s), append(goal, s.Name, s.Revision)
		}
	}
	plan := Plan{Stamp: sidecarapi.Stamp{Goal: injection.Digest(goal), At: now}}
	// The rollout to the current stamp will not replace a pod that has it already.
	missed := false
	for _, pod := range pods {
		for _, name := range wrongIn(pod, w, due, sidecars) {
			missed = missed || pod.Stamp == w.Stamp
			if !slices.Contains(plan.Wrong, name) {
				plan.Wrong = append(plan.Wrong, name)
			}
		}
	}
	slices.Sort(plan.Wrong)

	last := sidecarapi.ParseStamp(w.Stamp)
	stamped := last.Goal == plan.Stamp.Goal
	if written.Goal == plan.Stamp.Goal && (!stamped || written.At.After(last.At)) {
		last = written
	}
	switch {
	case len(plan.Wrong) == 0:
		plan.Action = Leave
	case w.CannotRoll != "":
		plan.Action = GiveUp
	case stamped && !missed:
		plan.Action = Await
	case last.Goal != plan.Stamp.Goal || now.Sub(last.At).Abs() > forgetAfter:
		plan.Action = Roll
	case last.Repairs > 0 && now.Before(last.At.Add(repairBackoff.Delay(int32(last.Repairs)))):
		plan.Action, plan.NotBefore = BackOff, last.At.Add(repairBackoff.Delay(int32(last.Repairs)))
	default:
		plan.Action, plan.Stamp.Repairs = Roll, last.Repairs+1
	}
	return plan
}

// wrongIn names only what replacing the pod would put right. So the template must
// agree with the pod's labels, which its controller or a person may have changed.
func wrongIn(pod *Pod, w *Workload, due, all []*injection.Sidecar) []string {
	var names []string
	for _, s := range due {
		if carried, _ := pod.Sidecar(s.Name); carried.Revision != s.Revision && s.Selects(pod.Labels) {
			names = append(names, s.Name)
		}
	}
	for _, carried := range pod.Sidecars {
		kept := slices.ContainsFunc(all, func(s *injection.Sidecar) bool {
			return s.Name == carried.Name && s.Decision.Wanted && (s.Selector == nil || s.Selects(pod.Labels) || s.Selects(w.Labels))
		})
		if !kept {
			names = append(names, carried.Name)
		}
	}
	return names
}
