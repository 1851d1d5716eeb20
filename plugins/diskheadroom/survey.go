package diskheadroom

import (
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/headroom"
)

// A surveyor asks all agents for a fresh report by writing a Lease that they
// watch. A report that has seen the write was measured after it, which dates it
// without any clock. That is needed whenever pods may have ended unseen: at
// start-up, and after the pod watch had a gap.
type surveyor struct {
	namespace string
	leases    coordinationclient.LeaseInterface
	tracker   *tracker
	due       chan struct{}

	mu sync.Mutex
	// missed are pods that ended at an unknown moment.
	missed []*corev1.Pod
}

func newSurveyor(client kubernetes.Interface, namespace string, t *tracker) *surveyor {
	return &surveyor{namespace: namespace, leases: client.CoordinationV1().Leases(namespace), tracker: t, due: make(chan struct{}, 1)}
}

// dateEnd ends the pod's promise as of the next survey.
func (s *surveyor) dateEnd(pod *corev1.Pod) {
	if _, promised := s.tracker.freed(pod.UID); !promised {
		s.tracker.endPod(pod, v1alpha1.Watermark{})
		return
	}
	s.mu.Lock()
	s.missed = append(s.missed, pod)
	s.mu.Unlock()
	select {
	case s.due <- struct{}{}:
	default:
	}
}

func (s *surveyor) run(ctx context.Context) {
	version, err := s.survey(ctx)
	if err != nil {
		return
	}
	s.tracker.change(func(l *headroom.Ledger) { l.SetSurvey(version) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.due:
		}
		s.mu.Lock()
		missed := s.missed
		s.missed = nil
		s.mu.Unlock()
		if version, err = s.survey(ctx); err != nil {
			return
		}
		for _, pod := range missed {
			s.tracker.endPod(pod, v1alpha1.Watermark{Survey: version})
		}
	}
}

// survey returns the resource version of its write. It fails only when ctx ends.
func (s *surveyor) survey(ctx context.Context) (version string, err error) {
	err = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		lease, err := s.write(ctx)
		if err != nil {
			klog.FromContext(ctx).Error(err, "Cannot ask the agents for fresh reports; pods that need disk may wait", "lease", klog.KRef(s.namespace, v1alpha1.SurveyLeaseName))
			return false, nil
		}
		version = lease.ResourceVersion
		return true, nil
	})
	return version, err
}

func (s *surveyor) write(ctx context.Context) (*coordinationv1.Lease, error) {
	// A unique value, since a write that changes nothing gets no new version.
	spec := coordinationv1.LeaseSpec{HolderIdentity: new(string(uuid.NewUUID())), RenewTime: new(metav1.NowMicro())}
	lease, err := s.leases.Get(ctx, v1alpha1.SurveyLeaseName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return s.leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.SurveyLeaseName}, Spec: spec}, metav1.CreateOptions{})
	}
	if err != nil {
		return nil, err
	}
	lease.Spec = spec
	return s.leases.Update(ctx, lease, metav1.UpdateOptions{})
}
