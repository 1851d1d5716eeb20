package syncs

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/claimmark"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func annotate(f *facts, s side, key, value string) {
	claim := f.ends[s].claim
	if claim.Annotations == nil {
		claim.Annotations = map[string]string{}
	}
	claim.Annotations[key] = value
}

func standBy(f *facts, s side, standby claimmark.Standby) {
	standby.ClaimUID = f.ends[s].claim.UID
	annotate(f, s, claimmark.StandbyKey, standby.Encode())
}

func waitAtLock(f *facts) {
	f.ends[receiver].writers = []*mounts.Pod{{Name: "gated", Gated: true, SyncGate: true}}
}

func TestWhoPromotesATarget(t *testing.T) {
	done := lastPass{request: "r", pod: "receiver", answer: moverapi.LastAnswer{Done: true, SourceID: "from"}}
	asked := claimmark.Standby{Sync: "s", Request: "r"}
	for name, c := range map[string]struct {
		change func(*facts)
		last   lastPass
		want   claimmark.Promotion
		stops  bool
	}{
		"a pod at the lock":            {change: waitAtLock, want: claimmark.Promotion{Pod: "gated", Sync: "s", Finishing: true}, stops: true},
		"a pod that no lock has":       {change: func(f *facts) { use(f, receiver, "a", true, true) }, want: claimmark.Promotion{Pod: "app-a", Sync: "s"}, stops: true},
		"a pod that comes early":       {change: func(f *facts) { waitAtLock(f); standBy(f, receiver, asked) }},
		"a last pass":                  {func(f *facts) { standBy(f, receiver, asked) }, done, claimmark.Promotion{Sync: "s", Request: "r", Source: "from"}, true},
		"the pass of an older request": {change: func(f *facts) { standBy(f, receiver, claimmark.Standby{Sync: "s", Request: "new"}) }, last: done, stops: true},
		"the pass of an older pod":     {change: func(f *facts) { standBy(f, receiver, asked); f.ends[receiver].pod.UID = "new" }, last: done},
		"another Sync's request":       {change: func(f *facts) { standBy(f, receiver, claimmark.Standby{Sync: "s-reverse", Request: "r", Force: true}) }},
		"force": {
			change: func(f *facts) { standBy(f, receiver, claimmark.Standby{Sync: "s", Request: "r", Force: true}) },
			want:   claimmark.Promotion{Sync: "s", Request: "r", Finishing: true}, stops: true,
		},
	} {
		f, r := healthy()
		f.ends[receiver].claim.Spec.VolumeName, f.ends[receiver].pod.UID = "volume", "receiver"
		c.change(f)
		f.readPromotion(c.last)
		p := decide(f, r)
		if diff := cmp.Diff(c.want, p.mark); diff != "" || p.movers[receiver].Delete != c.stops {
			t.Errorf("%s: the receiver stops: %t; the mark (-want +got):\n%s", name, p.movers[receiver].Delete, diff)
		}
	}
}

func TestAStoppedSyncStillSettlesItsCopy(t *testing.T) {
	f, r := healthy()
	f.ends[receiver].claim.Spec.VolumeName, f.ends[receiver].pod, f.ends[sender].pod = "volume", nil, nil
	f.sync.Spec.Suspend, f.sync.Spec.Trigger.Manual, r.Manual.Token = true, "done", "done"
	r.Guard.Reason, r.Receiver = "SourceEmpty", r.Receiver.Fail(r.Guard.Failure, f.now)
	waitAtLock(f)
	look := func() *plan {
		f.readPromotion(lastPass{})
		p := decide(f, r)
		r = p.record
		annotate(f, receiver, claimmark.PromotionKey, p.promoted)
		return p
	}
	if look().movers[receiver].Start {
		t.Fatal("a receiver starts before the mark is stored")
	}
	p := look()
	if !p.movers[receiver].Start || p.movers[sender].Start {
		t.Fatalf("want only a receiver, got %+v", p.outcome)
	}
	pod := f.pod(receiver, guess("to"), "", "")
	if spec, err := moverapi.ParseReceiverArgs(pod.Spec.Containers[0].Args); err != nil || !spec.Settle || spec.Once || len(pod.Spec.Volumes) != 1 {
		t.Fatalf("the receiver has %+v and %d volumes (error: %v)", spec, len(pod.Spec.Volumes), err)
	}
	p.movers[receiver].Stamp(pod)
	r.Receiver = r.Receiver.Begin()
	whole := &moverapi.Copy{State: moverapi.CopyPointInTime}
	f.ends[receiver].pod = &moverrun.Pod{Pod: pod, Attempt: r.Receiver.Attempts, State: moverpod.State{Phase: moverpod.Running}}
	if p = look(); !p.mark.Finishing || p.movers[receiver].Delete {
		t.Fatalf("want the receiver left to its work, got the mark %+v", p.mark)
	}
	f.ends[receiver].pod.State = moverpod.State{Phase: moverpod.Succeeded, SyncResult: moverapi.SyncResult{Copy: whole}}
	if diff := cmp.Diff(claimmark.Promotion{Pod: "gated", Sync: "s", Copy: whole}, look().mark); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAContinuousSenderServesTheLastPassAsItIs(t *testing.T) {
	for name, change := range map[string]func(*v1alpha1.SyncSpec){
		"always":    func(*v1alpha1.SyncSpec) {},
		"scheduled": func(s *v1alpha1.SyncSpec) { s.Trigger.Schedule = "@daily" },
		"manual":    func(s *v1alpha1.SyncSpec) { s.Trigger.Manual = "one" },
		"snapshots": func(s *v1alpha1.SyncSpec) { s.Source.CopyMethod = v1alpha1.CopySnapshot },
	} {
		f, _ := healthy()
		change(&f.sync.Spec)
		standBy(f, sender, claimmark.Standby{Sync: "s", Request: "r"})
		f.readPromotion(lastPass{})
		if spec := f.senderSpec(); spec.OnRequest != (name != "always") || spec.Once || spec.Schedule != "" {
			t.Errorf("%s: the sender has %+v", name, spec)
		}
	}
}
