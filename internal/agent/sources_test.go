package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"kubestow.io/kubestow/api/v1alpha1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyPodsWithANeedAreAwaited(t *testing.T) {
	wake := make(chan struct{}, 1)
	s := &podStore{progress: progress{wake: wake}}
	at := func(version string, uid types.UID, hasNeed bool) *corev1.Pod {
		pod := podWith(uid, hasNeed)
		pod.ResourceVersion = version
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

// fakeAPI holds one Node and its NodeDisk, and volumes named after their claims.
type fakeAPI struct {
	nodeUID types.UID
	stored  *v1alpha1.NodeDisk
	paths   map[string]string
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

func (f *fakeAPI) claim(_ context.Context, _, name string) (*corev1.PersistentVolumeClaim, error) {
	f.calls++
	claim := &corev1.PersistentVolumeClaim{}
	claim.Spec.VolumeName, claim.Status.Phase = name, corev1.ClaimBound
	return claim, nil
}

func (f *fakeAPI) volume(_ context.Context, name string) (*corev1.PersistentVolume, error) {
	if f.calls++; f.paths[name] == "" {
		return nil, errAbsent
	}
	volume := &corev1.PersistentVolume{}
	volume.Spec.Local = &corev1.LocalVolumeSource{Path: f.paths[name]}
	return volume, nil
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
		time.Sleep(heartbeat)
		expect("the Node is replaced", "6 of third map[] in 2 calls")
	})
}

func TestVolumeFinder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const idle = "pvc-01234567-89ab-cdef-0123-456789abcdef"
		api := &fakeAPI{paths: map[string]string{"used": "/data/used/", "far": "/mnt/far"}}
		f := &volumeFinder{api: api, volumes: map[string]*lookup{}, inPool: func(p string) bool { return strings.HasPrefix(p, "/data/") }}
		pods, names := []livePod{{uid: "p", claims: []string{"used", "far"}}}, []string{"lost+found", idle + "_ns_claim"}
		expect := func(step string, calls int, want map[string]string) {
			t.Helper()
			api.calls = 0
			check(t, step, want, f.find(t.Context(), pods, names))
			check(t, step+": calls", calls, api.calls)
		}
		expect("first", 5, map[string]string{"used": "/data/used"})
		expect("cached", 0, map[string]string{"used": "/data/used"})
		api.paths[idle] = "/data/idle"
		time.Sleep(firstRetry)
		both := map[string]string{"used": "/data/used", idle: "/data/idle"}
		expect("found by its directory", 1, both)
		pods = nil
		expect("after its pod", 0, both)
		delete(api.paths, "used")
		time.Sleep(volumeRecheck)
		expect("after its deletion", 2, map[string]string{idle: "/data/idle"})
	})
}

func TestKubeletSummary(t *testing.T) {
	var imageDisk, requests atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path != "/stats/summary" || r.Header.Get("Authorization") != "Bearer token" || imageDisk.Load() == 0 {
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
			return
		}
		_, _ = fmt.Fprintf(w, `{"node":{"fs":{"capacityBytes":100},"runtime":{"imageFs":{"capacityBytes":%d}}},"pods":[{"podRef":{"uid":"new"}},
			{"podRef":{"uid":"p"},"containers":[{"rootfs":{"usedBytes":3}}],"ephemeral-storage":{"usedBytes":10}}]}`, imageDisk.Load())
	}))
	defer server.Close()
	address := netip.MustParseAddrPort(server.Listener.Addr().String())
	node := &corev1.Node{}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.Addr().String()}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(address.Port())
	read := func(insecure bool) (map[types.UID]int64, error) {
		k, err := newKubelet(&rest.Config{BearerToken: "token"}, insecure, func(context.Context) (*corev1.Node, error) { return node, nil })
		must(t, err)
		return k.written(t.Context())
	}

	if _, err := read(false); err == nil || requests.Load() != 0 {
		t.Errorf("an unknown certificate: %v after %d requests", err, requests.Load())
	}
	if _, err := read(true); err == nil || requests.Load() != 1 {
		t.Errorf("a redirect: %v after %d requests", err, requests.Load())
	}
	for size, want := range map[int64]int64{100: 10, 500: 7} {
		imageDisk.Store(size)
		got, err := read(true)
		must(t, err)
		check(t, fmt.Sprint("with an image disk of ", size), map[types.UID]int64{"p": want}, got)
	}
}
