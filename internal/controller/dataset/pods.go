package dataset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/policy/retry"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	annotationGeneration = datasetdir.KeyPrefix + "generation"
	annotationRevision   = datasetdir.KeyPrefix + "revision"
)

// podFacts are what a copy pod needs beyond the Dataset and its Profile.
type podFacts struct {
	launch
	image    moverpod.Image
	tenancy  moverpod.Tenancy
	record   record
	attempt  int32
	retry    retry.Plan
	revision string
}

func selectorOf(ds *v1alpha1.Dataset) map[string]string {
	selector := map[string]string{}
	for key, value := range ds.Spec.NodeSelector {
		selector[key] = string(value)
	}
	return selector
}

// copyPod builds a pod to which the Profile is yet to be applied.
func copyPod(ds *v1alpha1.Dataset, settings *v1alpha1.ProfileSpec, f podFacts) *corev1.Pod {
	uid := string(ds.UID)
	spec := moverpod.SpecOf(ds.Spec.Source.Source)
	// The path tells the agent which source the content came from.
	spec.Owner, spec.Path = datasetdir.Owner(uid), fingerprint(ds.Spec.Source.Source)+"/"
	spec.MaxSize, spec.BandwidthLimit = podintent.QuantityBytes(ds.Spec.Size), profile.Bandwidth(&settings.Importer.MoverSettings)
	spec.ExpectDigest, spec.RejectVersion, spec.AwaitCredentials = f.record.Pinned.Digest, f.retry.RejectVersion, f.retry.AwaitCredentials
	spec.AllowedSources = profile.EndpointBounds(settings, ds.Spec.Source.Source)
	setRevision(&spec, f.revision)
	pod := moverpod.Importer{
		Name: ds.Name + "-copy-" + rand.String(5), Owner: ds, OwnerKind: kind, Image: f.image, Spec: spec,
		SecretRef: ds.Spec.Source.SecretRef, ClaimName: datasetdir.StagingName(uid), Settings: ds.Spec.Pod,
		// Any user can write the staging directory, so no fsGroup is needed.
		Identity: moverpod.Identity{User: moverpod.User, Group: moverpod.User}, Tenancy: f.tenancy,
	}.Pod()
	pod.Labels[labelUID], pod.Labels[v1alpha1.LabelReplicaGroup] = uid, "dataset-"+uid
	pod.Annotations[v1alpha1.AnnotationDisk] = v1alpha1.DataPool + "=" + strconv.FormatInt(f.need, 10)
	pod.Annotations[annotationGeneration] = strconv.FormatInt(ds.Generation, 10)
	pod.Annotations[moverrun.AnnotationCopyAttempt] = strconv.Itoa(int(f.attempt))
	if f.revision != "" {
		pod.Annotations[annotationRevision] = f.revision
	}
	// Whichever pods the Profile routes, only our scheduler looks at disks.
	pod.Spec.SchedulerName = settings.Scheduling.SchedulerName
	maps.Copy(pod.Spec.NodeSelector, selectorOf(ds))
	if f.node != "" || f.hosts != nil {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, f.record.Tolerations...)
	}
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: affinity(uid, f.launch, f.record.Avoid)}
	return pod
}

// affinity leads a retry back to its partial copy, and a first try to a node that has none.
func affinity(uid string, l launch, avoid []string) *corev1.NodeAffinity {
	named := func(operator corev1.NodeSelectorOperator, name string) corev1.NodeSelectorTerm {
		return corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: operator, Values: []string{name}}}}
	}
	a, term := &corev1.NodeAffinity{}, named(corev1.NodeSelectorOpIn, l.node)
	if l.node == "" {
		term = corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: datasetdir.NodeKey(uid), Operator: corev1.NodeSelectorOpDoesNotExist}}}
		if l.hosts != nil {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: l.hosts})
		}
		// In one term, so that each of them scores nothing.
		var others corev1.NodeSelectorTerm
		for _, name := range avoid {
			others.MatchFields = append(others.MatchFields, named(corev1.NodeSelectorOpNotIn, name).MatchFields...)
		}
		if l.elsewhere {
			term.MatchFields = others.MatchFields
		} else if len(avoid) > 0 {
			a.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: others}}
		}
	}
	a.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
	return a
}

// launchOf is the inverse of affinity.
func launchOf(p *corev1.Pod) (l launch) {
	if a := p.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for _, field := range term.MatchFields {
				if field.Operator == corev1.NodeSelectorOpIn && len(field.Values) > 0 {
					return launch{node: field.Values[0]}
				}
			}
			l.elsewhere = len(term.MatchFields) > 0
			for _, label := range term.MatchExpressions {
				if label.Key == corev1.LabelHostname {
					l.hosts = label.Values
				}
			}
		}
	}
	return l
}

// listPods reads from the API server, so no pod is made twice. Anyone can copy
// a label, but only the manager's pods are admitted with the staging claim.
func (r *reconciler) listPods(ctx context.Context, ds *v1alpha1.Dataset) ([]corev1.Pod, error) {
	var list corev1.PodList
	if err := r.Live.List(ctx, &list, client.InNamespace(ds.Namespace), client.MatchingLabels{labelUID: string(ds.UID)}); err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	pods := slices.DeleteFunc(list.Items, func(p corev1.Pod) bool {
		return !slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == datasetdir.StagingName(string(ds.UID))
		})
	})
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return pods, nil
}

// viewPods also returns when to look again at pods that are slow to start.
func (r *reconciler) viewPods(ctx context.Context, ds *v1alpha1.Dataset, objects []corev1.Pod) (pods []pod, again time.Duration) {
	for i := range objects {
		o := &objects[i]
		seen := r.Observe(ctx, ds, o)
		again = reconcile.Sooner(again, seen.LookAgain)
		l := launchOf(o)
		p := pod{
			name: o.Name, node: cmp.Or(o.Spec.NodeName, l.node), elsewhere: l.elsewhere, bound: o.Spec.NodeName != "", state: seen.State, since: o.CreationTimestamp.Time,
			attempt: seen.Attempt, outdated: o.Annotations[annotationGeneration] != strconv.FormatInt(ds.Generation, 10), deleting: o.DeletionTimestamp != nil,
			revision: o.Annotations[annotationRevision], hosts: l.hosts,
		}
		changed := func(at *metav1.Time) {
			if at != nil && at.After(p.since) {
				p.since = at.Time
			}
		}
		for _, c := range o.Status.Conditions {
			if c.Type == corev1.PodScheduled && p.bound {
				changed(&c.LastTransitionTime)
			}
		}
		changed(&metav1.Time{Time: seen.State.Finished})
		changed(o.DeletionTimestamp)
		pods = append(pods, p)
	}
	return pods, again
}

func (r *reconciler) deletePods(ctx context.Context, objects []corev1.Pod, names []string) error {
	for i := range objects {
		if slices.Contains(names, objects[i].Name) {
			if err := r.DeletePod(ctx, &objects[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
