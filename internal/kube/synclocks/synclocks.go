// Package synclocks reads the facts of a claim's synclock.Lock.
package synclocks

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/synclock"
)

// Read takes the Syncs and the claim from one reader, and the receivers from another.
// The order is that in which a receiver's start and end leave their traces.
func Read(ctx context.Context, reader, ofPods client.Reader, namespace, name string) (l synclock.Lock, err error) {
	if l.Name = name; !storage.CanName(name) {
		return l, nil
	}
	var syncs v1alpha1.SyncList
	if err := reader.List(ctx, &syncs, client.InNamespace(namespace), client.MatchingFields{synclock.SyncsByTarget: name}); err != nil {
		return l, fmt.Errorf("looking for Syncs into claim %q: %w", name, err)
	}
	for i := range syncs.Items {
		if sync := &syncs.Items[i]; sync.DeletionTimestamp == nil && (l.Sync == "" || sync.Name < l.Sync) {
			l.Sync = sync.Name
		}
	}
	if l.Claim, err = storage.Through(ctx, reader).Claim(namespace, name); l.Claim == nil {
		return l, err
	}
	// A receiver outlasts its Sync for as long as it takes to stop.
	var pods corev1.PodList
	receivers := client.MatchingLabels{moverpod.LabelKind: moverpod.SyncKind, moverpod.LabelSide: "receiver", moverpod.LabelClaim: string(l.Claim.UID)}
	if err := ofPods.List(ctx, &pods, client.InNamespace(namespace), receivers); err != nil {
		return l, fmt.Errorf("looking for the receiver of claim %q: %w", name, err)
	}
	for i := range pods.Items {
		if !fencing.HasEnded(&pods.Items[i]) {
			l.Receiver = pods.Items[i].Name
		}
	}
	return l, nil
}
