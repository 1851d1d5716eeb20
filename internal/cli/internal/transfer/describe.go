package transfer

import (
	"fmt"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// DescribeProgress says how far it has come, in the terms of its kind.
func (t *Status) DescribeProgress(now time.Time) string {
	size := podintent.FormatBytes
	switch {
	case t.Copies != nil && t.Progress != "" && !strings.HasSuffix(t.Progress, "%"):
		return fmt.Sprintf("%d/%d copies, %s written", t.Copies.Ready, t.Copies.Wanted, t.Progress)
	case t.Copies != nil && t.Progress != "":
		return fmt.Sprintf("%d/%d copies, rest at %s", t.Copies.Ready, t.Copies.Wanted, t.Progress)
	case t.Copies != nil:
		return fmt.Sprintf("%d/%d copies", t.Copies.Ready, t.Copies.Wanted)
	case t.LastPassTime != nil:
		return "last pass " + output.Age(now.Sub(t.LastPassTime.Time)) + " ago"
	case t.Kind == Sync && t.BytesDone > 0:
		return size(t.BytesDone) + " sent"
	case t.BytesTotal > 0 && strings.HasSuffix(t.Progress, "%"):
		return t.Progress + " of " + size(t.BytesTotal)
	}
	return t.Progress
}

// Why is empty while all is well.
func (t *Status) Why(now time.Time) string {
	var parts []string
	// Movers that are under way have a message that says no more than the row, unless they have failed before.
	if routine := t.State == Ready || t.State == Working && t.Attempts <= 1 && t.BytesDone > 0 && t.Reason != "ProgressUnknown"; !routine && t.Message != "" {
		parts = append(parts, t.Message)
	}
	if t.State == Retrying {
		parts = append(parts, "next try in "+output.Age(t.NextRetryTime.Sub(now)))
	}
	if t.SnapshotProblem != "" {
		parts = append(parts, "snapshots: "+t.SnapshotProblem)
	}
	return strings.Join(parts, "; ")
}
