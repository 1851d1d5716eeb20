package syncs

import (
	"reflect"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/policy/retry"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/claimmark"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// healthy is a claim-to-claim Sync whose movers have run on node a for a day.
func healthy() (*facts, attempts.Record) {
	f := &facts{
		now: time.Unix(1e9, 0), usersKnown: true, profile: new(profile.Effective(nil)),
		service: &corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: "192.0.2.1"}},
		sync: &v1alpha1.Sync{
			ObjectMeta: metav1.ObjectMeta{Name: "s", UID: "s", Generation: 1, CreationTimestamp: metav1.Unix(1e9-86400, 0)},
			Spec:       v1alpha1.SyncSpec{Source: v1alpha1.SyncSource{ClaimName: "from"}, Target: v1alpha1.SyncTarget{ClaimName: "to"}},
		},
	}
	r, _ := f.readRecord()
	p := planner{f, &plan{record: r}}
	for _, s := range sides {
		e, name := &f.ends[s], s.claimName(f.sync)
		e.claim = &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
		e.claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		m, pod := p.mover(s), f.pod(s, guess(e.claim.UID), "", "")
		*m.Count, pod.Spec.NodeName = m.Count.Begin(), "a"
		m.Stamp(pod)
		e.pod = &moverrun.Pod{Pod: pod, State: moverpod.State{Phase: moverpod.Running}, Attempt: 1}
	}
	return f, p.record
}

// step is what a plan does with one side. node and identity are those of a new pod.
type step struct {
	remove, launch bool
	node           string
	identity       moverpod.Identity
}

func stepsOf(f *facts, p *plan) (steps [len(sides)]step) {
	for s, m := range p.movers {
		if steps[s].remove = m.Delete; m.Start {
			pod := f.pod(side(s), *m.Identity, "", "")
			steps[s] = step{launch: true, node: pod.Annotations[annotationNode], identity: moverpod.IdentityOf(pod)}
		}
	}
	return steps
}

func guess(claim types.UID) moverpod.Identity {
	return moverpod.Identity{Claim: claim, User: moverpod.User, Group: moverpod.User}
}

func use(f *facts, s side, node string, running, writes bool) {
	pod := &mounts.Pod{Name: "app-" + node, Node: node, Running: running}
	if writes {
		pod.Writable = []string{s.claimName(f.sync)}
		f.ends[s].writers = append(f.ends[s].writers, pod)
	}
	f.ends[s].users = append(f.ends[s].users, pod)
}

func failAfter(f *facts, s side, reason string, ran time.Duration) {
	pod := f.ends[s].pod
	pod.Status.Phase = corev1.PodFailed
	pod.State = moverpod.State{Phase: moverpod.Failed, Cause: attempts.Failure{Reason: reason}, Started: f.now.Add(-ran), Finished: f.now}
}

func TestDecide(t *testing.T) {
	keep, remove := step{}, step{remove: true}
	hour := &metav1.Duration{Duration: time.Hour}
	for name, c := range map[string]struct {
		change           func(*facts, *attempts.Record)
		reason           string
		receiver, sender step
		backoff          time.Duration
	}{
		"healthy":                        {change: func(*facts, *attempts.Record) {}},
		"a lost record":                  {change: func(f *facts, r *attempts.Record) { *r, _ = f.readRecord() }},
		"a new image":                    {change: func(f *facts, _ *attempts.Record) { f.image.Name = "new" }},
		"a deadline, while all is well":  {change: func(f *facts, _ *attempts.Record) { f.sync.Spec.Retry.Deadline = hour }},
		"a reader of the target":         {change: func(f *facts, _ *attempts.Record) { use(f, receiver, "a", true, false) }},
		"an application that is waiting": {change: func(f *facts, _ *attempts.Record) { use(f, sender, "b", false, true); use(f, sender, "a", true, true) }},
		"an edit that concerns one side": {func(f *facts, _ *attempts.Record) { f.sync.Spec.DeletionPolicy = v1alpha1.SyncMirror }, "Starting", remove, keep, 0},
		"the application has moved":      {func(f *facts, _ *attempts.Record) { use(f, sender, "b", false, true) }, "Starting", keep, remove, 0},
		"the sender follows": {func(f *facts, _ *attempts.Record) {
			use(f, sender, "b", true, true)
			f.ends[sender].pod = nil
		}, "Starting", keep, step{launch: true, node: "b", identity: guess("from")}, 0},
		"the application goes first": {func(f *facts, _ *attempts.Record) {
			use(f, sender, "", false, true)
			f.ends[sender].pod = nil
		}, "WaitingForApplication", keep, keep, 0},
		"ReadWriteOncePod": {func(f *facts, _ *attempts.Record) {
			f.ends[sender].claim.Spec.AccessModes[0] = corev1.ReadWriteOncePod
			use(f, sender, "", false, true)
		}, "ReadWriteOncePod", remove, remove, 0},
		"a writer of the target": {func(f *facts, _ *attempts.Record) { use(f, receiver, "", false, true) }, reasonPromoted, remove, remove, 0},
		"a damaged mark": {func(f *facts, _ *attempts.Record) {
			f.sync.Annotations = map[string]string{v1alpha1.AnnotationResume: "old"}
			f.ends[receiver].claim.Annotations = map[string]string{claimmark.PromotionKey: "{"}
		}, reasonPromoted, remove, remove, 0},
		"another Sync's mark": {func(f *facts, _ *attempts.Record) {
			f.sync.Annotations = map[string]string{v1alpha1.AnnotationResume: "old"}
			f.ends[receiver].claim.Annotations = map[string]string{claimmark.PromotionKey: `{"version":1,"pod":"app","sync":"earlier"}`}
		}, reasonPromoted, remove, remove, 0},
		"unknown users": {func(f *facts, _ *attempts.Record) { f.usersKnown, f.ends[receiver].pod = false, nil }, "Starting", keep, keep, 0},
		"a receiver on a lost node": {func(f *facts, _ *attempts.Record) {
			f.sync.Spec.DeletionPolicy = v1alpha1.SyncMirror
			f.ends[receiver].pod.State = moverpod.State{Phase: moverpod.Stuck, Cause: attempts.Failure{Reason: moverpod.ReasonNodeLost}}
		}, moverpod.ReasonNodeLost, remove, keep, 0},
		"a third failure": {func(f *facts, r *attempts.Record) {
			r.Sender.Failures = 2
			failAfter(f, sender, "Network", 3*time.Minute)
		}, "Network", keep, keep, 40 * time.Second},
		"a failure after a healthy spell": {func(f *facts, r *attempts.Record) {
			r.Sender.Failures, f.sync.Spec.Retry.Deadline = 2, hour
			failAfter(f, sender, "Network", 10*time.Minute)
		}, "Network", keep, keep, 10 * time.Second},
		"the limit": {func(f *facts, _ *attempts.Record) {
			f.sync.Spec.Retry.Limit = new(int32(0))
			failAfter(f, sender, "Network", time.Second)
		}, retry.ReasonLimitReached, remove, keep, 0},
		"its turn for a new image": {func(f *facts, _ *attempts.Record) { f.image.Name, f.mayRoll = "new", true }, "Starting", remove, remove, 0},
		"an old sender whose receiver has gone": {func(f *facts, _ *attempts.Record) {
			f.image.Name, f.ends[receiver].pod = "new", nil
		}, "Starting", step{launch: true, identity: guess("to")}, remove, 0},
		"an application with another SELinux level": {func(f *facts, _ *attempts.Record) {
			f.ends[sender].hasApp, f.ends[sender].app.SELinux.Options.Level = true, "s0:c1,c2"
		}, "Starting", keep, remove, 0},
		"a sender that another user can replace": {func(f *facts, _ *attempts.Record) {
			f.sync.Spec.Retry.Limit = new(int32(0))
			failAfter(f, sender, "SourceUnreadable", time.Second)
			failAfter(f, receiver, "SourceUnreadable", time.Second)
			f.ends[sender].pod.State.SyncResult.Source = &moverapi.Owners{UIDs: []uint32{999}, GIDs: []uint32{999}}
		}, "Starting", remove, remove, 0},
		"a sender that only root can replace": {func(f *facts, _ *attempts.Record) {
			f.tenancy.Restricted = true
			failAfter(f, sender, "SourceUnreadable", time.Second)
			f.ends[sender].pod.State.SyncResult.Source = &moverapi.Owners{Root: moverapi.Inode{Mode: 0o755}, UIDs: []uint32{0}}
		}, "SourceUnreadable", keep, keep, 10 * time.Second},
		"a manual pass that lost the owners": {func(f *facts, _ *attempts.Record) {
			e := &f.ends[receiver]
			f.sync.Spec.Trigger.Manual, e.pod.Annotations[annotationManual], e.pod.State.Phase = "last", "last", moverpod.Succeeded
			e.pod.Annotations[moverpod.AnnotationIdentity] = moverpod.Identity{Lossy: true}.Encode()
		}, "OwnersNotKept", remove, remove, 0},
		"a manual pass over a source that kept changing": {func(f *facts, _ *attempts.Record) {
			e := &f.ends[receiver]
			f.sync.Spec.Trigger.Manual, e.pod.Annotations[annotationManual], e.pod.State.Phase = "last", "last", moverpod.Succeeded
			e.pod.State.SyncResult.SourceChanged = true
		}, "SyncedWhileChanging", remove, remove, 0},
		"a deletion guard":       {func(f *facts, _ *attempts.Record) { failAfter(f, receiver, "SourceEmpty", time.Second) }, "SourceEmpty", keep, remove, 0},
		"a day that never comes": {func(f *facts, _ *attempts.Record) { f.sync.Spec.Trigger.Schedule = "0 0 30 2 *" }, "InvalidSpec", remove, remove, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f, r := healthy()
			c.change(f, &r)
			p := decide(f, r)
			if p.outcome.Reason != c.reason || !reflect.DeepEqual(stepsOf(f, p), [...]step{c.receiver, c.sender}) {
				t.Errorf("got %q (%s) and steps %+v, want %q, %+v and %+v", p.outcome.Reason, p.outcome.Message, stepsOf(f, p), c.reason, c.receiver, c.sender)
			}
			if got := max(p.movers[receiver].RetryAt.Sub(f.now), p.movers[sender].RetryAt.Sub(f.now), 0); got != c.backoff {
				t.Errorf("the backoff is %s, want %s", got, c.backoff)
			}
			if again := decide(f, p.record); again.record.Encode() != p.record.Encode() {
				t.Errorf("the same facts changed the record again, from %+v to %+v", p.record, again.record)
			}
		})
	}
}
