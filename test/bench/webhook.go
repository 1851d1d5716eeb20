package main

import (
	"context"
	"errors"
	"time"

	"kubestow.io/kubestow/test/bench/admission"
)

func webhookLatency(ctx context.Context, r *run) (figures []figure, err error) {
	const unit = "µs p99"
	r.logf("starting a cluster")
	rig, err := admission.Start(ctx, r.dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rig.Stop()) }()

	webhooks := []admission.Webhook{admission.DoNothing, admission.Mutating, admission.Validating}
	var contenders []contender
	for _, w := range webhooks {
		contenders = append(contenders, contender{w.Name, func(ctx context.Context) (float64, error) {
			var p99 time.Duration
			err := r.profile(func() (err error) {
				p99, err = rig.P99(ctx, w)
				return err
			})
			return float64(p99) / float64(time.Microsecond), err
		}})
	}
	times, err := r.medians(ctx, unit, contenders...)
	if err != nil {
		return nil, err
	}
	for i, w := range webhooks[1:] {
		figures = append(figures, figure{name: w.Name, ours: times[i+1], peer: times[0], unit: unit, target: &target{ratio: 1.5, ceiling: true}})
	}
	return figures, nil
}
