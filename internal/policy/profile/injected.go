package profile

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"kubestow.io/kubestow/api/v1alpha1"
)

// ImportContainer is the name of the init container of an injected import.
const ImportContainer = "kubestow-import"

// leastImportMemory is twice what the mover needs at its peak.
var leastImportMemory = resource.MustParse("256Mi")

// ApplyToImport gives the container of an injected import those importer settings
// that a container can have. Priority and placement stay the application's.
//
// Where the Profile sets no amounts it takes those of app, the container that
// it works for. An init container's amounts are not added to the others', so
// that costs nothing, and keeps the pod's QoS class and its right to a quota.
func ApplyToImport(c *corev1.Container, pod *corev1.Pod, app *corev1.Container, spec *v1alpha1.ProfileSpec, facts Facts) {
	settings := spec.Importer.MoverSettings
	requests, limits := &settings.Resources.Requests, &settings.Resources.Limits
	if requests.CPU == nil && limits.CPU == nil {
		cpu := amountsOf(corev1.ResourceCPU, app.Resources.Requests, app.Resources.Limits)
		requests.CPU, limits.CPU = cpu.request, cpu.limit
	}
	if requests.Memory == nil && limits.Memory == nil {
		memory := amountsOf(corev1.ResourceMemory, app.Resources.Requests, app.Resources.Limits)
		if memory.limit != nil && compare(memory.limit, &leastImportMemory) < 0 {
			if memory.request != nil && compare(memory.request, memory.limit) == 0 {
				memory.request = &leastImportMemory
			}
			memory.limit = &leastImportMemory
		}
		requests.Memory, limits.Memory = memory.request, memory.limit
	}
	t := &target{pod, spec, facts, part{settings: &settings}}
	overridePullPolicy(t, c)
	defaultResources(t, c)
	addEnv(t, c)
}
