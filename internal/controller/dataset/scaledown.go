package dataset

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/scaledown"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	// lastCopies is the request for keepLastCopies, which is about all Datasets as they share nodes.
	lastCopies = "last-copies"
	// marksRecheck is how soon a user's change to a Node's annotations is seen.
	marksRecheck = time.Minute
)

// keepLastCopies keeps autoscalers from removing every copy of a Dataset.
func (r *reconciler) keepLastCopies(ctx context.Context) (ctrl.Result, error) {
	s, err := r.nodes.snapshot(ctx)
	if err != nil {
		// The cache tells when it is current again.
		return ctrl.Result{RequeueAfter: marksRecheck}, nil
	}
	nodes := make([]scaledown.Node, 0, len(s.nodes))
	for key, item := range s.nodes {
		n := scaledown.Node{Name: key.Name, Marks: item.marks, Taints: item.taints, Down: !item.downSince.IsZero(), Cordoned: item.cordoned}
		for uid, order := range item.orders {
			if order.State == datasetdir.Ready {
				n.Copies = append(n.Copies, uid)
			} else if _, c := s.copyOn(key.Name, uid); order.State == datasetdir.Copying && c != nil {
				n.Finishing = n.Finishing || c.State == v1alpha1.NodeCopyFilled || c.State == v1alpha1.NodeCopyPublished
			}
		}
		nodes = append(nodes, n)
	}
	changes, release := scaledown.KeepCopies(nodes)
	if len(changes) == 0 {
		changes = release
	}
	if len(changes) == 0 {
		return ctrl.Result{RequeueAfter: marksRecheck}, nil
	}
	var errs []error
	for name, annotations := range changes {
		node := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
		// The version keeps us from overwriting what a user has just set.
		patch := reconcile.MetadataPatch{ResourceVersion: s.nodes[types.NamespacedName{Name: name}].version, Annotations: annotations}
		if err := r.Client.Patch(ctx, node, patch); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			errs = append(errs, fmt.Errorf("annotating node %s for autoscalers: %w", name, err))
		}
	}
	if len(errs) > 0 {
		return ctrl.Result{}, errors.Join(errs...)
	}
	return ctrl.Result{RequeueAfter: batchDelay}, nil
}
