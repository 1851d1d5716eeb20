package dataset

import (
	"context"
	"fmt"
	"math"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/policy/retry"
)

// limitRecheck is how often a Dataset over maxDatasetStorage looks at what the others have freed.
const limitRecheck = 10 * time.Second

// obstacle says why no copy may be made, if so. Those that exist stay in service.
func (p *pass) obstacle(ctx context.Context, f *facts, next *plan) (*reconcile.Outcome, error) {
	switch why, givenUp := p.tries.GivenUp(); {
	case next.pinned.Source != "" && next.pinned.Source != f.source:
		return new(reconcile.Stalled(reasonSourceChanged, "the content is pinned to an earlier url, checksum or unpack; put that back, or make a new Dataset for a new version")), nil
	case next.settled():
		return nil, nil
	case p.sizeProblem(f) != nil:
		return p.sizeProblem(f), nil
	case why.Reason == retry.ReasonLimitReached && next.working > 0:
		// Copies that have not failed go on, and the first to be ready renews the limit.
		next.launches = nil
	case givenUp:
		return &why, nil
	}
	if len(next.launches) > 0 {
		var err error
		if p.settings, err = p.LiveProfile(ctx, p.ds.Namespace); err != nil {
			return nil, err
		}
	}
	violation, err := p.violation(ctx)
	if violation == nil || p.settings.Mode != v1alpha1.ModeWarn {
		return violation, err
	}
	if len(next.launches) > 0 {
		p.warn(violation.Reason, "allowed only because the Profile's mode is Warn: %s", violation.Message)
	}
	return nil, nil
}

func (p *pass) allowsSource(ds *v1alpha1.Dataset) error {
	return profile.AllowsSource(p.settings, ds.Spec.Source.URL, moverpod.SpecOf(ds.Spec.Source.Source).S3.Endpoint)
}

func (p *pass) violation(ctx context.Context) (*reconcile.Outcome, error) {
	if err := p.allowsSource(p.ds); err != nil {
		return new(reconcile.Stalled(moverrun.ReasonSourceNotAllowed, "%v", err)), nil
	}
	_, violation, err := p.freeStorage(ctx)
	return violation, err
}

// roomForCopies is how many more maxDatasetStorage allows.
func (p *pass) roomForCopies(ctx context.Context, f *facts) (int, error) {
	if p.settings.Mode == v1alpha1.ModeWarn {
		return math.MaxInt, nil
	}
	free, _, err := p.freeStorage(ctx)
	return int(min(free/max(f.size, 1), math.MaxInt32)), err
}

// freeStorage is what the Dataset may yet take of maxDatasetStorage.
func (p *pass) freeStorage(ctx context.Context) (free int64, exceeded *reconcile.Outcome, err error) {
	limit := p.settings.Importer.MaxDatasetStorage
	if limit == nil {
		return math.MaxInt64, nil, nil
	}
	var all v1alpha1.DatasetList
	if err := p.Live.List(ctx, &all, client.InNamespace(p.ds.Namespace)); err != nil {
		return 0, nil, fmt.Errorf("listing the namespace's Datasets: %w", err)
	}
	var shares []share
	for i := range all.Items {
		ds := &all.Items[i]
		if ds.Spec.Source.Dataset != nil {
			continue
		}
		// Another Dataset's copies take their room whichever release wrote its record. This one's may have news.
		stored, _ := recordOf(ds)
		if ds.UID == p.ds.UID {
			stored = p.record
		}
		f, err := p.factsOf(ctx, ds, stored)
		if err != nil {
			return 0, nil, err
		}
		s := shareOf(ds.UID, ds.CreationTimestamp.Time, f)
		if p.allowsSource(ds) != nil && p.settings.Mode != v1alpha1.ModeWarn {
			s.asked = 0
		}
		shares = append(shares, s)
	}
	if free, err = checkQuota(podintent.QuantityBytes(*limit), shares, p.ds.UID); err != nil {
		return 0, new(reconcile.Stalled(reasonStorageLimit, "%v", err).After(limitRecheck)), nil
	}
	return free, nil, nil
}
