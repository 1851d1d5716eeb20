package fencing_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// Volumes returns all, as a Catalog may.
func (w *fakeStorage) Volumes(string) (all []corev1.PersistentVolume, err error) {
	for _, volume := range w.volumes {
		all = append(all, *volume)
	}
	return all, w.err
}

func (w *fakeStorage) Claims(string) (all []corev1.PersistentVolumeClaim, err error) {
	for _, claim := range w.claims {
		all = append(all, *claim)
	}
	return all, w.err
}

// user returns a pod of a namespace of that name. A source that starts with "pv " is that of
// its claim's volume, and one that starts with "free " that of a volume which its claim could get.
func (w *fakeStorage) user(t *testing.T, name, source string) *corev1.Pod {
	t.Helper()
	if how, spec, _ := strings.Cut(source, " "); how == "pv" || how == "free" {
		w.bind(name, parse[corev1.PersistentVolumeSpec](t, spec))
		claim, volume := w.claims[name], w.volumes["pv-"+name]
		claim.Namespace, volume.Name = name, "pv-"+name
		if how == "pv" {
			volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: name, Name: name}
		} else {
			claim.Spec.VolumeName, claim.Spec.StorageClassName, volume.Spec.StorageClassName = "", &name, name
		}
		source = "persistentVolumeClaim: {claimName: " + name + "}"
	}
	pod := podWith(t, source, writes)
	pod.Namespace = name
	return pod
}

func sameStorage(t *testing.T, one, other string) (both bool) {
	t.Helper()
	w := newFakeStorage()
	a, b := w.user(t, "a", one), w.user(t, "b", other)
	reaches := func(from, to *corev1.Pod) bool {
		refs, err := fencing.Gate{Storage: w, Catalog: w}.Reach(from)
		if err != nil {
			t.Fatal(err)
		}
		return slices.Contains(refs, fencing.Refs(to)[0])
	}
	if both = reaches(a, b); both != reaches(b, a) {
		t.Errorf("of %s and %s, only one sees the other", one, other)
	}
	return both
}

func TestAliases(t *testing.T) {
	const export = "nfs: {server: s, path: /a/b}"
	for _, c := range []struct {
		one, other string
		same       bool
	}{
		{export, "nfs: {server: S, path: /a//b/}", true},
		{export, "pv " + export, true},
		{export, "free " + export, true},
		{"pv " + export, "pv " + export, true},
		{"pv " + export, "free " + export, true},
		{"free " + export, "free " + export, true},
		{"pv " + export, "pv nfs: {server: s, path: /a/c}", false},
		{export, "pv csi: {driver: nfs.csi.k8s.io, volumeHandle: h, volumeAttributes: {server: s, share: /a, subdir: b}}", true},
		{"pv csi: {driver: d, volumeHandle: h}", "pv csi: {driver: d, volumeHandle: h}", true},
		{"pv csi: {driver: d, volumeHandle: h}", "pv csi: {driver: e, volumeHandle: h}", false},
		{"pv csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}", `awsElasticBlockStore: {volumeID: "aws://zone/vol-1"}`, true},
		{"pv iscsi: {iqn: q, lun: 1, targetPortal: p}", "iscsi: {iqn: q, lun: 1, targetPortal: other}", true},
		{"pv iscsi: {iqn: q, lun: 1}", "pv iscsi: {iqn: q, lun: 2}", false},
		{"pv " + localDisk, "pv " + strings.Replace(localDisk, "[a]", "[b]", 1), false},
		// The account is in each namespace's Secret.
		{"pv azureFile: {shareName: data}", "pv azureFile: {shareName: data}", false},
	} {
		if got := sameStorage(t, c.one, c.other); got != c.same {
			t.Errorf("%s and %s: got %t", c.one, c.other, got)
		}
	}
}

func TestNestedDirectories(t *testing.T) {
	const top, below = "nfs: {server: s, path: /a}", "nfs: {server: s, path: /a/b/c}"
	for _, c := range []struct {
		one, other string
		nested     bool
	}{
		{top, below, true},
		{"pv " + top, below, true},
		{top, "pv " + below, true},
		{"pv " + top, "free " + below, true},
		{"nfs: {server: s, path: /}", "pv " + below, true},
		{top, "pv csi: {driver: nfs.csi.k8s.io, volumeHandle: h, volumeAttributes: {server: s, share: /a, subdir: b}}", true},
		{"hostPath: {path: /a}", "hostPath: {path: /a/b}", true},
		{top, "nfs: {server: s, path: /ab}", false},
		{top, "nfs: {server: t, path: /a/b}", false},
		{"pv nfs: {server: s, path: /a/b/d}", "pv " + below, false},
		{"hostPath: {path: /}", "pv " + localDisk, false},
	} {
		for _, selected := range []bool{true, false} {
			w := newFakeStorage()
			pods := []*corev1.Pod{w.user(t, "a", c.one), w.user(t, "b", c.other)}
			for i, pod := range pods {
				other := pods[1-i].DeepCopy()
				if selected {
					other.Annotations = map[string]string{v1alpha1.AnnotationFencing: "Unfenced"}
				}
				reach, err := fencing.Gate{Storage: w, Catalog: w}.Reach(pod)
				if got := sets.New(reach...).HasAny(fencing.Refs(other)...); got != (c.nested && selected) || err != nil {
					t.Errorf("%s and %s, from %s, selected %t: got %t, error %v", c.one, c.other, pod.Namespace, selected, got, err)
				}
			}
		}
	}
}

// The volume is read before its claim, and the two may be bound in between.
func TestAClaimIsFoundWhileItBinds(t *testing.T) {
	w := newFakeStorage()
	waiting, binding := w.user(t, "a", "nfs: {server: s, path: /p}"), w.user(t, "b", "free nfs: {server: s, path: /p}")
	w.claims["b"].Spec.VolumeName, w.claims["b"].Status.Phase = "pv-b", corev1.ClaimBound
	if refs, err := (fencing.Gate{Storage: w, Catalog: w}).Reach(waiting); err != nil || !slices.Contains(refs, fencing.Refs(binding)[0]) {
		t.Errorf("got %v, error %v", refs, err)
	}
}

func TestEveryPersistentTypeHasAliases(t *testing.T) {
	for member := range reflect.TypeFor[corev1.PersistentVolumeSource]().Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		// These mean something only in their namespace.
		local := slices.Contains([]string{"azureFile", "flexVolume", "storageos"}, name)
		if source := "pv " + name + ": {}"; sameStorage(t, source, source) == local {
			t.Errorf("two equal volumes of type %s: the same storage is %t", name, local)
		}
	}
}

// Nothing will bind such a claim, so its pod must not be told to wait for that.
func TestAClaimThatCouldGetTakenStorageSaysSo(t *testing.T) {
	w := newFakeStorage()
	writer, waiting := w.user(t, "a", "nfs: {server: s, path: /p}"), w.user(t, "b", "free nfs: {server: s, path: /p}")
	w.classes = append(w.classes, *parse[storagev1.StorageClass](t, "metadata: {name: b}, volumeBindingMode: WaitForFirstConsumer"))
	writer.Namespace, writer.Name = "b", "writer"
	waiting.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: v1alpha1.GateFencing}}
	turns, err := fencing.Gate{Namespace: "b", Settings: &v1alpha1.Fencing{PodSelector: &v1alpha1.PodSelector{}}, Storage: w, Catalog: w}.Turns([]*corev1.Pod{writer, waiting})
	if err != nil || len(turns) != 1 {
		t.Fatalf("got %v, error %v", turns, err)
	}
	if why := turns[0].Why(); turns[0].Passes() || !strings.Contains(why, "taken by pod writer") || !strings.Contains(why, "volumeName") {
		t.Errorf("passes: %t, as %s", turns[0].Passes(), why)
	}
}
