//go:build e2e

package e2e

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/disks"
	"kubestow.io/kubestow/test/e2e/rig"
	"kubestow.io/kubestow/test/origin"
)

// Only the image's own programs read these, and they must run under Pod Security restricted.
func TestImageConvertsACompressedVMDK(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	source, err := origin.Start(origin.Options{})
	s.Must(err)
	defer source.Close()
	raw := disks.Raw()
	vmdk := disks.Image(t, raw, "vmdk", "subformat=streamOptimized")
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	s.Format(s.BindClaim(rig.Claim(namespace, "data", rig.LocalClass)))

	for name, args := range map[string][]string{"xz": {"--arm64", "--lzma2"}, "zstd": {"--long=31"}} {
		compress := exec.CommandContext(t.Context(), name, args...)
		compress.Stdin = bytes.NewReader(vmdk)
		packed, err := compress.Output()
		s.Must(err)
		source.Put(name, origin.Bytes(packed))
		s.Create(&v1alpha1.Import{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: v1alpha1.ImportSpec{
			Source: v1alpha1.Source{URL: s.Serve(source) + "/" + name, Unpack: v1alpha1.UnpackAuto},
			Target: v1alpha1.ImportTarget{ClaimName: "data", Path: name + ".img"},
		}})
		awaitVerdict(s, namespace, "import/"+name, "Imported", "4.0 MiB")
	}

	app := rig.MountClaim(s.Pod(namespace, "app", "sha256sum /data/xz.img /data/zstd.img"), "data")
	s.Create(app)
	s.Await(app, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
	if got, want := s.Logs(app), strings.TrimPrefix(origin.Bytes(raw).Checksum(), "sha256:"); strings.Count(got, want) != 2 {
		t.Errorf("the application read %s, want %s twice", got, want)
	}
}
