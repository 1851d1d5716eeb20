package check

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/manifest"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// maxReplicas is how many pods of a StatefulSet are judged.
const maxReplicas = 10_000

var shortNames = map[string]string{
	"Pod": "po", "Deployment": "deploy", "StatefulSet": "sts", "DaemonSet": "ds",
	"ReplicaSet": "rs", "ReplicationController": "rc", "Job": "job", "CronJob": "cj",
}

type workloadName struct{ kind, name string }

// nameOfWorkload goes by the Go type, as the items of a list from the API server have no kind.
func nameOfWorkload(w manifest.Object) workloadName {
	return workloadName{reflect.TypeOf(w).Elem().Name(), cmp.Or(w.GetName(), w.GetGenerateName())}
}

func (n workloadName) String() string { return strings.ToLower(n.kind) + "/" + n.name }

// parseWorkloadNames takes TYPE/NAME as kubectl spells it, such as sts/db or deployments.apps/web.
func parseWorkloadNames(args []string) ([]workloadName, error) {
	kinds := slices.Sorted(maps.Keys(shortNames))
	var names []workloadName
	for _, arg := range args {
		given, name, _ := strings.Cut(arg, "/")
		given = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(given), ".apps"), ".batch")
		at := slices.IndexFunc(kinds, func(kind string) bool {
			return given == shortNames[kind] || strings.EqualFold(strings.TrimSuffix(given, "s"), kind)
		})
		if at < 0 || name == "" {
			return nil, fmt.Errorf("%q is not TYPE/NAME, where TYPE is one of %s; for a file, use -f", arg, strings.ToLower(strings.Join(kinds, ", ")))
		}
		names = append(names, workloadName{kinds[at], name})
	}
	return names, nil
}

func hasEnded(w manifest.Object) bool {
	switch w := w.(type) {
	case *corev1.Pod:
		return fencing.HasEnded(w)
	case *batchv1.Job:
		return slices.ContainsFunc(w.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
		})
	}
	return false
}

// podsOf yields a workload's pods that can differ in their verdict, each with its
// storage. Those of a StatefulSet have claims of their own.
func (inv *inventory) podsOf(w manifest.Object) iter.Seq2[*corev1.Pod, podStorage] {
	return func(yield func(*corev1.Pod, podStorage) bool) {
		template := manifest.PodTemplate(w)
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: w.GetNamespace(), Labels: template.Labels, Annotations: template.Annotations},
			Spec:       template.Spec,
		}
		if existing, isPod := w.(*corev1.Pod); isPod {
			pod.ObjectMeta, pod.Status = existing.ObjectMeta, existing.Status
			// No manifest makes a mover, whatever owner it names.
			if pod.UID == "" && fencing.IsMover(pod) {
				pod.OwnerReferences = nil
			}
		} else {
			pod.OwnerReferences = []metav1.OwnerReference{*manifest.ControllerRef(w)}
		}
		// The webhook adds a container that writes this volume, even if all the others only read it.
		if into := strings.TrimSpace(pod.Annotations[v1alpha1.AnnotationImportInto]); into != "" && pod.UID == "" {
			pod.Spec.InitContainers = append(slices.Clip(pod.Spec.InitContainers), corev1.Container{VolumeMounts: []corev1.VolumeMount{{Name: into}}})
		}
		switch w := w.(type) {
		case *batchv1.Job:
			pod.Labels = labels.Merge(labels.Set{batchv1.JobNameLabel: w.Name, "job-name": w.Name}, pod.Labels)
		case *appsv1.StatefulSet:
			for i := range min(replicasOf(w), maxReplicas) {
				replica, planned := fencing.Replica(w, *pod, i)
				maps.DeleteFunc(planned, func(_ string, claim *corev1.PersistentVolumeClaim) bool { return inv.claims[nameOf(claim)] != nil })
				if !yield(replica, podStorage{inv, planned}) {
					return
				}
			}
			return
		}
		yield(pod, podStorage{inventory: inv})
	}
}

// replicasOf is at least 1, as a StatefulSet that is scaled to zero will be scaled up.
func replicasOf(set *appsv1.StatefulSet) int {
	return max(1, int(ptr.Deref(set.Spec.Replicas, 1)))
}
