package explain

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/disks"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/headroom"
)

// reader reads what bears on one pod, and only what is asked for. An object that does not exist is nil.
type reader struct {
	now       time.Time
	install   func() *chart.Installation
	namespace func(name string) (*corev1.Namespace, error)
	profile   func(name string) (*v1alpha1.Profile, error)
	node      func(name string) (*corev1.Node, error)
	nodeDisk  func(name string) (*v1alpha1.NodeDisk, error)
	dataset   func(name string) (*v1alpha1.Dataset, error)
	storage   fencing.Storage
	imports   func() ([]v1alpha1.Import, error)
	events    func() ([]corev1.Event, error)
	// replicas has the pod's replica group, and neighbours the pods of its namespace that could share a volume.
	replicas, neighbours func() ([]corev1.Pod, error)
	// promises is what the budget of the pod's node depends on.
	promises func() (headroom.Cluster, error)
}

func newReader(ctx context.Context, c *cluster.Client, pod *corev1.Pod) *reader {
	ns, all := pod.Namespace, metav1.ListOptions{}
	group := metav1.ListOptions{LabelSelector: labels.Set{v1alpha1.LabelReplicaGroup: pod.Labels[v1alpha1.LabelReplicaGroup]}.String()}
	return &reader{
		now:       c.LastAnswer(),
		install:   sync.OnceValue(func() *chart.Installation { return chart.Find(ctx, c, "") }),
		namespace: cluster.Getter[corev1.Namespace](ctx, c, ""),
		profile:   cluster.Getter[v1alpha1.Profile](ctx, c, ""),
		node:      cluster.Getter[corev1.Node](ctx, c, ""),
		nodeDisk:  cluster.Getter[v1alpha1.NodeDisk](ctx, c, ""),
		dataset:   cluster.Getter[v1alpha1.Dataset](ctx, c, ns),
		storage:   c.FewVolumes(ctx, ns),
		imports:   cluster.Lister[v1alpha1.Import](ctx, c, ns, all),
		events:    cluster.Lister[corev1.Event](ctx, c, ns, cluster.Where(fields.OneTermEqualSelector("involvedObject.uid", string(pod.UID)))),
		replicas:  cluster.Lister[corev1.Pod](ctx, c, ns, group),
		neighbours: func() (pods []corev1.Pod, err error) {
			err = cluster.Each(ctx, c, ns, all, func(other *corev1.Pod) {
				if other.ManagedFields = nil; !fencing.HasEnded(other) && len(fencing.Identities(other)) > 0 {
					pods = append(pods, *other)
				}
			})
			return pods, err
		},
		promises: func() (headroom.Cluster, error) { return disks.Read(ctx, c, []string{pod.Spec.NodeName}, "") },
	}
}
