package agent

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

type nodeDiskAPI interface {
	node(ctx context.Context, name string) (*corev1.Node, error)
	nodeDisk(ctx context.Context, name string) (*v1alpha1.NodeDisk, error)
	saveNodeDisk(ctx context.Context, nd *v1alpha1.NodeDisk) (*v1alpha1.NodeDisk, error)
}

// publisher writes the node's NodeDisk, usually in a single request.
type publisher struct {
	api      nodeDiskAPI
	nodeName string

	// stored is the metadata last read or written, and nil when in doubt.
	stored    *metav1.ObjectMeta
	sequence  int64
	owner     metav1.OwnerReference
	ownerRead time.Time
}

func (p *publisher) publish(ctx context.Context, status v1alpha1.NodeDiskStatus) error {
	err := p.write(ctx, status)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) {
		err = p.write(ctx, status)
	}
	return err
}

func (p *publisher) write(ctx context.Context, status v1alpha1.NodeDiskStatus) error {
	stored := p.stored
	p.stored = nil
	if stored == nil || time.Since(p.ownerRead) >= heartbeat {
		node, err := p.api.node(ctx, p.nodeName)
		if err != nil {
			return fmt.Errorf("read the Node: %w", err)
		}
		p.owner = metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}
		p.ownerRead = time.Now()
	}
	if stored == nil {
		switch existing, err := p.api.nodeDisk(ctx, p.nodeName); {
		case apierrors.IsNotFound(err):
			stored = &metav1.ObjectMeta{Name: p.nodeName}
		case err != nil:
			return fmt.Errorf("read the NodeDisk: %w", err)
		default:
			stored, p.sequence = &existing.ObjectMeta, max(p.sequence, existing.Status.Sequence)
		}
	}
	nd := &v1alpha1.NodeDisk{ObjectMeta: *stored, Status: status}
	nd.OwnerReferences = []metav1.OwnerReference{p.owner}
	nd.Status.Sequence = p.sequence + 1
	saved, err := p.api.saveNodeDisk(ctx, nd)
	if err != nil {
		return fmt.Errorf("write the NodeDisk: %w", err)
	}
	p.stored, p.sequence = &saved.ObjectMeta, saved.Status.Sequence
	return nil
}
