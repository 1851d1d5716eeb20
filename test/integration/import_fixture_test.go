package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/origin"
)

// importScene is a restricted namespace with a Profile and a source of its own.
type importScene struct {
	*testing.T
	c         *cluster.Cluster
	namespace string
	profile   *v1alpha1.Profile
	origin    *origin.Server
	object    origin.Object
	url       string
}

func newImportScene(t *testing.T) *importScene {
	t.Helper()
	s := &importScene{T: t, c: sharedCluster(t), object: origin.Generated(1, 2<<20)}
	s.profile = &v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{GenerateName: "import-"}}
	s.profile.Spec.Importer.Retry = v1alpha1.Backoff{
		InitialBackoff: metav1.Duration{Duration: 500 * time.Millisecond}, MaxBackoff: metav1.Duration{Duration: 2 * time.Second},
	}
	s.create(s.profile)
	t.Cleanup(func() { must(t, s.c.Client.Delete(context.Background(), s.profile)) })
	s.namespace = newNamespace(t, s.c, s.profile.Name)
	s.labelNamespace("pod-security.kubernetes.io/enforce", `"restricted"`)

	var err error
	s.origin, err = origin.Start(origin.Options{})
	must(t, err)
	t.Cleanup(s.origin.Close)
	s.url = s.origin.Put("disk.img", s.object)
	return s
}

func (s *importScene) labelNamespace(key, jsonValue string) {
	s.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, `{"metadata":{"labels":{%q:%s}}}`, key, jsonValue)
}

func (s *importScene) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func (s *importScene) create(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		must(s.T, s.c.Client.Create(s.Context(), object))
	}
}

func (s *importScene) patch(object client.Object, format string, args ...any) {
	s.Helper()
	must(s.T, s.c.Client.Patch(s.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

// remove deletes an object, and waits until it is gone.
func (s *importScene) remove(object client.Object) {
	s.Helper()
	must(s.T, s.c.Client.Delete(s.Context(), object))
	s.awaitGone(object)
}

func (s *importScene) awaitGone(object client.Object) {
	s.Helper()
	eventually(s.T, func(ctx context.Context) error {
		if err := s.c.Client.Get(ctx, client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return errors.Join(fmt.Errorf("%s is still there", object.GetName()), err)
		}
		return nil
	})
}

// claim, importInto and application are not yet created.
func (s *importScene) claim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: s.meta(name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("8Mi")}},
	}}
}

func (s *importScene) importInto(name, claim string) *v1alpha1.Import {
	return &v1alpha1.Import{ObjectMeta: s.meta(name), Spec: v1alpha1.ImportSpec{
		Source: v1alpha1.Source{URL: s.url}, Target: v1alpha1.ImportTarget{ClaimName: claim},
	}}
}

func (s *importScene) application(name string, claims ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: s.meta(name), Spec: corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
		Containers: []corev1.Container{{Name: "main", Image: "example/app:1", SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}}},
	}}
	for _, claim := range claims {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}})
	}
	return pod
}

// await reads the Import again, in place, until its current status is as wanted.
func (s *importScene) await(im *v1alpha1.Import, want string, matches func(ready metav1.Condition) bool) {
	s.Helper()
	eventually(s.T, func(ctx context.Context) error {
		var current v1alpha1.Import
		if err := s.c.Client.Get(ctx, client.ObjectKeyFromObject(im), &current); err != nil {
			return err
		}
		*im = current
		ready := meta.FindStatusCondition(im.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || im.Status.ObservedGeneration != im.Generation || !matches(*ready) {
			return fmt.Errorf("the status of %s is %+v, want %s", im.Name, im.Status, want)
		}
		return nil
	})
}

func (s *importScene) awaitReason(im *v1alpha1.Import, reason, text string) {
	s.Helper()
	s.await(im, reason+": "+text, func(ready metav1.Condition) bool {
		return ready.Reason == reason && strings.Contains(ready.Message, text) && (ready.Status == metav1.ConditionTrue) == (reason == "Imported")
	})
}

func (s *importScene) awaitPod(name, want string, matches func(*corev1.Pod) bool) (pod *corev1.Pod) {
	s.Helper()
	eventually(s.T, func(ctx context.Context) (err error) {
		if pod, err = s.c.Clientset.CoreV1().Pods(s.namespace).Get(ctx, name, metav1.GetOptions{}); err != nil || matches(pod) {
			return err
		}
		return fmt.Errorf("pod %s is not %s: gates %v, status %+v", name, want, pod.Spec.SchedulingGates, pod.Status)
	})
	return pod
}

func (s *importScene) awaitRunning(name string) *corev1.Pod {
	s.Helper()
	return s.awaitPod(name, "running", func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
}

func (s *importScene) awaitEvent(kind, reason, text string) {
	s.Helper()
	eventually(s.T, func(ctx context.Context) error {
		events, err := s.c.Clientset.CoreV1().Events(s.namespace).List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.kind=" + kind + ",reason=" + reason})
		if err != nil {
			return err
		}
		for _, event := range events.Items {
			if strings.Contains(event.Message, text) {
				return nil
			}
		}
		return fmt.Errorf("none of the %d %s events of a %s has %q", len(events.Items), reason, kind, text)
	})
}

func (s *importScene) movers() []corev1.Pod {
	s.Helper()
	pods, err := s.c.Clientset.CoreV1().Pods(s.namespace).List(s.Context(), metav1.ListOptions{LabelSelector: moverpod.LabelKind})
	must(s.T, err)
	return pods.Items
}

func (s *importScene) file(claim, name string) string {
	s.Helper()
	dir, err := s.c.ClaimDir(s.Context(), s.namespace, claim)
	must(s.T, err)
	return filepath.Join(dir, name)
}

func (s *importScene) wantObject(claim, name string) {
	s.Helper()
	want, err := io.ReadAll(s.object.Reader())
	must(s.T, err)
	s.wantContent(claim, name, want)
}

func (s *importScene) wantContent(claim, name string, want []byte) {
	s.Helper()
	got, err := os.ReadFile(s.file(claim, name))
	must(s.T, err)
	if !bytes.Equal(got, want) {
		s.Errorf("%s in claim %s has %d bytes that are not the %d wanted", name, claim, len(got), len(want))
	}
}

// stallOrigin stops the source within each range that a mover asks for, until it is released.
func (s *importScene) stallOrigin() (release func()) {
	release = s.origin.Inject(origin.Fault{Stall: true, After: 100 << 10})
	s.Cleanup(release)
	return release
}
