package footprint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
)

const (
	// patience is for a machine that has other work.
	patience = 30 * time.Minute
	// Each second, one pod is replaced for so many namespaces: 20 in the Full population.
	namespacesPerReplacement = 10
)

// ManagerReport has two leaders in turn.
type ManagerReport struct {
	// First found the Syncs new, and made their Secrets, Services and pods. Successor found those running.
	First, Successor Usage
}

type managerRig struct {
	*rig
	population Population
	movers     *movers
	// pprof is the manager's address for profiles, if it has one.
	pprof string
}

// Manager measures the leading manager in a cluster with that population. Logs go
// under dir, and so does a heap profile of each leader if that is asked for.
func Manager(ctx context.Context, dir string, population Population, profiling bool, logf Logf) (report ManagerReport, err error) {
	options, pprof := cluster.Options{Dir: dir}, ""
	if profiling {
		var ports process.Ports
		defer ports.Release()
		port, err := ports.Reserve(controlplane.Loopback)
		if err != nil {
			return report, err
		}
		pprof = process.Address(controlplane.Loopback, port)
		options.Values = fmt.Sprintf("manager: {extraArgs: [%q]}", "--pprof-bind-address="+pprof)
	}
	err = withRig(ctx, options, logf, func(ctx context.Context, base *rig, group *errgroup.Group) (err error) {
		r := &managerRig{rig: base, population: population, pprof: pprof, movers: &movers{
			store: base.store, models: base.models, population: population, began: time.Now(), asked: map[types.UID]time.Time{},
		}}
		if err := r.fill(ctx); err != nil {
			return err
		}
		group.Go(func() error { return r.movers.run(ctx, r.Clientset) })
		group.Go(func() error { return r.churn(ctx) })
		if report.First, err = r.lead(ctx, "first-leader", 1); err != nil {
			return err
		}
		report.Successor, err = r.lead(ctx, "successor", 2)
		return err
	})
	return report, err
}

func (r *managerRig) fill(ctx context.Context) error {
	p := r.population
	r.logf("storing %s; a pod takes %d bytes", p, r.models.pod.Size())
	r.Scheduler.Stop()
	if err := p.createSettings(ctx, r.Client); err != nil {
		return err
	}
	for n := range int(p) {
		if err := r.store.put(ctx, p.contents(r.models, n)...); err != nil {
			return err
		}
	}
	core, ours := corev1.SchemeGroupVersion, v1alpha1.GroupVersion
	// The chart has pods too, which have no such label.
	return r.await(ctx, patience, func() error {
		return errors.Join(
			r.serves(ctx, core.WithKind("Pod"), p.pods(), client.MatchingLabels{"app.kubernetes.io/name": "app"}),
			r.serves(ctx, core.WithKind("PersistentVolumeClaim"), p.claims()),
			r.serves(ctx, core.WithKind("PersistentVolume"), p.claims()),
			r.serves(ctx, storagev1.SchemeGroupVersion.WithKind("VolumeAttachment"), p.claims()),
			r.serves(ctx, core.WithKind("Node"), p.nodes()),
			r.serves(ctx, ours.WithKind("NodeDisk"), p.nodes()),
			r.serves(ctx, ours.WithKind("Sync"), p.syncs()),
		)
	})
}

// serves checks how many objects the API server lists.
func (r *managerRig) serves(ctx context.Context, kind schema.GroupVersionKind, want int, options ...client.ListOption) error {
	count := 0
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := r.Client.List(ctx, page, append(options, client.Limit(5000), client.Continue(next))...); err != nil {
			return err
		}
		if count, next = count+len(page.Items), page.Continue; next == "" {
			return expect("objects of the kind "+kind.Kind, count, want)
		}
	}
}

// churn replaces pods, and renews each NodeDisk once a minute. It spares the pods that the checks count on.
func (r *managerRig) churn(ctx context.Context) error {
	const first, count = syncsPerNamespace, podsPerNamespace - 1 - syncsPerNamespace
	p, second, replaced := r.population, 0, 0
	disks := make([]*v1alpha1.NodeDisk, p.nodes())
	for i := range disks {
		disks[i] = &v1alpha1.NodeDisk{}
		if err := r.Client.Get(ctx, client.ObjectKey{Name: p.nodeName(i)}, disks[i]); err != nil {
			return err
		}
	}
	return every(ctx, time.Second, func() error {
		var objects []client.Object
		for range max(1, int(p)/namespacesPerReplacement) {
			// The stride is prime, so that pods of all shapes take turns.
			pod := p.pod(r.models, replaced%int(p), first+(replaced+replaced/int(p))*7%count)
			if err := r.store.remove(ctx, pod); err != nil {
				return err
			}
			objects, replaced = append(objects, pod), replaced+1
		}
		for i := second % 60; i < len(disks); i += 60 {
			disks[i].Status.Sequence++
			objects = append(objects, disks[i])
		}
		second++
		return r.store.put(ctx, objects...)
	})
}

// lead runs a manager until it has done all its work, and has brought every Sync's status up to date so many times.
func (r *managerRig) lead(ctx context.Context, who string, rounds int) (Usage, error) {
	began := time.Now()
	r.logf("starting the %s", who)
	if err := r.Manager.Start(ctx); err != nil {
		return Usage{}, err
	}
	defer r.Manager.Stop()
	for range rounds {
		since, passes := time.Now(), r.movers.passes()
		if err := r.await(ctx, patience, func() error { return r.checkRound(ctx, since, passes) }); err != nil {
			return Usage{}, fmt.Errorf("%s: %w", who, err)
		}
	}
	ofSync := client.HasLabels{v1alpha1.LabelSync}
	used, err := usage(ctx, r.Manager)
	r.logf("%s, after %s: %s", who, time.Since(began).Round(time.Second), used)
	return used, errors.Join(err, r.saveHeap(ctx, who),
		r.serves(ctx, corev1.SchemeGroupVersion.WithKind("Secret"), r.population.syncs(), ofSync),
		r.serves(ctx, corev1.SchemeGroupVersion.WithKind("Service"), r.population.syncs(), ofSync))
}

func (r *managerRig) saveHeap(ctx context.Context, who string) error {
	if r.pprof == "" {
		return nil
	}
	profile, err := fetch(ctx, r.pprof, "/debug/pprof/heap?gc=1")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.Dir, "heap-"+who+".prof"), profile, 0o600)
}

// checkRound puts the cheap checks first. It also stands for Prometheus, whose scrapes cost the manager memory.
func (r *managerRig) checkRound(ctx context.Context, since time.Time, passes int64) error {
	p := r.population
	if _, err := r.Manager.Metrics(ctx); err != nil {
		return err
	}
	started, asked := r.movers.counts(since)
	if err := errors.Join(expect("mover pods", started, 2*p.syncs()), expect("movers asked for their progress", asked, p.syncs())); err != nil {
		return err
	}
	// Namespace by namespace, so that a round that is not over costs one small list.
	for n := range int(p) {
		var syncs v1alpha1.SyncList
		if err := r.Client.List(ctx, &syncs, client.InNamespace(namespaceName(n))); err != nil {
			return err
		}
		if err := errors.Join(checkSyncs(syncs.Items, passes), r.checkHold(ctx, n)); err != nil {
			return err
		}
	}
	return nil
}

// checkHold looks at the nth namespace's writer of NFS, which only a survey of all selected pods finds.
func (r *managerRig) checkHold(ctx context.Context, n int) error {
	key, pod := client.ObjectKeyFromObject(r.population.pod(r.models, n, podsPerNamespace-1)), &corev1.Pod{}
	if err := r.Client.Get(ctx, key, pod); err != nil {
		return err
	}
	if held := fencing.HasHold(pod); held != optedIn(n) {
		return fmt.Errorf("pod %s has the hold: %t, want %t", key, held, optedIn(n))
	}
	return nil
}

// checkSyncs wants those of one namespace to be ready, with figures that are newer than passes.
func checkSyncs(syncs []v1alpha1.Sync, passes int64) error {
	for i := range syncs {
		sync := &syncs[i]
		ready := meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.Status != metav1.ConditionTrue {
			return fmt.Errorf("the Sync %s/%s is not ready: %v", sync.Namespace, sync.Name, ready)
		}
		if sync.Status.Passes <= passes {
			return fmt.Errorf("the Sync %s/%s shows pass %d, and none after %d", sync.Namespace, sync.Name, sync.Status.Passes, passes)
		}
	}
	return expect("Syncs in a namespace", len(syncs), syncsPerNamespace)
}
