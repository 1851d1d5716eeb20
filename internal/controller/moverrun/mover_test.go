package moverrun

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/backoff"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/retry"
	"kubestow.io/kubestow/internal/protocol/attempts"
)

var now = time.Unix(1e9, 0)

// running is a mover in its third attempt, of work that began a day ago.
func running() *Mover {
	m := &Mover{
		Attempts: Attempts{Count: &attempts.Count{Generation: 1, Since: attempts.At(now.Add(-24 * time.Hour)), Attempts: 3, Open: true}, Now: now},
		PodName:  "mover", Claim: &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data", UID: "data"}},
		Digests: Digests{"spec", "settings"}, Identity: &moverpod.Identity{},
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: m.PodName, Labels: map[string]string{}, Annotations: map[string]string{}}}
	m.Stamp(pod)
	m.Pod = &Pod{Pod: pod, State: moverpod.State{Phase: moverpod.Running}, Attempt: 3}
	return m
}

type change = func(*Mover)

func in(phase moverpod.Phase, reason string) change {
	return func(m *Mover) {
		m.Pod.State = moverpod.State{Phase: phase, Cause: attempts.Failure{Reason: reason, Message: "why"}, Started: now.Add(-time.Minute), Finished: now}
		if phase == moverpod.Failed {
			m.Pod.Status.Phase = corev1.PodFailed
		}
	}
}

func failedBefore(times int32, ago time.Duration) change {
	return func(m *Mover) {
		m.Count.Failures, m.Count.FailedAt, m.Count.Last.Reason = times, attempts.At(now.Add(-ago)), "NotFound"
	}
}

func deadline(d time.Duration) change { return func(m *Mover) { m.Policy.Deadline = d } }
func limit(n int32) change            { return func(m *Mover) { m.Policy.Limit = &n } }
func noPod(m *Mover)                  { m.Pod = nil }
func closed(m *Mover)                 { m.Count.Open = false }
func recordLost(m *Mover)             { m.Count.Attempts, m.Count.Open = 0, false }
func newSpec(m *Mover)                { m.Digests.Spec = "new" }
func newSettings(m *Mover)            { m.Digests.Settings = "new" }
func newClaim(m *Mover)               { m.Claim.UID = "new" }
func claimDeleting(m *Mover)          { m.Claim.DeletionTimestamp = &metav1.Time{} }
func endless(m *Mover)                { m.Endless = true }
func ranLong(m *Mover)                { m.Pod.State.Started = now.Add(-healthySpell) }
func earlierOwner(m *Mover)           { m.Pod.Attempt = 0 }

// result is all that a pass decides.
type result struct {
	Reason        string
	Delete, Start bool
	Open          bool
	Failures      int32
	Backoff       time.Duration
}

// decide goes through a pass as a controller does.
func decide(m *Mover, verdict Verdict, replace bool) (result, reconcile.Outcome) {
	m.Settle(func(*Pod) Verdict { return verdict })
	outcome, givenUp := m.GivenUp()
	if givenUp {
		m.Halt(outcome)
	} else {
		outcome = m.Advance(replace)
	}
	return result{outcome.Reason, m.Delete, m.Start, m.Count.Open, m.Count.Failures, max(m.RetryAt.Sub(now), 0)}, outcome
}

func TestLifecycle(t *testing.T) {
	const first = backoff.DefaultInitial
	fails, succeeds := in(moverpod.Failed, "Network"), in(moverpod.Succeeded, "")
	noImage, lost := in(moverpod.Stuck, moverpod.ReasonImagePull), in(moverpod.Stuck, moverpod.ReasonNodeLost)
	runs, starts, makesWay := result{Open: true}, result{Reason: ReasonStarting, Start: true}, result{Reason: ReasonStarting, Delete: true}
	for name, c := range map[string]struct {
		changes []change
		verdict Verdict
		replace bool
		want    result
	}{
		"the first pod starts":                     {changes: []change{noPod, recordLost}, want: starts},
		"a pod that vanished is no failure":        {changes: []change{noPod}, want: result{Reason: ReasonStarting, Start: true, Open: true}},
		"a starting pod is waited for":             {changes: []change{in(moverpod.Starting, "")}, want: result{Reason: ReasonStarting, Open: true}},
		"a running pod is left alone":              {want: runs},
		"a lost record adopts the pod":             {changes: []change{recordLost}, want: runs},
		"an earlier owner's pod goes":              {changes: []change{recordLost, earlierOwner}, want: makesWay},
		"and its failure does not count":           {changes: []change{recordLost, earlierOwner, fails}, want: makesWay},
		"a stuck pod says why":                     {changes: []change{noImage}, want: result{Reason: moverpod.ReasonImagePull, Open: true}},
		"a new spec replaces the pod":              {changes: []change{newSpec}, want: makesWay},
		"so does a new claim":                      {changes: []change{newClaim}, want: makesWay},
		"and the controller's wish":                {replace: true, want: makesWay},
		"new settings stop no transfer":            {changes: []change{newSettings}, want: runs},
		"but may cure a stuck pod":                 {changes: []change{noImage, newSettings}, want: makesWay},
		"though not one on a lost node":            {changes: []change{lost, newSettings}, want: result{Reason: moverpod.ReasonNodeLost, Open: true}},
		"no pod starts beside one on a lost node":  {changes: []change{lost, newSpec}, want: result{Reason: moverpod.ReasonNodeLost, Delete: true}},
		"a failure counts, and its pod stays":      {changes: []change{fails}, want: result{Reason: "Network", Failures: 1, Backoff: first}},
		"unless its claim is being deleted":        {changes: []change{fails, claimDeleting}, want: result{Reason: "Network", Delete: true, Failures: 1, Backoff: first}},
		"the backoff doubles":                      {changes: []change{fails, failedBefore(2, time.Hour)}, want: result{Reason: "Network", Failures: 3, Backoff: 4 * first}},
		"after it the failed pod goes":             {changes: []change{fails, closed, failedBefore(1, first)}, want: result{Reason: ReasonStarting, Delete: true, Failures: 1}},
		"and then the next starts":                 {changes: []change{noPod, closed, failedBefore(1, first)}, want: result{Reason: ReasonStarting, Start: true, Failures: 1}},
		"deleting the pod skips no backoff":        {changes: []change{noPod, closed, failedBefore(1, 0)}, want: result{Reason: "NotFound", Failures: 1, Backoff: first}},
		"an outdated pod's failure does not count": {changes: []change{fails, newSpec}, want: makesWay},
		"nor does a blameless one":                 {changes: []change{fails}, verdict: Verdict{Blameless: true}, want: makesWay},
		"nor one with a remedy":                    {changes: []change{fails}, verdict: Verdict{Remedy: moverpod.Remedy{Retry: true}}, want: makesWay},
		"a success that ends nothing runs again":   {changes: []change{succeeds}, want: makesWay},
		"a pod may wait for its peer":              {changes: []change{succeeds}, verdict: Verdict{Pending: true}, want: result{Reason: ReasonFinishing, Open: true}},
		"at the limit the failed pod stays":        {changes: []change{fails, limit(0)}, want: result{Reason: retry.ReasonLimitReached, Failures: 1}},
		"the deadline stops a running pod":         {changes: []change{deadline(time.Hour)}, want: result{Reason: retry.ReasonDeadlineExceeded, Delete: true}},
		"but not an endless one":                   {changes: []change{endless, deadline(time.Hour)}, want: runs},
		"whose deadline starts with the outage":    {changes: []change{endless, deadline(time.Hour), fails}, want: result{Reason: "Network", Failures: 1, Backoff: first}},
		"and ends one that lasts":                  {changes: []change{endless, deadline(time.Hour), failedBefore(2, time.Hour), fails}, want: result{Reason: retry.ReasonDeadlineExceeded, Failures: 3}},
		"a healthy spell forgets failures":         {changes: []change{endless, failedBefore(2, time.Hour), fails, ranLong}, want: result{Reason: "Network", Failures: 1, Backoff: first}},
		"only of an endless mover":                 {changes: []change{failedBefore(2, time.Hour), fails, ranLong}, want: result{Reason: "Network", Failures: 3, Backoff: 4 * first}},
	} {
		t.Run(name, func(t *testing.T) {
			m := running()
			for _, change := range c.changes {
				change(m)
			}
			got, outcome := decide(m, c.verdict, c.replace)
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("%s (-want +got):\n%s", outcome.Message, diff)
			}
			if outcome.State == reconcile.StateRetrying && outcome.RequeueAfter == 0 {
				t.Error("the pass would count as an error")
			}
			// A manager may die once it has stored the record. Its successor must come to the same.
			stored := *m.Count
			m.Step = Step{}
			if again, _ := decide(m, c.verdict, c.replace); again != got || *m.Count != stored {
				t.Errorf("a second pass gave %+v, and changed the count from %+v to %+v", again, stored, *m.Count)
			}
		})
	}
}

func TestHaltKeepsAFailedPodOnlyForAPerson(t *testing.T) {
	fails, stalled := in(moverpod.Failed, "Network"), reconcile.Stalled("Guard", "")
	for name, c := range map[string]struct {
		changes []change
		why     reconcile.Outcome
		deleted bool
	}{
		"running":         {nil, stalled, true},
		"failed":          {[]change{fails}, stalled, false},
		"only suspended":  {[]change{fails}, reconcile.Waiting("Suspended", ""), true},
		"another claim's": {[]change{fails, newClaim}, stalled, true},
		"with no claim":   {[]change{fails, func(m *Mover) { m.Claim = nil }}, stalled, true},
	} {
		m := running()
		for _, change := range c.changes {
			change(m)
		}
		if m.Halt(c.why); m.Step != (Step{Delete: c.deleted}) || m.Count.Open || m.Count.Failures > 0 {
			t.Errorf("%s: got %+v and %+v", name, m.Step, *m.Count)
		}
	}
}

func TestFinishKeepsTheCountOfALostRecord(t *testing.T) {
	m := running()
	recordLost(m)
	deadline(time.Hour)(m)
	if m.Finish(); !m.Delete || !m.Count.Done || m.Count.Attempts != 3 || m.LookAgain() != 0 {
		t.Errorf("got %+v and %+v", m.Step, *m.Count)
	}
}

func TestRemedy(t *testing.T) {
	m := running()
	in(moverpod.Failed, "TargetUnwritable")(m)
	if _, _ = decide(m, Verdict{Remedy: moverpod.Remedy{Retry: true, Next: moverpod.Identity{User: 999}}}, false); m.Identity.User != 999 {
		t.Errorf("the next pod runs as %+v", *m.Identity)
	}
	m = running()
	m.Side = "receiver"
	in(moverpod.Failed, "TargetUnwritable")(m)
	_, outcome := decide(m, Verdict{Remedy: moverpod.Remedy{Advice: "Set a user"}}, false)
	if want := "attempt 3 of the receiver failed: why. Set a user"; outcome.Message != want {
		t.Errorf("got %q, want %q", outcome.Message, want)
	}
}

func TestAnEditedRecordGivesNoNewReasonAndShowsNoSecret(t *testing.T) {
	m := running()
	closed(m)
	failedBefore(1, 0)(m)
	m.Count.Last = attempts.Failure{Reason: "MadeUp", Message: "https://host/file?sig=secret"}
	if outcome, _ := m.BackOff(); outcome.Reason != moverpod.ReasonPodFailed || strings.Contains(outcome.Message, "secret") {
		t.Errorf("got %+v", outcome)
	}
}

// Other keys would make an upgraded manager replace every mover.
func TestStampIsAsReleased(t *testing.T) {
	m := running()
	m.Side = "sender"
	m.Stamp(m.Pod.Pod)
	want := metav1.ObjectMeta{
		Name:        "mover",
		Labels:      map[string]string{"mover.kubestow.io/claim-uid": "data", "mover.kubestow.io/side": "sender"},
		Annotations: map[string]string{"mover.kubestow.io/attempt": "3", "mover.kubestow.io/spec": "spec", "mover.kubestow.io/settings": "settings"},
	}
	if diff := cmp.Diff(want, m.Pod.ObjectMeta); diff != "" {
		t.Error(diff)
	}
}
