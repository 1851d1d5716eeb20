package integration

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/hub"
	"kubestow.io/kubestow/test/origin"
)

func TestHub(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	// They mostly wait, so they run at once, however few cores there are.
	var group sync.WaitGroup
	for name, scenario := range map[string]func(*testing.T, *cluster.Cluster){
		"the model guides work":            modelGuidesWork,
		"a Dataset keeps its revision":     datasetKeepsItsRevision,
		"an Import keeps its revision":     importKeepsItsRevision,
		"the schema agrees with the mover": schemaAgreesWithTheMover,
	} {
		group.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, c) }) })
	}
	group.Wait()
}

// startHub returns a stand-in, and the Secret that leads to it.
func startHub(t *testing.T, cdn *origin.Server, secret metav1.ObjectMeta) (*hub.Hub, *corev1.Secret) {
	t.Helper()
	h, err := hub.Start(cdn)
	must(t, err)
	return h, &corev1.Secret{ObjectMeta: secret, StringData: map[string]string{moverapi.KeyHubEndpoint: h.URL}}
}

// addTaintedNodes keeps the other tests' pods off the nodes that it adds to r.
func (r *datasetRig) addTaintedNodes(group string, count int, labels map[string]string, taint string) {
	for i := range count {
		r.nodes = append(r.nodes, addNode(r.T, r.c, cluster.NodeSpec{
			Name: fmt.Sprintf("%s-%d", group, i), Labels: labels, Taints: []corev1.Taint{{Key: taint, Effect: corev1.TaintEffectNoSchedule}},
		}))
	}
}

func datasetKeepsItsRevision(t *testing.T, c *cluster.Cluster) {
	const group = "revision"
	r := newDatasetRig(t, c, group, 0, 2)
	r.addTaintedNodes(group, 3, map[string]string{datasetGroup: group}, group)
	h, secret := startHub(t, r.server, metav1.ObjectMeta{Namespace: r.ds.Namespace, Name: "hub"})
	r.ds.Spec.Pod.Tolerations = []v1alpha1.Toleration{{Key: group, Operator: corev1.TolerationOpExists}}
	r.ds.Spec.Source.Source = v1alpha1.Source{URL: "hf://org/model", Include: []string{"*.bin"}, SecretRef: &v1alpha1.SecretReference{Name: secret.Name}}

	// A revision that can never be copied is not kept.
	h.Push("org/model", "main", map[string]origin.Object{"README.md": origin.Bytes([]byte("soon"))})
	r.create(secret, r.ds)
	r.await("NotFound", "select no file")
	release := r.server.Inject(origin.Fault{Stall: true, After: 100 << 10})
	defer release()
	commit := h.Push("org/model", "main", map[string]origin.Object{datasetKey: r.object})
	pods := r.awaitPods(2, func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodRunning && slices.Contains(pod.Spec.Containers[0].Args, "--revision="+commit)
	})

	// Neither a retry nor a later copy sees the branch move, with or without the status.
	h.Push("org/model", "main", map[string]origin.Object{datasetKey: origin.Generated(2, 3<<20)})
	r.wipeStatus()
	must(t, c.Client.Delete(t.Context(), &pods[0]))
	release()
	r.await("Copied", "2 of 2")
	r.wipeStatus()
	must(t, r.patch(r.ds, `{"spec":{"replicas":3}}`))
	r.awaitCopies(3)
	if r.await("Copied", "3 of 3"); r.ds.Status.Revision != commit {
		t.Errorf("the status is %+v, want the revision %s", r.ds.Status, commit)
	}
}

func importKeepsItsRevision(t *testing.T, _ *cluster.Cluster) {
	s := newImportScene(t)
	h, secret := startHub(t, s.origin, s.meta("hub"))
	commit := h.Push("org/model", "main", map[string]origin.Object{"weights": s.object})
	claim, im := s.claim("data"), s.importInto("model", "data")
	im.Spec.Source = v1alpha1.Source{URL: "hf://org/model", SecretRef: &v1alpha1.SecretReference{Name: secret.Name}}
	release := s.stallOrigin()
	s.patch(s.profile, `{"spec":{"importer":{"allowedSources":["hf://org/"]}}}`)
	// Once it refuses this one, the manager has read the Profile.
	other := s.importInto("other", "none")
	s.create(other)
	s.awaitReason(other, "SourceNotAllowed", "")
	s.create(secret, claim, im)
	s.awaitReason(im, "Unauthorized", "HF_ENDPOINT")
	s.patch(s.profile, `{"spec":{"importer":{"allowedSources":["hf://org/",%q]}}}`, h.URL)
	s.await(im, "the revision "+commit, func(metav1.Condition) bool { return im.Status.Revision == commit })

	// The new claim has no resume state that could know the revision.
	h.Push("org/model", "main", map[string]origin.Object{"weights": origin.Generated(2, 2<<20)})
	s.remove(claim)
	release()
	s.create(s.claim("data"))
	s.awaitReason(im, "Imported", "")
	if s.wantObject("data", "weights"); im.Status.Revision != commit {
		t.Errorf("the status is %+v, want the revision %s", im.Status, commit)
	}
}

func schemaAgreesWithTheMover(t *testing.T, _ *cluster.Cluster) {
	s := newImportScene(t)
	for url := range strings.FieldsSeq(`
		S3://b/k s3://b gs://b/p/ az://a az://a/c az://a/c/k az://a/c/p/ oci://r.example oci://r.example:5000/a/b:1 oci://u:p@r.example/a oci://ubuntu:24.04 oci://u:p@ubuntu
		hf://o hf://o/m hf://o/m/ hf://o/m/f hf://o/m/d/ hf://o/m:v hf://o/m@v/f hf://o/m@refs/pr/1 hf://o/m@refs/pr/1/f
		hf://datasets/o/n hf://datasets/o/n@v hf://datasets/o/n/f https://huggingface.co/o/m https://huggingface.co/o/m/resolve/main/f`) {
		for _, source := range []v1alpha1.Source{
			{URL: url, Checksum: strings.Repeat("a", 64)}, {URL: url, Checksum: strings.Repeat("a", 32)},
			{URL: url, Unpack: v1alpha1.UnpackAuto}, {URL: url, Exclude: []string{"*.md"}},
		} {
			im := s.importInto("dry", "data")
			im.Spec.Source = source
			schema, mover := s.c.Client.Create(t.Context(), im, client.DryRunAll), moverpod.SpecOf(source).Validate()
			if (schema == nil) != (mover == nil) {
				t.Errorf("%+v: the schema says %v, and the mover %v", source, schema, mover)
			}
		}
	}
}
