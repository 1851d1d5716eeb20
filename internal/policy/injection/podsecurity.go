package injection

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

var podSecurity = sync.OnceValues(func() (policy.Evaluator, error) {
	return policy.NewEvaluator(policy.DefaultChecks(), nil)
})

// checkPodSecurity applies the level that a namespace's labels enforce. A
// cluster-wide default is not visible from here; the controller's dry run meets it.
func checkPodSecurity(namespaceLabels map[string]string, meta *metav1.ObjectMeta, spec *corev1.PodSpec) error {
	evaluator, err := podSecurity()
	if err != nil {
		return err
	}
	open := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	// A malformed label gives the strictest level, here as in the API server.
	levels, _ := api.PolicyToEvaluate(namespaceLabels, api.Policy{Enforce: open, Audit: open, Warn: open})
	if result := policy.AggregateCheckResults(evaluator.EvaluatePod(levels.Enforce, meta, spec)); !result.Allowed {
		return fmt.Errorf("with it the pod would violate Pod Security %q: %s", levels.Enforce, result.ForbiddenDetail())
	}
	return nil
}
