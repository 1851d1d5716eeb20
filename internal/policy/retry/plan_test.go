package retry

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/internal/policy/backoff"
	"kubestow.io/kubestow/internal/protocol/attempts"
)

var (
	created  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	now      = created.Add(time.Hour)
	notFound = attempts.Failure{Reason: "NotFound", Message: "404"}
)

func object(generation int64) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{
		UID: "uid", Generation: generation, CreationTimestamp: metav1.NewTime(created),
	}
}

func after(failures ...attempts.Failure) attempts.Count {
	r := attempts.Count{}.For(object(1), now)
	for _, f := range failures {
		r = r.Begin().Fail(f, now)
	}
	return r
}

func TestPlan(t *testing.T) {
	wrong := func(version, digest string) attempts.Failure {
		return attempts.Failure{Reason: "ChecksumMismatch", SourceVersion: version, ObservedDigest: digest}
	}
	one, rejected := Policy{Limit: new(int32(1))}, attempts.Failure{Reason: "VersionRejected"}
	in := func(seconds time.Duration) time.Time { return now.Add(seconds * time.Second) }
	for name, c := range map[string]struct {
		record attempts.Count
		policy Policy
		later  time.Duration
		want   Plan
	}{
		"new":                   {record: after()},
		"backing off":           {record: after(notFound, notFound), want: Plan{RetryAt: in(20)}},
		"due":                   {record: after(notFound), later: 10 * time.Second},
		"within the limit":      {record: after(notFound), policy: one, want: Plan{RetryAt: in(10)}},
		"past the limit":        {record: after(notFound, notFound), policy: one, want: Plan{GiveUp: attempts.Failure{Reason: ReasonLimitReached}}},
		"late since creation":   {record: after(), policy: Policy{Deadline: time.Hour}, want: Plan{GiveUp: attempts.Failure{Reason: ReasonDeadlineExceeded}}},
		"done is never late":    {record: after().Succeed(), policy: Policy{Deadline: time.Minute}},
		"edited":                {record: after(notFound, notFound).For(object(2), now), policy: Policy{Limit: one.Limit, Deadline: time.Minute}, want: Plan{UntilDeadline: time.Minute}},
		"two different digests": {record: after(wrong("v", "a"), wrong("v", "b")), want: Plan{RetryAt: in(20)}},
		"the same digest twice": {record: after(wrong("v", "a"), wrong("v", "a"), rejected), want: Plan{RetryAt: in(40), RejectVersion: "v"}},
		"then a new version":    {record: after(wrong("v", "a"), wrong("v", "a"), wrong("w", "a")), want: Plan{RetryAt: in(40)}},
		"after the long pause":  {record: after(wrong("v", "a"), wrong("v", "a")), later: MismatchPause},
		"twice with no version": {record: after(wrong("", "a"), wrong("", "a")), want: Plan{RetryAt: now.Add(MismatchPause)}},
	} {
		got := c.policy.Plan(c.record, now.Add(c.later))
		got.GiveUp.Message = ""
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTheMoverWaitsOutALongPauseAfterARefusal(t *testing.T) {
	refused, down := attempts.Failure{Reason: "Unauthorized"}, attempts.Failure{Reason: "Network"}
	for name, c := range map[string]struct {
		record attempts.Count
		policy Policy
		want   time.Duration
	}{
		"a short pause":    {record: after(refused, refused)},
		"a long one":       {record: after(refused, refused, refused), want: 70 * time.Second},
		"the longest":      {record: after(down, down, down, down, down, down, refused), want: 350 * time.Second},
		"another cause":    {record: after(refused, refused, down)},
		"the last attempt": {record: after(refused, refused, refused), policy: Policy{Limit: new(int32(3))}},
	} {
		if got := c.policy.Plan(c.record, now).AwaitCredentials; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}

	waited := attempts.Failure{Reason: "Unauthorized", Paused: 70 * time.Second}
	if got := (Policy{}).Plan(after(refused, refused, refused, waited), now).RetryAt; !got.Equal(now.Add(backoff.DefaultInitial)) {
		t.Errorf("the rest of the pause is %s", got.Sub(now))
	}
}
