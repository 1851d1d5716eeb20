package syncs

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/protocol/claimmark"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestResumeAnswersOnlyTheGuardThatIsShown(t *testing.T) {
	f, r := healthy()
	f.ends[receiver].pod, f.ends[sender].pod = nil, nil
	// It returns the reason that the status would show, and the token that a new receiver would get.
	resume := func(value string) (reason, token string) {
		f.sync.Annotations[v1alpha1.AnnotationResume] = value
		p := decide(f, r)
		r, f.ends[receiver].claim.Annotations = p.record, map[string]string{}
		if p.promoted != "" {
			f.ends[receiver].claim.Annotations[claimmark.PromotionKey] = p.promoted
		}
		spec, err := moverapi.ParseReceiverArgs(f.pod(receiver, guess("to"), r.Approved, "").Spec.Containers[0].Args)
		if err != nil {
			t.Fatal(err)
		}
		return p.outcome.Reason, spec.Deletion.Resume
	}
	expect := func(value, wantReason, wantToken string) {
		t.Helper()
		if reason, token := resume(value); reason != wantReason || token != wantToken {
			t.Fatalf("after %q got %s and the token %q, want %s and %q", value, reason, token, wantReason, wantToken)
		}
	}
	f.sync.Annotations = map[string]string{}
	expect("in advance", "Starting", "")

	// This is how the first release records a trip.
	f.sync.Annotations[v1alpha1.AnnotationAttempts] = fmt.Sprintf(`{"version":1,"uid":"s","sender":{"generation":1,"since":1,"attempts":1},"receiver":{"generation":1,"since":1,"attempts":1},`+
		`"guard":{"reason":"TooManyDeletions","message":"30 files","resume":%q},"prepared":"to"}`, moverrun.Digest("in advance"))
	r, _ = f.readRecord()
	expect("in advance", "TooManyDeletions", "")

	use(f, receiver, "a", true, true)
	expect("in advance", reasonPromoted, "")
	f.ends[receiver].users, f.ends[receiver].writers = nil, nil
	expect("for the promotion", "TooManyDeletions", "")
	expect("for the promotion", "TooManyDeletions", "")
	expect("for the deletions", "Starting", moverrun.Digest("for the deletions"))
	expect("for nothing", "Starting", moverrun.Digest("for the deletions"))
}

func TestRecordsOfAnotherVersionAreRefused(t *testing.T) {
	f, _ := healthy()
	f.ends[receiver].claim.Annotations = map[string]string{claimmark.PromotionKey: `{"version":2}`}
	if _, err := f.readRecord(); err == nil || !strings.Contains(err.Error(), "on claim to") {
		t.Errorf("a promotion gave %v", err)
	}
	f, _ = healthy()
	f.sync.Annotations = map[string]string{v1alpha1.AnnotationAttempts: `{"version":2}`}
	if _, err := f.readRecord(); err == nil {
		t.Error("a Sync's own record was taken")
	}
}

// Another digest would replace every receiver at once, and not in turn.
func TestDefaultReceiverKeepsTheReleasedDigest(t *testing.T) {
	f, _ := healthy()
	want := moverrun.Digest([]string{"receive", "--", ""}, "to", f.secretName(), v1alpha1.PodSettings{}, "")
	if got := f.digests(receiver); got.Spec != want {
		t.Errorf("the arguments are %q", f.receiverSpec().Args())
	}
}

func TestTurns(t *testing.T) {
	var all turns
	now := time.Unix(1e9, 0)
	for i := range rollsAtOnce {
		if !all.take(types.UID(fmt.Sprint(i)), now) {
			t.Fatalf("Sync %d got no turn", i)
		}
	}
	if all.take("late", now) || !all.take("0", now) {
		t.Error("want the turns to stay with those who have them")
	}
	if all.leave("0"); !all.take("late", now) || all.take("later", now) {
		t.Error("want the turn that was left to go to one Sync")
	}
	if !all.take("later", now.Add(longestTurn)) {
		t.Error("a turn lasts for ever")
	}
}
