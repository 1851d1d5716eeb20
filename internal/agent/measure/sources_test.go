package measure

import (
	"context"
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
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fakeAPI has volumes named after their claims.
type fakeAPI struct {
	paths map[string]string
	calls int
}

var errAbsent = apierrors.NewNotFound(corev1.Resource("things"), "x")

func (f *fakeAPI) Claim(_ context.Context, _, name string) (*corev1.PersistentVolumeClaim, error) {
	f.calls++
	claim := &corev1.PersistentVolumeClaim{}
	claim.Spec.VolumeName, claim.Status.Phase = name, corev1.ClaimBound
	return claim, nil
}

func (f *fakeAPI) Volume(_ context.Context, name string) (*corev1.PersistentVolume, error) {
	if f.calls++; f.paths[name] == "" {
		return nil, errAbsent
	}
	volume := &corev1.PersistentVolume{}
	volume.Spec.Local = &corev1.LocalVolumeSource{Path: f.paths[name]}
	return volume, nil
}

func TestVolumeFinder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const idle = "pvc-01234567-89ab-cdef-0123-456789abcdef"
		api := &fakeAPI{paths: map[string]string{"used": "/data/used/", "far": "/mnt/far"}}
		f := &volumeFinder{api: api, volumes: map[string]*lookup{}, inPool: func(p string) bool { return strings.HasPrefix(p, "/data/") }}
		pods, names := []Pod{{uid: "p", claims: []string{"used", "far"}}}, []string{"lost+found", idle + "_ns_claim"}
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
			{"podRef":{"uid":"p"},"containers":[{"rootfs":{"usedBytes":3},"logs":{"usedBytes":7}}],"ephemeral-storage":{"usedBytes":50}}]}`, imageDisk.Load())
	}))
	defer server.Close()
	address := netip.MustParseAddrPort(server.Listener.Addr().String())
	node := &corev1.Node{}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.Addr().String()}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(address.Port())
	read := func(insecure bool) (*kubeletView, error) {
		k, err := NewKubelet(&rest.Config{BearerToken: "token"}, insecure, func(context.Context) (*corev1.Node, error) { return node, nil })
		must(t, err)
		return k.view(t.Context())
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
		check(t, fmt.Sprint("with an image disk of ", size), map[types.UID]int64{"p": want}, got.written)
		check(t, "the images are on a disk of their own", size != 100, got.images != nil)
	}
}
