package moverrun

import (
	"context"
	"errors"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun/moverclient"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
)

func TestStart(t *testing.T) {
	const stale = "stale"
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "shop", Name: name, UID: "uid"}
	}
	rival := &corev1.Pod{ObjectMeta: named("other")}
	rival.Labels = map[string]string{moverpod.LabelKind: "Import", moverpod.LabelClaim: "uid"}
	forbidden := apierrors.NewForbidden(corev1.Resource("pods"), "mover", errors.New("exceeded quota"))
	for name, c := range map[string]struct {
		existing                []client.Object
		createErr               error
		root, reads, old, spare bool
		want                    string
		begun, failures         int32
	}{
		"the pod is created":            {begun: 1},
		"a refusal is a failure":        {createErr: forbidden, want: moverpod.ReasonPodRefused, begun: 1, failures: 1},
		"a refusal of root is none":     {createErr: forbidden, root: true, want: stale, begun: 1},
		"nor is a passing fault":        {createErr: apierrors.NewServiceUnavailable("busy"), want: "RequestFailed", begun: 1},
		"a stranger has the name":       {existing: []client.Object{&corev1.Pod{ObjectMeta: named("mover")}}, want: "PodNameTaken", begun: 1},
		"another mover may write":       {existing: []client.Object{rival}, want: stale},
		"which is nothing to a reader":  {existing: []client.Object{rival}, reads: true, begun: 1},
		"the owner has changed":         {old: true, want: stale},
		"the controller thinks it over": {spare: true, want: stale},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, kinds := t.Context(), runtime.NewScheme()
			must(t, errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)))
			im := &v1alpha1.Import{ObjectMeta: named("disk")}
			im.Generation = 1
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: named("data"), Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "bound"}}
			stored := func(api client.Reader) attempts.Record {
				var live v1alpha1.Import
				must(t, api.Get(ctx, client.ObjectKeyFromObject(im), &live))
				record, err := attempts.Read(&live, now)
				must(t, err)
				return record
			}
			api := fake.NewClientBuilder().WithScheme(kinds).WithObjects(c.existing...).
				WithIndex(im, claims.ImportsByClaim, func(client.Object) []string { return []string{claim.Name} }).
				WithObjects(im, claim, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, &corev1.Secret{ObjectMeta: named("stow-manager-identity")}).
				WithInterceptorFuncs(interceptor.Funcs{Create: func(ctx context.Context, api client.WithWatch, pod client.Object, _ ...client.CreateOption) error {
					if !stored(api).Open {
						t.Error("the pod comes before the record of its attempt")
					}
					if c.createErr != nil {
						return c.createErr
					}
					return api.Create(ctx, pod)
				}}).Build()
			o := &Owner{
				Runtime: &Runtime{Client: api, Cache: api, Live: api, Status: moverclient.New(api, api, "shop")},
				Object:  im, Record: &attempts.Record{UID: im.UID, Count: attempts.Count{}.For(im, now)},
				Failures: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "failures"}, []string{"reason"}),
			}
			if c.old {
				im.ResourceVersion = "1"
			}
			settings, err := o.Profile(ctx, "shop")
			must(t, err)
			m := &Mover{Attempts: Attempts{Count: &o.Record.Count, Now: now}, Claim: claim, Identity: &moverpod.Identity{User: 1, Root: c.root}}

			err = o.Start(ctx, m, Launch{
				Profile: settings, Writes: !c.reads,
				Pod: func(string) *corev1.Pod {
					return moverpod.Importer{Name: "mover", Owner: im, OwnerKind: "Import", Identity: *m.Identity}.Pod()
				},
				Confirm: func(*corev1.PersistentVolumeClaim, []string) bool { return !c.spare },
			})
			got := ""
			if reconcile.IsStale(err) {
				got = stale
			} else if err != nil {
				got = reconcile.Of(err).Reason
			}
			if record := stored(api); got != c.want || record.Attempts != c.begun || record.Failures != c.failures {
				t.Errorf("got %q (%v) and %+v, want %q, %d begun and %d failures", got, err, record.Count, c.want, c.begun, c.failures)
			}
			if m.Identity.Root || (m.Failure.Reason != "") != (c.failures > 0) {
				t.Errorf("the next identity is %+v, and the failure to tell of %+v", *m.Identity, m.Failure)
			}
		})
	}
}
