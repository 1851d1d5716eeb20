package failover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/nodeloss"
)

const (
	surveyEvery = 10 * time.Minute
	// After a pod's change, its namespace is surveyed with a delay of so many times what the last
	// survey took, and at least minSurveyDelay. So pods that never rest cost the API server little.
	surveyRest     = 100
	minSurveyDelay = 10 * time.Second
	// wholeCluster is the unit of work that is no namespace.
	wholeCluster = ""
)

// A survey finds, ahead of any outage, the pods that fencing would not protect.
type survey struct {
	*controllers
	queue queue
	// cost is how long the last listing took.
	cost atomic.Int64
	// Only the one worker touches these.
	piraeus bool
	optedIn []string
}

func (s *survey) podChanged(change mounts.Change) {
	delay := max(minSurveyDelay, surveyRest*time.Duration(s.cost.Load()))
	if s.queue.AddAfter(named(change.Namespace), delay); change.Piraeus {
		s.queue.AddAfter(named(wholeCluster), delay)
	}
}

func (s *survey) pass(ctx context.Context, namespace string) (time.Duration, error) {
	if namespace == wholeCluster {
		return surveyEvery, s.cluster(ctx)
	}
	g, err := governing(ctx, s.cache, namespace)
	if err != nil {
		return 0, err
	}
	var notices []notice
	if settings := g.Fencing(); settings != nil {
		narrowed := labels.Set{}
		for key, value := range settings.PodSelector.MatchLabels {
			narrowed[key] = string(value)
		}
		began := s.clock.Now()
		err := s.eachPod(ctx, namespace, narrowed.String(), func(pod *corev1.Pod) error {
			if fencing.HasEnded(pod) || !fencing.Selects(settings, pod) {
				return nil
			}
			result, err := fencing.Classify(pod, settings, storage.Through(ctx, s.cache))
			notices = append(notices, s.tendHold(ctx, pod, settings, result)...)
			for _, finding := range nodeloss.Findings(pod, result, s.piraeus) {
				notices = append(notices, notice{Decision: finding, about: podReference(namespace, pod.Name, pod.UID)})
			}
			return err
		})
		if err != nil {
			return 0, fmt.Errorf("surveying namespace %s: %w", namespace, err)
		}
		s.cost.Store(int64(s.clock.Since(began)))
	}
	s.events.post("survey/"+namespace, notices)
	return 0, nil
}

// cluster looks for Piraeus, and has each namespace surveyed that has opted in, or had last time.
func (s *survey) cluster(ctx context.Context) error {
	rivals, err := s.podIndex.Piraeus()
	if err != nil {
		return err
	}
	var namespaces corev1.NamespaceList
	if err := s.cache.List(ctx, &namespaces, client.HasLabels{v1alpha1.LabelProfile}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var profiles v1alpha1.ProfileList
	if err := s.cache.List(ctx, &profiles); err != nil {
		return err
	}
	var notices []notice
	for i := range profiles.Items {
		if profile := &profiles.Items[i]; profile.Spec.Fencing != nil && len(rivals) > 0 {
			first := slices.MinFunc(rivals, func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) })
			notices = append(notices, notice{about: profile, Decision: nodeloss.Decide(nodeloss.ReasonPiraeus,
				"a Piraeus HA controller runs in namespace %s, and fails pods over whatever their verdict; turn it off, or give selected pods the annotation %s",
				first.Namespace, fencing.AnnotationPiraeusIgnore)})
		}
	}
	if len(notices) > 0 && !s.piraeus {
		log.FromContext(ctx).Info(notices[0].Message)
	}
	s.piraeus = len(notices) > 0
	s.events.post("survey", notices)

	before := s.optedIn
	s.optedIn = make([]string, len(namespaces.Items))
	for i := range namespaces.Items {
		s.optedIn[i] = namespaces.Items[i].Name
	}
	for _, namespace := range slices.Concat(before, s.optedIn) {
		s.queue.add(namespace)
	}
	return nil
}
