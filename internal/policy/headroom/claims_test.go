package headroom

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kubestow.io/kubestow/internal/policy/claims"
)

func TestAPopulatedClaimIsPromisedOnce(t *testing.T) {
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	claim := corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "data", UID: "wanted", Annotations: map[string]string{storagehelpers.AnnSelectedNode: "n"}},
		Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: new("local"), Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}
	temporary := claim
	temporary.Name, temporary.UID = claims.TemporaryName(claim.UID), "temporary"
	volume := corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv"}, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: "local", Capacity: size, ClaimRef: &corev1.ObjectReference{Name: temporary.Name, UID: temporary.UID},
	}}

	l := Tally(Cluster{Claims: []corev1.PersistentVolumeClaim{claim, temporary}, Volumes: []corev1.PersistentVolume{volume}})
	if promises := l.nodes["n"].claims; len(promises) != 1 || promises[claim.UID].volume.Name != "pv" {
		t.Errorf("the node's promises are %v, want the claim's alone, with the temporary claim's volume", promises)
	}
}
