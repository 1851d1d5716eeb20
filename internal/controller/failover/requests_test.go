package failover

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

var errServer = errors.New("the server is having trouble")

// failWhen has the API server fail each such request.
func (r *rig) failWhen(fails func(clienttesting.Action) bool) {
	r.api.PrependReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return fails(action), nil, errServer
	})
}

// passes makes one over node a each second, until the attachment is released or the time is up.
func (r *rig) passes(attachment string, most time.Duration, between func()) (released bool) {
	for began := r.clock.Now(); r.clock.Since(began) < most && !slices.Contains(r.log, "-"+attachment); r.clock.Step(time.Second) {
		r.listAttachments()
		between()
		_, _ = r.failOverNode(r.Context(), "a")
	}
	return slices.Contains(r.log, "-"+attachment)
}

func TestFailoverIsOnTimeWhileAThirdOfAllRequestsFail(t *testing.T) {
	for seed := range uint64(20) {
		r, random := lostRig(t), rand.New(rand.NewPCG(seed, 0))
		r.live = interceptor.NewClient(r.live.(client.WithWatch), interceptor.Funcs{
			Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
				if random.IntN(3) == 0 {
					return errServer
				}
				return c.Get(ctx, key, into)
			},
		})
		r.restart()
		r.failWhen(func(clienttesting.Action) bool { return random.IntN(3) == 0 })
		if !r.passes("va-db", 25*time.Second, func() {}) {
			t.Errorf("seed %d: 5s after it was due, failover has done only %v", seed, r.log)
		}
	}
}

func TestOneNodesFailingRequestsDelayNoOther(t *testing.T) {
	r := lostRig(t, "--failover-max-lost-nodes=2")
	r.set("b", unknown)
	r.failWhen(func(action clienttesting.Action) bool {
		list, ok := action.(clienttesting.ListAction)
		return ok && list.GetListRestrictions().Fields.String() == "spec.nodeName=b"
	})
	released := r.passes("va-db", 11*time.Second, func() {
		if _, err := r.failOverNode(t.Context(), "b"); !errors.Is(err, errServer) {
			t.Fatalf("the pass over b gave %v", err)
		}
	})
	if !released {
		t.Errorf("failover has done only %v", r.log)
	}
}

func TestAnUnreadableHistoryStopsNoFailover(t *testing.T) {
	r := lostRig(t)
	r.failWhen(func(action clienttesting.Action) bool { return action.GetResource().Resource == "configmaps" })
	r.after(time.Minute, moved)
}

// A webhook that does not answer delays each deletion until it times out.
func TestPodsThatCannotBeDeletedStarveNoOther(t *testing.T) {
	r := newRig(t)
	for i := range 15 {
		r.safePod(fmt.Sprint("a", i))
	}
	r.safePod("db")
	r.set("a", unknown)
	r.clock.Step(time.Minute)
	var began time.Time
	r.failWhen(func(action clienttesting.Action) bool {
		deletion, ok := action.(clienttesting.DeleteActionImpl)
		hangs := ok && action.GetResource().Resource == "pods" && deletion.Name != "db"
		if hangs {
			r.clock.Step(10 * time.Second)
		}
		return hangs || r.clock.Since(began) > passTimeout
	})
	if !r.passes("va-db", 10*time.Minute, func() { began = r.clock.Now() }) {
		t.Errorf("failover has done only %v", slices.Compact(r.log))
	}
	if _, err := r.api.Tracker().Get(corev1.SchemeGroupVersion.WithResource("pods"), "ns", "a0"); err != nil {
		t.Error(err)
	}
}
