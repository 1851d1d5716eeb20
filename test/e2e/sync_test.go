//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

func startSync(s *rig.Scenario, source *corev1.PersistentVolumeClaim, target string) *v1alpha1.Sync {
	sync := &v1alpha1.Sync{
		ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: "uploads"},
		Spec:       v1alpha1.SyncSpec{Source: v1alpha1.SyncSource{ClaimName: source.Name}, Target: v1alpha1.SyncTarget{ClaimName: target}},
	}
	s.Create(sync)
	s.Eventually(func(ctx context.Context) error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(sync), sync); err != nil || sync.Status.Passes > 0 {
			return err
		}
		return fmt.Errorf("no pass yet: %+v", sync.Status.Conditions)
	})
	return sync
}

// syncObjects gives the version of all else that the manager writes for a Sync.
// Pods go by generation, as their status is kubelet's.
func syncObjects(s *rig.Scenario, namespace string) []string {
	list := func(kinds, version string) string {
		return s.Kubectl("get", "-n", namespace, kinds, "-o", "jsonpath={range .items[*]}{.kind}/{.metadata.name}/{.metadata.uid}/{.metadata."+version+"} {end}")
	}
	return strings.Fields(list("pods", "generation") + " " + list("secrets,services,pvc", "resourceVersion"))
}

func TestBusySyncMakesNoPodsAndFewWrites(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	source, target := rig.Claim(namespace, "uploads", rig.LocalClass), rig.Claim(namespace, "uploads-copy", rig.LocalClass)
	s.Create(source, target)
	sync := startSync(s, source, target.Name)
	from, to := filepath.Join(s.ClaimDir(source), "file"), filepath.Join(s.ClaimDir(target), "file")

	before := syncObjects(s, namespace)
	watching, err := client.NewWithWatch(s.Config, client.Options{Scheme: s.Client.Scheme()})
	s.Must(err)
	s.Must(s.Client.Get(t.Context(), client.ObjectKeyFromObject(sync), sync))
	changes, err := watching.Watch(t.Context(), &v1alpha1.SyncList{}, client.InNamespace(namespace),
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: sync.ResourceVersion}})
	s.Must(err)
	defer changes.Stop()
	events := func() int {
		return len(strings.Fields(s.Kubectl("get", "-n", namespace, "events", "--field-selector=involvedObject.kind=Sync,reason!=Syncing", "-o", "name")))
	}
	eventsBefore := events()

	// Each change is made once the last has arrived, so each takes a pass of its own.
	began, passes, writes := time.Now(), 0, 0
	for ; passes < 100 || time.Since(began) < time.Minute; passes++ {
		want := strconv.Itoa(passes) + strings.Repeat(".", passes)
		s.Must(os.WriteFile(from, []byte(want), 0o644))
		s.Eventually(func(context.Context) error {
			if got, err := os.ReadFile(to); string(got) != want {
				return fmt.Errorf("the copy has %q (error: %w), want %q", got, err, want)
			}
			return nil
		})
		select {
		case change := <-changes.ResultChan():
			if change.Type != watch.Modified {
				t.Fatalf("the watch gave %+v", change)
			}
			writes++
		case <-time.After(100 * time.Millisecond):
		}
	}
	minutes := time.Since(began).Minutes()
	writes += events() - eventsBefore
	t.Logf("%d passes in %.1f minutes caused %d API writes", passes, minutes, writes)
	t.Log("The pods were last written by:", s.Kubectl("get", "-n", namespace, "pods", "--show-managed-fields", "-o",
		"jsonpath={range .items[*].metadata.managedFields[*]}{.manager} at {.time}; {end}"))
	if writes == 0 || float64(writes) > 2*minutes {
		t.Error("want fresh figures, in at most 2 writes a minute")
	}
	if diff := cmp.Diff(before, syncObjects(s, namespace)); diff != "" {
		t.Errorf("objects were made or changed (-before +after):\n%s", diff)
	}
}

func TestSenderFollowsItsApplication(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	source, target := rig.Claim(namespace, "uploads", rig.SharedClass), rig.Claim(namespace, "uploads-copy", rig.LocalClass)
	source.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	s.Create(source, target)

	var last types.UID
	for i, node := range []string{"node-2", "node-3"} {
		app := rig.OnNode(rig.MountClaim(s.Pod(namespace, node, "echo "+node+" >/uploads/"+node+"; sleep 600"), "uploads"), node)
		s.Start(app)
		began := time.Now()
		if i == 0 {
			startSync(s, source, target.Name)
		}
		s.Eventually(func(ctx context.Context) error {
			var sender corev1.Pod
			if err := s.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "sync-uploads-sender"}, &sender); err != nil {
				return err
			}
			if sender.UID == last || sender.Spec.NodeName != node {
				return fmt.Errorf("the sender is on %q, want a new one on %s", sender.Spec.NodeName, node)
			}
			last = sender.UID
			return nil
		})
		if took := time.Since(began); i > 0 && took > time.Minute {
			t.Errorf("the sender took %s to follow", took)
		}
		copied := filepath.Join(s.ClaimDir(target), node)
		s.Eventually(func(context.Context) error {
			_, err := os.Stat(copied)
			return err
		})
		s.Must(s.Client.Delete(t.Context(), app, client.GracePeriodSeconds(1)))
	}
}
