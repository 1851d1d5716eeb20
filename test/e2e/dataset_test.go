//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/test/e2e/rig"
	"kubestow.io/kubestow/test/origin"
)

func TestDatasetIsCopiedReadAndFreed(t *testing.T) {
	s := rig.Exclusive(t)
	full := s.Nodes()[0]
	s.Fill(full, 0.72)
	server, err := origin.Start(origin.Options{Address: rig.HostAddress + ":0"})
	s.Must(err)
	defer server.Close()
	object := origin.Generated(7, 8<<20)
	// The first attempt fails for good, and the next has to resume all the time.
	server.Inject(origin.Fault{Status: http.StatusNotFound, Times: 2})
	server.Inject(origin.Fault{Status: http.StatusServiceUnavailable, Skip: 2, Times: 2})
	server.Inject(origin.Fault{Drop: true, After: 512 << 10})

	namespace := s.Namespace("default")
	ds := &v1alpha1.Dataset{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "weights"},
		Spec: v1alpha1.DatasetSpec{
			Source: v1alpha1.DatasetSource{Source: v1alpha1.Source{URL: server.Put("weights.bin", object), Checksum: object.Checksum()}},
			Size:   resource.MustParse("400Mi"), Replicas: new(int32(2)),
			Retry: v1alpha1.Retry{Backoff: v1alpha1.Backoff{InitialBackoff: metav1.Duration{Duration: time.Second}}},
		},
	}
	const script = `sha256sum /weights/weights.bin
		for change in 'echo x >>/weights/weights.bin' 'touch /weights/new' 'rm /weights/weights.bin' 'chmod 600 /weights/weights.bin'; do
			if sh -c "$change" 2>&1; then exit 1; fi
		done
		stat -c 'mode %a group %g' /weights/weights.bin`
	early := rig.MountClaim(s.Pod(namespace, "early", script), ds.Name)
	// Admission cannot correct a consumer that is older than its Dataset, so it must ask for this itself.
	early.Spec.Containers[0].VolumeMounts[0].ReadOnly = true
	s.Create(early, ds)
	s.Eventually(func(ctx context.Context) error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(ds), ds); err != nil || ds.Status.ReadyReplicas == 2 {
			return err
		}
		return fmt.Errorf("the Dataset is %+v", ds.Status)
	})
	if ds.Status.Attempts < 2 {
		t.Errorf("it took %d attempts, so none was retried", ds.Status.Attempts)
	}
	onDisk := func(node *rig.Node) []string {
		found, err := filepath.Glob(node.Path(filepath.Join(rig.DataPool, datasetdir.Dir(string(ds.UID)))) + "*")
		s.Must(err)
		return found
	}
	for _, node := range s.Nodes() {
		if has := len(onDisk(node)) > 0; has == (node == full) {
			t.Errorf("%s is full, and whether %s has a copy is %t", full.Name, node.Name, has)
		}
	}

	stranger := rig.MountClaim(s.Pod(namespace, "stranger", script), ds.Name)
	lasting := rig.MountClaim(s.Pod(namespace, "lasting", rig.Idle), ds.Name)
	// This one asks to write, and as the mover's user it owns the files, so no mode stops it.
	owner := rig.MountClaim(s.Pod(namespace, "owner", script), ds.Name)
	owner.Spec.SecurityContext.RunAsUser = new(int64(65532))
	served, err := s.Clientset.Discovery().ServerResourcesForGroupVersion("admissionregistration.k8s.io/v1")
	s.Must(err)
	if !slices.ContainsFunc(served.APIResources, func(api metav1.APIResource) bool { return api.Name == "mutatingadmissionpolicies" }) {
		// Before Kubernetes 1.36, admission refuses what it cannot correct.
		for _, pod := range []*corev1.Pod{stranger, lasting, owner} {
			if err := s.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll); err == nil || !strings.Contains(err.Error(), "kubestow-dataset-readers") {
				t.Errorf("pod %s asks to write: got %v, want it refused", pod.Name, err)
			}
			pod.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
		}
	}
	s.Create(stranger, owner)
	s.Start(lasting)
	for _, pod := range []*corev1.Pod{early, stranger, owner} {
		s.Await(pod, func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodSucceeded })
		log := s.Logs(pod)
		if !strings.Contains(log, strings.TrimPrefix(object.Checksum(), "sha256:")) || !strings.Contains(log, "Read-only file system") ||
			!strings.Contains(log, "mode 644 group 65532") || pod.Spec.NodeName == full.Name {
			t.Errorf("pod %s on %s says:\n%s", pod.Name, pod.Spec.NodeName, log)
		}
		s.Must(s.Client.Delete(t.Context(), pod))
	}

	s.Must(s.Client.Delete(t.Context(), ds))
	awaitFreed := func(except string) {
		s.Eventually(func(context.Context) error {
			for _, node := range s.Nodes() {
				if left := onDisk(node); len(left) > 0 && node.Name != except {
					entries, _ := os.ReadDir(left[0])
					return fmt.Errorf("%s still has %v", node.Name, entries)
				}
			}
			return nil
		})
	}
	awaitFreed(lasting.Spec.NodeName)
	sum, err := s.Exec(t.Context(), lasting, "sha256sum", "/weights/weights.bin")
	if err != nil || !strings.HasPrefix("sha256:"+sum, object.Checksum()) {
		t.Errorf("a running consumer of the deleted Dataset read %q, %v", sum, err)
	}
	s.Must(s.Client.Delete(t.Context(), lasting))
	awaitFreed("")
	s.Eventually(func(ctx context.Context) error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(ds), ds); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the Dataset is %+v: %w", ds.Status, err)
		}
		return nil
	})
}
