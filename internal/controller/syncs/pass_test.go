package syncs

import (
	"context"
	"errors"
	"testing"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fakeAPI has the Sync and the claims of f, and more, in one namespace.
func fakeAPI(t *testing.T, f *facts, more ...client.Object) *fake.ClientBuilder {
	kinds := runtime.NewScheme()
	must(t, errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds), snapshotv1.AddToScheme(kinds)))
	api := fake.NewClientBuilder().WithScheme(kinds).WithObjects(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}})
	for _, object := range append(more, f.sync, f.ends[sender].claim, f.ends[receiver].claim) {
		object.SetNamespace("shop")
		api.WithObjects(object)
	}
	return api.WithIndex(&v1alpha1.Import{}, claims.ImportsByClaim, func(client.Object) []string { return nil }).
		WithIndex(f.sync, byTarget, func(sync client.Object) []string { return []string{receiver.claimName(sync.(*v1alpha1.Sync))} })
}

func newPass(f *facts, api client.Client) *pass {
	r := &reconciler{Runtime: &moverrun.Runtime{Client: api, Cache: api, Live: api, Mounts: mounts.New(nil)}}
	return &pass{reconciler: r, facts: *f, plan: &plan{}, memory: &memory{}}
}

func TestGateOpensAheadOfTheCache(t *testing.T) {
	f, _ := healthy()
	annotate(f, receiver, claimmark.PromotionKey, claimmark.Promotion{Pod: "app"}.Encode())
	app := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "app", UID: "app"}, Spec: corev1.PodSpec{SchedulingGates: []corev1.PodSchedulingGate{{Name: v1alpha1.GateSync}}}}
	writing := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "receiver", Labels: map[string]string{
		moverpod.LabelKind: kind, moverpod.LabelSide: receiver.String(), moverpod.LabelClaim: "to",
	}}}
	api := fakeAPI(t, f, app, writing).Build()
	g := gates{newPass(f, api).reconciler}
	g.Cache = fakeAPI(t, f, writing).Build()
	for _, gated := range []bool{true, false} {
		why, err := g.open(t.Context(), app, []string{"to"})
		must(t, errors.Join(err, api.Get(t.Context(), client.ObjectKeyFromObject(app), app), client.IgnoreNotFound(api.Delete(t.Context(), writing))))
		if (why != "") != gated || (len(app.Spec.SchedulingGates) > 0) != gated {
			t.Errorf("with a receiver %t, the pod has the gates %v: %s", gated, app.Spec.SchedulingGates, why)
		}
	}
}

func TestAFaultOfTheSnapshotAPIStopsNoPromotion(t *testing.T) {
	f, _ := healthy()
	f.sync.Spec.Source.CopyMethod = v1alpha1.CopySnapshot
	standBy(f, receiver, claimmark.Standby{Sync: "s", Request: "r", Force: true})
	api := fakeAPI(t, f).WithInterceptorFuncs(interceptor.Funcs{
		Get: func(ctx context.Context, api client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
			if _, broken := into.(*snapshot); broken {
				return errors.New("the conversion webhook is down")
			}
			return api.Get(ctx, key, into)
		},
	}).Build()
	if err := newPass(f, api).run(t.Context(), [len(sides)]*corev1.Pod{}); err == nil {
		t.Error("the fault is not reported")
	}
	target := f.ends[receiver].claim
	must(t, api.Get(t.Context(), client.ObjectKeyFromObject(target), target))
	if mark, _, _ := claimmark.ReadPromotion(target); mark.Request != "r" {
		t.Errorf("the target has the mark %+v", mark)
	}
}

// The garbage collector may delete the snapshot before the manager does.
func TestStorageKeepsNoTemporarySnapshot(t *testing.T) {
	for name, c := range map[string]struct {
		step    temporaryStep
		deleted *metav1.Time
	}{"one that is not ready": {step: keepTemporary}, "one that is being deleted": {removeTemporary, new(metav1.Now())}} {
		f, _ := hourly(takeSnapshot, 0)
		content := &snapshotv1.VolumeSnapshotContent{ObjectMeta: metav1.ObjectMeta{Name: "content"}}
		content.Spec.DeletionPolicy = snapshotv1.VolumeSnapshotContentRetain
		f.temporary.snapshot.Status = &snapshotv1.VolumeSnapshotStatus{BoundVolumeSnapshotContentName: &content.Name}
		f.temporary.snapshot.DeletionTimestamp = c.deleted
		p := newPass(f, fakeAPI(t, f).WithObjects(content).Build())
		p.step = c.step
		must(t, errors.Join(p.applyTemporary(t.Context(), nil), p.Live.Get(t.Context(), client.ObjectKeyFromObject(content), content)))
		if content.Spec.DeletionPolicy != snapshotv1.VolumeSnapshotContentDelete {
			t.Errorf("%s is retained", name)
		}
	}
}

func TestANewSnapshotIsDeletedOnlyWithItsContent(t *testing.T) {
	for age, stays := range map[time.Duration]bool{0: true, 2 * contentWithin: false} {
		f, _ := hourly(takeSnapshot, 0)
		v := f.temporary.snapshot
		v.CreationTimestamp = metav1.NewTime(time.Now().Add(-age))
		p := newPass(f, fakeAPI(t, f, v).Build())
		must(t, p.applyTemporary(t.Context(), nil))
		if err := p.Live.Get(t.Context(), client.ObjectKeyFromObject(v), v); (err == nil) != stays || (p.outcome.RequeueAfter > 0) != stays {
			t.Errorf("after %s with no content, reading it gives %v, and the next look is in %s", age, err, p.outcome.RequeueAfter)
		}
	}
}
