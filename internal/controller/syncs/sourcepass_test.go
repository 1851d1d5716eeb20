package syncs

import (
	"strings"
	"testing"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestChooseMethod(t *testing.T) {
	class := func(name, driver, isDefault string) snapshotv1.VolumeSnapshotClass {
		return snapshotv1.VolumeSnapshotClass{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{annotationDefaultClass: isDefault}}, Driver: driver}
	}
	claim := &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "v", StorageClassName: new("fast")}}
	for name, c := range map[string]struct {
		change             func(*storage)
		named, class, says string
	}{
		"the driver's default":   {class: "usual"},
		"a named class":          {named: "plain", class: "plain"},
		"another driver's class": {named: "foreign", says: "is for the driver other"},
		"no such class":          {named: "absent", says: "does not exist"},
		"no default":             {change: func(s *storage) { s.snapshots.classes = s.snapshots.classes[:2] }, says: "no default"},
		"no API":                 {change: func(s *storage) { s.snapshots = snapshotAPI{} }, says: "install"},
		"no CSI":                 {change: func(s *storage) { s.volume.Spec.CSI = nil }, says: "not a CSI"},
		"no storage class":       {change: func(s *storage) { s.classes = nil }, says: "no storage class"},
		"no volume":              {change: func(s *storage) { s.volume = nil }, says: "no volume"},
	} {
		s := storage{
			volume: &corev1.PersistentVolume{}, classes: []storagev1.StorageClass{{ObjectMeta: metav1.ObjectMeta{Name: "fast"}, Provisioner: "csi"}},
			snapshots: snapshotAPI{true, []snapshotv1.VolumeSnapshotClass{class("foreign", "other", "true"), class("plain", "csi", "false"), class("usual", "csi", "true")}},
		}
		if s.volume.Spec.CSI = (&corev1.CSIPersistentVolumeSource{Driver: "csi"}); c.change != nil {
			c.change(&s)
		}
		for _, proven := range []bool{false, true} {
			m := chooseMethod(v1alpha1.SyncSource{VolumeSnapshotClassName: c.named}, claim, s, proven)
			required := proven || c.named != ""
			if m.class != c.class || !strings.Contains(m.unavailable, c.says) || m.required != required || m.bySnapshot != (required || c.class != "") {
				t.Errorf("%s, proven %t: got %+v", name, proven, m)
			}
		}
	}
}

// hourly is a Sync whose first pass from a snapshot has come as far as the step, so long ago.
func hourly(reached temporaryStep, ago time.Duration) (*facts, attempts.Record) {
	f, r := healthy()
	f.sync.Spec.Trigger.Schedule, f.method = "@every 1h", method{bySnapshot: true}
	f.sourcePass, f.ends[sender].pod, r.Sender = f.passOf(r), nil, r.Sender.Abandon()
	made := metav1.ObjectMeta{Name: "temporary", UID: "temporary", CreationTimestamp: metav1.NewTime(f.now.Add(-ago)), Annotations: map[string]string{annotationSourcePass: f.sourcePass.id}}
	if reached >= takeSnapshot {
		f.temporary.snapshot = &snapshot{ObjectMeta: made}
	}
	if reached == restoreSnapshot {
		f.temporary.snapshot.Status = &snapshotv1.VolumeSnapshotStatus{ReadyToUse: new(true)}
		f.temporary.claim = &corev1.PersistentVolumeClaim{ObjectMeta: made}
	}
	return f, r
}

// endSender gives the pass a sender that has ended so.
func endSender(f *facts, r *attempts.Record, end moverpod.State) {
	p := planner{f, &plan{record: *r}}
	m, pod := p.mover(sender), f.pod(sender, guess("from"), "", "")
	*m.Count, f.temporary.claim.Spec.VolumeName = m.Count.Begin(), "v"
	m.Stamp(pod)
	f.ends[sender].pod, *r = &moverrun.Pod{Pod: pod, State: end, Attempt: m.Count.Attempts}, p.record
}

func TestSnapshotsThatCannotBeHad(t *testing.T) {
	failed := func(reason moverapi.Reason) func(*facts, *attempts.Record) {
		return func(f *facts, r *attempts.Record) {
			endSender(f, r, moverpod.State{Phase: moverpod.Failed, Cause: attempts.Failure{Reason: string(reason), Message: "why"}})
		}
	}
	const waits, fails, fallsBack = "waits", "fails", "falls back"
	for name, c := range map[string]struct {
		reached            temporaryStep
		ago                time.Duration
		change             func(*facts, *attempts.Record)
		optional, required string
	}{
		"no controller, just now":   {takeSnapshot, time.Minute, nil, waits, waits},
		"no controller, for long":   {takeSnapshot, 3 * time.Minute, nil, fallsBack, waits},
		"no controller, for ever":   {takeSnapshot, time.Hour, nil, fallsBack, fails},
		"a restore that takes long": {restoreSnapshot, time.Hour, nil, fallsBack, waits},
		"a restore that never ends": {restoreSnapshot, 25 * time.Hour, nil, fallsBack, fails},
		"a slow upload": {takeSnapshot, time.Hour, func(f *facts, _ *attempts.Record) {
			f.temporary.snapshot.Status = &snapshotv1.VolumeSnapshotStatus{CreationTime: &metav1.Time{}}
		}, waits, waits},
		"a claim that only its application can mount": {takeSnapshot, time.Hour, func(f *facts, _ *attempts.Record) {
			f.ends[sender].claim.Spec.AccessModes[0] = corev1.ReadWriteOncePod
			use(f, sender, "a", true, true)
		}, fails, fails},
		"an old receiver": {restoreSnapshot, time.Second, failed(moverapi.ReasonPeerTooOld), fallsBack, fails},
		"a full target":   {restoreSnapshot, time.Second, failed(moverapi.ReasonNoSpace), fallsBack, fails},
		"no network":      {restoreSnapshot, time.Second, failed(moverapi.ReasonNetwork), fails, fails},
	} {
		for required, want := range map[bool]string{false: c.optional, true: c.required} {
			f, r := hourly(c.reached, c.ago)
			if f.method.required = required; c.change != nil {
				c.change(f, &r)
			}
			p, got := decide(f, r), waits
			if f.passOf(p.record).fallback {
				got = fallsBack
			} else if p.record.Sender.Failures > 0 {
				got = fails
			}
			if kept := p.step == keepTemporary; got != want || kept != (want == waits) || !kept && p.movers[sender].Start {
				t.Errorf("%s, required %t: the pass %s with the step %d (%s), want that it %s", name, required, got, p.step, p.outcome.Message, want)
			}
		}
	}
}

func TestNextSnapshotIsDueOnSchedule(t *testing.T) {
	f, r := hourly(restoreSnapshot, 10*time.Minute)
	taken := moverapi.Copy{State: moverapi.CopyPointInTime, Time: f.temporary.takenAt().UTC(), Snapshot: true}
	endSender(f, &r, moverpod.State{Phase: moverpod.Succeeded, SyncResult: moverapi.SyncResult{Copy: &taken}})
	p := decide(f, r)
	if !p.running || p.step != removeTemporary || !p.movers[sender].Delete || p.outcome.RequeueAfter != 50*time.Minute || p.record.Copy.Copy != taken {
		t.Fatalf("after a pass, got %+v with the step %d and the record %+v", p.outcome, p.step, p.record)
	}

	f.now, f.sourcePass, f.ends[sender].pod = f.now.Add(time.Hour), f.passOf(p.record), nil
	if next := decide(f, p.record); next.step != removeTemporary || next.movers[sender].Start {
		t.Errorf("the last pass's snapshot is used again: the step is %d", next.step)
	}
	f.temporary = temporary{}
	if next := decide(f, p.record); next.step != takeSnapshot || !next.running {
		t.Errorf("on the hour, got %+v with the step %d", next.outcome, next.step)
	}
}

func TestPointInTimeIsClaimedOnlyWhileItStands(t *testing.T) {
	at := time.Unix(1e9, 0).UTC()
	still, snapshotted := moverapi.Copy{State: moverapi.CopyPointInTime, Time: at}, moverapi.Copy{State: moverapi.CopyPointInTime, Time: at, Snapshot: true}
	mover := moverrun.Address{UID: "mover"}
	for name, c := range map[string]struct {
		heard, recorded      moverapi.Copy
		bySnapshot, answered bool
		reason               string
	}{
		"a mover of the first release":        {answered: true, reason: "NotKnown"},
		"a quiet source":                      {heard: still, answered: true, reason: "SourceStoodStill"},
		"a quiet source, and then no answer":  {heard: still, reason: "NotKnown"},
		"a snapshot, and then no answer":      {heard: snapshotted, bySnapshot: true, reason: reasonFromSnapshot},
		"a snapshot, and then a Direct pass":  {heard: snapshotted, reason: "NotKnown"},
		"a target that was changed since":     {heard: moverapi.Copy{State: moverapi.CopyMixed}, recorded: snapshotted, bySnapshot: true, answered: true, reason: "Mixed"},
		"a pass that ended after that answer": {heard: moverapi.Copy{State: moverapi.CopyMixed}, recorded: snapshotted, bySnapshot: true, reason: reasonFromSnapshot},
	} {
		f, r := healthy()
		f.method.bySnapshot, r.Copy = c.bySnapshot, attempts.Copy{Copy: c.recorded, At: attempts.At(at)}
		heard := reading{copy: c.heard}
		if c.answered {
			heard.Contact = moverrun.Contact{Pod: mover.UID, Answered: at.Add(time.Second)}
		}
		var status v1alpha1.SyncStatus
		p := planner{f, &plan{record: r}}
		if got := p.describeCopy(&status, p.knownCopy(heard, mover)); got.Reason != c.reason || (status.PointInTime != nil) != (got.Status == metav1.ConditionTrue) {
			t.Errorf("%s: got %+v and the time %v, want %s", name, got, status.PointInTime, c.reason)
		}
	}
}
