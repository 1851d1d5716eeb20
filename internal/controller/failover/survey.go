package failover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/fencing"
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

// A survey reports, ahead of any outage, the pods that fencing would not protect.
type survey struct {
	*controllers
	queue queue
	// cost is how long the last listing took.
	cost atomic.Int64
	// Only the one worker touches these.
	piraeus bool
	optedIn []string
}

func (c *controllers) addSurvey(mgr manager.Manager) error {
	s := &survey{controllers: c}
	return build(mgr, "fencing-survey", 1, s.pass, func(context.Context) []string { return []string{wholeCluster} }, func(q queue) {
		s.queue = q
		q.Add(named(wholeCluster))
		c.roster.Subscribe(func(change mounts.Change) {
			delay := max(minSurveyDelay, surveyRest*time.Duration(s.cost.Load()))
			if q.AddAfter(named(change.Namespace), delay); change.Piraeus {
				q.AddAfter(named(wholeCluster), delay)
			}
		})
	})
}

func (s *survey) pass(ctx context.Context, namespace string) (time.Duration, error) {
	if namespace == wholeCluster {
		return surveyEvery, s.cluster(ctx)
	}
	governing, err := readRules(ctx, s.cache, namespace)
	if err != nil {
		return 0, err
	}
	var notices []notice
	if settings := governing.settings; settings != nil {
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
			for _, finding := range findings(pod, result, s.piraeus) {
				notices = append(notices, notice{decision: finding, about: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod.Name, UID: pod.UID}}})
			}
			return err
		})
		if err != nil {
			return 0, fmt.Errorf("surveying namespace %s: %w", namespace, err)
		}
		s.cost.Store(int64(s.clock.Since(began)))
	}
	s.board.post("survey/"+namespace, notices)
	return 0, nil
}

// findings does no I/O. piraeus is whether that HA controller runs.
func findings(pod *corev1.Pod, result fencing.Result, piraeus bool) []decision {
	var found []decision
	if result.Action == fencing.Hold && !fencing.HasHold(pod) {
		found = append(found, decide(reasonHoldMissing, "this %s pod should be held because of %.500s, but was created without the hold, so Kubernetes would evict it "+
			"from a lost node; while its node is healthy, delete it with a grace period and have it created again", result.Verdict, fencing.Describe(result.Blamed())))
	}
	if piraeus && fencing.PiraeusWouldAct(pod, result) {
		found = append(found, decide(reasonPiraeusOverlap, "the Piraeus HA controller also fails this %s pod over, whatever its verdict; give it the annotation %s, or turn that controller off",
			result.Verdict, fencing.AnnotationPiraeusIgnore))
	}
	return found
}

// cluster looks for Piraeus, and has each namespace surveyed that has opted in, or had last time.
func (s *survey) cluster(ctx context.Context) error {
	rivals, err := s.roster.Piraeus()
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
			notices = append(notices, notice{about: profile, decision: decide(reasonPiraeus,
				"a Piraeus HA controller runs in namespace %s, and fails pods over whatever their verdict; turn it off, or give selected pods the annotation %s",
				first.Namespace, fencing.AnnotationPiraeusIgnore)})
		}
	}
	if len(notices) > 0 && !s.piraeus {
		log.FromContext(ctx).Info(notices[0].message)
	}
	s.piraeus = len(notices) > 0
	s.board.post("survey", notices)

	before := s.optedIn
	s.optedIn = make([]string, len(namespaces.Items))
	for i := range namespaces.Items {
		s.optedIn[i] = namespaces.Items[i].Name
	}
	for _, namespace := range slices.Concat(before, s.optedIn) {
		s.queue.Add(named(namespace))
	}
	return nil
}
