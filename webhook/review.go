package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	kjson "sigs.k8s.io/json"
)

const (
	// maxReviewBytes holds two objects of the API server's greatest size, and their envelope.
	maxReviewBytes = 7 << 20
	// maxPooledBytes keeps one huge pod from holding on to its buffer.
	maxPooledBytes = 64 << 10
)

// podRequest is an admission request for a pod. Its pods have no status and no
// managed fields, and a UID only in an update.
type podRequest struct {
	// webhook names the one that was called.
	webhook string
	uid     types.UID
	pod     *corev1.Pod
	// old is the stored pod in an update, and otherwise nil.
	old *corev1.Pod
	// bare names the pod's containers that have no member "resources".
	bare map[string]bool
}

// podWebhook serves the webhooks that every pod waits for. It decodes a review
// and its pod in one go, where admission.Webhook and its handler would take three.
type podWebhook struct {
	name    string
	counter admissionCounter
	handle  func(context.Context, *podRequest) admission.Response
}

func (h podWebhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, err := readPodRequest(w, r)
	if err != nil {
		h.counter.count(h.name, resultError, "Unreadable")
		http.Error(w, "reading the AdmissionReview: "+err.Error(), http.StatusBadRequest)
		return
	}
	request.webhook = h.name
	response := h.handle(r.Context(), request)
	// A failed call, unlike a refusal, is left to the webhook's failure policy.
	if result := response.Result; !response.Allowed && result.Code == http.StatusInternalServerError {
		http.Error(w, result.Message, http.StatusInternalServerError)
		return
	}
	if err := response.Complete(admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{UID: request.uid}}); err != nil {
		http.Error(w, "encoding the patch: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	err = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Response: &response.AdmissionResponse,
	})
	if err != nil {
		log.FromContext(r.Context()).Error(err, "Answering an admission request", "webhook", h.name)
	}
}

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func readPodRequest(w http.ResponseWriter, r *http.Request) (*podRequest, error) {
	body := bodies.Get().(*bytes.Buffer)
	defer func() {
		if body.Reset(); body.Cap() <= maxPooledBytes {
			bodies.Put(body)
		}
	}()
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxReviewBytes)); err != nil {
		return nil, err
	}
	var review struct {
		Request struct {
			UID       types.UID `json:"uid"`
			Namespace string    `json:"namespace"`
			Object    *sentPod  `json:"object"`
			OldObject *sentPod  `json:"oldObject"`
		} `json:"request"`
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(body.Bytes(), &review); err != nil {
		return nil, err
	}
	sent := &review.Request
	if sent.Object == nil {
		return nil, errors.New("it has no pod")
	}
	request := &podRequest{uid: sent.UID}
	request.pod, request.bare = sent.Object.pod(sent.Namespace)
	if sent.OldObject != nil {
		request.old, _ = sent.OldObject.pod(sent.Namespace)
		request.pod.UID, request.old.UID = sent.OldObject.Metadata.UID, sent.OldObject.Metadata.UID
	}
	return request, nil
}

// sentPod is the part of a pod that the webhooks read.
type sentPod struct {
	Metadata struct {
		Name            string                  `json:"name"`
		UID             types.UID               `json:"uid"`
		Labels          map[string]string       `json:"labels"`
		Annotations     map[string]string       `json:"annotations"`
		OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		corev1.PodSpec
		InitContainers []sentContainer `json:"initContainers"`
		Containers     []sentContainer `json:"containers"`
	} `json:"spec"`
}

// sentContainer tells an absent "resources" from one that has only unknown fields, as a patch must.
type sentContainer struct {
	corev1.Container
	Resources *corev1.ResourceRequirements `json:"resources"`
}

func (s *sentPod) pod(namespace string) (pod *corev1.Pod, bare map[string]bool) {
	convert := func(sent []sentContainer) []corev1.Container {
		containers := make([]corev1.Container, len(sent))
		for i := range sent {
			containers[i] = sent[i].Container
			if sent[i].Resources != nil {
				containers[i].Resources = *sent[i].Resources
				continue
			}
			if bare == nil {
				bare = map[string]bool{}
			}
			bare[sent[i].Name] = true
		}
		return containers
	}
	meta := &s.Metadata
	pod = &corev1.Pod{Spec: s.Spec.PodSpec, ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: meta.Name, Labels: meta.Labels, Annotations: meta.Annotations, OwnerReferences: meta.OwnerReferences,
	}}
	pod.Spec.InitContainers, pod.Spec.Containers = convert(s.Spec.InitContainers), convert(s.Spec.Containers)
	return pod, bare
}
