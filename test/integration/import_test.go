package integration

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/origin"
)

func TestImport(t *testing.T) {
	for name, run := range map[string]func(*importScene){
		"HealsEachCause":     importHeals,
		"GatesApplications":  importGates,
		"DeletionReleases":   importDeletionReleases,
		"WaitsForOtherPods":  importWaitsForPods,
		"TwoOnOneClaim":      importTwoOnOneClaim,
		"NewClaim":           importNewClaim,
		"LimitAndEdit":       importLimitAndEdit,
		"WrongChecksum":      importWrongChecksum,
		"RefusedPod":         importRefusedPod,
		"KilledMover":        importKilledMover,
		"ProfileLimits":      importProfileLimits,
		"BadObjects":         importBadObjects,
		"ManagersRights":     importManagersRights,
		"BlockClaimWithPath": importBlockClaim,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(newImportScene(t))
		})
	}
}

func importHeals(s *importScene) {
	const signature = "very-secret-signature"
	s.origin.Delete("disk.img")
	im := s.importInto("disk", "data")
	im.Spec.Source = v1alpha1.Source{URL: s.url + "?sig=" + signature, Checksum: s.object.Checksum(), SecretRef: &v1alpha1.SecretReference{Name: "login"}}
	s.create(im)
	s.awaitReason(im, "ClaimNotFound", "claim data does not exist")

	s.create(s.claim("data"))
	s.awaitReason(im, "SecretNotFound", "Secret login does not exist")
	s.awaitEvent("PersistentVolumeClaim", "SecretNotFound", "Secret login")

	s.create(&corev1.Secret{ObjectMeta: s.meta("login"), StringData: map[string]string{"token": "a-token"}})
	for _, kind := range []string{"Import", "PersistentVolumeClaim"} {
		s.awaitEvent(kind, "NotFound", "attempt 1 failed")
		s.awaitEvent(kind, "NotFound", "attempt 2 failed")
	}
	s.awaitReason(im, "NotFound", "404")
	if pods := s.movers(); len(pods) > 1 {
		s.Errorf("%d pods have piled up", len(pods))
	}
	if told := fmt.Sprint(im.Status, im.Annotations) + kubectl(s.T, s.c, "-n", s.namespace, "get", "events", "-o=yaml"); strings.Contains(told, signature) {
		s.Errorf("the signature shows in %s", told)
	}

	s.origin.Put("disk.img", s.object)
	s.awaitReason(im, "Imported", "1 file, 2.0 MiB")
	s.wantObject("data", "disk.img")
	s.awaitGone(&corev1.Pod{ObjectMeta: s.meta("import-disk")})
}

func importGates(s *importScene) {
	release := s.stallOrigin()
	im := s.importInto("disk", "data")
	s.create(s.claim("data"), im)
	s.awaitRunning("import-disk")
	s.create(s.application("app", "data"))
	s.awaitEvent("Pod", "WaitingForImport", "claim data waits for Import disk")
	s.await(im, "some bytes", func(metav1.Condition) bool { return im.Status.BytesDone > 0 })
	if table := kubectl(s.T, s.c, "-n", s.namespace, "get", "imports"); !regexp.MustCompile(`PROGRESS +ATTEMPTS +NEXT RETRY.*\ndisk +data +False +Importing +\d\d?% +1 `).MatchString(table) {
		s.Errorf("kubectl get shows\n%s", table)
	}
	s.awaitPod("app", "gated", func(pod *corev1.Pod) bool { return len(pod.Spec.SchedulingGates) == 1 })
	release()
	s.awaitRunning("app")
	s.wantObject("data", "disk.img")
}

func importDeletionReleases(s *importScene) {
	s.stallOrigin()
	im, other := s.importInto("disk", "data"), s.importInto("other", "absent")
	s.create(s.claim("data"), im, other)
	mover := s.awaitRunning("import-disk")
	both := s.application("both", "absent", "data")
	both.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/own"}}
	s.create(s.application("app", "data"), both)
	s.awaitEvent("Pod", "WaitingForImport", "Import disk")

	s.remove(im)
	s.awaitRunning("app")
	if s.c.PodIsRunning(mover) {
		s.Error("the application runs beside the mover")
	}
	s.awaitPod("both", "gated for its other claim", func(pod *corev1.Pod) bool { return len(pod.Spec.SchedulingGates) == 2 })
	s.remove(other)
	s.awaitPod("both", "left with its own gate", func(pod *corev1.Pod) bool {
		return slices.Equal(pod.Spec.SchedulingGates, []corev1.PodSchedulingGate{{Name: "example.com/own"}})
	})
}

// The namespace has not opted in, so nothing is gated.
func importWaitsForPods(s *importScene) {
	s.labelNamespace(v1alpha1.LabelProfile, "null")
	first, late := s.application("first", "data"), s.application("late", "data")
	s.create(s.claim("data"), first)
	s.awaitRunning("first")
	im := s.importInto("disk", "data")
	s.create(im)
	s.awaitReason(im, "ClaimInUse", "pod first")
	if n := s.origin.Requests(); n > 0 || im.Status.Attempts > 0 {
		s.Errorf("%d requests and %d attempts while the claim is in use", n, im.Status.Attempts)
	}

	release := s.stallOrigin()
	s.remove(first)
	mover := s.awaitRunning("import-disk")
	if mover.Spec.SchedulerName != v1alpha1.DefaultSchedulerName {
		s.Errorf("the default Profile did not route the mover: %s", mover.Spec.SchedulerName)
	}
	s.create(late)
	s.awaitReason(im, "ClaimInUse", "pod late")
	s.awaitGone(mover)
	release()
	s.remove(late)
	s.awaitReason(im, "Imported", "")
	s.wantObject("data", "disk.img")
}

func importTwoOnOneClaim(s *importScene) {
	release := s.stallOrigin()
	a, b := s.importInto("a", "data"), s.importInto("b", "data")
	a.Spec.Target.Path, b.Spec.Target.Path = "a.img", "images/b.img"
	s.create(a, b, s.claim("data"))
	s.awaitEvent("Import", "ClaimInUse", "take turns")
	if pods := s.movers(); len(pods) != 1 {
		s.Errorf("%d movers on one claim", len(pods))
	}
	release()
	s.awaitReason(a, "Imported", "")
	s.awaitReason(b, "Imported", "")
	s.wantObject("data", "a.img")
	s.wantObject("data", "images/b.img")

	must(s.T, os.WriteFile(s.file("data", "a.img"), []byte("mine"), 0o644))
	third := s.importInto("third", "data")
	third.Spec.Target.Path = "a.img"
	s.create(third)
	s.awaitReason(third, "TargetNotEmpty", "a.img")
	s.wantContent("data", "a.img", []byte("mine"))
	s.remove(third)
	third = s.importInto("third", "data")
	third.Spec.Target = v1alpha1.ImportTarget{ClaimName: "data", Path: "a.img", Overwrite: true}
	s.create(third)
	s.awaitReason(third, "Imported", "")
	s.wantObject("data", "a.img")
}

func importNewClaim(s *importScene) {
	claim, im := s.claim("data"), s.importInto("disk", "data")
	im.Spec.Target.Overwrite = true
	s.create(claim, im)
	s.awaitReason(im, "Imported", "")

	// With the annotation lost, the volume's marker still protects the data.
	must(s.T, os.WriteFile(s.file("data", "disk.img"), []byte("mine"), 0o644))
	s.patch(claim, `{"metadata":{"annotations":{"imports.kubestow.io/disk":null}}}`)
	s.await(im, "a second look", func(ready metav1.Condition) bool { return ready.Reason == "Imported" && im.Status.Attempts == 2 })
	s.wantContent("data", "disk.img", []byte("mine"))

	// A claim that is made from the old one's manifest is empty all the same.
	must(s.T, s.c.Client.Get(s.Context(), client.ObjectKeyFromObject(claim), claim))
	again := s.claim("data")
	again.Annotations = map[string]string{"imports.kubestow.io/disk": claim.Annotations["imports.kubestow.io/disk"]}
	s.remove(claim)
	s.awaitReason(im, "ClaimNotFound", "")
	s.create(again)
	s.awaitReason(im, "Imported", "")
	s.wantObject("data", "disk.img")

	// The marker alone must not vouch for a path that was never written.
	s.remove(im)
	s.patch(again, `{"metadata":{"annotations":{"imports.kubestow.io/disk":null}}}`)
	im = s.importInto("disk", "data")
	im.Spec.Target.Path = "elsewhere"
	s.create(im)
	s.awaitReason(im, "AlreadyImported", "disk.img")
}

func importLimitAndEdit(s *importScene) {
	im := s.importInto("disk", "data")
	im.Spec.Source.URL += ".typo"
	im.Spec.Retry.Limit = new(int32(1))
	im.Annotations = map[string]string{v1alpha1.AnnotationAttempts: `{"version":1,"failures":-7`}
	s.create(s.claim("data"), im)
	s.awaitReason(im, "RetryLimitReached", "the last failure was NotFound")
	if im.Status.Attempts != 2 {
		s.Errorf("%d attempts with a limit of one retry", im.Status.Attempts)
	}
	s.awaitEvent("Import", "NotFound", "attempt 2 failed")

	s.patch(im, `{"spec":{"retry":{"limit":null,"initialBackoff":"1h","maxBackoff":"1h"}}}`)
	s.awaitReason(im, "NotFound", "attempt 3 failed")
	if next := im.Status.NextRetryTime; next == nil || time.Until(next.Time).Round(10*time.Minute) != time.Hour {
		s.Errorf("the next retry is at %v, want in an hour", next)
	}
	s.patch(im, `{"spec":{"source":{"url":%q}}}`, s.url)
	s.awaitReason(im, "Imported", "")
	s.wantObject("data", "disk.img")
}

func importWrongChecksum(s *importScene) {
	s.origin.Put("disk.img", origin.Generated(2, s.object.Size()))
	im := s.importInto("disk", "data")
	im.Spec.Source.Checksum = s.object.Checksum()
	s.create(s.claim("data"), im)
	s.awaitReason(im, "VersionRejected", "twice, so it is not downloaded again")
	if served := s.origin.BytesServed(); served < 2*s.object.Size() || served >= 3*s.object.Size() {
		s.Errorf("served %d bytes, want the object of %d twice", served, s.object.Size())
	}
	s.origin.Put("disk.img", s.object)
	s.awaitReason(im, "Imported", "")
	s.wantObject("data", "disk.img")
}

func importRefusedPod(s *importScene) {
	im := s.importInto("disk", "data")
	im.Spec.Pod.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(0))}
	s.create(s.claim("data"), im)
	s.awaitReason(im, "PodRefused", "violates PodSecurity")
	s.awaitEvent("PersistentVolumeClaim", "PodRefused", "runAsUser=0")

	s.patch(s.profile, `{"spec":{"importer":{"nodeSelector":{"example.com/absent":"yes"}}}}`)
	s.patch(im, `{"spec":{"pod":null}}`)
	s.awaitReason(im, "Unschedulable", "node affinity/selector")
	s.patch(s.profile, `{"spec":{"importer":{"nodeSelector":null}}}`)
	s.awaitReason(im, "Imported", "")
}

func importKilledMover(s *importScene) {
	release := s.stallOrigin()
	im := s.importInto("disk", "data")
	s.create(s.claim("data"), im)
	s.await(im, "some bytes", func(metav1.Condition) bool { return im.Status.BytesDone > 0 })
	mover := s.awaitRunning("import-disk")

	// Neither a lost record nor an edit of retry disturbs the transfer.
	s.patch(im, `{"metadata":{"annotations":null},"spec":{"retry":{"limit":9}}}`)
	s.awaitReason(im, "Importing", "attempt 1")
	if now := s.awaitRunning("import-disk"); now.UID != mover.UID || now.DeletionTimestamp != nil {
		s.Error("the mover was replaced")
	}
	must(s.T, s.c.KillPod(mover))
	s.awaitEvent("Import", "PodFailed", "status 137")
	release()
	s.awaitReason(im, "Imported", "")
	s.wantObject("data", "disk.img")
}

func importProfileLimits(s *importScene) {
	s.stallOrigin()
	s.patch(s.profile, `{"spec":{"importer":{"allowedSources":["s3://datasets/"],"bandwidthLimit":"50Mi"}}}`)
	im := s.importInto("disk", "data")
	s.create(s.claim("data"), im)
	s.awaitReason(im, "SourceNotAllowed", "s3://datasets/")
	if n := s.origin.Requests(); n > 0 {
		s.Errorf("%d requests to a source that is not allowed", n)
	}

	s.patch(s.profile, `{"spec":{"mode":"Warn"}}`)
	s.awaitEvent("Import", "SourceNotAllowed", "goes ahead")
	mover := s.awaitRunning("import-disk")
	if args := mover.Spec.Containers[0].Args; !slices.Contains(args, "--bandwidth-limit=52428800") {
		s.Errorf("no bandwidth limit in %q", args)
	}
	s.patch(s.profile, `{"spec":{"mode":"Enforce"}}`)
	s.awaitGone(mover)

	s.labelNamespace(v1alpha1.LabelProfile, `"absent"`)
	s.awaitReason(im, "ProfileNotFound", "absent")
}

func importBlockClaim(s *importScene) {
	claim, im := s.claim("device"), s.importInto("disk", "device")
	claim.Spec.VolumeMode, claim.Spec.StorageClassName = new(corev1.PersistentVolumeBlock), new("")
	im.Spec.Target.Path = "disk.img"
	s.create(claim, im)
	s.awaitReason(im, "InvalidSpec", "a block device has no paths")

	whole := s.importInto("whole", "device")
	s.create(whole)
	s.awaitReason(whole, "Unschedulable", "unbound")
	if c := s.movers()[0].Spec.Containers[0]; len(c.VolumeDevices) != 1 || !slices.Contains(c.Args, "--device="+c.VolumeDevices[0].DevicePath) {
		s.Errorf("the mover has the devices %v and the arguments %q", c.VolumeDevices, c.Args)
	}
}

func importBadObjects(s *importScene) {
	kubectl(s.T, s.c, "-n", s.namespace, "apply", "--dry-run=server", "-f", "manifests/examples/import.yaml")
	im := s.importInto("disk", "data")
	s.create(im)
	const md5 = "9A0364B9E99BB480DD25E1F0284C8555"
	for spec, want := range map[string]string{
		`{"source":{"url":"ftp://host/file"}}`:                     "must be like https://host/file",
		`{"source":{"url":"https://host/download/"}}`:              "<nil>",
		`{"source":{"url":" S3://bucket/key\n"}}`:                  "<nil>",
		`{"source":{"url":" https://me:word@host/a"}}`:             "has a user, password",
		`{"source":{"url":" s3://bucket/dir/\n","unpack":"Auto"}}`: "only one object can be unpacked",
		`{"source":{"checksum":" ` + md5 + ` *disk.img\n"}}`:       "<nil>",
		`{"source":{"checksum":"MD5 (disk.img) = ` + md5 + `"}}`:   "<nil>",
		`{"source":{"checksum":"` + md5 + `  a\n` + md5 + `  b"}}`: "hex digits",
		`{"source":{"url":"s3://bucket/dir/","unpack":"Auto"}}`:    "only one object can be unpacked",
		`{"source":{"checksum":"sha256:abc"}}`:                     "hex digits",
		`{"source":{"s3":{"region":"eu-1"}}}`:                      "only for a url that starts with s3://",
		`{"target":{"claimName":"other"}}`:                         "target is immutable",
		`{"target":{"overwrite":true}}`:                            "target is immutable",
		`{"target":{"path":"a/../../b"}}`:                          "must be a relative path",
		`{"target":{"path":"./.KubeStow/x"}}`:                      "are reserved",
		`{"retry":{"deadline":"2d"}}`:                              "must be a duration",
		`{"retry":{"deadline":"0s"}}`:                              "must be a duration",
		`{"retry":{"initialBackoff":"soon"}}`:                      "must be a duration",
		`{"retry":{"limit":-1}}`:                                   "greater than or equal to 0",
		`{"pod":{"labels":{"mover.kubestow.io/kind":"Dataset"}}}`:  "sets its own labels",
		`{"pod":{"resources":{"limits":{"memory":"1GB"}}}}`:        "must be a size",
		`{"target":{"overwrite":false},"retry":{"deadline":"2h"}}`: "<nil>",
	} {
		err := s.c.Client.Patch(s.Context(), im.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)), client.DryRunAll)
		if !strings.Contains(fmt.Sprint(err), want) {
			s.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}
