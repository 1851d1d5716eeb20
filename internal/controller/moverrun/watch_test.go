package moverrun

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Each owner that has been taken up asks for a pass every 1.3 s, and a pass takes 1 s.
// So the first two are enough to keep the one worker busy.
func TestANewLeaderReachesEveryOwnerWhileOthersKeepItBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		owners := map[string]*corev1.Pod{"a": {}, "b": {}, "c": {}, "d": {}, "e": {}, "f": {}}
		var memories Memories[struct{}]
		var reached sync.Map
		options := Options(1)
		options.SkipNameValidation = new(true)
		options.Reconciler = ctrl.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			reached.Store(request.Name, true)
			m := memories.Of(owners[request.Name], struct{}{})
			m.Run("progress", "pod", func(ctx context.Context) {
				for Sleep(ctx, 1300*time.Millisecond) {
					m.Wake()
				}
			})
			Sleep(ctx, time.Second)
			return ctrl.Result{}, nil
		})
		c, err := controller.NewUnmanaged("test", options)
		must(t, err)
		must(t, c.Watch(&memories))
		must(t, c.Watch(source.Func(func(ctx context.Context, q Queue) error {
			for name, owner := range owners {
				owner.Name = name
				(&handler.EnqueueRequestForObject{}).Create(ctx, event.CreateEvent{Object: owner, IsInInitialList: true}, q)
			}
			return nil
		})))
		must(t, c.Start(ctx))
		for name := range owners {
			if _, ok := reached.Load(name); !ok {
				t.Errorf("%s had no pass in ten minutes", name)
			}
		}
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
