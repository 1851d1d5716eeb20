// Package heartbeat sends the agent's sign of life: a Lease that it renews while its node
// has a pod that could be failed over. The manager reads only that the Lease has changed.
package heartbeat

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// retryAfter is from the start of a renewal that fails to the start of the next.
const retryAfter = time.Second

// Needs reports whether a pod's node should have a heartbeat. The manager judges the pod
// afresh, so a wrong annotation costs only requests or speed.
func Needs(pod *corev1.Pod) bool {
	return pod.Annotations[v1alpha1.AnnotationFencing] == string(v1alpha1.VerdictSafe)
}

// Options say whose heartbeat it is.
type Options struct {
	Namespace, NodeName string
	// PodName and PodUID are the agent's own, if it runs in a pod. The Lease goes when that does.
	PodName string
	PodUID  types.UID
}

// A Sender keeps one node's heartbeat.
type Sender struct {
	options Options
	leases  rest.Interface
	// hangUp closes the Sender's connections, which nothing else shares.
	hangUp  func()
	wanted  atomic.Bool
	changed chan struct{}
}

// New does not touch the network.
func New(api *rest.Config, o Options) (*Sender, error) {
	scheme := runtime.NewScheme()
	if err := coordinationv1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	dialer := connrotation.NewDialer(new(net.Dialer).DialContext)
	config := rest.CopyConfig(api)
	config.Dial = dialer.DialContext
	config.APIPath, config.GroupVersion, config.ContentType = "/apis", &coordinationv1.SchemeGroupVersion, runtime.ContentTypeProtobuf
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	leases, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return &Sender{options: o, leases: leases, hangUp: dialer.CloseAll, changed: make(chan struct{}, 1)}, nil
}

// Want says whether any pod of the node Needs a heartbeat. It does not block.
func (s *Sender) Want(wanted bool) {
	if s.wanted.Swap(wanted) == wanted {
		return
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Run lasts until ctx ends. It then leaves the Lease, as the node may be going down with it.
func (s *Sender) Run(ctx context.Context) {
	var failing bool
	for next := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
		case <-next:
		}
		began, wanted := time.Now(), s.wanted.Load()
		err := s.send(ctx, wanted)
		switch {
		case err != nil:
			next = time.After(retryAfter - time.Since(began))
		case wanted:
			next = time.After(failoverapi.HeartbeatInterval - time.Since(began))
		default:
			next = nil
		}
		if err != nil && !failing && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot write the node's heartbeat")
		} else if err == nil && failing {
			klog.FromContext(ctx).Info("The node's heartbeat is written again")
		}
		failing = err != nil
	}
}

func (s *Sender) send(ctx context.Context, wanted bool) (err error) {
	ctx, cancel := context.WithTimeout(ctx, failoverapi.HeartbeatTimeout)
	defer cancel()
	if wanted {
		err = s.renew(ctx)
	} else if err = s.request(s.leases.Delete()).Name(s.name()).Do(ctx).Error(); apierrors.IsNotFound(err) {
		return nil
	}
	// One API server of several may be gone, and a new connection finds another.
	if answer := apierrors.APIStatus(nil); err != nil && !errors.As(err, &answer) {
		s.hangUp()
	}
	return err
}

func (s *Sender) renew(ctx context.Context) error {
	now := metav1.NowMicro()
	patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, now.UTC().Format(metav1.RFC3339Micro))
	err := s.request(s.leases.Patch(types.MergePatchType)).Name(s.name()).Body(patch).Do(ctx).Error()
	if !apierrors.IsNotFound(err) {
		return err
	}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: s.name()}, Spec: coordinationv1.LeaseSpec{HolderIdentity: &s.options.NodeName, RenewTime: &now}}
	if s.options.PodName != "" && s.options.PodUID != "" {
		lease.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: s.options.PodName, UID: s.options.PodUID}}
	}
	return s.request(s.leases.Post()).Body(lease).Do(ctx).Error()
}

func (s *Sender) name() string { return failoverapi.HeartbeatName(s.options.NodeName) }

func (s *Sender) request(r *rest.Request) *rest.Request {
	return r.Namespace(s.options.Namespace).Resource("leases")
}
