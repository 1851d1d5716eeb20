package agent

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/measure"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func check(t *testing.T, what, want, got string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestOnlyPodsWithANeedAreAwaited(t *testing.T) {
	wake := make(chan struct{}, 1)
	s := &podStore{progress: progress{wake: wake}}
	at := func(version string, uid types.UID, hasNeed bool) *corev1.Pod {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid, ResourceVersion: version}}
		if hasNeed {
			pod.Annotations = map[string]string{v1alpha1.AnnotationDisk: "data=1Gi"}
		}
		return pod
	}
	expect := func(step, want string, err error) {
		t.Helper()
		must(t, err)
		seen, awaited := s.versions()
		check(t, step, want, fmt.Sprintf("seen %s, awaited %s, woken %d, pods %d", seen, awaited, len(wake), len(s.list())))
		if len(wake) > 0 {
			<-wake
		}
	}
	expect("list", "seen 9, awaited 9, woken 1, pods 2", s.Replace([]any{at("3", "p", true), at("4", "q", false)}, "9"))
	expect("an end without a need", "seen 10, awaited 9, woken 0, pods 1", s.Delete(at("10", "q", false)))
	expect("the need is removed", "seen 11, awaited 9, woken 0, pods 1", s.Update(at("11", "p", false)))
	expect("that pod ends", "seen 12, awaited 12, woken 1, pods 0", s.Delete(at("12", "p", false)))
	s.UpdateResourceVersion("100")
	expect("a bookmark", "seen 100, awaited 12, woken 0, pods 0", nil)
	expect("etcd was restored", "seen 5, awaited 5, woken 1, pods 0", s.Replace(nil, "5"))
}

// fakeAPI has one Node and its NodeDisk.
type fakeAPI struct {
	nodeUID types.UID
	stored  *v1alpha1.NodeDisk
	calls   int
}

var errAbsent = apierrors.NewNotFound(corev1.Resource("things"), "x")

func (f *fakeAPI) node(_ context.Context, name string) (*corev1.Node, error) {
	f.calls++
	node := &corev1.Node{}
	node.Name, node.UID = name, f.nodeUID
	return node, nil
}

func (f *fakeAPI) nodeDisk(context.Context, string) (*v1alpha1.NodeDisk, error) {
	if f.calls++; f.stored == nil {
		return nil, errAbsent
	}
	return f.stored.DeepCopy(), nil
}

func (f *fakeAPI) saveNodeDisk(_ context.Context, nd *v1alpha1.NodeDisk) (*v1alpha1.NodeDisk, error) {
	f.calls++
	if f.stored == nil && nd.ResourceVersion != "" {
		return nil, errAbsent
	}
	if f.stored != nil && f.stored.ResourceVersion != nd.ResourceVersion {
		return nil, apierrors.NewConflict(corev1.Resource("things"), "x", errors.New("changed"))
	}
	f.stored = nd.DeepCopy()
	f.stored.ResourceVersion += "1"
	return f.stored.DeepCopy(), nil
}

func TestPublisher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &fakeAPI{nodeUID: "first"}
		p := &publisher{api: api, nodeName: "n"}
		expect := func(step, want string) {
			t.Helper()
			api.calls = 0
			must(t, p.publish(t.Context(), v1alpha1.NodeDiskStatus{}))
			nd := api.stored
			check(t, step, want, fmt.Sprintf("%d of %s %v in %d calls", nd.Status.Sequence, nd.OwnerReferences[0].UID, nd.Labels, api.calls))
		}
		expect("create", "1 of first map[] in 3 calls")
		expect("update", "2 of first map[] in 1 calls")
		p = &publisher{api: api, nodeName: "n"}
		expect("restart", "3 of first map[] in 3 calls")
		api.stored.Labels, api.stored.ResourceVersion = map[string]string{"a": "b"}, "7"
		expect("labelled by an admin", "4 of first map[a:b] in 4 calls")
		api.stored, api.nodeUID = nil, "second"
		expect("collected with its Node", "5 of second map[] in 4 calls")
		api.nodeUID = "third"
		time.Sleep(measure.Heartbeat)
		expect("the Node is replaced", "6 of third map[] in 2 calls")
	})
}
