//go:build e2e

package upgrade

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

// A pair is a Sync of 50 files that has made its first pass.
type pair struct{ namespace, source, target string }

func startSync(s *rig.Scenario, namespace, fields string) pair {
	p := pair{namespace: namespace}
	source, target := rig.Claim(p.namespace, "data", rig.LocalClass), rig.Claim(p.namespace, "copy", rig.LocalClass)
	s.Create(source, target)
	writer := rig.MountClaim(s.Pod(p.namespace, "writer", "for i in $(seq 10 59); do echo $i >/data/$i.txt; done"), "data")
	s.Complete(writer)
	s.Must(s.Client.Delete(s.Context(), writer))
	apply(s, p.namespace, "kind: Sync, metadata: {name: data}, spec: {source: {claimName: data}, target: {claimName: copy}%s}", fields)
	p.source, p.target = s.ClaimDir(source), s.ClaimDir(target)
	p.awaitFiles(s, 50)
	return p
}

func (p pair) files(s *rig.Scenario) []string {
	found, err := filepath.Glob(filepath.Join(p.target, "*.txt"))
	s.Must(err)
	return found
}

func (p pair) awaitFiles(s *rig.Scenario, want int) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		if got := len(p.files(s)); got != want {
			status, _ := s.Access.Kubectl(ctx, "get", "--namespace", p.namespace, "sync/data", "--output", "jsonpath={.status}")
			return fmt.Errorf("the copy has %d files, want %d; the status is %s", got, want, status)
		}
		return nil
	})
}

func runningSync(s *rig.Scenario) func(*rig.Scenario) {
	p := startSync(s, s.Namespace(v1alpha1.DefaultProfileName), "")
	before := map[string]os.FileInfo{}
	for _, name := range p.files(s) {
		info, err := os.Stat(name)
		s.Must(err)
		before[name] = info
	}

	return func(s *rig.Scenario) {
		awaitNewMover(s, p.namespace, "sync-data-sender")
		awaitNewMover(s, p.namespace, "sync-data-receiver")
		s.Complete(rig.MountClaim(s.Pod(p.namespace, "later", "echo later >/data/later.txt"), "data"))
		p.awaitFiles(s, 51)
		// The release lost the owners, and this namespace admits no mover that could mend that.
		awaitReason(s, p.namespace, "sync/data", "OwnersNotKept")
		for name, was := range before {
			if is, err := os.Stat(name); err != nil || !os.SameFile(was, is) || is.Size() != was.Size() {
				s.Errorf("%s was lost or sent again: %v", name, err)
			}
		}
	}
}

func trippedSync(s *rig.Scenario) func(*rig.Scenario) {
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	s.AdmitRoot(namespace)
	p := startSync(s, namespace, ", deletionPolicy: Mirror, trigger: {manual: first}")
	awaitReason(s, p.namespace, "sync/data", "Synced")
	for i := 20; i < 60; i++ {
		s.Must(os.Remove(filepath.Join(p.source, fmt.Sprint(i, ".txt"))))
	}
	s.Kubectl("patch", "--namespace", p.namespace, "sync/data", "--type=merge", "--patch", `{"spec":{"trigger":{"manual":"second"}}}`)
	awaitReason(s, p.namespace, "sync/data", "TooManyDeletions")

	return func(s *rig.Scenario) {
		s.Kubectl("patch", "--namespace", p.namespace, "sync/data", "--subresource=status", "--type=merge", "--patch", `{"status":null}`)
		awaitReason(s, p.namespace, "sync/data", "TooManyDeletions")
		if got := len(p.files(s)); got != 50 {
			s.Fatalf("the copy has %d of 50 files, though nobody approved a deletion", got)
		}
		s.Kubectl("annotate", "--namespace", p.namespace, "sync/data", "kubestow.io/resume=1")
		p.awaitFiles(s, 10)
		awaitReason(s, p.namespace, "sync/data", "Synced")
		// The application can now write the copy.
		s.Complete(rig.MountClaim(s.Pod(p.namespace, "promoted", "echo more >>/copy/10.txt"), "copy"))
	}
}
