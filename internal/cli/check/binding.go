package check

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// unbound stands, among volume names, for one that is yet to be provisioned.
const unbound = ""

// podStorage is the inventory as one pod would find it.
type podStorage struct {
	*inventory
	// own has the claims that are made for the pod, or are supposed to be bound.
	own map[string]*corev1.PersistentVolumeClaim
}

func (s podStorage) Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return s.claim(namespace, name), nil
}

func (s podStorage) Volume(name string) (*corev1.PersistentVolume, error) {
	return s.volumes[name], nil
}

func (s podStorage) Classes() ([]storagev1.StorageClass, error) { return s.classes, nil }

func (s podStorage) claim(namespace, name string) *corev1.PersistentVolumeClaim {
	if claim := s.own[name]; claim != nil {
		return claim
	}
	return s.claims[types.NamespacedName{Namespace: namespace, Name: name}]
}

// forecast classifies a pod as it will be once its claims are bound, each to the
// worst volume that it may get. It also reports whether one of them binds only
// after the pod is created. It changes neither the pod nor s.
func (s podStorage) forecast(pod *corev1.Pod, settings *v1alpha1.Fencing) (result fencing.Result, bindsLate bool, err error) {
	pod = pod.DeepCopy()
	supposed := podStorage{s.inventory, map[string]*corev1.PersistentVolumeClaim{}}
	remarks := make([]string, len(pod.Spec.Volumes))
	for i := range pod.Spec.Volumes {
		var claim *corev1.PersistentVolumeClaim
		// spec is where Classify reads the claim.
		var spec *corev1.PersistentVolumeClaimSpec
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			if claim = s.claim(pod.Namespace, v.PersistentVolumeClaim.ClaimName).DeepCopy(); claim != nil {
				supposed.own[claim.Name], spec = claim, &claim.Spec
			}
		case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil && pod.UID == "":
			template := v.Ephemeral.VolumeClaimTemplate
			claim, spec = &corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, &template.Spec
		}
		if claim == nil || spec.VolumeName != "" {
			continue
		}
		if defaults := s.defaultsFor(claim); len(defaults) > 0 {
			class, err := supposed.worstDefault(pod, i, settings, defaults, claim, spec)
			if err != nil {
				return result, false, err
			}
			if claim.Spec.StorageClassName, spec.StorageClassName = &class, &class; len(defaults) > 1 {
				remarks[i] = fmt.Sprintf("; the claim may get any of the default classes %s, so name one in storageClassName", strings.Join(defaults, ", "))
			}
		}
		candidates, late := s.candidates(claim)
		if len(candidates) == 1 && candidates[0] == unbound {
			continue
		}
		worst, class, err := supposed.worst(pod, i, settings, candidates, &spec.VolumeName)
		if err != nil {
			return result, false, err
		}
		spec.VolumeName, bindsLate = worst, bindsLate || late
		switch {
		case worst != unbound && len(candidates) == 1:
			remarks[i] += fmt.Sprintf("; the claim would bind to PersistentVolume %s", worst)
		case worst != unbound:
			remarks[i] += fmt.Sprintf("; the claim may bind to PersistentVolume %s", worst)
		case class == fencing.Unfenced && claims.ClassOf(claim, s.classes) == "":
			remarks[i] = fmt.Sprintf(`; it may get the cluster's default class, unless storageClassName: "" or volumeName leads it to PersistentVolume %s`, candidates[0])
		}
	}
	if result, err = fencing.Classify(pod, settings, supposed); err != nil {
		return result, false, err
	}
	for i := range result.Volumes {
		if result.Volumes[i].Class != fencing.Harmless {
			result.Volumes[i].Reason += remarks[i]
		}
	}
	return result, bindsLate, nil
}

var classesFromBest = []fencing.Class{fencing.Harmless, fencing.Fenced, fencing.Pinned, fencing.Unfenced}

func worse(a, b fencing.Class) bool {
	return slices.Index(classesFromBest, a) > slices.Index(classesFromBest, b)
}

// defaultsFor lists the classes that a claim may be given. It is empty for one that names its own.
func (inv *inventory) defaultsFor(claim *corev1.PersistentVolumeClaim) []string {
	if volumehelpers.PersistentVolumeClaimHasClass(claim) {
		return nil
	}
	// kubectl applies a claim where it stands, and Helm after every class.
	return slices.Compact(slices.Sorted(slices.Values(append(inv.possibleDefaults(), inv.earlyDefaults[nameOf(claim)]...))))
}

// worstDefault tries each class on the unbound claim behind the pod's volume at index.
func (s podStorage) worstDefault(pod *corev1.Pod, index int, settings *v1alpha1.Fencing, defaults []string,
	claim *corev1.PersistentVolumeClaim, spec *corev1.PersistentVolumeClaimSpec,
) (name string, err error) {
	var worst fencing.Class
	for _, candidate := range defaults {
		claim.Spec.StorageClassName, spec.StorageClassName = &candidate, &candidate
		volumes, _ := s.candidates(claim)
		_, class, err := s.worst(pod, index, settings, volumes, &spec.VolumeName)
		if spec.VolumeName = unbound; err != nil {
			return "", err
		}
		if worse(class, worst) {
			name, worst = candidate, class
		}
	}
	return name, nil
}

// worst tries each candidate in boundTo, the volume name of the claim behind the pod's volume at index.
func (s podStorage) worst(pod *corev1.Pod, index int, settings *v1alpha1.Fencing, candidates []string, boundTo *string) (name string, class fencing.Class, err error) {
	alone := *pod
	alone.Spec.Volumes = pod.Spec.Volumes[index : index+1]
	for _, candidate := range candidates {
		*boundTo = candidate
		result, err := fencing.Classify(&alone, settings, s)
		if err != nil {
			return "", "", err
		}
		if c := result.Volumes[0].Class; worse(c, class) {
			name, class = candidate, c
		}
	}
	return name, class, nil
}

// candidates lists the volumes that a claim with no volumeName may get, with
// unbound last, and reports whether it waits for its first pod to choose.
func (inv *inventory) candidates(claim *corev1.PersistentVolumeClaim) (names []string, late bool) {
	certain := false
	for _, volume := range inv.reserved[nameOf(claim)] {
		switch uid := volume.Spec.ClaimRef.UID; {
		case !hasRoom(volume, claim):
		case uid == "" || uid == claim.UID:
			names, certain = append(names, volume.Name), true
		case claim.UID == "" && !inv.live:
			// The volume was exported from a cluster, which may or may not still have that claim.
			names = append(names, volume.Name)
		}
	}
	if certain {
		return names, false
	}
	className := claims.ClassOf(claim, inv.classes)
	for _, volume := range inv.vacant[className] {
		if hasRoom(volume, claim) && volumehelpers.CheckAccessModes(claim, volume) && selects(claim.Spec.Selector, volume) {
			names = append(names, volume.Name)
		}
	}
	class := inv.class(className)
	provisions := class != nil && class.Provisioner != volumehelpers.NotSupportedProvisioner
	mayGetDefault := className == "" && !inv.live && !volumehelpers.PersistentVolumeClaimHasClass(claim)
	if len(names) == 0 || provisions || mayGetDefault {
		names = append(names, unbound)
	}
	return names, class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

// hasRoom does not rule out a volume whose manifest leaves out its size, as that could hide an unfenced one.
func hasRoom(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	size := volume.Spec.Capacity.Storage()
	return (size.IsZero() || size.Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0) &&
		!volumehelpers.CheckVolumeModeMismatches(&claim.Spec, &volume.Spec)
}

// selects is false for a malformed selector, as the API server refuses its claim.
func selects(selector *metav1.LabelSelector, volume *corev1.PersistentVolume) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(volume.Labels))
}
