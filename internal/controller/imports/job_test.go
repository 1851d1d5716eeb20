package imports

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/claimmark"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// importing is a pass over an Import whose first mover runs.
func importing() *pass {
	im := &v1alpha1.Import{
		ObjectMeta: metav1.ObjectMeta{Name: "disk", UID: "disk", Generation: 1},
		Spec:       v1alpha1.ImportSpec{Source: v1alpha1.Source{URL: "https://example.com/disk.img"}, Target: v1alpha1.ImportTarget{ClaimName: "data", Overwrite: true}},
	}
	p := (&reconciler{Runtime: &moverrun.Runtime{}}).newPass(im, nil)
	p.profile, p.claim = new(profile.Effective(nil)), &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data", UID: "data"}}
	p.claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	p.users = []*mounts.Pod{{Name: "import-disk", Mover: kind, Running: true}}

	m := &p.mover
	*m.Count, m.Claim, m.Digests = m.Count.For(im, m.Now).Begin(), p.claim, p.digests()
	pod := p.pod(m, moverpod.Application{}, "")
	m.Stamp(pod)
	pod.UID, pod.Status.PodIP = "pod", "192.0.2.1"
	m.Pod = &moverrun.Pod{Pod: pod, State: moverpod.State{Phase: moverpod.Running}, Attempt: 1}
	return p
}

func TestDecide(t *testing.T) {
	type change = func(*pass)
	noPod := func(p *pass) { p.mover.Pod, p.users = nil, nil }
	usedBy := func(pod mounts.Pod) change { return func(p *pass) { p.users = append(p.users, &pod) } }
	denied := func(root moverapi.Inode) change {
		return func(p *pass) {
			p.mover.Pod.Status.Phase = corev1.PodFailed
			p.mover.Pod.State = moverpod.State{Phase: moverpod.Failed, Cause: attempts.Failure{Reason: "TargetUnwritable"}}
			p.mover.Pod.State.Result.Target = &moverapi.Owners{Root: root, UIDs: []uint32{root.UID}}
		}
	}
	otherSources := func(p *pass) { p.profile.Importer.AllowedSources = []v1alpha1.SourcePrefix{"s3://datasets/"} }
	var keep moverrun.Step
	stop, start := moverrun.Step{Delete: true}, moverrun.Step{Start: true}
	for name, c := range map[string]struct {
		changes      []change
		reason, text string
		step         moverrun.Step
	}{
		"it runs":                           {nil, "", "", keep},
		"it starts":                         {[]change{noPod}, "Starting", "attempt 1: pod import-disk", start},
		"it starts beside a gated pod":      {[]change{noPod, usedBy(mounts.Pod{Name: "app", Gated: true})}, "Starting", "", start},
		"it waits for a pod that may start": {[]change{noPod, usedBy(mounts.Pod{Name: "app"})}, "ClaimInUse", "pod app", keep},
		"it goes on beside such a pod":      {[]change{usedBy(mounts.Pod{Name: "app"})}, "", "", keep},
		"it stops for a pod that runs":      {[]change{usedBy(mounts.Pod{Name: "app", Running: true})}, "ClaimInUse", "pod app", stop},
		"Imports take turns":                {[]change{noPod, usedBy(mounts.Pod{Name: "import-other", Mover: kind})}, "ClaimInUse", "take turns", keep},
		"another source":                    {[]change{func(p *pass) { p.im.Spec.Source.URL += "2" }}, "Starting", "is gone", stop},
		"another retry policy":              {[]change{func(p *pass) { p.im.Spec.Retry.Limit = new(int32(3)) }}, "", "", keep},
		"another image":                     {[]change{func(p *pass) { p.image.Name = "new" }}, "", "", keep},
		"a source that is not allowed":      {[]change{otherSources}, "SourceNotAllowed", "s3://datasets/", stop},
		"the same under Warn":               {[]change{otherSources, func(p *pass) { p.profile.Mode = v1alpha1.ModeWarn }}, "", "", keep},
		"no claim":                          {[]change{func(p *pass) { p.claim = nil }}, "ClaimNotFound", "claim data", stop},
		"a claim that is being deleted":     {[]change{func(p *pass) { p.claim.DeletionTimestamp = &metav1.Time{} }}, "ClaimDeleting", "", stop},
		"a read-only claim":                 {[]change{noPod, func(p *pass) { p.claim.Spec.AccessModes[0] = corev1.ReadOnlyMany }}, "ClaimNotWritable", "", keep},
		"a Dataset's claim": {[]change{noPod, func(p *pass) {
			p.claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Dataset"}}
		}}, "ClaimNotWritable", "", keep},
		"a path on a device": {[]change{noPod, func(p *pass) {
			p.claim.Spec.VolumeMode, p.im.Spec.Target.Path = new(corev1.PersistentVolumeBlock), "disk.img"
		}}, "InvalidSpec", "no paths", keep},
		"a denial that another user cures": {[]change{denied(moverapi.Inode{UID: 999, Mode: 0o700})}, "Starting", "", stop},
		"a denial that nobody cures": {[]change{denied(moverapi.Inode{Mode: 0o755}), func(p *pass) { p.tenancy.Restricted = true }},
			"TargetUnwritable", "That takes root", keep},
	} {
		t.Run(name, func(t *testing.T) {
			p := importing()
			for _, change := range c.changes {
				change(p)
			}
			p.mover.Claim, p.mover.Digests = p.claim, p.digests()
			if got := p.decide(&p.mover, false); got.Reason != c.reason || !strings.Contains(got.Message, c.text) || p.mover.Step != c.step {
				t.Errorf("got %s (%s) and %+v, want %s (%s) and %+v", got.Reason, got.Message, p.mover.Step, c.reason, c.text, c.step)
			}
		})
	}
}

func TestADoubtfulMarkKeepsTheData(t *testing.T) {
	p := importing()
	if !p.spec().Overwrite {
		t.Fatal("target.overwrite is not passed on")
	}
	key, value := claimmark.Completion{ClaimUID: "the one that was backed up"}.Annotation("disk")
	if p.claim.Annotations = map[string]string{key: value}; p.spec().Overwrite {
		t.Error("a restored claim would be overwritten")
	}
}

func TestFinished(t *testing.T) {
	p := importing()
	p.im.Spec.Target.Path = "images/"
	if got := p.finished(claimmark.Completion{Path: "images", Files: 2, Bytes: 1536}); got != reconcile.Ready("Imported", "filled claim data with 2 files, 1.5 KiB") {
		t.Errorf("got %+v", got)
	}
	if got := p.finished(claimmark.Completion{Path: "other"}); got.Reason != "AlreadyImported" {
		t.Errorf("another path gave %+v", got)
	}
}

func TestProgress(t *testing.T) {
	answer := func(misses int32, done, total int64) reading {
		return reading{
			Contact:  moverrun.Contact{Pod: "pod", Answered: time.Now(), Misses: misses, Err: errors.New("no answer")},
			progress: moverapi.Progress{Phase: moverapi.PhaseDownloading, BytesDone: done, BytesTotal: total},
		}
	}
	for name, c := range map[string]struct {
		reading          reading
		reason, progress string
	}{
		"half":               {answer(0, 5, 10), "Importing", "50%"},
		"all but the end":    {answer(0, 10, 10), "Importing", "99%"},
		"an unknown size":    {answer(0, 3<<20, 0), "Importing", "3.0 MiB"},
		"a few misses":       {answer(moverrun.Patience, 5, 10), "Importing", "50%"},
		"silence":            {answer(moverrun.Patience+1, 5, 10), "ProgressUnknown", "50%"},
		"under a new leader": {reading{}, "Importing", "7%"},
	} {
		p := importing()
		p.im.Status.Progress = "7%"
		var status v1alpha1.ImportStatus
		if got := p.addProgress(&status, c.reading, reconcile.Outcome{}); got.Reason != c.reason || status.Progress != c.progress {
			t.Errorf("%s: got %s and %q, want %s and %q", name, got.Reason, status.Progress, c.reason, c.progress)
		}
	}
}
