package integration

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/origin"
)

// A showcase is a cluster of one node, with objects of every kind in many states.
type showcase struct {
	*importScene
	datasets *datasetRig
	sidecars *sidecarScene
	// health has every object of our kinds, and what Argo CD should make of it.
	health map[client.Object]string
	// rolled is a workload that a sidecar has rolled, and filled a claim that an Import has.
	rolled, filled client.Object
}

func newShowcase(t *testing.T) *showcase {
	c := privateCluster(t, cluster.Options{})
	s := &showcase{datasets: newDatasetRig(t, c, "showcase", 1, 1), sidecars: newSidecarScene(t, c), health: map[client.Object]string{}}
	s.importScene = &importScene{T: t, c: c, namespace: newNamespace(t, c, v1alpha1.DefaultProfileName), origin: s.datasets.server, url: s.datasets.ds.Spec.Source.URL}

	c.Manager.Stop()
	if c.Client.Create(t.Context(), s.application("refused", "data")) == nil {
		t.Fatal("a pod was admitted with the manager down")
	}
	must(t, c.Manager.Start(t.Context()))

	// Each starts its work and returns the wait for it, so that they overlap.
	for _, await := range []func(){s.startSyncs(), s.startImports(), s.startDatasets(), s.startSidecars(), s.startUnschedulable()} {
		await()
	}
	return s
}

func (s *showcase) startImports() func() {
	slowOrigin, err := origin.Start(origin.Options{})
	must(s.T, err)
	s.Cleanup(slowOrigin.Close)
	s.Cleanup(slowOrigin.Inject(origin.Fault{Stall: true, After: 100 << 10}))

	done, slow, failing, given := s.importInto("done", "done"), s.importInto("slow", "slow"), s.importInto("failing", "failing"), s.importInto("given-up", "given-up")
	slow.Spec.Source.URL = slowOrigin.Put("slow.img", origin.Generated(1, 2<<20))
	failing.Spec.Source.URL, given.Spec.Source.URL = s.url+".missing", s.url+".missing"
	failing.Spec.Retry.Backoff, given.Spec.Retry.Limit = anHoursPause, new(int32(0))
	s.filled = s.claim("done")
	s.create(s.filled, s.claim("slow"), s.claim("failing"), s.claim("given-up"), done, slow, failing, given)
	s.health[done], s.health[slow], s.health[failing], s.health[given] = "Healthy", "Progressing", "Progressing", "Degraded"
	return func() {
		s.awaitReason(done, "Imported", "")
		s.await(slow, "progress", func(metav1.Condition) bool { return slow.Status.BytesTotal > 0 })
		s.await(failing, "a backoff", func(metav1.Condition) bool { return failing.Status.NextRetryTime != nil })
		s.awaitReason(given, "RetryLimitReached", "")
	}
}

var anHoursPause = v1alpha1.Backoff{InitialBackoff: metav1.Duration{Duration: time.Hour}, MaxBackoff: metav1.Duration{Duration: time.Hour}}

func (s *showcase) startDatasets() func() {
	good := s.datasets
	good.ds.Spec.Size.Set(8 << 20)
	nowhere, given := good.sibling("nowhere"), good.sibling("given-up")
	nowhere.ds.Spec.Replicas, nowhere.ds.Spec.NodeSelector = nil, map[string]v1alpha1.LabelValue{datasetGroup: "none"}
	given.ds.Spec.Source.URL, given.ds.Spec.Retry.Limit = s.url+".missing", new(int32(0))
	s.create(good.ds, nowhere.ds, given.ds)
	s.health[good.ds], s.health[nowhere.ds], s.health[given.ds] = "Healthy", "Progressing", "Degraded"
	return func() {
		good.await("Copied")
		nowhere.await("NoMatchingNodes")
		given.await("RetryLimitReached")
	}
}

func (s *showcase) startSidecars() func() {
	scene := s.sidecars
	serving, early, barred := scene.sidecar("serving", time.Minute), scene.sidecar("early", time.Minute), scene.sidecar("barred", time.Minute)
	early.Spec.Target.Namespace, barred.Spec.Target.Namespace = "not-yet", s.namespace
	s.rolled = scene.deployment("app")
	s.create(s.rolled)
	scene.wantPods("app: main:1")
	scene.asker()
	s.create(serving, early, barred)
	s.health[serving], s.health[early], s.health[barred] = "Healthy", "Progressing", "Degraded"
	return func() {
		scene.wantReason(serving, "Serving")
		scene.wantReason(early, "NamespaceNotEnabled")
		scene.wantReason(barred, "NamespaceNotEnabled")
	}
}

func (s *showcase) startSyncs() func() {
	scene := newSyncScene(s.T, s.c, s.namespace)
	s.create(s.claim("other"))
	driver := installSnapshots(scene)
	running := scene.sync("running", syncClaims+", snapshots: {every: 1h}")
	taken := scene.sync("taken", syncClaims)
	suspended := scene.sync("suspended", "source: {claimName: a}, target: {claimName: b}, suspend: true")
	// Its pod is refused, as no such ServiceAccount exists.
	failing := scene.sync("failing", "source: {claimName: source}, target: {claimName: other}, pod: {serviceAccountName: missing}")
	s.health[running], s.health[taken], s.health[suspended], s.health[failing] = "Healthy", "Degraded", "Suspended", "Progressing"
	return func() {
		driver.cut(driver.next(), true)
		scene.awaitReason(running, "Syncing")
		eventually(s.T, func(ctx context.Context) error {
			err := s.c.Client.Get(ctx, client.ObjectKeyFromObject(running), running)
			if err == nil && running.Status.LastSnapshot == nil {
				err = fmt.Errorf("no good snapshot: %+v", running.Status)
			}
			return err
		})
		scene.awaitReason(taken, "TargetTaken")
		scene.awaitReason(suspended, "Suspended")
		scene.awaitReason(failing, "PodRefused")
	}
}

func (s *showcase) startUnschedulable() func() {
	pod := s.application("too-large")
	pod.Annotations = annotatedDisk("1Ti")
	s.create(pod)
	return func() {
		s.awaitPod(pod.Name, "refused", func(pod *corev1.Pod) bool { return len(pod.Status.Conditions) > 0 })
	}
}
