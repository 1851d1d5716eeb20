package dataset

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

// observe gathers all the facts, and says when those may change that no watch tells of.
func (p *pass) observe(ctx context.Context, pods []corev1.Pod) (f *facts, again time.Duration, err error) {
	if f, err = p.factsOf(ctx, p.ds, p.record); err != nil {
		return nil, 0, err
	}
	if p.siblings, err = p.findSiblings(ctx); err != nil {
		return nil, 0, err
	}
	again = p.viewPods(ctx, p.ds, pods, f)
	p.learn(f)
	p.addBases(f)
	p.memory.dateUnserved(f)
	p.progressPause = p.follow(f)
	again = reconcile.Sooner(again, p.progressPause)
	p.peerProblem, p.peersReached = judgePeers(f)
	f.backingOff = !p.tries.Plan().RetryAt.IsZero()
	waitersAgain, err := p.addDemand(ctx, f)
	return f, reconcile.Sooner(again, waitersAgain), err
}

// factsOf has no pods yet. It also serves for the namespace's other Datasets.
func (p *pass) factsOf(ctx context.Context, ds *v1alpha1.Dataset, stored record) (*facts, error) {
	sample := sourcePod(ds, p.settings, podFacts{launch: launch{need: 1}})
	if err := p.ApplyProfile(ctx, sample, p.settings); err != nil {
		return nil, err
	}
	f := &facts{
		now: p.tries.Now, replicas: ds.Spec.Replicas, size: stored.size(ds), deleting: ds.DeletionTimestamp != nil,
		source: fingerprint(ds.Spec.Source.Source), pinned: stored.Pinned, tree: stored.Tree, unpacked: unpacks(ds.Spec.Source.Source),
		nodes: p.snapshot.view(string(ds.UID), selectorOf(ds), &sample.Spec),
	}
	if f.maxReplicas = ds.Spec.MaxReplicas; f.maxReplicas != nil {
		f.keepUnused = cmp.Or(ds.Spec.KeepUnused, &metav1.Duration{Duration: defaultKeepUnused}).Duration
	}
	for i := range f.nodes {
		f.nodes[i].fruitless = stored.fruitless(&f.nodes[i])
	}
	return f, nil
}
