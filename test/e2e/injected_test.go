//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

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

	run := func(name, want string) {
		pod := rig.MountClaim(s.Pod(namespace, name, "cat /data/model; echo tuned >/data/model"), "data")
		pod.Annotations[v1alpha1.AnnotationImportFrom], pod.Annotations[v1alpha1.AnnotationImportInto] = url+"/model", "data"
		pod.Spec.SecurityContext.FSGroup = nil
		if got := s.Complete(pod); got != want {
			t.Errorf("pod %s read %q, want %q", name, got, want)
		}
	}
	run("first", "weights\n")
	before := requests.Load()
	run("second", "tuned\n")
	if _, err := os.Stat(filepath.Join(dir, ".kubestow")); err != nil || requests.Load() != before {
		t.Errorf("the second pod made %d requests; the import's state: %v", requests.Load()-before, err)
	}
}
