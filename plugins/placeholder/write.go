package placeholder

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/policy/scaleup"
)

const (
	// ownerName is the chart's ConfigMap. It owns the placeholders, so that they go when KubeStow does.
	ownerName    = "stow-scheduler"
	karpenterAPI = "karpenter.sh/v1"
	settingLife  = time.Minute

	// Both autoscalers take up only a pod that a scheduler has refused.
	refusedPatch = `{"status":{"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable",` +
		`"message":"this placeholder asks an autoscaler for a node, and is never scheduled"}]}}`
)

// A setting is what all placeholders have in common.
type setting struct {
	owner       metav1.OwnerReference
	autoscalers []scaleup.Autoscaler
	readAt      time.Time
}

func (c *controller) readSetting(ctx context.Context) error {
	if time.Since(c.setting.readAt) < settingLife {
		return nil
	}
	owner, err := c.Client.CoreV1().ConfigMaps(c.namespace).Get(ctx, ownerName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	// Nothing tells for sure whether the Cluster Autoscaler runs, as it may do so outside the cluster.
	autoscalers := []scaleup.Autoscaler{scaleup.ClusterAutoscaler}
	if err := c.Client.Discovery().RESTClient().Get().AbsPath("/apis", karpenterAPI).Do(ctx).Error(); err == nil {
		autoscalers = append(autoscalers, scaleup.Karpenter)
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	c.setting = setting{metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID}, autoscalers, time.Now()}
	return nil
}

// provide makes a request's placeholders what they should be, and adds their names to wanted.
func (c *controller) provide(ctx context.Context, request *scaleup.Request, wanted map[string]bool) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := c.readSetting(ctx)
	for _, autoscaler := range c.setting.autoscalers {
		pod := request.Placeholder(autoscaler, c.Image)
		pod.OwnerReferences, wanted[pod.Name] = []metav1.OwnerReference{c.setting.owner}, true
		err = errors.Join(err, c.store(ctx, pod))
	}
	return err
}

// store replaces a placeholder that differs, as a pod's affinity cannot change.
// One name for both keeps an autoscaler from ever seeing two.
func (c *controller) store(ctx context.Context, pod *corev1.Pod) error {
	pods := c.Client.CoreV1().Pods(c.namespace)
	old, err := c.pods.Pods(c.namespace).Get(pod.Name)
	switch {
	case err == nil && old.Annotations[scaleup.AnnotationDigest] == pod.Annotations[scaleup.AnnotationDigest]:
		if isRefused(old) {
			return nil
		}
	case err == nil:
		if err := c.delete(ctx, old); err != nil {
			return err
		}
		fallthrough
	default:
		if _, err := pods.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			return unlessStale(err)
		}
	}
	_, err = pods.Patch(ctx, pod.Name, types.StrategicMergePatchType, []byte(refusedPatch), metav1.PatchOptions{}, "status")
	return unlessStale(err)
}

func (c *controller) deleteOthers(ctx context.Context, wanted map[string]bool) (err error) {
	for _, stored := range c.stored.Range {
		if pod := stored.(*corev1.Pod); !wanted[pod.Name] {
			err = errors.Join(err, c.delete(ctx, pod))
		}
	}
	return err
}

func (c *controller) delete(ctx context.Context, pod *corev1.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return unlessStale(c.Client.CoreV1().Pods(c.namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID))))
}

// unlessStale drops an error that says that the informer is behind. Its next event brings another pass.
func unlessStale(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func failed(err error) scaleup.Answer {
	return scaleup.Answer{Reason: scaleup.Failed, Message: fmt.Sprintf("a new node would help, but its placeholder cannot be made: %.800v", err)}
}
