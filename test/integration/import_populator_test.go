package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/test/origin"
)

func TestPopulator(t *testing.T) {
	t.Parallel()
	for name, scenario := range map[string]func(*importScene){
		"waits for a later Import, in any namespace": populatorComesLast,
		"says when the content differs":              populatorContentDiffers,
		"follows a corrected spec":                   populatorIsCorrected,
		"hands over a block volume":                  populatorBlockVolume,
		"gives up a node that has no volume":         populatorReschedules,
		"never calls an empty volume filled":         populatorOtherStorage,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(newImportScene(t))
		})
	}
}

func (s *importScene) populated(name, populator string) *corev1.PersistentVolumeClaim {
	claim := s.claim(name)
	claim.Spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: new("kubestow.io"), Kind: "Import", Name: populator}
	return claim
}

// class makes one whose volumes nobody provisions.
func (s *importScene) class(provisioner string, mode storagev1.VolumeBindingMode) *string {
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{GenerateName: "import-"}, Provisioner: provisioner, VolumeBindingMode: &mode}
	s.create(class)
	s.Cleanup(func() { must(s.T, s.c.Client.Delete(context.Background(), class)) })
	return &class.Name
}

func (s *importScene) awaitClaim(name, want string, isWanted func(*corev1.PersistentVolumeClaim) bool) *corev1.PersistentVolumeClaim {
	s.Helper()
	var claim *corev1.PersistentVolumeClaim
	eventually(s.T, func(ctx context.Context) (err error) {
		if claim, err = s.c.Clientset.CoreV1().PersistentVolumeClaims(s.namespace).Get(ctx, name, metav1.GetOptions{}); err != nil || isWanted(claim) {
			return err
		}
		return fmt.Errorf("claim %s is not %s: %+v", name, want, claim)
	})
	return claim
}

func exists(*corev1.PersistentVolumeClaim) bool { return true }

func populatorComesLast(s *importScene) {
	s.labelNamespace(v1alpha1.LabelProfile, "null")
	release := s.stallOrigin()
	claim, app := s.populated("data", "disk"), s.application("app", "data")
	app.Spec.SecurityContext.RunAsUser = new(int64(1234))
	app.Spec.Tolerations = []corev1.Toleration{{Key: "example.com/gpu", Operator: corev1.TolerationOpExists}}
	s.create(app, claim)
	s.awaitEvent("PersistentVolumeClaim", "ImportNotFound", "Import disk")
	if out := kubectl(s.T, s.c, "stow", "explain", "-n", s.namespace, "app"); !strings.Contains(out, "names the Import disk, which does not exist") {
		s.Errorf("explain says:\n%s", out)
	}

	im := s.importInto("disk", "")
	s.create(im)
	s.awaitReason(im, "Importing", "claim data: ")
	temporary := claims.TemporaryName(claim.UID)
	mover := s.awaitRunning("import-" + temporary)
	if user := *mover.Spec.SecurityContext.RunAsUser; user != 1234 || mover.Spec.Tolerations[0].Key != "example.com/gpu" {
		s.Errorf("the mover has the user %d and the tolerations %v, which are not the application's", user, mover.Spec.Tolerations)
	}
	if waiting := s.awaitClaim("data", "there", exists); waiting.Spec.VolumeName != "" {
		s.Fatalf("the claim is bound to %s before it is full", waiting.Spec.VolumeName)
	}

	release()
	if node := s.awaitRunning("app").Spec.NodeName; node != mover.Spec.NodeName {
		s.Errorf("the application runs on %s, and its volume was filled on %s", node, mover.Spec.NodeName)
	}
	s.wantObject("data", "disk.img")
	s.awaitReason(im, "Imported", "filled claim data")
	s.awaitGone(s.claim(temporary))
	s.awaitGone(s.importInto(temporary, ""))
	s.wantObject("data", "disk.img")
}

func populatorContentDiffers(s *importScene) {
	im := s.importInto("disk", "")
	s.create(im, s.populated("a", "disk"), s.populated("b", "disk"), s.populated("c", "disk"), s.application("first", "a", "b"))
	s.awaitRunning("first")
	s.await(im, "only claim c waiting", func(ready metav1.Condition) bool {
		return ready.Reason == "WaitingForConsumer" && strings.HasPrefix(ready.Message, "claim c ") && !strings.Contains(ready.Message, ";")
	})
	s.wantObject("a", "disk.img")
	s.wantObject("b", "disk.img")

	s.origin.Put("disk.img", origin.Generated(2, 1<<20))
	s.create(s.application("second", "c"))
	s.awaitReason(im, "ContentDiffers", "claims a and c")
}

func populatorIsCorrected(s *importScene) {
	im := s.importInto("disk", "")
	im.Spec.Source.URL += ".typo"
	im.Spec.Retry.Limit = new(int32(0))
	s.create(im, s.populated("data", "disk"), s.application("app", "data"))
	s.awaitReason(im, "RetryLimitReached", "claim data: ")
	s.awaitEvent("PersistentVolumeClaim", "RetryLimitReached", "Import disk: claim data")
	s.patch(im, `{"spec":{"source":{"url":%q}}}`, s.url)
	s.awaitRunning("app")
	s.wantObject("data", "disk.img")
}

// The local cluster has no devices, so the test is the provisioner and the mover.
func populatorBlockVolume(s *importScene) {
	claim, im := s.populated("data", "disk"), s.importInto("disk", "")
	claim.Spec.VolumeMode, claim.Spec.StorageClassName = new(corev1.PersistentVolumeBlock), s.class("block.example", storagev1.VolumeBindingImmediate)
	s.create(im, claim)
	temporary := s.awaitClaim(claims.TemporaryName(claim.UID), "there", exists)
	mover := s.awaitPod("import-"+temporary.Name, "there", func(*corev1.Pod) bool { return true })
	if !claims.IsBlock(temporary) || len(mover.Spec.Containers[0].VolumeDevices) != 1 {
		s.Fatalf("the temporary claim %+v and the mover %+v are not for a device", temporary.Spec, mover.Spec)
	}
	volume := s.volumeFor(temporary)
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{"nowhere"}}},
	}}}}
	s.create(volume)
	s.awaitClaim(temporary.Name, "bound", func(c *corev1.PersistentVolumeClaim) bool { return c.Status.Phase == corev1.ClaimBound })
	s.patch(temporary, `{"metadata":{"annotations":{%q:%q}}}`, "imports.kubestow.io/"+temporary.Name, fmt.Sprintf(`{"version":1,"claimUID":%q,"time":"2026-01-01T00:00:00Z"}`, temporary.UID))
	s.awaitClaim("data", "bound to the filled volume", func(c *corev1.PersistentVolumeClaim) bool { return c.Spec.VolumeName == volume.Name })
	s.awaitReason(im, "Imported", "filled claim data")
}

func (s *importScene) volumeFor(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "for-" + string(claim.UID)}, Spec: corev1.PersistentVolumeSpec{
		Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, StorageClassName: *claim.Spec.StorageClassName,
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "block.example", VolumeHandle: string(claim.UID)}},
		ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
	}}
	s.Cleanup(func() { must(s.T, s.c.Client.Delete(context.Background(), volume)) })
	return volume
}

func populatorReschedules(s *importScene) {
	claim := s.populated("data", "disk")
	claim.Spec.StorageClassName = s.class("full.example", storagev1.VolumeBindingWaitForFirstConsumer)
	claim.Annotations = map[string]string{storagehelpers.AnnSelectedNode: "gone"}
	s.create(s.importInto("disk", ""), claim)
	temporary := s.awaitClaim(claims.TemporaryName(claim.UID), "there", exists)
	s.patch(temporary, `{"metadata":{"annotations":{%q:null}}}`, storagehelpers.AnnSelectedNode)
	s.awaitClaim("data", "free to go elsewhere", func(c *corev1.PersistentVolumeClaim) bool { return c.Annotations[storagehelpers.AnnSelectedNode] == "" })
	s.awaitGone(temporary)
}

func populatorOtherStorage(s *importScene) {
	refused := s.populated("refused", "disk")
	refused.Spec.StorageClassName = s.class("example.com/local-path", storagev1.VolumeBindingWaitForFirstConsumer)
	eventually(s.T, func(ctx context.Context) error {
		if err := s.c.Client.Create(ctx, refused.DeepCopy(), client.DryRunAll); !strings.Contains(fmt.Sprint(err), "is no CSI driver") {
			return fmt.Errorf("creating a claim whose provisioner ignores data sources: %v", err) //nolint:errorlint // It may be nil.
		}
		return nil
	})

	claim, im := s.populated("data", "disk"), s.importInto("disk", "")
	claim.Spec.StorageClassName = s.class("static.example", storagev1.VolumeBindingImmediate)
	s.create(claim)
	volume := s.volumeFor(claim)
	s.create(volume, im)
	s.awaitReason(im, "BoundUnfilled", volume.Name)

	manager := managerClient(s.T, s.c, "kubestow-system")
	for what, err := range map[string]error{
		"moving a volume to another claim": manager.Patch(s.Context(), volume, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"claimRef":{"name":"other"}}}`))),
		"deleting a user's Import":         manager.Delete(s.Context(), im),
	} {
		if !strings.Contains(fmt.Sprint(err), "stow-manager-imports") {
			s.Errorf("%s as the manager: got %v, want a refusal", what, err)
		}
	}
}
