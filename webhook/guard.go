package webhook

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/webhook/internal/rules"
)

// guardPod judges a deletion, an eviction, or the status with which Kubernetes writes off a pod of a deleted Node.
func (a *admitter) guardPod(ctx context.Context, request admission.Request) (answer, error) {
	pod, err := a.podToRemove(ctx, request)
	if pod == nil {
		return admit(rules.Judgement{}), err
	}
	removal, err := a.lookup.ForRemoval(ctx, pod)
	return decide(removal.Judge(), schema.GroupKind{Kind: "Pod"}, pod.Name), err
}

// podToRemove returns the stored pod, or nil if the request leaves it to kubelet to say when that has stopped.
func (a *admitter) podToRemove(ctx context.Context, request admission.Request) (*corev1.Pod, error) {
	pod, options := &corev1.Pod{}, &metav1.DeleteOptions{}
	var err error
	if request.SubResource == "eviction" {
		if err := a.lookup.Live.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: request.Name}, pod); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		err = json.Unmarshal(request.Object.Raw, &policyv1.Eviction{DeleteOptions: options})
	} else if err = a.decoder.DecodeRaw(request.OldObject, pod); err == nil && len(request.Options.Raw) > 0 {
		err = json.Unmarshal(request.Options.Raw, options)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errUnreadable, err)
	case request.SubResource != "status" && !fencing.IsForcedDeletion(pod, options.GracePeriodSeconds):
		return nil, nil
	}
	return pod, nil
}
