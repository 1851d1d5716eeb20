package diskheadroom

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"sigs.k8s.io/scheduler-plugins/pkg/util"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/profiles"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/headroom"
)

const byHostname = "kubestow.io/hostname"

// A watcher feeds the tracker from informers.
type watcher struct {
	tracker  *tracker
	surveyor *surveyor
	nodes    cache.Indexer
}

// startWatcher must be called before the scheduler starts its informers.
func startWatcher(ctx context.Context, handle fwk.Handle, surveyNamespace string) (*watcher, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	// The scheduler asks for protobuf, which custom resources do not speak.
	config := rest.CopyConfig(handle.KubeConfig())
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, ""
	reader, custom, err := util.NewClientWithCachedReader(ctx, config, scheme)
	if err != nil {
		return nil, fmt.Errorf("connecting to the API server: %w", err)
	}
	disks, err := custom.GetInformer(ctx, &v1alpha1.NodeDisk{})
	if err != nil {
		return nil, fmt.Errorf("watching NodeDisks (are KubeStow's CRDs installed?): %w", err)
	}
	profileInformer, err := custom.GetInformer(ctx, &v1alpha1.Profile{})
	if err != nil {
		return nil, fmt.Errorf("watching Profiles (are KubeStow's CRDs installed?): %w", err)
	}

	factory := handle.SharedInformerFactory()
	core := factory.Core().V1()
	nodes := core.Nodes().Informer()
	if err := nodes.AddIndexers(cache.Indexers{byHostname: func(obj any) ([]string, error) {
		return []string{obj.(*corev1.Node).Labels[corev1.LabelHostname]}, nil
	}}); err != nil {
		return nil, err
	}
	namespaces := core.Namespaces().Lister()
	t := newTracker(
		func(name string) string {
			if ns, err := namespaces.Get(name); err == nil {
				return ns.Labels[v1alpha1.LabelProfile]
			}
			return ""
		},
		func(name string) *v1alpha1.Profile {
			stored, _ := profiles.Finder(ctx, reader)(name) // A cache that is filled does not fail.
			return stored
		},
		func(pods map[string]*corev1.Pod) { handle.Activate(klog.FromContext(ctx), pods) },
		func(node string) map[string]*corev1.Pod {
			pods := map[string]*corev1.Pod{}
			for _, info := range handle.NominatedPodsForNode(node) {
				pods[string(info.GetPod().UID)] = info.GetPod()
			}
			return pods
		},
	)
	t.nodeExists = func(name string) bool {
		_, exists, _ := nodes.GetIndexer().GetByKey(name)
		return exists
	}
	w := &watcher{tracker: t, surveyor: newSurveyor(handle.ClientSet(), surveyNamespace, t), nodes: nodes.GetIndexer()}

	feeds := append(w.coreFeeds(factory),
		watch.Feed{Informer: disks, Handler: watch.Handler(w.setReport, w.deleteReport)},
		watch.Feed{Informer: profileInformer, Handler: watch.Handler(
			func(_, _ *v1alpha1.Profile) { t.reapplyPolicy() },
			func(*v1alpha1.Profile, bool) { t.reapplyPolicy() })},
	)
	go func() {
		// Pods and volumes are read with the help of namespaces and nodes.
		if cache.WaitForCacheSync(ctx.Done(), nodes.HasSynced, core.Namespaces().Informer().HasSynced) && watch.Fill(ctx, feeds...) {
			close(t.filled)
			w.surveyor.run(ctx)
		}
	}()
	return w, nil
}

func (w *watcher) coreFeeds(factory informers.SharedInformerFactory) []watch.Feed {
	core, change := factory.Core().V1(), w.tracker.change
	return []watch.Feed{
		{Informer: core.Pods().Informer(), Handler: watch.Handler(w.setPod, w.endPod)},
		{Informer: core.Namespaces().Informer(), Handler: watch.Handler(w.setNamespace, nil)},
		{Informer: core.Nodes().Informer(), Handler: watch.Handler(w.setNode, func(node *corev1.Node, _ bool) {
			change(func(l *headroom.Ledger) { l.ForgetNode(node.Name) })
		})},
		{Informer: core.PersistentVolumeClaims().Informer(), Handler: watch.Handler(
			func(_, pvc *corev1.PersistentVolumeClaim) {
				change(func(l *headroom.Ledger) { l.SetClaim(headroom.ClaimOf(pvc)) })
			},
			func(pvc *corev1.PersistentVolumeClaim, _ bool) {
				change(func(l *headroom.Ledger) { l.DeleteClaim(pvc.UID) })
			})},
		{Informer: core.PersistentVolumes().Informer(), Handler: watch.Handler(
			func(_, pv *corev1.PersistentVolume) {
				change(func(l *headroom.Ledger) { l.SetVolume(headroom.VolumeOf(pv, w.nodeNamed)) })
			},
			func(pv *corev1.PersistentVolume, _ bool) {
				change(func(l *headroom.Ledger) { l.DeleteVolume(pv.Name) })
			})},
	}
}

func (w *watcher) setReport(old, disk *v1alpha1.NodeDisk) {
	// A resync, or somebody's label, is no sign of life from the agent.
	if old == nil || old.Status.Sequence != disk.Status.Sequence {
		w.tracker.change(func(l *headroom.Ledger) { l.SetReport(disk.Name, &disk.Status, time.Now()) })
	}
}

func (w *watcher) deleteReport(disk *v1alpha1.NodeDisk, _ bool) {
	w.tracker.change(func(l *headroom.Ledger) { l.DeleteReport(disk.Name) })
}

func (w *watcher) setNode(old, node *corev1.Node) {
	var was []corev1.ContainerImage
	if old != nil {
		was = old.Status.Images
	}
	if !slices.EqualFunc(was, node.Status.Images, func(a, b corev1.ContainerImage) bool {
		return a.SizeBytes == b.SizeBytes && slices.Equal(a.Names, b.Names)
	}) {
		w.tracker.change(func(l *headroom.Ledger) { l.SetStock(node.Name, node.Status.Images) })
	}
}

func (w *watcher) setNamespace(old, ns *corev1.Namespace) {
	var was string
	if old != nil {
		was = old.Labels[v1alpha1.LabelProfile]
	}
	if was != ns.Labels[v1alpha1.LabelProfile] {
		w.tracker.reapplyPolicy()
	}
}

func (w *watcher) setPod(_, pod *corev1.Pod) {
	if pod.Spec.NodeName != "" {
		w.tracker.setPod(pod)
	}
}

// endPod also sees pods that succeed or fail, as the informer selects them out.
func (w *watcher) endPod(pod *corev1.Pod, missed bool) {
	if missed {
		w.surveyor.dateEnd(pod)
		return
	}
	w.tracker.endPod(pod, v1alpha1.Watermark{Pods: pod.ResourceVersion})
}

func (w *watcher) nodeNamed(name string) string {
	if _, exists, _ := w.nodes.GetByKey(name); exists {
		return name
	}
	if names, _ := w.nodes.IndexKeys(byHostname, name); len(names) == 1 {
		return names[0]
	}
	return ""
}
