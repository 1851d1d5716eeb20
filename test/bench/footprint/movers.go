package footprint

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"kubestow.io/kubestow/internal/mover/status"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/statusapi"
)

// movers stands in for the scheduler, kubelet and stow-mover. It reports each mover
// pod as running, and has a mover's real status server answer at its loopback address.
type movers struct {
	store      *store
	models     *models
	population Population
	began      time.Time

	mu sync.Mutex
	// asked is when each pod last was.
	asked   map[types.UID]time.Time
	started int
}

// passes is what every mover reports: one each second. So a Sync's status shows how new it is.
func (m *movers) passes() int64 { return 1 + int64(time.Since(m.began)/time.Second) }

// counts returns how many pods were started, and how many of them have been asked since a time.
func (m *movers) counts(since time.Time) (started, asked int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, at := range m.asked {
		if at.After(since) {
			asked++
		}
	}
	return m.started, asked
}

// run ends with ctx, or when the manager deletes a mover, for which it has no reason.
func (m *movers) run(ctx context.Context, api kubernetes.Interface) error {
	// Other clusters on this machine take single addresses at random, and none in 127.0.*.
	network := 1 + rand.IntN(254)
	var servers []*status.Server
	defer func() {
		for _, server := range servers {
			server.Close()
		}
	}()
	pods := cache.NewFilteredListWatchFromClient(api.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, func(o *metav1.ListOptions) { o.LabelSelector = moverpod.LabelKind })
	_, err := watchtools.UntilWithSync(ctx, pods, &corev1.Pod{}, nil, func(event watch.Event) (bool, error) {
		pod := event.Object.(*corev1.Pod)
		if event.Type == watch.Deleted || pod.DeletionTimestamp != nil {
			return false, fmt.Errorf("the manager deleted the mover %s/%s", pod.Namespace, pod.Name)
		}
		if event.Type != watch.Added {
			return false, nil
		}
		n := len(servers)
		ip := fmt.Sprintf("127.%d.%d.%d", network, n/250, 1+n%250)
		server, err := m.serve(pod, ip)
		if err != nil {
			return false, err
		}
		servers = append(servers, server)
		return false, m.start(ctx, pod.DeepCopy(), n, ip)
	})
	return err
}

// serve answers only the client whose certificate is in the pod's spec.
func (m *movers) serve(pod *corev1.Pod, ip string) (*status.Server, error) {
	uid := pod.UID
	options := status.Options{Address: net.JoinHostPort(ip, statusapi.Port), PodUID: string(uid)}
	for _, arg := range pod.Spec.Containers[0].Args {
		if certificate, ok := strings.CutPrefix(arg, "--manager-cert="); ok {
			options.ManagerCert = certificate
		}
	}
	return status.Start(options, status.Progress(func() moverapi.SyncStatus {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.asked[uid] = time.Now()
		passes := m.passes()
		return moverapi.SyncStatus{
			Run: string(uid), Phase: moverapi.PhaseIdle, Passes: passes, BytesSent: passes << 20,
			LastPass: &moverapi.Pass{Number: passes, Duration: 50 * time.Millisecond},
		}
	}))
}

func (m *movers) start(ctx context.Context, pod *corev1.Pod, n int, ip string) error {
	pod.Spec.NodeName = m.population.nodeName(n)
	if affinity := pod.Spec.Affinity; affinity != nil {
		pod.Spec.NodeName = affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
	}
	markRunning(pod, ip)
	kubelet := slices.IndexFunc(m.models.pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" })
	pod.ManagedFields = append(pod.ManagedFields, m.models.pod.ManagedFields[kubelet])
	m.mu.Lock()
	m.started++
	m.mu.Unlock()
	return m.store.put(ctx, pod)
}
