// Package lookup does the webhooks' reading: all that a mutation or the rules need
// of the cluster, gathered before either starts.
package lookup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/profiles"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/policy/synclock"
	"kubestow.io/kubestow/webhook/internal/mutate"
	"kubestow.io/kubestow/webhook/internal/podimport"
	"kubestow.io/kubestow/webhook/internal/rules"
)

// Lookup reads from the cache, and asks the API server about what the cache lacks,
// which may have been created a moment ago. What it returns is only for reading.
type Lookup struct {
	// Cached must have the indexes claims.ImportsByClaim and synclock.SyncsByTarget.
	Cached, Live client.Reader
	// Searched must have those of storage.AddIndexes. The API server cannot stand in for it.
	Searched client.Reader
	// PoolClasses are the storage classes that provision from pools.
	PoolClasses []string
}

// Uncached returns a Lookup that asks the API server about everything.
func (l Lookup) Uncached() Lookup {
	l.Cached = l.Live
	return l
}

// ForMutation returns the facts for a new pod.
func (l Lookup) ForMutation(ctx context.Context, pod *corev1.Pod) (f mutate.Facts, err error) {
	governing, err := l.profile(ctx, pod)
	if f.Spec = governing.Spec; f.Spec == nil {
		return f, err
	}
	needs := profile.NeedsOf(pod, f.Spec)
	if needs.PoolClaim {
		if f.PoolClaim, err = l.hasPoolClaim(ctx, pod); err != nil {
			return f, err
		}
	}
	if request, _ := podimport.Parse(pod); needs.LimitRanges || request != nil {
		if f.LimitRanges, err = l.limitRanges(ctx, pod); err != nil {
			return f, fmt.Errorf("listing LimitRanges: %w", err)
		}
	}
	if f.PriorityClasses, err = l.PriorityClasses(ctx, needs.PriorityClass); err != nil {
		return f, err
	}
	var gates errgroup.Group
	if pod.Spec.NodeName == "" {
		// An Import, a Sync or a standby may be a moment old, and a gate cannot be added later.
		gates.Go(func() error {
			awaited, err := awaitedBy(ctx, l.Live, pod)
			f.AwaitsImport = awaited != nil
			return err
		})
		gates.Go(func() error {
			lock, err := findLock(ctx, l.Live, l.Cached, pod, synclock.Lock.Applies)
			f.AwaitsSync = lock != nil
			return err
		})
	}
	writer := podimport.AsWriter(pod)
	if f.Fenced, err = l.classify(ctx, writer, f.Spec.Fencing, nil); err == nil {
		f.TakesTurn, err = l.takesTurn(ctx, writer, f.Spec.Fencing, f.Fenced)
	}
	err = cmp.Or(gates.Wait(), err)
	return f, err
}

// ForRules completes a subject that has only what its request says.
func (l Lookup) ForRules(ctx context.Context, s rules.Subject) (_ rules.Subject, err error) {
	if s.Profile, err = l.profile(ctx, s.Pod); s.Profile.Spec == nil {
		return s, err
	}
	running := s.Pod
	if s.Template != "" {
		running = podimport.AsWriter(s.Pod)
	} else if s.Awaited, err = l.skippedImport(ctx, s.Pod, s.Old); err != nil {
		return s, err
	} else if s.Locked, err = l.skippedLock(ctx, s.Pod, s.Old); err != nil {
		return s, err
	}
	if s.Fenced, err = l.classify(ctx, running, s.Profile.Fencing(), s.Planned); err != nil {
		return s, err
	}
	if s.Intrudes, err = l.intrusion(ctx, s); err != nil {
		return s, err
	}
	if s.Old != nil {
		s.OldFenced, err = l.classify(ctx, s.Old, s.Profile.Fencing(), nil)
		return s, err
	}
	if s.Template == "" && s.Fenced != nil && len(fencing.Contested(s.Pod, *s.Fenced)) > 0 {
		if s.Workload, err = l.workloadOf(ctx, s.Pod); err != nil {
			return s, err
		}
	}
	s.Facts.PriorityClasses, err = l.PriorityClasses(ctx, profile.NeedsOf(s.Pod, s.Profile.Spec).PriorityClass)
	return s, err
}

// profile also doubts a cached Profile with no fencing when a pod asks for it:
// one apply may have made both, and a hold cannot be added later.
func (l Lookup) profile(ctx context.Context, pod *corev1.Pod) (profile.Governing, error) {
	cached, err := profiles.Read(ctx, l.Cached, pod.Namespace)
	if err == nil && cached.Spec != nil && (cached.Fencing() != nil || !fencing.AsksForFailover(pod)) {
		return cached, nil
	}
	return profiles.Read(ctx, l.Live, pod.Namespace)
}

// PriorityClasses returns the cluster's classes, or none if every wanted name is empty.
func (l Lookup) PriorityClasses(ctx context.Context, wanted ...string) ([]schedulingv1.PriorityClass, error) {
	if cmp.Or(wanted...) == "" {
		return nil, nil
	}
	var cached, live schedulingv1.PriorityClassList
	lacks := func(name string) bool {
		return name != "" && profile.Facts{PriorityClasses: cached.Items}.PriorityClass(name) == nil
	}
	if l.Cached.List(ctx, &cached) == nil && !slices.ContainsFunc(wanted, lacks) {
		return cached.Items, nil
	}
	if err := l.Live.List(ctx, &live); err != nil {
		return nil, fmt.Errorf("listing PriorityClasses: %w", err)
	}
	return live.Items, nil
}

// limitRanges doubts a cache that has none, if one has left its mark on the pod.
func (l Lookup) limitRanges(ctx context.Context, pod *corev1.Pod) ([]corev1.LimitRange, error) {
	var list corev1.LimitRangeList
	err := l.Cached.List(ctx, &list, client.InNamespace(pod.Namespace))
	if err != nil || len(list.Items) == 0 && profile.HasLimitRangeDefaults(pod) {
		err = l.Live.List(ctx, &list, client.InNamespace(pod.Namespace))
	}
	return list.Items, err
}

// workloadOf returns the Deployment or DaemonSet that made a pod, or nil.
func (l Lookup) workloadOf(ctx context.Context, of client.Object) (runtime.Object, error) {
	ref := metav1.GetControllerOfNoCopy(of)
	if ref == nil || ref.APIVersion != appsv1.SchemeGroupVersion.String() || !storage.CanName(ref.Name) {
		return nil, nil
	}
	var owner client.Object
	switch _, isPod := of.(*corev1.Pod); {
	case ref.Kind == "ReplicaSet" && isPod:
		owner = &appsv1.ReplicaSet{}
	case ref.Kind == "Deployment":
		owner = &appsv1.Deployment{}
	case ref.Kind == "DaemonSet":
		owner = &appsv1.DaemonSet{}
	default:
		return nil, nil
	}
	switch err := l.Live.Get(ctx, client.ObjectKey{Namespace: of.GetNamespace(), Name: ref.Name}, owner); {
	case client.IgnoreNotFound(err) != nil:
		return nil, fmt.Errorf("reading %s %q: %w", ref.Kind, ref.Name, err)
	case err != nil || owner.GetUID() != ref.UID:
		return nil, nil
	case ref.Kind == "ReplicaSet":
		return l.workloadOf(ctx, owner)
	}
	return owner, nil
}

// Datasets returns those of a namespace, if its Profile limits them. It asks the
// API server, as one apply may write several.
func (l Lookup) Datasets(ctx context.Context, namespace string, governing profile.Governing) ([]v1alpha1.Dataset, error) {
	if governing.Spec == nil || governing.Spec.Importer.MaxDatasetStorage == nil {
		return nil, nil
	}
	var list v1alpha1.DatasetList
	if err := l.Live.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing the namespace's Datasets: %w", err)
	}
	return list.Items, nil
}

// UsersOf returns the sorted names of the namespaces that use a Profile.
func (l Lookup) UsersOf(ctx context.Context, name string) (users []string, err error) {
	if len(validation.IsValidLabelValue(name)) > 0 {
		return nil, nil
	}
	var namespaces corev1.NamespaceList
	if err := l.Live.List(ctx, &namespaces, client.MatchingLabels{v1alpha1.LabelProfile: name}); err != nil {
		return nil, fmt.Errorf("listing the namespaces that use it: %w", err)
	}
	for i := range namespaces.Items {
		if namespace := &namespaces.Items[i]; namespace.DeletionTimestamp == nil {
			users = append(users, namespace.Name)
		}
	}
	slices.Sort(users)
	return users, nil
}
