package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

// syncScene is a namespace with the claims source and target.
type syncScene struct {
	t         *testing.T
	c         *cluster.Cluster
	namespace string
}

const syncClaims = "source: {claimName: source}, target: {claimName: target}"

func newSyncScene(t *testing.T, c *cluster.Cluster, namespace string) *syncScene {
	s := &syncScene{t, c, namespace}
	s.create(newClaim(namespace, "source", "1Mi"), newClaim(namespace, "target", "1Mi"))
	return s
}

func (s *syncScene) create(objects ...client.Object) {
	s.t.Helper()
	for _, object := range objects {
		object.SetNamespace(s.namespace)
		must(s.t, s.c.Client.Create(s.t.Context(), object))
	}
}

func (s *syncScene) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.namespace, Name: name}
}

func (s *syncScene) sync(name, spec string) *v1alpha1.Sync {
	s.t.Helper()
	sync := fromYAML[v1alpha1.Sync](s.t, fmt.Sprintf("{metadata: {name: %s}, spec: {%s, retry: {initialBackoff: 1s}}}", name, spec))
	s.create(sync)
	return sync
}

func (s *syncScene) patch(object client.Object, text string) {
	s.t.Helper()
	must(s.t, s.c.Client.Patch(s.t.Context(), object, mergePatchOf(text)))
}

// await reads the Sync again, in place, until a condition of its latest spec has the reason.
func (s *syncScene) await(sync *v1alpha1.Sync, condition string, reasons ...string) {
	s.t.Helper()
	eventually(s.t, func(ctx context.Context) error {
		var seen v1alpha1.Sync
		if err := s.c.Client.Get(ctx, s.key(sync.Name), &seen); err != nil {
			return err
		}
		*sync = seen
		if c := meta.FindStatusCondition(sync.Status.Conditions, condition); c == nil || !slices.Contains(reasons, c.Reason) || c.ObservedGeneration != sync.Generation {
			return fmt.Errorf("%s: %s is %+v, want %s", sync.Name, condition, c, reasons)
		}
		return nil
	})
}

func (s *syncScene) awaitReason(sync *v1alpha1.Sync, reason string) {
	s.t.Helper()
	s.await(sync, v1alpha1.ConditionReady, reason)
}

func (s *syncScene) runningPod(name string) *corev1.Pod {
	s.t.Helper()
	var pod *corev1.Pod
	eventually(s.t, func(ctx context.Context) error {
		pod = &corev1.Pod{}
		if err := s.c.Client.Get(ctx, s.key(name), pod); err != nil || pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			return err
		}
		return fmt.Errorf("pod %s is %s", name, pod.Status.Phase)
	})
	return pod
}

func (s *syncScene) awaitNoPod(name string) {
	s.t.Helper()
	eventually(s.t, func(ctx context.Context) error {
		if err := s.c.Client.Get(ctx, s.key(name), &corev1.Pod{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("pod %s is not gone (error: %w)", name, err)
		}
		return nil
	})
}

// application mounts a claim writable.
func (s *syncScene) application(name, claim string) *corev1.Pod {
	pod := standInPod(s.namespace, name)
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
	}}}
	return pod
}

func (s *syncScene) remove(object client.Object) {
	s.t.Helper()
	must(s.t, s.c.Client.Delete(s.t.Context(), object))
	awaitRemoval(s.t, s.c, object)
}

func (s *syncScene) path(claim, file string) (path string) {
	s.t.Helper()
	eventually(s.t, func(ctx context.Context) error {
		dir, err := s.c.ClaimDir(ctx, s.namespace, claim)
		path = filepath.Join(dir, file)
		return err
	})
	return path
}

func (s *syncScene) write(file, text string) {
	s.t.Helper()
	must(s.t, os.WriteFile(s.path("source", file), []byte(text), 0o644))
}

func (s *syncScene) awaitCopy(file, want string) {
	s.t.Helper()
	path := s.path("target", file)
	eventually(s.t, func(context.Context) error {
		got, err := os.ReadFile(path)
		if err == nil && string(got) != want {
			return fmt.Errorf("the copy of %s has %q, want %q", file, got, want)
		}
		return err
	})
}

func (s *syncScene) awaitNoCopy(file string) {
	s.t.Helper()
	path := s.path("target", file)
	eventually(s.t, func(context.Context) error {
		if _, err := os.Lstat(path); !os.IsNotExist(err) {
			return fmt.Errorf("%s is still on the target (error: %w)", file, err)
		}
		return nil
	})
}

func (s *syncScene) copies(file, text string) {
	s.t.Helper()
	s.write(file, text)
	s.awaitCopy(file, text)
}

func (s *syncScene) resume(sync *v1alpha1.Sync, value string) {
	s.t.Helper()
	s.patch(sync, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationResume, value))
}
