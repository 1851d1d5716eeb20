package attempts

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

var (
	created  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	now      = created.Add(time.Hour)
	notFound = Failure{Reason: "NotFound", Message: "404"}
)

func object(generation int64, annotation string) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{
		UID: "uid", Generation: generation, CreationTimestamp: metav1.NewTime(created),
		Annotations: map[string]string{v1alpha1.AnnotationAttempts: annotation},
	}
}

func after(failures ...Failure) Record {
	r := Record{}.For(object(1, ""), now)
	for _, f := range failures {
		r = r.Begin().Fail(f, now)
	}
	return r
}

func TestRead(t *testing.T) {
	r := after(notFound, Failure{Reason: "ChecksumMismatch", Message: strings.Repeat("€", 2000), SourceVersion: "v", ObservedDigest: "d"}).Begin()
	text := r.Encode(object(1, ""))
	if got, err := Read(object(1, text), now); err != nil || got != r {
		t.Error(err, cmp.Diff(r, got))
	}
	for _, other := range []string{"2", "0", `"v2"`} {
		_, err := Read(object(1, `{"version":`+other+`,"attempts":{"begun":3}}`), now)
		if want := "kubestow.io/attempts has version " + other + ", and this release reads version 1"; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, garbage := range []string{
		"", "null", "[1]", text[:len(text)/2],
		strings.Replace(text, `"uid":"uid"`, `"uid":"the original's"`, 1),
		strings.Replace(text, `"failures":2`, `"failures":-2`, 1),
		strings.Replace(text, `"attempts":3`, `"attempts":2147483647`, 1),
		strings.Replace(text, `"failedAt":`, `"failedAt":9`, 1),
	} {
		if got, err := Read(object(1, garbage), now); err != nil || got != (Record{}) {
			t.Errorf("%.100q gave %+v, %v", garbage, got, err)
		}
	}
}

func TestRepeatedStepsCountOnce(t *testing.T) {
	if r := after().Begin().Begin().Fail(notFound, now).Fail(notFound, now); r != after(notFound) {
		t.Errorf("got %+v", r)
	}
}

func TestPlan(t *testing.T) {
	wrong := func(version, digest string) Failure {
		return Failure{Reason: "ChecksumMismatch", SourceVersion: version, ObservedDigest: digest}
	}
	one, rejected := Policy{Limit: new(int32(1))}, Failure{Reason: "VersionRejected"}
	in := func(seconds time.Duration) time.Time { return now.Add(seconds * time.Second) }
	for name, c := range map[string]struct {
		record Record
		policy Policy
		later  time.Duration
		want   Plan
	}{
		"new":                   {record: after()},
		"backing off":           {record: after(notFound, notFound), want: Plan{RetryAt: in(20)}},
		"due":                   {record: after(notFound), later: 10 * time.Second},
		"within the limit":      {record: after(notFound), policy: one, want: Plan{RetryAt: in(10)}},
		"past the limit":        {record: after(notFound, notFound), policy: one, want: Plan{GiveUp: Failure{Reason: ReasonLimitReached}}},
		"late since creation":   {record: after(), policy: Policy{Deadline: time.Hour}, want: Plan{GiveUp: Failure{Reason: ReasonDeadlineExceeded}}},
		"done is never late":    {record: after().Succeed(), policy: Policy{Deadline: time.Minute}},
		"edited":                {record: after(notFound, notFound).For(object(2, ""), now), policy: Policy{Limit: one.Limit, Deadline: time.Minute}, want: Plan{UntilDeadline: time.Minute}},
		"two different digests": {record: after(wrong("v", "a"), wrong("v", "b")), want: Plan{RetryAt: in(20)}},
		"the same digest twice": {record: after(wrong("v", "a"), wrong("v", "a"), rejected), want: Plan{RetryAt: in(40), RejectVersion: "v"}},
		"then a new version":    {record: after(wrong("v", "a"), wrong("v", "a"), wrong("w", "a")), want: Plan{RetryAt: in(40)}},
		"after the long pause":  {record: after(wrong("v", "a"), wrong("v", "a")), later: MismatchPause},
		"twice with no version": {record: after(wrong("", "a"), wrong("", "a")), want: Plan{RetryAt: now.Add(MismatchPause)}},
	} {
		got := c.record.Plan(c.policy, now.Add(c.later))
		got.GiveUp.Message = ""
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
