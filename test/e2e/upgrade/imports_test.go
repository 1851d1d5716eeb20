//go:build e2e

package upgrade

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
	"kubestow.io/kubestow/test/origin"
)

func originOf(s *rig.Scenario, object origin.Object) *origin.Server {
	server, err := origin.Start(origin.Options{})
	s.Must(err)
	s.Cleanup(server.Close)
	server.Put("disk.img", object)
	return server
}

func startImport(s *rig.Scenario, source http.Handler, object origin.Object) (namespace string) {
	namespace = s.Namespace(v1alpha1.DefaultProfileName)
	claim := rig.Claim(namespace, "data", rig.LocalClass)
	claim.Spec.Resources.Requests["storage"] = resource.MustParse("100Mi")
	s.Create(claim)
	apply(s, namespace, "kind: Import, metadata: {name: disk}, spec: {source: {url: %q, checksum: %q}, target: {claimName: data}}",
		s.Serve(source)+"/disk.img", object.Checksum())
	return namespace
}

// wantContent has an application read the object from the claim.
func wantContent(s *rig.Scenario, namespace, claim string, object origin.Object) {
	s.Helper()
	wantReadBy(s, s.Pod(namespace, "reader", "sha256sum /"+claim+"/disk.img"), claim, object)
}

func wantReadBy(s *rig.Scenario, reader *corev1.Pod, claim string, object origin.Object) {
	s.Helper()
	rig.MountClaim(reader, claim)
	reader.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
	if got, _, _ := strings.Cut(s.Complete(reader), " "); "sha256:"+got != object.Checksum() {
		s.Errorf("the application read %s, want %s", got, object.Checksum())
	}
}

func wantNoRequestSince(s *rig.Scenario, server *origin.Server, before int64) {
	s.Helper()
	if more := server.Requests() - before; more > 0 {
		s.Errorf("the source got %d more requests", more)
	}
}

func finishedImport(s *rig.Scenario) func(*rig.Scenario) {
	object := origin.Generated(1, 4<<20)
	server := originOf(s, object)
	namespace := startImport(s, server, object)
	awaitReason(s, namespace, "import/disk", "Imported")
	requests := server.Requests()

	return func(s *rig.Scenario) {
		// Only the new manager can write the status again.
		s.Kubectl("patch", "--namespace", namespace, "import/disk", "--subresource=status", "--type=merge", "--patch", `{"status":null}`)
		awaitReason(s, namespace, "import/disk", "Imported")
		// And only a new mover can find the marker in the volume.
		s.Kubectl("annotate", "--namespace", namespace, "pvc/data", "imports.kubestow.io/disk-")
		s.Eventually(func(ctx context.Context) error {
			out, err := s.Access.Kubectl(ctx, "get", "--namespace", namespace, "pvc/data", "--output", `jsonpath={.metadata.annotations.imports\.kubestow\.io/disk}`)
			if err == nil && out == "" {
				err = fmt.Errorf("the claim in %s is not marked as filled again", namespace)
			}
			return err
		})
		wantContent(s, namespace, "data", object)
		wantNoRequestSince(s, server, requests)
	}
}

func halfDoneImport(s *rig.Scenario) func(*rig.Scenario) {
	const size = 64 << 20
	object := origin.Generated(2, size)
	server := originOf(s, object)
	secondHalf := make(chan struct{})
	release := sync.OnceFunc(func() { close(secondHalf) })
	s.Cleanup(release)
	namespace := startImport(s, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var first int64
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &first); err == nil && first >= size/2 {
			select {
			case <-secondHalf:
			case <-r.Context().Done():
				return
			}
		}
		server.ServeHTTP(w, r)
	}), object)
	awaitField(s, namespace, "import/disk", ".status.bytesDone", fmt.Sprint(size/2))

	return func(s *rig.Scenario) {
		earlier := len(server.Log())
		// A running import is left to end, so have a new mover take over from it.
		s.Kubectl("delete", "--namespace", namespace, "pod/import-disk")
		awaitNewMover(s, namespace, "import-disk")
		release()
		awaitReason(s, namespace, "import/disk", "Imported")
		wantContent(s, namespace, "data", object)
		s.Logf("The source served %d bytes for an object of %d.", server.BytesServed(), size)
		// That count includes what was sent of the response that stands by, so go by what was asked for.
		later := server.Log()[earlier:]
		for _, r := range later {
			var first int64
			if _, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &first); first < size/2 {
				s.Errorf("the new mover asked for %q, and the old one had fetched %d bytes", r.Header.Get("Range"), size/2)
			}
		}
		if len(later) == 0 {
			s.Error("the new mover asked for nothing")
		}
	}
}

func dataset(s *rig.Scenario) func(*rig.Scenario) {
	object := origin.Generated(3, 4<<20)
	server := originOf(s, object)
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	apply(s, namespace, "kind: Dataset, metadata: {name: weights}, spec: {source: {url: %q}, size: 16Mi, replicas: 2}", s.Serve(server)+"/disk.img")
	awaitField(s, namespace, "dataset/weights", ".status.readyReplicas", "2")
	requests := server.Requests()

	return func(s *rig.Scenario) {
		s.Kubectl("patch", "--namespace", namespace, "dataset/weights", "--subresource=status", "--type=merge", "--patch", `{"status":null}`)
		awaitField(s, namespace, "dataset/weights", ".status.readyReplicas", "2")
		awaitField(s, namespace, "dataset/weights", ".status.contentDigest", object.Checksum())
		wantContent(s, namespace, "weights", object)
		wantNoRequestSince(s, server, requests)

		// The release left no list of files, so only a copy that has been taken up can feed the third node.
		old := strings.Fields(s.Kubectl("get", "--namespace", namespace, "dataset/weights", "--output", "jsonpath={.status.copies[*].node}"))
		late := s.Nodes()[slices.IndexFunc(s.Nodes(), func(n *rig.Node) bool { return !slices.Contains(old, n.Name) })]
		server.Inject(origin.Fault{Status: http.StatusServiceUnavailable})
		s.Kubectl("scale", "--namespace", namespace, "dataset/weights", "--replicas=3")
		awaitField(s, namespace, "dataset/weights", ".status.readyReplicas", "3")
		wantReadBy(s, rig.OnNode(s.Pod(namespace, "late-reader", "sha256sum /weights/disk.img"), late.Name), "weights", object)
		wantNoRequestSince(s, server, requests)
	}
}
