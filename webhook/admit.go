package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/profiles"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/webhook/internal/lookup"
	"kubestow.io/kubestow/webhook/internal/mutate"
	"kubestow.io/kubestow/webhook/internal/rules"
)

// admitter has the handlers. Those that warn read from the API server, as the
// apply that sends them an object may also have written the Profile.
type admitter struct {
	scheme       *runtime.Scheme
	decoder      admission.Decoder
	lookup       lookup.Lookup
	installation rules.Installation
	mover        moverpod.Image
}

// decodePods gives the subject of a request for a pod, with nothing looked up yet.
func (a *admitter) decodePods(request admission.Request) (s rules.Subject, err error) {
	s.Pod = &corev1.Pod{}
	if err := a.decoder.Decode(request, s.Pod); err != nil {
		return s, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	// Fencing knows a pod that is yet to be created by its lack of a UID.
	s.Pod.Namespace, s.Pod.UID = request.Namespace, ""
	if len(request.OldObject.Raw) > 0 {
		s.Old = &corev1.Pod{}
		if err := a.decoder.DecodeRaw(request.OldObject, s.Old); err != nil {
			return s, fmt.Errorf("%w: %w", errUnreadable, err)
		}
		s.Old.Namespace, s.Pod.UID = request.Namespace, s.Old.UID
	}
	return s, nil
}

func (a *admitter) mutatePod(ctx context.Context, request admission.Request) (answer, error) {
	unchanged := admit(rules.Judgement{})
	s, err := a.decodePods(request)
	if err != nil || s.Old != nil {
		return unchanged, err
	}
	facts, err := a.lookup.ForMutation(ctx, s.Pod)
	if err != nil {
		return answer{}, err
	}
	mutated := s.Pod.DeepCopy()
	mutate.Pod(mutated, facts, a.mover)
	patch, err := mutate.Patch(request.Object.Raw, s.Pod, mutated)
	if len(patch) == 0 {
		return unchanged, err
	}
	return answer{admission.Patched("", patch...), "patched", "ProfileApplied"}, nil
}

func (a *admitter) validatePod(ctx context.Context, request admission.Request) (answer, error) {
	s, err := a.decodePods(request)
	if err != nil {
		return answer{}, err
	}
	j, err := a.judgePod(ctx, s)
	return decide(j, schema.GroupKind{Kind: "Pod"}, s.Pod.Name), err
}

// judgePod refuses for a limit only on the API server's word: someone who has
// just raised one retries at once, ahead of the cache.
func (a *admitter) judgePod(ctx context.Context, sent rules.Subject) (j rules.Judgement, err error) {
	sent.Installation = a.installation
	for _, l := range []lookup.Lookup{a.lookup, a.lookup.Uncached()} {
		s, err := l.ForRules(ctx, sent)
		if err != nil {
			return rules.Judgement{}, err
		}
		// A template is judged as its pods will be, once their Profile has changed them.
		if s.Template != "" && s.Profile.Spec != nil {
			s.Pod = s.Pod.DeepCopy()
			profile.Apply(s.Pod, s.Profile.Spec, s.Facts)
		}
		if j = rules.Pod(s); !j.OverLimit {
			break
		}
	}
	return j, nil
}

// judgeWorkload says at once what would otherwise show only in the events of a
// ReplicaSet, or at a CronJob's next run.
func (a *admitter) judgeWorkload(ctx context.Context, request admission.Request) (j rules.Judgement, err error) {
	s, err := a.firstPodOf(request, request.Object)
	if err == nil && request.Operation == admissionv1.Update {
		j, err = a.judgeSourceEdit(ctx, request, s)
	}
	if err != nil || len(j.Violations) > 0 {
		return j, err
	}
	pod, err := a.judgePod(ctx, s)
	for _, violation := range pod.Violations {
		j.Warnings = append(j.Warnings, "pods will be refused: "+violation.Error())
	}
	j.Reason, j.Warnings = cmp.Or(j.Reason, pod.Reason), append(j.Warnings, pod.Warnings...)
	return j, err
}

func (a *admitter) firstPodOf(request admission.Request, version runtime.RawExtension) (rules.Subject, error) {
	workload, err := a.scheme.New(schema.GroupVersionKind(request.Kind))
	if err == nil {
		err = a.decoder.DecodeRaw(version, workload)
	}
	if err != nil {
		return rules.Subject{}, err
	}
	return rules.FirstPodOf(workload, request.Namespace)
}

// judgeSourceEdit may refuse the workload itself. A warning would not reach
// whoever applies it from Git, and refusing its pods would stop the application.
func (a *admitter) judgeSourceEdit(ctx context.Context, request admission.Request, edited rules.Subject) (j rules.Judgement, err error) {
	old, err := a.firstPodOf(request, request.OldObject)
	if err != nil {
		return j, err
	}
	edit := rules.SourceEditOf(old, edited)
	if edit == nil {
		return j, nil
	}
	governing, profileErr := profiles.Read(ctx, a.lookup.Live, request.Namespace)
	filled, filledErr := a.lookup.Filled(ctx, old)
	return edit.Judge(filled, governing), errors.Join(profileErr, filledErr)
}

func (a *admitter) judgeNamespace(ctx context.Context, request admission.Request) (j rules.Judgement, err error) {
	var namespace corev1.Namespace
	if err := a.decoder.Decode(request, &namespace); err != nil {
		return j, err
	}
	governing, err := profile.Of(&namespace, profiles.Finder(ctx, a.lookup.Live))
	return rules.Namespace(namespace.Name, governing), err
}

func (a *admitter) judgeProfile(ctx context.Context, request admission.Request) (j rules.Judgement, err error) {
	var p v1alpha1.Profile
	if request.Operation == admissionv1.Delete {
		// The request has no name if it is one of a collection's.
		if err := a.decoder.DecodeRaw(request.OldObject, &p); err != nil {
			return j, err
		}
		users, err := a.lookup.UsersOf(ctx, p.Name)
		return rules.DeletedProfile(p.Name, users), err
	}
	if err := a.decoder.Decode(request, &p); err != nil {
		return j, err
	}
	classes, err := a.lookup.PriorityClasses(ctx, p.Spec.Mover.PriorityClassName, p.Spec.Importer.PriorityClassName)
	return rules.Profile(&p, a.installation, profile.Facts{PriorityClasses: classes}), err
}

func (a *admitter) judgeImport(ctx context.Context, request admission.Request) (j rules.Judgement, err error) {
	var im v1alpha1.Import
	if err := a.decoder.Decode(request, &im); err != nil {
		return j, err
	}
	governing, err := profiles.Read(ctx, a.lookup.Live, request.Namespace)
	if err != nil {
		return j, err
	}
	users, err := a.lookup.PodsInTheWay(ctx, request.Namespace, &im)
	return rules.Import(&im, governing, users), err
}

func (a *admitter) judgeDataset(ctx context.Context, request admission.Request) (j rules.Judgement, err error) {
	var dataset v1alpha1.Dataset
	if err := a.decoder.Decode(request, &dataset); err != nil {
		return j, err
	}
	governing, err := profiles.Read(ctx, a.lookup.Live, request.Namespace)
	if err != nil {
		return j, err
	}
	stored, err := a.lookup.Datasets(ctx, request.Namespace, governing)
	return rules.Dataset(&dataset, governing, stored), err
}
