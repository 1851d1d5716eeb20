package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"

	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/webhook"
)

// routes are the real webhooks, by path. They read the store as it is.
type routes struct {
	webhookserver.Server
	byPath map[string]http.Handler
}

func (r routes) Register(path string, handler http.Handler) { r.byPath[path] = handler }

func (routes) StartedChecker() healthz.Checker { return nil }

type webhookHost struct {
	*host
	routes routes
}

func (h webhookHost) GetWebhookServer() webhookserver.Server { return h.routes }

func newRoutes(s *store) routes {
	metrics.Registry = prometheus.NewRegistry()
	server, flags := &webhook.Server{}, pflag.NewFlagSet("", pflag.PanicOnError)
	server.AddFlags(flags)
	check(flags.Set("rotate-certificate", "false"))
	h := webhookHost{
		&host{cache: &informers{copy: s, handlers: map[kind][]toolscache.ResourceEventHandler{}}, live: directReader{s}},
		routes{byPath: map[string]http.Handler{}},
	}
	check(server.Register(context.Background(), h, ownNamespace, moverpod.Image{}))
	return h.routes
}

// review returns a webhook's patch, if it has one, or why it refuses.
func (r routes) review(path string, request admissionv1.AdmissionRequest, pod *corev1.Pod) ([]byte, error) {
	request.UID, request.Namespace, request.Name = "review", pod.Namespace, pod.Name
	sent := admissionv1.AdmissionReview{TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: &request}
	post := must(http.NewRequest(http.MethodPost, path, bytes.NewReader(must(json.Marshal(sent)))))
	post.Header.Set("Content-Type", "application/json")
	reply := httptest.NewRecorder()
	r.byPath[path].ServeHTTP(reply, post)
	var answer admissionv1.AdmissionReview
	if err := json.Unmarshal(reply.Body.Bytes(), &answer); err != nil {
		panic(reply.Body.String())
	}
	if !answer.Response.Allowed {
		return nil, errors.New(answer.Response.Result.Message)
	}
	return answer.Response.Patch, nil
}

func raw(object any) runtime.RawExtension {
	return runtime.RawExtension{Raw: must(json.Marshal(object))}
}

// createPod takes a pod through admission.
func (w *world) createPod(pod *corev1.Pod) error {
	for _, path := range []string{"/mutate-pods", "/validate-pods"} {
		patch, err := w.webhooks.review(path, admissionv1.AdmissionRequest{Operation: admissionv1.Create, Object: raw(pod)}, pod)
		if err != nil {
			return err
		}
		if patch != nil {
			pod = must(patched(pod, types.JSONPatchType, patch)).(*corev1.Pod)
		}
	}
	pod.Status.Phase = corev1.PodPending
	return w.create(pod)
}

// forceDelete is for all but kubelets and managers, whose requests the chart keeps from the webhook.
func (w *world) forceDelete(pod *corev1.Pod) {
	options := &metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	if w.guard(admissionv1.AdmissionRequest{Operation: admissionv1.Delete, Options: raw(options)}, pod) {
		w.remove(pod, options.GracePeriodSeconds)
	}
}

// guard reports whether a request about a stored pod is admitted.
func (w *world) guard(request admissionv1.AdmissionRequest, pod *corev1.Pod) bool {
	request.OldObject = raw(w.latest(pod))
	_, err := w.webhooks.review("/guard-pods", request, pod)
	if err != nil {
		w.log("webhook", "refuses to let %s go", podName(pod))
	}
	return err == nil
}
