package integration

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/test/cluster"
)

// victimPatience is how long a kill waits for a process of its kind. Then it takes an agent.
const victimPatience = 15 * time.Second

// TestDatasetSurvivesKills goes in rounds. Each damages a copy, starts the next version
// of a Dataset, kills four processes, and waits until all copies are whole. Throughout,
// every copy that is offered must be byte-exact.
//
// KILLS says how many processes die. KILL_SEED fixes the content, the damage, the
// victims and the delays, though not how far each process has got by then.
func TestDatasetSurvivesKills(t *testing.T) {
	kills, seed := numberIn(t, "KILLS", 8), numberIn(t, "KILL_SEED", 1)
	t.Logf("To repeat this run: make test-kills KILLS=%d KILL_SEED=%d", kills, seed)
	t.Parallel()
	c := privateCluster(t, cluster.Options{Values: "agent: {datasetCheck: {interval: 2s}}"})
	k := &killer{versions: newVersions(t, c), killed: map[string]int{}}
	defer k.watch()()
	for round := uint64(0); round*4 < kills; round++ {
		// Each round has its own stream, so that what one meets does not change the next.
		random := rand.New(rand.NewPCG(seed, round))
		k.damage(random)
		k.next(random)
		victims := []func(pick int) bool{k.mover, k.peer, k.manager, k.agent}
		random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
		if round > 0 && random.IntN(2) == 0 {
			victims[3] = k.publishingAgent
		}
		for _, kill := range victims[:min(4, kills-round*4)] {
			// The moment of a kill is what is random here, so this is no wait for a condition.
			time.Sleep(time.Duration(random.Int64N(int64(1500 * time.Millisecond))))
			if pick := random.IntN(1 << 20); !kill(pick) {
				k.agent(pick)
			}
		}
		k.settle()
		t.Logf("After round %d: %v", round, k.killed)
	}
	if k.killed["mover"]+k.killed["peer"]+k.killed["server"] == 0 && kills >= 4 {
		t.Error("no pod was ever there to be killed")
	}
}

func numberIn(t *testing.T, variable string, fallback uint64) uint64 {
	text := os.Getenv(variable)
	if text == "" {
		return fallback
	}
	number, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s=%q is not a whole number", variable, text)
	}
	return number
}

// A killer's methods each kill one process of a kind, and report whether there was one.
type killer struct {
	*versions
	killed map[string]int
}

// within reports whether something came about before a kill had lost its patience.
func (k *killer) within(interval time.Duration, done func() bool) bool {
	return wait.PollUntilContextTimeout(k.Context(), interval, victimPatience, true, func(context.Context) (bool, error) { return done(), nil }) == nil
}

// running returns the pods that have a process, oldest first.
func (k *killer) running() (movers, servers []*corev1.Pod) {
	var pods corev1.PodList
	must(k.T, k.c.Client.List(k.Context(), &pods, client.InNamespace(k.ds.Namespace)))
	slices.SortStableFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for i := range pods.Items {
		switch pod := &pods.Items[i]; {
		case !k.c.PodIsRunning(pod):
		case slices.Contains(pod.Spec.Containers[0].Args, "serve"):
			servers = append(servers, pod)
		case slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }):
			movers = append(movers, pod)
		}
	}
	return movers, servers
}

func (k *killer) pod(kind string, pod *corev1.Pod) bool {
	// It may have ended by itself just now.
	if k.c.KillPod(pod) != nil {
		return false
	}
	k.killed[kind]++
	return true
}

func (k *killer) mover(pick int) bool {
	return k.within(50*time.Millisecond, func() bool {
		movers, _ := k.running()
		return len(movers) > 0 && k.pod("mover", movers[pick%len(movers)])
	})
}

// peer kills what others read from: a server, or else the first of several movers.
func (k *killer) peer(pick int) bool {
	return k.within(50*time.Millisecond, func() bool {
		movers, servers := k.running()
		if len(servers) > 0 {
			return k.pod("server", servers[pick%len(servers)])
		}
		return len(movers) > 1 && k.pod("peer", movers[0])
	})
}

func (k *killer) manager(int) bool {
	must(k.T, k.c.Manager.Err())
	k.c.Manager.Kill()
	// Its successor would do nothing until the Lease had expired.
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "kubestow-manager"}}
	must(k.T, client.IgnoreNotFound(k.c.Client.Delete(k.Context(), lease)))
	must(k.T, k.c.Manager.Start(k.Context()))
	k.killed["manager"]++
	return true
}

func (k *killer) agent(pick int) bool { return k.restartAgent("agent", k.nodes[pick%len(k.nodes)]) }

// publishingAgent aims at the moment in which a copy is put together, which chance would seldom hit.
func (k *killer) publishingAgent(pick int) bool {
	return k.within(time.Millisecond, func() bool {
		for _, n := range k.nodes {
			if sealed, _ := filepath.Glob(filepath.Join(n.PoolDir(cluster.DataPool), datasetdir.Dir("*"), "work", datasetdir.Staging)); len(sealed) > 0 {
				time.Sleep(time.Duration(pick%30) * time.Millisecond)
				return k.restartAgent("publishing agent", n)
			}
		}
		return false
	})
}

func (k *killer) restartAgent(kind string, n *cluster.Node) bool {
	if err := n.Agent.Err(); err != nil {
		k.Fatalf("the agent of %s had crashed: %v", n.Name, err)
	}
	n.Agent.Kill()
	must(k.T, n.Agent.Start(k.Context()))
	k.killed[kind]++
	return true
}
