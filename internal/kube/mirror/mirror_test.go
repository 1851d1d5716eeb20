package mirror

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// server lists the pods a and b, a page each.
type server struct {
	refusing atomic.Bool
	watcher  atomic.Pointer[watch.RaceFreeFakeWatcher]
}

func pod(name, node string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeName: node}}
}

func (*server) List(_ context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
	if options.Continue == "" {
		return &corev1.PodList{ListMeta: metav1.ListMeta{Continue: "more"}, Items: []corev1.Pod{*pod("a", "1")}}, nil
	}
	return &corev1.PodList{Items: []corev1.Pod{*pod("b", "1")}}, nil
}

func (s *server) Watch(ctx context.Context, _ metav1.ListOptions) (watch.Interface, error) {
	if s.refusing.Load() {
		return nil, errors.New("refused")
	}
	watcher := watch.NewRaceFreeFake()
	s.watcher.Store(watcher)
	context.AfterFunc(ctx, watcher.Stop)
	return watcher, nil
}

func TestMirrorSaysWhenItIsNotCurrent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s server
		var changes atomic.Int32
		m := Start(t.Context(), Source[*corev1.PodList, string]{
			Open:   func(context.Context) (Collection[*corev1.PodList], error) { return &s, nil },
			Record: func(o runtime.Object, _ string) string { return o.(*corev1.Pod).Spec.NodeName },
			Same:   func(a, b string) bool { return a == b },
		}, func() { changes.Add(1) })
		defer m.Stop()
		expect := func(after time.Duration, want string) {
			t.Helper()
			time.Sleep(after) // The clock is synctest's.
			synctest.Wait()
			records, err := m.Read(t.Context())
			if got := fmt.Sprintf("%v %v changes=%d", records, err, changes.Swap(0)); got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		expect(0, "map[/a:1 /b:1] <nil> changes=1")
		s.watcher.Load().Modify(pod("a", "1"))
		expect(0, "map[/a:1 /b:1] <nil> changes=0")
		s.watcher.Load().Modify(pod("a", "2"))
		s.watcher.Load().Delete(pod("b", "1"))
		expect(0, "map[/a:2] <nil> changes=2")
		s.watcher.Load().Stop()
		expect(time.Minute, "map[/a:2] <nil> changes=0")

		s.refusing.Store(true)
		s.watcher.Load().Stop()
		expect(time.Minute, "map[] refused changes=1")
		s.refusing.Store(false)
		expect(time.Minute, "map[/a:1 /b:1] <nil> changes=1")

		s.watcher.Load().Error(&apierrors.NewResourceExpired("too old").ErrStatus)
		expect(0, "map[] still listing changes=1")
		expect(time.Minute, "map[/a:1 /b:1] <nil> changes=1")
	})
}
