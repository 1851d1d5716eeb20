package overrun

import (
	"math"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

const gi = int64(1) << 30

var (
	noon  = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	rules = Rules{Evict: true, Namespace: "kubestow-system"}
)

// A scene is a disk of 100Gi that is 1Gi past its margin. The pod "honest" has written more than
// any other, as it promised to. The pod "greedy" has promised 5Gi in the pool node, and written 15Gi.
type scene struct {
	Node
	rules  Rules
	memory Memory
}

func newScene() *scene {
	s := &scene{rules: rules}
	s.Disk.Name, s.ReceivedAt = "n", noon
	s.Disk.Status.Filesystems = []v1alpha1.Filesystem{{
		Space: v1alpha1.Space{CapacityBytes: 100 * gi, FreeBytes: 19 * gi, MarginBytes: 20 * gi},
		Pools: []v1alpha1.Pool{{Name: "node"}, {Name: "data", StorageClasses: []string{"local"}}},
	}}
	for _, name := range []string{"shop", "kube-system", "kubestow-system"} {
		s.Namespaces = append(s.Namespaces, corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1alpha1.LabelProfile: "default"}}})
	}
	s.add("greedy", "5Gi", 15*gi)
	s.add("honest", "30Gi", 30*gi)
	return s
}

func (s *scene) add(name, promise string, written int64) {
	s.Pods = append(s.Pods, corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), Annotations: map[string]string{v1alpha1.AnnotationDisk: promise}},
		Spec:       corev1.PodSpec{NodeName: "n", SchedulerName: v1alpha1.DefaultSchedulerName},
	})
	s.Disk.Status.Pods = append(s.Disk.Status.Pods, v1alpha1.PodUsage{UID: name, Pool: "node", WrittenBytes: written})
}

func (s *scene) greedy() *corev1.Pod           { return &s.Pods[0] }
func (s *scene) usage() *v1alpha1.PodUsage     { return &s.Disk.Status.Pods[0] }
func (s *scene) volume() *v1alpha1.VolumeUsage { return &s.Disk.Status.Volumes[0] }
func (s *scene) setFree(bytes int64)           { s.Disk.Status.Filesystems[0].FreeBytes = bytes }
func (s *scene) promise(value string)          { s.greedy().Annotations[v1alpha1.AnnotationDisk] = value }

func (s *scene) ownedBy(kind string) {
	s.greedy().OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Controller: new(true)}}
}

// inHostPath moves greedy's promise and bytes to the pool data.
func (s *scene) inHostPath() {
	s.promise("data=5Gi")
	s.usage().Pool, s.usage().GrownBytes = "data", 15*gi
}

// inClaim has greedy write its 15Gi to a claim of 4Gi, with 1Gi of its own on top.
func (s *scene) inClaim() {
	s.promise("data=1Gi")
	s.usage().WrittenBytes = 0
	s.greedy().Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "db"}}}}
	s.Claims = []corev1.PersistentVolumeClaim{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: "db"},
		Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: new("local"), VolumeName: "pv", Resources: corev1.VolumeResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("4Gi")},
		}},
	}}
	s.Disk.Status.Volumes = []v1alpha1.VolumeUsage{{Name: "pv", WrittenBytes: 15 * gi, Writer: "greedy", GrownBytes: 15 * gi}}
}

func (s *scene) writeOn() {
	s.usage().GrownBytes++
	if len(s.Disk.Status.Volumes) > 0 {
		s.volume().WrittenBytes++
		s.volume().GrownBytes++
	}
}

func (s *scene) look() Judgement {
	j := s.rules.Judge(s.Node, s.memory, noon)
	s.memory = j.Memory
	return j
}

func (s *scene) report() Judgement {
	s.Disk.Status.Sequence++
	return s.look()
}

func names(findings []Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Pod.Name)
	}
	return strings.Join(all, " ")
}

func TestWhoIsWarnedAndEvicted(t *testing.T) {
	const left, warned, evicted = "left alone", "warned", "evicted"
	for name, c := range map[string]struct {
		edit func(*scene)
		// idle pods write nothing between the two reports.
		idle         bool
		want, spared string
	}{
		"three times its promise":   {edit: func(*scene) {}, idle: true, want: evicted},
		"on a roomy disk":           {edit: func(s *scene) { s.setFree(30 * gi) }, want: left},
		"near the margin":           {edit: func(s *scene) { s.setFree(25 * gi) }, want: warned},
		"in a neighbour's room":     {edit: func(s *scene) { s.setFree(25 * gi); s.add("late", "6Gi", 0) }, want: evicted},
		"a tenth over":              {edit: func(s *scene) { s.usage().WrittenBytes = 5*gi + gi/2 }, want: left},
		"a log past a tiny promise": {edit: func(s *scene) { s.promise("1Mi"); s.usage().WrittenBytes = 10 << 20 }, want: left},
		"not why the disk is full":  {edit: func(s *scene) { s.promise("100Mi"); s.usage().WrittenBytes = gi }, want: warned},
		"not measured":              {edit: func(s *scene) { s.Disk.Status.Pods = s.Disk.Status.Pods[1:] }, want: left},
		"an absurd figure":          {edit: func(s *scene) { s.usage().WrittenBytes = math.MaxInt64 }, want: evicted},
		"no promise":                {edit: func(s *scene) { s.greedy().Annotations = nil }, want: left},
		"a promise in another pool": {edit: func(s *scene) { s.promise("data=1Gi") }, want: left},
		"a malformed promise":       {edit: func(s *scene) { s.promise("lots") }, want: left},
		"within its request": {edit: func(s *scene) {
			s.greedy().Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("15Gi")}}}}
		}, want: left},
		"on another node": {edit: func(s *scene) { s.greedy().Spec.NodeName = "other" }, want: left},
		"ended":           {edit: func(s *scene) { s.greedy().Status.Phase = corev1.PodFailed }, want: left},
		"a mover": {edit: func(s *scene) {
			s.greedy().Labels = map[string]string{moverpod.LabelKind: "Import"}
			s.greedy().OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Import", Controller: new(true)}}
		}, want: left},
		"nothing of ours": {edit: func(s *scene) { s.greedy().Namespace, s.greedy().Spec.SchedulerName = "out", "other" }, want: left},

		"turned off":     {edit: func(s *scene) { s.rules.Evict = false }, want: warned, spared: "turned off"},
		"not opted in":   {edit: func(s *scene) { s.greedy().Namespace = "out" }, want: warned, spared: "not opted in"},
		"in kube-system": {edit: func(s *scene) { s.greedy().Namespace = "kube-system" }, want: warned, spared: "not opted in"},
		"of a DaemonSet": {edit: func(s *scene) { s.ownedBy("DaemonSet") }, want: warned, spared: "belongs to its node"},
		"static":         {edit: func(s *scene) { s.greedy().Annotations[corev1.MirrorPodAnnotationKey] = "" }, want: warned, spared: "belongs to its node"},
		"critical":       {edit: func(s *scene) { s.greedy().Spec.Priority = new(int32(criticalPriority)) }, want: warned, spared: "critical"},
		"held":           {edit: func(s *scene) { s.greedy().Spec.Tolerations = []corev1.Toleration{fencing.HoldToleration} }, want: evicted},
		"held, with no grace": {edit: func(s *scene) {
			s.greedy().Spec.Tolerations, s.greedy().Spec.TerminationGracePeriodSeconds = []corev1.Toleration{fencing.HoldToleration}, new(int64(0))
		}, want: warned, spared: "no grace period"},

		"growing a hostPath":        {edit: (*scene).inHostPath, want: evicted},
		"done with a hostPath":      {edit: (*scene).inHostPath, idle: true, want: warned},
		"in a hostPath of old data": {edit: func(s *scene) { s.inHostPath(); s.usage().GrownBytes = 4 * gi }, want: left},
		"past a cap": {edit: func(s *scene) {
			s.inHostPath()
			s.setFree(80 * gi)
			s.Disk.Status.Filesystems[0].Pools[1].Cap = &v1alpha1.Space{CapacityBytes: 15 * gi, MarginBytes: gi}
		}, want: evicted},
		"growing a claim":        {edit: func(s *scene) { s.inClaim(); s.ownedBy("StatefulSet") }, want: evicted},
		"done with a claim":      {edit: (*scene).inClaim, idle: true, want: warned},
		"within the sum":         {edit: func(s *scene) { s.inClaim(); s.volume().WrittenBytes = 5 * gi }, want: left},
		"in a claim of old data": {edit: func(s *scene) { s.inClaim(); s.volume().GrownBytes = gi }, want: left},
		"in a shared claim":      {edit: func(s *scene) { s.inClaim(); s.volume().Writer = "" }, want: left},
		"in a claim of no pool":  {edit: func(s *scene) { s.inClaim(); s.Claims[0].Spec.StorageClassName = new("cloud") }, want: left},
		"with only a claim":      {edit: func(s *scene) { s.inClaim(); s.greedy().Annotations = nil }, want: warned, spared: "the same volume"},
		"in an enlarged claim": {edit: func(s *scene) {
			s.inClaim()
			s.Claims[0].Status.Capacity = corev1.ResourceList{"storage": resource.MustParse("15Gi")}
		}, want: left},
		"sure to come right back": {edit: func(s *scene) { s.inClaim(); s.ownedBy("StatefulSet"); s.greedy().Spec.SchedulerName = "other" }, want: warned, spared: "the same directory"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			c.edit(s)
			if first := s.report(); len(first.Evict) > 0 {
				t.Errorf("%s is evicted before a warning", names(first.Evict))
			}
			if !c.idle {
				s.writeOn()
			}
			j := s.report()
			wantWarned, wantEvicted := map[string]string{warned: "greedy", evicted: "greedy"}[c.want], map[string]string{evicted: "greedy"}[c.want]
			if names(j.Findings) != wantWarned || names(j.Evict) != wantEvicted {
				t.Fatalf("warned %q and evicted %q, want greedy %s", names(j.Findings), names(j.Evict), c.want)
			}
			for _, f := range j.Findings {
				if !strings.Contains(f.Spared, c.spared) || (f.Spared == "") != (c.spared == "") {
					t.Errorf("spared as %q, want %q", f.Spared, c.spared)
				}
				if !WorthALook(&s.Disk.Status) {
					t.Error("the report would not have been looked at")
				}
			}
		})
	}
}

func TestOnlyANewAndFreshReportEvicts(t *testing.T) {
	s := newScene()
	s.report()
	if j := s.look(); len(j.Evict) > 0 {
		t.Error("evicted on the report that warned")
	}
	for _, s.ReceivedAt = range []time.Time{{}, noon.Add(-time.Minute)} {
		if j := s.report(); len(j.Evict) > 0 {
			t.Errorf("evicted on a report received at %v", s.ReceivedAt)
		}
	}
	if s.ReceivedAt = noon; names(s.report().Evict) != "greedy" {
		t.Error("did not evict on a fresh report")
	}
}

func TestOneEvictionAtATime(t *testing.T) {
	s := newScene()
	s.add("lesser", "1Gi", 3*gi)
	s.add("trifling", "100Mi", gi/2)
	expect := func(when, want string) {
		t.Helper()
		if got := names(s.report().Evict); got != want {
			t.Fatalf("%s: evicts %q, want %q", when, got, want)
		}
	}
	expect("at first sight", "")
	expect("once warned", "greedy lesser")

	s.greedy().DeletionTimestamp, s.greedy().DeletionGracePeriodSeconds = &metav1.Time{Time: noon.Add(time.Hour)}, new(int64(3600))
	s.memory = Memory{}
	expect("after a restart", "")
	expect("while it is leaving", "")
	s.greedy().Status.Phase = corev1.PodFailed
	expect("while kubelet deletes its files", "")
	expect("still", "")

	s.greedy().DeletionTimestamp.Time = noon.Add(time.Hour - maxLeaving)
	expect("on a report that may be from before its end", "")
	expect("as that was not enough", "lesser")
}

func TestFindingGivesTheSumAndItsParts(t *testing.T) {
	s := newScene()
	s.inClaim()
	f := s.report().Findings[0]
	const want = "The pod has written 10Gi more than its promise of 5Gi (1Gi of its own and 4Gi of claims) to pool data of node n, " +
		"which has 19Gi free, 1Gi still promised and a margin of 20Gi. " +
		"It is evicted if it goes on writing once the disk has no headroom; delete files, or raise kubestow.io/disk."
	if got := f.Facts() + " " + f.Outlook(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
