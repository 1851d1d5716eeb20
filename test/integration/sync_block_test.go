package integration

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// syncBlock stops short of running a mover, as the stand-in kubelet has no devices.
func syncBlock(s *syncScene) {
	t := s.t
	disk, copied := newClaim(s.namespace, "disk", "1000Mi"), newClaim(s.namespace, "disk-copy", "1000Mi")
	for _, claim := range []*corev1.PersistentVolumeClaim{disk, copied} {
		claim.Spec.VolumeMode, claim.Spec.StorageClassName = new(corev1.PersistentVolumeBlock), new("absent")
		s.create(claim)
	}
	s.sync("in", "source: {listen: {secretRef: {name: s}}}, target: {claimName: disk-copy}")
	s.sync("out", "source: {claimName: disk}, target: {remote: {address: 'copy.example:1', secretRef: {name: s}}}")
	mover := func(name string) corev1.Container {
		var pod corev1.Pod
		eventually(t, func(ctx context.Context) error { return s.c.Client.Get(ctx, s.key(name), &pod) })
		c := pod.Spec.Containers[0]
		if len(c.VolumeDevices) != 1 || !slices.Contains(c.Args, c.VolumeDevices[0].DevicePath) {
			t.Errorf("%s has the devices %v and the arguments %q", name, c.VolumeDevices, c.Args)
		}
		return c
	}
	mover("sync-out-sender")
	receiver := mover("sync-in-receiver")
	if !slices.ContainsFunc(receiver.VolumeMounts, func(m corev1.VolumeMount) bool { return slices.Contains(receiver.Args, "--state-dir="+m.MountPath) }) {
		t.Errorf("the receiver has the mounts %v and the arguments %q", receiver.VolumeMounts, receiver.Args)
	}

	var state corev1.PersistentVolumeClaim
	must(t, s.c.Client.Get(t.Context(), s.key("disk-copy-sync-state"), &state))
	if size := state.Spec.Resources.Requests.Storage().String(); size != "1164Mi" || *state.Spec.StorageClassName != "absent" || !metav1.IsControlledBy(&state, copied) {
		t.Errorf("the state's claim has %s of the class %s, and the owners %v", size, *state.Spec.StorageClassName, state.OwnerReferences)
	}
	s.remove(copied)
	awaitRemoval(t, s.c, &state)
}
