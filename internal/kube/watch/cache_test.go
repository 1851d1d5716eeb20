package watch

import (
	"context"
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// server has the pods a and b. It streams them, or else lists them a page each.
type server struct {
	*testing.T
	streams  bool
	refusing atomic.Bool
	watcher  atomic.Pointer[watch.RaceFreeFakeWatcher]
}

func pod(name, node string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeName: node}}
}

func (s *server) List(_ context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
	if s.streams || options.ResourceVersion != "" || options.Limit == 0 {
		s.Errorf("listed with %+v; want a page of the latest state, and only for lack of streaming", options)
	}
	if options.Continue == "" {
		return &corev1.PodList{ListMeta: metav1.ListMeta{Continue: "more"}, Items: []corev1.Pod{*pod("a", "1")}}, nil
	}
	return &corev1.PodList{Items: []corev1.Pod{*pod("b", "1")}}, nil
}

func (s *server) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if s.refusing.Load() {
		return nil, syscall.ECONNREFUSED
	}
	watcher := watch.NewRaceFreeFake()
	if options.SendInitialEvents != nil {
		if !s.streams {
			return nil, apierrors.NewBadRequest("no streaming")
		}
		if options.ResourceVersion != "" {
			s.Errorf("streamed from version %s, want the latest state", options.ResourceVersion)
		}
		watcher.Add(pod("a", "1"))
		watcher.Add(pod("b", "1"))
		watcher.Action(watch.Bookmark, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			ResourceVersion: "7", Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"},
		}})
	}
	s.watcher.Store(watcher)
	context.AfterFunc(ctx, watcher.Stop)
	return watcher, nil
}

func TestCacheSaysWhenItIsNotCurrent(t *testing.T) {
	t.Run("streamed", func(t *testing.T) { followPods(t, true) })
	t.Run("listed", func(t *testing.T) { followPods(t, false) })
}

func followPods(t *testing.T, streams bool) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{T: t, streams: streams}
		var changes atomic.Int32
		c := Start(t.Context(), Source[*corev1.Pod, string]{
			Client:    From(s),
			Transform: func(pod *corev1.Pod, _ string) string { return pod.Spec.NodeName },
			Same:      func(a, b string) bool { return a == b },
			Changed:   func() { changes.Add(1) },
		})
		defer c.Stop()
		expect := func(after time.Duration, want string) {
			t.Helper()
			time.Sleep(after) // The clock is synctest's.
			synctest.Wait()
			items, err := c.Read(t.Context())
			if got := fmt.Sprintf("%v %v changes=%d", items, err, changes.Swap(0)); got != want {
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
		expect(time.Minute, "map[] connection refused changes=1")
		s.refusing.Store(false)
		expect(time.Minute, "map[/a:1 /b:1] <nil> changes=1")

		for _, failure := range []*apierrors.StatusError{apierrors.NewResourceExpired("too old"), apierrors.NewTooManyRequests("busy", 1)} {
			s.watcher.Load().Error(&failure.ErrStatus)
			expect(0, "map[] still listing changes=1")
			expect(time.Minute, "map[/a:1 /b:1] <nil> changes=1")
		}
	})
}
