package injection

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Injected is a sidecar that a pod has. The pod's annotation lists each as NAME=CONTAINER@REVISION.
type Injected struct {
	Name, Container, Revision string
}

// InjectedInto reads a pod's annotation. It believes no entry whose container is absent.
func InjectedInto(pod *corev1.Pod) []Injected {
	var all []Injected
	for entry := range strings.SplitSeq(pod.Annotations[v1alpha1.AnnotationInjectedSidecars], ",") {
		name, rest, _ := strings.Cut(entry, "=")
		if container, revision, ok := strings.Cut(rest, "@"); ok && hasContainer(pod, container) {
			all = append(all, Injected{name, container, revision})
		}
	}
	return all
}

// Inject adds the sidecar to a pod that does not have it yet. If it can tell that
// the API server would refuse the result, it leaves the pod alone and says why.
func (s *Sidecar) Inject(pod *corev1.Pod, namespaceLabels map[string]string) error {
	injected := InjectedInto(pod)
	if slices.ContainsFunc(injected, func(i Injected) bool { return i.Name == s.Name }) {
		return nil
	}
	if err := s.fits(pod); err != nil {
		return err
	}

	added, spec := s.Spec.DeepCopy(), pod.Spec
	if policy := added.Container.RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
		spec.InitContainers = append(slices.Clip(spec.InitContainers), added.Container)
	} else {
		spec.Containers = append(slices.Clip(spec.Containers), added.Container)
	}
	spec.Volumes = append(slices.Clip(spec.Volumes), added.Volumes...)
	// A pod that is in breach already is exempt, or is yet to be mended by another webhook, or is lost anyway.
	if err := checkPodSecurity(namespaceLabels, &pod.ObjectMeta, &spec); err != nil && checkPodSecurity(namespaceLabels, &pod.ObjectMeta, &pod.Spec) == nil {
		return err
	}

	var entries []string
	for _, i := range append(injected, Injected{s.Name, added.Container.Name, s.Revision}) {
		entries = append(entries, i.Name+"="+i.Container+"@"+i.Revision)
	}
	pod.Spec = spec
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationInjectedSidecars, strings.Join(entries, ","))
	return nil
}

func (s *Sidecar) fits(pod *corev1.Pod) error {
	container := &s.Spec.Container
	if hasContainer(pod, container.Name) {
		return fmt.Errorf("the pod already has a container named %q; rename spec.container", container.Name)
	}
	for _, volume := range s.Spec.Volumes {
		if hasVolume(pod.Spec.Volumes, volume.Name) {
			return fmt.Errorf("the pod already has a volume named %q; rename it in spec.volumes, or leave it out to mount the pod's", volume.Name)
		}
	}
	var used []string
	for _, mount := range container.VolumeMounts {
		used = append(used, mount.Name)
	}
	for _, device := range container.VolumeDevices {
		used = append(used, device.Name)
	}
	for _, name := range used {
		if !hasVolume(pod.Spec.Volumes, name) && !hasVolume(s.Spec.Volumes, name) {
			return fmt.Errorf("the sidecar uses the volume %q, which neither the pod nor spec.volumes has", name)
		}
	}
	return nil
}

func hasContainer(pod *corev1.Pod, name string) bool {
	named := func(c corev1.Container) bool { return c.Name == name }
	return slices.ContainsFunc(pod.Spec.Containers, named) || slices.ContainsFunc(pod.Spec.InitContainers, named)
}

func hasVolume(volumes []corev1.Volume, name string) bool {
	return slices.ContainsFunc(volumes, func(v corev1.Volume) bool { return v.Name == name })
}
