//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

func TestInjectedImportFillsARootOwnedClaim(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	var requests atomic.Int64
	url := s.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, "weights\n")
	}))
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	claim := rig.Claim(namespace, "data", rig.LocalClass)
	s.Create(claim)

	// A first pod binds the claim, which is then made to look like a newly formatted disk.
	s.Complete(rig.MountClaim(s.Pod(namespace, "binder", "true"), "data"))
	dir := s.ClaimDir(claim)
	s.Must(os.Chown(dir, 0, 0))
	s.Must(os.Chmod(dir, 0o755))

	theirs := filepath.Join(dir, "theirs")
	s.Must(os.WriteFile(theirs, nil, 0o600))

	importing := func(name string) *corev1.Pod {
		pod := rig.MountClaim(s.Pod(namespace, name, "cat /data/model; echo tuned >/data/model"), "data")
		pod.Annotations[v1alpha1.AnnotationImportFrom], pod.Annotations[v1alpha1.AnnotationImportInto] = url+"/model", "data"
		return pod
	}
	denied := importing("denied")
	denied.Spec.SecurityContext.FSGroup = nil
	s.Create(denied)
	s.Await(denied, rig.HasEnded)
	if end := denied.Status.InitContainerStatuses[0].State.Terminated; !strings.Contains(end.Message, "set fsGroup") {
		t.Errorf("with no fsGroup, the import ended with %+v", end)
	}
	if info, err := os.Stat(theirs); err != nil || info.Mode() != 0o600 || info.Sys().(*syscall.Stat_t).Gid != 0 {
		t.Errorf("a file that was there is now %+v, %v", info, err)
	}

	// As the message says.
	run := func(name string, user int64, want string) {
		pod := importing(name)
		pod.Spec.SecurityContext.RunAsUser, pod.Spec.SecurityContext.FSGroup = &user, new(int64(2000))
		pod.Spec.SecurityContext.FSGroupChangePolicy = new(corev1.FSGroupChangeOnRootMismatch)
		if got := s.Complete(pod); got != want {
			t.Errorf("pod %s read %q, want %q", name, got, want)
		}
	}
	run("first", 1000, "weights\n")
	before := requests.Load()
	run("second", 1001, "tuned\n")
	if _, err := os.Stat(filepath.Join(dir, ".kubestow")); err != nil || requests.Load() != before {
		t.Errorf("the second pod made %d requests; the import's state: %v", requests.Load()-before, err)
	}
}
