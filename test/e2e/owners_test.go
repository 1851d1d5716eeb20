//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
	"kubestow.io/kubestow/test/origin"
)

// plant makes a file, or a directory if the mode says so, of a user and the group of the same number.
func plant(s *rig.Scenario, dir, name string, user int, mode fs.FileMode) {
	path := filepath.Join(dir, name)
	if mode.IsDir() {
		s.Must(os.Mkdir(path, 0o700))
	} else {
		s.Must(os.WriteFile(path, []byte(name), 0o600))
	}
	s.Must(os.Chown(path, user, user))
	s.Must(os.Chmod(path, mode))
}

// ownership gives the owner, group and mode of each name.
func ownership(s *rig.Scenario, dir string, names ...string) (all []string) {
	s.Helper()
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(dir, name))
		s.Must(err)
		stat := info.Sys().(*syscall.Stat_t)
		all = append(all, fmt.Sprintf("%s %d:%d %s", name, stat.Uid, stat.Gid, info.Mode()))
	}
	return all
}

func wantOwnership(s *rig.Scenario, want, got []string) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("(-want +got):\n%s", diff)
	}
}

func awaitVerdict(s *rig.Scenario, namespace, object, reason, words string) {
	s.Helper()
	const ready = `.status.conditions[?(@.type=="Ready")]`
	s.Eventually(func(ctx context.Context) error {
		got, err := s.Access.Kubectl(ctx, "get", "-n", namespace, object, "-o", "jsonpath={"+ready+".reason}: {"+ready+".message}")
		if err == nil && (!strings.HasPrefix(got, reason+":") || !strings.Contains(got, words)) {
			return fmt.Errorf("%s says %q, want %s and %q", object, got, reason, words)
		}
		return err
	})
}

// ownersSync has the two claims bound, and is yet to be created.
func ownersSync(s *rig.Scenario) (sync *v1alpha1.Sync, from, to string) {
	s.NeedNodes()
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	return &v1alpha1.Sync{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "data"},
		Spec:       v1alpha1.SyncSpec{Source: v1alpha1.SyncSource{ClaimName: "data"}, Target: v1alpha1.SyncTarget{ClaimName: "copy"}},
	}, s.BindClaim(rig.Claim(namespace, "data", rig.LocalClass)), s.BindClaim(rig.Claim(namespace, "copy", rig.LocalClass))
}

func TestOwnersOfAClaimThatNoPodUses(t *testing.T) {
	s := rig.Shared(t)
	for name, own := range map[string]*corev1.PodSecurityContext{"found": nil, "given": {RunAsUser: new(int64(999)), RunAsGroup: new(int64(999))}} {
		s.Run(name, func(s *rig.Scenario) {
			s.Parallel()
			sync, from, to := ownersSync(s)
			s.Format(from)
			s.Format(to)
			plant(s, from, "db", 999, fs.ModeDir|0o700)
			plant(s, from, "db/table", 999, 0o600)
			before := ownership(s, from, "db", "db/table", ".")
			// The search for an identity must not count as failures.
			sync.Spec.Trigger.Manual, sync.Spec.Retry.Limit, sync.Spec.Pod.SecurityContext = "last", new(int32(0)), own
			s.Create(sync)
			awaitVerdict(s, sync.Namespace, "sync/data", "Synced", "")
			wantOwnership(s, before[:2], ownership(s, to, "db", "db/table"))
			wantOwnership(s, before, ownership(s, from, "db", "db/table", "."))
		})
	}
}

func TestOwnersThatOnlyRootCanKeep(t *testing.T) {
	s := rig.Shared(t)
	sync, from, to := ownersSync(s)
	plant(s, from, "one", 7, 0o644)
	plant(s, from, "other", 8, 0o644)
	s.Create(sync)
	awaitVerdict(s, sync.Namespace, "sync/data", "OwnersNotKept", "pod-security.kubernetes.io/enforce=baseline")
	copied, err := os.Stat(filepath.Join(to, "other"))
	s.Must(err)

	// A policy forbids root where the namespace's label does not.
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: sync.Namespace}, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: metav1.SetAsLabelSelector(map[string]string{corev1.LabelMetadataName: sync.Namespace}),
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: "object.spec.securityContext.runAsUser != 0"}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: policy.ObjectMeta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	s.Create(policy, binding)
	s.Cleanup(func() { s.Must(s.Client.Delete(context.Background(), policy)) })
	awaitRefusal := func(want bool) {
		s.Eventually(func(ctx context.Context) error {
			probe := s.Pod(sync.Namespace, "probe", "true")
			probe.Spec.SecurityContext.RunAsUser = new(int64(0))
			if err := s.Client.Create(ctx, probe, client.DryRunAll); (err != nil && strings.Contains(err.Error(), "ValidatingAdmissionPolicy")) != want {
				return fmt.Errorf("the policy has yet to change (error: %w)", err)
			}
			return nil
		})
	}
	s.Must(s.Client.Patch(t.Context(), sync, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"suspend":true}}`))))
	s.AdmitRoot(sync.Namespace)
	awaitRefusal(true)
	s.Must(s.Client.Patch(t.Context(), sync, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"suspend":false}}`))))
	awaitVerdict(s, sync.Namespace, "sync/data", "OwnersNotKept", "an admission policy")

	s.Must(s.Client.Delete(t.Context(), binding))
	awaitRefusal(false)
	s.Kubectl("delete", "-n", sync.Namespace, "pod", "sync-data-receiver")
	awaitVerdict(s, sync.Namespace, "sync/data", "Syncing", "")
	s.Eventually(func(context.Context) error {
		if diff := cmp.Diff(ownership(s, from, "one", "other"), ownership(s, to, "one", "other")); diff != "" {
			return fmt.Errorf("(-source +copy):\n%s", diff)
		}
		return nil
	})
	if now, err := os.Stat(filepath.Join(to, "other")); err != nil || !os.SameFile(copied, now) {
		t.Errorf("a file was sent again to give it its owner (error: %v)", err)
	}
}

func ownersImport(s *rig.Scenario) (im *v1alpha1.Import, dir string) {
	s.NeedNodes()
	source, err := origin.Start(origin.Options{})
	s.Must(err)
	s.Cleanup(source.Close)
	source.Put("disk.img", origin.Generated(1, 1<<10))
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	dir = s.BindClaim(rig.Claim(namespace, "data", rig.LocalClass))
	s.Format(dir)
	return &v1alpha1.Import{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "disk"}, Spec: v1alpha1.ImportSpec{
		Source: v1alpha1.Source{URL: s.Serve(source) + "/disk.img"}, Target: v1alpha1.ImportTarget{ClaimName: "data"},
	}}, dir
}

func TestOwnersOfFilesBesideAnImport(t *testing.T) {
	s := rig.Shared(t)
	im, dir := ownersImport(s)
	plant(s, dir, "db", 999, fs.ModeDir|0o700)
	plant(s, dir, "db/table", 999, 0o600)
	before := ownership(s, dir, ".", "db", "db/table")
	s.Create(im)
	awaitVerdict(s, im.Namespace, "import/disk", "TargetUnwritable", "pod-security.kubernetes.io/enforce=baseline")
	s.AdmitRoot(im.Namespace)
	awaitVerdict(s, im.Namespace, "import/disk", "Imported", "")
	wantOwnership(s, before, ownership(s, dir, ".", "db", "db/table"))
}

func TestOwnersOfAnImportAreItsApplications(t *testing.T) {
	s := rig.Shared(t)
	im, dir := ownersImport(s)
	// With no fsGroup, nothing but the mover can give it the file.
	app := rig.MountClaim(s.Pod(im.Namespace, "app", "echo more >>/data/disk.img; touch /data/journal"), "data")
	app.Spec.SecurityContext.FSGroup = nil
	im.Spec.Retry.Limit, im.Spec.Source.SecretRef = new(int32(0)), &v1alpha1.SecretReference{Name: "login"}
	s.Create(im)
	// The application is created behind its gate, and before any mover has run.
	awaitVerdict(s, im.Namespace, "import/disk", "SecretNotFound", "")
	s.Create(app, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: im.Namespace, Name: "login"}})
	s.Await(app, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
	if got := ownership(s, dir, "disk.img")[0]; !strings.HasPrefix(got, "disk.img 1000:1000 ") {
		t.Errorf("got %s, want the application's user and group", got)
	}
}
