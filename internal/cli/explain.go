package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/headroom"
)

func newExplainCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var output outputFormat
	cmd := &cobra.Command{
		Use:   "explain POD",
		Short: "Say why a pod waits or is where it is, and what to do",
		Long: `Say why a pod waits or why it is on its node, what the webhook changed,
what happens if its node is lost, and what to do.

It needs only the right to get the pod. It names each part that it could not read.`,
		Example: `  kubectl stow explain store-0 -n shop
  kubectl stow explain pod/store-0 -o json`,
		ValidArgsFunction: completer{kube}.onePod,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := parsePodName(args)
			if err = errors.Join(err, output.validate()); err != nil {
				return err
			}
			c, namespace, err := connect(kube)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			pod, err := getOne[corev1.Pod](ctx, c.core, namespace, "pods", name)
			if err != nil {
				return explainAccess(err, "kubectl stow explain needs to get the pod")
			}
			if pod == nil {
				return fmt.Errorf("no pod %q in namespace %s; if its workload cannot create it, see: kubectl events -n %s --types Warning", name, namespace, namespace)
			}
			e := explainPod(pod, surroundingsOf(ctx, c, pod))
			if ctx.Err() != nil {
				return errInterrupted
			}
			e.aimAt(*kube.Context)
			return output.write(cmd.OutOrStdout(), e, e.render)
		},
	}
	output.addFlag(cmd)
	return cmd
}

var errInterrupted = errors.New("interrupted")

func parsePodName(args []string) (string, error) {
	words := strings.Split(strings.Join(args, "/"), "/")
	switch {
	case len(words) == 1 && words[0] != "":
		return words[0], nil
	case len(words) == 2 && (words[0] == "pod" || words[0] == "pods" || words[0] == "po"):
		return words[1], nil
	}
	return "", errors.New("name one pod, as in: kubectl stow explain store-0; for a workload use kubectl stow check, and for an Import, Dataset or Sync use kubectl stow status")
}

// podSurroundings reads what bears on one pod, and only what is asked for. An object that does not exist is nil.
type podSurroundings struct {
	now       time.Time
	install   func() *installation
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

func surroundingsOf(ctx context.Context, c *clients, pod *corev1.Pod) *podSurroundings {
	ns, all := pod.Namespace, metav1.ListOptions{}
	claim := getter[corev1.PersistentVolumeClaim](ctx, c.core, ns, "persistentvolumeclaims")
	group := metav1.ListOptions{LabelSelector: labels.Set{v1alpha1.LabelReplicaGroup: pod.Labels[v1alpha1.LabelReplicaGroup]}.String()}
	return &podSurroundings{
		now:       c.clock.lastAnswer(),
		install:   sync.OnceValue(func() *installation { return findInstallation(ctx, c, "") }),
		namespace: getter[corev1.Namespace](ctx, c.core, "", "namespaces"),
		profile:   getter[v1alpha1.Profile](ctx, c.kubestow, "", "profiles"),
		node:      getter[corev1.Node](ctx, c.core, "", "nodes"),
		nodeDisk:  getter[v1alpha1.NodeDisk](ctx, c.kubestow, "", "nodedisks"),
		dataset:   getter[v1alpha1.Dataset](ctx, c.kubestow, ns, "datasets"),
		storage: lazyStorage{
			claim:   func(_, name string) (*corev1.PersistentVolumeClaim, error) { return claim(name) },
			volume:  getter[corev1.PersistentVolume](ctx, c.core, "", "persistentvolumes"),
			classes: lister[storagev1.StorageClassList, storagev1.StorageClass](ctx, c.storage, "", "storageclasses", all),
		},
		imports:  lister[v1alpha1.ImportList, v1alpha1.Import](ctx, c.kubestow, ns, "imports", all),
		events:   lister[corev1.EventList, corev1.Event](ctx, c.core, ns, "events", where(fields.OneTermEqualSelector("involvedObject.uid", string(pod.UID)))),
		replicas: lister[corev1.PodList, corev1.Pod](ctx, c.core, ns, "pods", group),
		neighbours: func() (pods []corev1.Pod, err error) {
			err = eachItem[corev1.PodList](ctx, c.core, ns, "pods", all, func(other *corev1.Pod) {
				if other.ManagedFields = nil; !fencing.HasEnded(other) && len(fencing.Identities(other)) > 0 {
					pods = append(pods, *other)
				}
			})
			return pods, err
		},
		promises: func() (headroom.Cluster, error) { return readCluster(ctx, c, []string{pod.Spec.NodeName}, "") },
	}
}
