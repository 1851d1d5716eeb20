package integration

import (
	"archive/tar"
	"bytes"
	"path"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/disks"
	"kubestow.io/kubestow/test/origin"
)

func TestVMGuideWorks(t *testing.T) {
	t.Parallel()
	const page = "docs/guides/vm-image.md"
	s := newImportScene(t)
	// Like the guide's namespace, and its VM's pod, it is not restricted.
	s.labelNamespace("pod-security.kubernetes.io/enforce", "null")
	claim := guideObject[corev1.PersistentVolumeClaim](t, page, "PersistentVolumeClaim")
	im, vm := guideObject[v1alpha1.Import](t, page, "Import"), guideObject[corev1.Pod](t, page, "Pod")
	claim.Namespace, im.Namespace, vm.Namespace = s.namespace, s.namespace, s.namespace
	// These nodes' pools are smaller than a disk.
	claim.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse("16Mi")

	raw := disks.Raw()
	ova := origin.Bytes(ovaOf(t, disks.Image(t, raw, "vmdk", "subformat=streamOptimized")))
	im.Spec.Source.URL, im.Spec.Source.Checksum = s.origin.Put(path.Base(im.Spec.Source.URL), ova), ova.Checksum()
	release := s.stallOrigin()
	s.create(claim, im, vm)
	s.awaitReason(im, "Importing", "")
	if s.awaitClaim(claim.Name, "there", exists).Spec.VolumeName != "" {
		t.Error("the VM does not wait for its disk")
	}
	release()
	s.awaitReason(im, "Imported", "filled claim "+claim.Name)
	s.wantContent(claim.Name, "disk.img", raw)
	s.awaitPod(vm.Name, "on a node", func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
}

func ovaOf(t *testing.T, vmdk []byte) []byte {
	var ova bytes.Buffer
	w := tar.NewWriter(&ova)
	add := func(name string, data []byte) {
		must(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))}))
		_, err := w.Write(data)
		must(t, err)
	}
	add("vm.ovf", []byte("<Envelope/>"))
	add("vm-disk1.vmdk", vmdk)
	must(t, w.Close())
	return ova.Bytes()
}
