package fencing_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

func parse[T any](t *testing.T, members string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+members+"}"), value); err != nil {
		t.Fatalf("%v in %s", err, members)
	}
	return value
}

// listed fences all of one driver, one class of another, and one that has an in-tree twin.
var listed = v1alpha1.Fencing{Fenced: []v1alpha1.FencedStorage{
	{Driver: "drbd"}, {Driver: "san", StorageClasses: []string{"quorum"}}, {Driver: "ebs.csi.aws.com"},
}}

// fakeStorage is the storage of one namespace.
type fakeStorage struct {
	claims  map[string]*corev1.PersistentVolumeClaim
	volumes map[string]*corev1.PersistentVolume
	classes []storagev1.StorageClass
	err     error
}

func newFakeStorage() *fakeStorage {
	w := &fakeStorage{claims: map[string]*corev1.PersistentVolumeClaim{}, volumes: map[string]*corev1.PersistentVolume{}}
	for name, provisioner := range map[string]string{
		"replicated": "drbd", "quorum": "san", "plain": "san", "gp2": "kubernetes.io/aws-ebs", "static": "kubernetes.io/no-provisioner",
	} {
		class := storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner}
		if name == "replicated" {
			class.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
		}
		w.classes = append(w.classes, class)
	}
	return w
}

func (w *fakeStorage) Claim(_, name string) (*corev1.PersistentVolumeClaim, error) {
	return w.claims[name], w.err
}
func (w *fakeStorage) Volume(name string) (*corev1.PersistentVolume, error) {
	return w.volumes[name], w.err
}
func (w *fakeStorage) Classes() ([]storagev1.StorageClass, error) { return w.classes, w.err }

// bind adds a claim, and a volume with this spec.
func (w *fakeStorage) bind(claim string, spec *corev1.PersistentVolumeSpec) *fakeStorage {
	w.claims[claim] = &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: claim}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "pv-" + claim},
	}
	w.volumes["pv-"+claim] = &corev1.PersistentVolume{Spec: *spec}
	return w
}

func (w *fakeStorage) classify(t *testing.T, pod *corev1.Pod) fencing.Result {
	t.Helper()
	result, err := fencing.Classify(pod, &listed, w)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// The ways in which a container can use the volume "v".
const (
	writes = `volumeMounts: [{name: v}]`
	reads  = `volumeMounts: [{name: v, readOnly: true}]`
	maps   = `volumeDevices: [{name: v}]`
)

const (
	claimed         = `persistentVolumeClaim: {claimName: data}`
	claimedReadOnly = `persistentVolumeClaim: {claimName: data, readOnly: true}`
)

const localDisk = `local: {}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a]}]}]}}`

func podWith(t *testing.T, source, use string) *corev1.Pod {
	t.Helper()
	return parse[corev1.Pod](t, `metadata: {name: app}, spec: {volumes: [{name: v, `+source+`}], containers: [{`+use+`}]}`)
}

// wantVolume compares the only volume with "Class: part of its reason".
func wantVolume(t *testing.T, what string, result fencing.Result, want string) {
	t.Helper()
	class, reason, _ := strings.Cut(want, ": ")
	if got := result.Volumes[0]; string(got.Class) != class || !strings.Contains(got.Reason, reason) {
		t.Errorf("%s: got %s: %s; want %s", what, got.Class, got.Reason, want)
	}
}
