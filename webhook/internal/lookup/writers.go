package lookup

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/profiles"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/webhook/internal/rules"
)

// takesTurn does not look for a held pod that has the volume, as one may be on its way. selected may be nil.
func (l Lookup) takesTurn(ctx context.Context, pod *corev1.Pod, settings *v1alpha1.Fencing, selected *fencing.Result) (bool, error) {
	if selected != nil {
		return selected.NeedsTurn(), nil
	}
	if settings == nil || pod.Spec.NodeName != "" || !fencing.MayTakeTurn(pod) {
		return false, nil
	}
	result, err := fencing.Classify(pod, settings, storage.Through(ctx, l.Live))
	return result.NeedsTurn(), err
}

// intrusion returns the unfenced volumes that a request would have a pod write with no turn at the gate.
func (l Lookup) intrusion(ctx context.Context, s rules.Subject) (volumes []fencing.Volume, err error) {
	settings := s.Profile.Fencing()
	switch {
	case settings == nil || s.Template != "":
		return nil, nil
	case s.Old == nil && s.Fenced == nil && fencing.MayTakeTurn(s.Pod):
		stake, err := l.stake(ctx, s.Pod, s.Profile)
		return stake.Volumes, err
	case s.Old == nil || len(s.Pod.Spec.EphemeralContainers) == len(s.Old.Spec.EphemeralContainers):
		return nil, nil
	}
	through := storage.Through(ctx, l.Live)
	before, err := fencing.Classify(s.Old, settings, through)
	if err != nil {
		return nil, err
	}
	after, err := fencing.Classify(s.Pod, settings, through)
	for i, volume := range after.Volumes {
		if volume.Class == fencing.Unfenced && i < len(before.Volumes) && before.Volumes[i].Class == fencing.Harmless {
			volumes = append(volumes, volume)
		}
	}
	return volumes, err
}

// ForRemoval returns the facts for a stored pod whose record is about to go. It asks the API server about everything.
func (l Lookup) ForRemoval(ctx context.Context, pod *corev1.Pod) (r rules.Removal, err error) {
	r.Pod = pod
	if r.Profile, err = profiles.Read(ctx, l.Live, pod.Namespace); err != nil {
		return r, client.IgnoreNotFound(err)
	}
	// The Profile "default" need not exist, and then only the mark tells that it once did.
	if r.Profile.Fencing() != nil || fencing.IsMarkedHeld(pod) {
		r.Stake, err = l.stake(ctx, pod, r.Profile)
	}
	return r, err
}

func (l Lookup) stake(ctx context.Context, pod *corev1.Pod, governing profile.Governing) (fencing.Stake, error) {
	gate := fencing.Gate{
		Namespace: pod.Namespace, Settings: governing.Fencing(), MissingProfile: governing.Lost(),
		Storage: storage.Through(ctx, l.Live), Catalog: storage.Catalog(ctx, l.Searched),
		Node: func(name string) (fencing.NodeState, error) {
			if !storage.CanName(name) {
				return fencing.StateOfNode(nil), nil
			}
			node := &corev1.Node{}
			if err := l.Live.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
				return fencing.StateOfNode(nil), client.IgnoreNotFound(err)
			}
			return fencing.StateOfNode(node), nil
		},
	}
	listed := map[string][]corev1.Pod{}
	return gate.StakeOf(pod, func(namespace string) ([]corev1.Pod, error) {
		if _, known := listed[namespace]; !known {
			var list corev1.PodList
			if err := l.Live.List(ctx, &list, client.InNamespace(namespace)); err != nil {
				return nil, fmt.Errorf("looking for held pods: %w", err)
			}
			listed[namespace] = list.Items
		}
		return listed[namespace], nil
	})
}
