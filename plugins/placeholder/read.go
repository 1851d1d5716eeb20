package placeholder

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/ephemeral"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/scaleup"
)

// linger is how long NodeDisks and Datasets are followed after the last pod has stopped waiting.
const linger = 5 * time.Minute

// A reader gathers facts, from the scheduler's own informers where it has them.
type reader struct {
	pods    corelisters.PodLister
	nodes   corelisters.NodeLister
	claims  corelisters.PersistentVolumeClaimLister
	volumes corelisters.PersistentVolumeLister
	classes storagelisters.StorageClassLister

	custom rest.Interface
	// These run only while pods wait.
	reports  *watch.Cache[*v1alpha1.NodeDiskStatus]
	datasets *watch.Cache[*v1alpha1.Dataset]
	lastRead time.Time
}

func newReader(o Options) (*reader, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	// The scheduler asks for protobuf, which custom resources do not speak.
	config := rest.CopyConfig(o.Config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, ""
	config.APIPath, config.GroupVersion, config.NegotiatedSerializer = "/apis", &v1alpha1.GroupVersion, serializer.NewCodecFactory(scheme).WithoutConversion()
	custom, err := rest.RESTClientFor(config)
	core := o.Informers.Core().V1()
	return &reader{
		pods: core.Pods().Lister(), nodes: core.Nodes().Lister(), claims: core.PersistentVolumeClaims().Lister(),
		volumes: core.PersistentVolumes().Lister(), classes: o.Informers.Storage().V1().StorageClasses().Lister(), custom: custom,
	}, err
}

// volumesOf leaves out a claim that is missing, for which no filter of ours runs.
func (r *reader) volumesOf(pod *corev1.Pod, poolOf map[string]string) (volumes []scaleup.Volume) {
	seen := map[string]bool{"": true}
	for i := range pod.Spec.Volumes {
		var name string
		if volume := &pod.Spec.Volumes[i]; volume.PersistentVolumeClaim != nil {
			name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral != nil {
			name = ephemeral.VolumeClaimName(pod, volume)
		}
		if seen[name] {
			continue
		}
		seen[name] = true
		claim, err := r.claims.PersistentVolumeClaims(pod.Namespace).Get(name)
		if err != nil {
			continue
		}
		// A lister fails only for what is not there.
		v, class := scaleup.Volume{Claim: claim}, storagehelpers.GetPersistentVolumeClaimClass(claim)
		if claim.Spec.VolumeName != "" {
			v.Volume, _ = r.volumes.Get(claim.Spec.VolumeName)
		} else {
			v.Class, _ = r.classes.Get(class)
			v.Pool = poolOf[class]
		}
		volumes = append(volumes, v)
	}
	return volumes
}

// cluster calls changed whenever a Dataset has news, from now on.
func (r *reader) cluster(ctx context.Context, changed func()) (scaleup.Cluster, error) {
	if r.lastRead = time.Now(); r.reports == nil {
		r.follow(ctx, changed)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reports, reportsErr := r.reports.Read(ctx)
	datasets, datasetsErr := r.datasets.Read(ctx)
	nodes, nodesErr := r.nodes.List(labels.Everything())
	if err := errors.Join(reportsErr, datasetsErr, nodesErr); err != nil {
		return scaleup.Cluster{}, fmt.Errorf("reading NodeDisks and Datasets: %w", err)
	}
	c := scaleup.Cluster{Now: time.Now(), Nodes: nodes, Reports: make(map[string]*v1alpha1.NodeDiskStatus, len(reports)), Datasets: map[string]*v1alpha1.Dataset{}}
	for key, report := range reports {
		c.Reports[key.Name] = report
	}
	for _, ds := range datasets {
		c.Datasets[string(ds.UID)] = ds
	}
	return c, nil
}

func (r *reader) follow(ctx context.Context, changed func()) {
	r.reports = watch.Start(ctx, watch.Source[*v1alpha1.NodeDisk, *v1alpha1.NodeDiskStatus]{
		Client: cache.NewListWatchFromClient(r.custom, "nodedisks", metav1.NamespaceAll, fields.Everything()),
		Transform: func(disk *v1alpha1.NodeDisk, _ *v1alpha1.NodeDiskStatus) *v1alpha1.NodeDiskStatus {
			return &v1alpha1.NodeDiskStatus{Filesystems: disk.Status.Filesystems, Problems: disk.Status.Problems, Datasets: disk.Status.Datasets}
		},
	})
	r.datasets = watch.Start(ctx, watch.Source[*v1alpha1.Dataset, *v1alpha1.Dataset]{
		Client: cache.NewListWatchFromClient(r.custom, "datasets", metav1.NamespaceAll, fields.Everything()),
		Transform: func(ds, _ *v1alpha1.Dataset) *v1alpha1.Dataset {
			return &v1alpha1.Dataset{
				ObjectMeta: metav1.ObjectMeta{UID: ds.UID, DeletionTimestamp: ds.DeletionTimestamp},
				Spec:       v1alpha1.DatasetSpec{Replicas: ds.Spec.Replicas, MaxReplicas: ds.Spec.MaxReplicas, NodeSelector: ds.Spec.NodeSelector},
				Status:     v1alpha1.DatasetStatus{WaitingPods: ds.Status.WaitingPods},
			}
		},
		Changed: changed, Same: func(a, b *v1alpha1.Dataset) bool { return equality.Semantic.DeepEqual(a, b) },
	})
}

// rest stops following what has not been read for a while.
func (r *reader) rest() {
	if r.reports != nil && time.Since(r.lastRead) > linger {
		r.reports.Stop()
		r.datasets.Stop()
		r.reports, r.datasets = nil, nil
	}
}
