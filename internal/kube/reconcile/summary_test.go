package reconcile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/api/v1alpha1"
)

func TestSummarizeFollowsAnObjectsLife(t *testing.T) {
	var status v1alpha1.ReconcileStatus
	for i, step := range []struct {
		outcome Outcome
		// want has each condition with the step at which it last changed.
		want string
	}{
		{Waiting("Queued", "1 ahead"), "Ready=False@0 Reconciling=True@0 event=Normal"},
		{Waiting("Queued", "0 ahead").After(time.Second), "Ready=False@0 Reconciling=True@0 after=1s"},
		{Of(errors.New("timeout")), "Ready=False@0 Reconciling=True@0 event=Warning backoff"},
		{Of(errors.New("timeout")).After(time.Minute), "Ready=False@0 Reconciling=True@0 after=1m0s"},
		{Of(fmt.Errorf("step: %w", Stalled("Bad", "fix it"))), "Ready=False@0 Stalled=True@4 event=Warning"},
		{Ready("Done", "done"), "Ready=True@5 event=Normal"},
		{Ready("Done", "done"), "Ready=True@5"},
	} {
		summary := Summarize(status, int64(i), step.outcome, time.Unix(int64(i), 0))
		status = summary.Status
		var got []string
		for _, c := range status.Conditions {
			got = append(got, fmt.Sprintf("%s=%s@%d", c.Type, c.Status, c.LastTransitionTime.Unix()))
			if c.Reason != step.outcome.Reason || c.Message != step.outcome.Message || c.ObservedGeneration != int64(i) || status.ObservedGeneration != int64(i) {
				t.Errorf("step %d: stale %+v", i, c)
			}
		}
		if summary.Event != nil {
			got = append(got, "event="+summary.Event.Type)
		}
		if summary.Err != nil {
			got = append(got, "backoff")
		}
		if summary.RequeueAfter > 0 {
			got = append(got, "after="+summary.RequeueAfter.String())
		}
		if diff := cmp.Diff(step.want, strings.Join(got, " ")); diff != "" {
			t.Errorf("step %d: %s", i, diff)
		}
	}
}

func TestSummarizeBoundsMessages(t *testing.T) {
	summary := Summarize(v1alpha1.ReconcileStatus{}, 1, Stalled("Long", "%s", strings.Repeat("é", 40_000)), time.Now())
	for limit, text := range map[int]string{maxEventBytes: summary.Event.Message, maxConditionBytes: summary.Status.Conditions[0].Message} {
		if len(text) > limit || !utf8.ValidString(text) {
			t.Errorf("%d bytes, valid: %t; the limit is %d", len(text), utf8.ValidString(text), limit)
		}
	}
}

func TestWorst(t *testing.T) {
	w := Waiting("W", "w")
	got := Worst(Ready("R", "r").After(time.Second), w.After(time.Minute), Stalled("S", "s"), Stalled("T", "t"), w, w, w, w)
	if diff := cmp.Diff(Outcome{StateStalled, "S", "s; t; w; w; w; and 2 more", time.Second}, got); diff != "" {
		t.Error(diff)
	}
}
