// Package podimport owns the injected import: what a pod's kubestow.io/import-*
// annotations ask for, and the init container that does it. It does no I/O.
package podimport

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// maxURLBytes is the same as for an Import.
const maxURLBytes = 8192

// Keys are the annotations of a request.
var Keys = [...]string{
	v1alpha1.AnnotationImportFrom, v1alpha1.AnnotationImportInto, v1alpha1.AnnotationImportInclude, v1alpha1.AnnotationImportExclude,
	v1alpha1.AnnotationImportChecksum, v1alpha1.AnnotationImportSecret, v1alpha1.AnnotationImportUnpack,
}

// Request is what a pod's kubestow.io/import-* annotations ask for.
type Request struct {
	Source v1alpha1.Source
	Volume corev1.Volume
}

// Persists reports whether later pods find what the import has written.
func (r *Request) Persists() bool {
	return r.Volume.EmptyDir == nil && r.Volume.Ephemeral == nil && r.Volume.CSI == nil
}

func annotationPath(key string) *field.Path { return field.NewPath("metadata", "annotations").Key(key) }

// invalid quotes no URL, as that may contain a secret.
func invalid(key, value, detail string) *field.Error {
	if key == v1alpha1.AnnotationImportFrom {
		return field.Invalid(annotationPath(key), field.OmitValueType{}, detail)
	}
	return field.Invalid(annotationPath(key), fmt.Sprintf("%.80s", value), detail)
}

// Parse returns a request that can be carried out, or every fault in it,
// or neither if the pod asks for no import.
func Parse(pod *corev1.Pod) (*Request, field.ErrorList) {
	if !slices.ContainsFunc(Keys[:], func(key string) bool { _, ok := pod.Annotations[key]; return ok }) {
		return nil, nil
	}
	source, errs := parseSource(pod.Annotations)
	request := &Request{Source: source}

	name := strings.TrimSpace(pod.Annotations[v1alpha1.AnnotationImportInto])
	switch volume := volumeNamed(pod, name); {
	case name == "":
		errs = append(errs, field.Required(annotationPath(v1alpha1.AnnotationImportInto), "name the volume to fill; "+targets(pod)))
	case volume == nil:
		errs = append(errs, invalid(v1alpha1.AnnotationImportInto, name, "is not a volume of the pod; "+targets(pod)))
	case unfillable(pod, volume) != "":
		errs = append(errs, invalid(v1alpha1.AnnotationImportInto, name, unfillable(pod, volume)))
	default:
		request.Volume = *volume
	}

	if errs = append(errs, obstacles(pod)...); len(errs) > 0 {
		return nil, errs
	}
	return request, nil
}

func parseSource(annotations map[string]string) (source v1alpha1.Source, errs field.ErrorList) {
	// A folded YAML string ends in a line break.
	read := func(key string) (string, bool) {
		value, ok := annotations[key]
		return strings.TrimSpace(value), ok
	}
	refuse := func(key, detail string) { errs = append(errs, invalid(key, annotations[key], detail)) }

	source.URL, _ = read(v1alpha1.AnnotationImportFrom)
	spec := moverpod.SpecOf(source)
	switch err := spec.Validate(); {
	case source.URL == "":
		errs = append(errs, field.Required(annotationPath(v1alpha1.AnnotationImportFrom),
			`the other import annotations have no effect without it; give a URL such as "https://images.example/model.tar"`))
	case len(source.URL) > maxURLBytes || strings.ContainsFunc(source.URL, func(r rune) bool { return r < ' ' }):
		refuse(v1alpha1.AnnotationImportFrom, fmt.Sprintf("the URL must be one line of at most %d bytes", maxURLBytes))
	case err != nil:
		refuse(v1alpha1.AnnotationImportFrom, err.Error())
	}

	if text, ok := read(v1alpha1.AnnotationImportChecksum); ok {
		source.Checksum = text
		if sum, err := moverapi.ParseChecksum(text); err != nil {
			errs = append(errs, field.Invalid(annotationPath(v1alpha1.AnnotationImportChecksum), field.OmitValueType{}, err.Error()))
		} else if spec.IsPrefix() && sum.Algorithm != "sha256" {
			refuse(v1alpha1.AnnotationImportChecksum, "the checksum of many files is their content digest, which is a sha256")
		}
	}
	patterns := func(key string) []string {
		text, ok := read(key)
		if !ok {
			return nil
		}
		list := splitPatterns(text)
		switch _, err := moverapi.NewSelection(list, nil); {
		case err != nil || len(list) == 0 || strings.ContainsAny(text, `"{`):
			refuse(key, fmt.Sprintf("must be 1 to %d patterns of at most %d characters, with commas between them and no quotes or braces, such as *.safetensors,*.json",
				moverapi.MaxPatterns, moverapi.MaxPatternLength))
		case !spec.MayBeTree():
			refuse(key, "chooses among many files, and the URL names one: end a prefix with a slash")
		}
		return list
	}
	source.Include, source.Exclude = patterns(v1alpha1.AnnotationImportInclude), patterns(v1alpha1.AnnotationImportExclude)
	if name, ok := read(v1alpha1.AnnotationImportSecret); ok {
		source.SecretRef = &v1alpha1.SecretReference{Name: name}
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			// It is not shown, in case it is the secret itself.
			errs = append(errs, field.Invalid(annotationPath(v1alpha1.AnnotationImportSecret), field.OmitValueType{},
				`must be the name of a Secret in the pod's namespace, such as "credentials"`))
		}
	}
	switch mode, ok := read(v1alpha1.AnnotationImportUnpack); {
	case !ok || strings.EqualFold(mode, string(v1alpha1.UnpackNone)):
	case !strings.EqualFold(mode, string(v1alpha1.UnpackAuto)):
		refuse(v1alpha1.AnnotationImportUnpack, `must be "Auto" or "None"`)
	case spec.IsPrefix():
		refuse(v1alpha1.AnnotationImportUnpack, "only one object can be unpacked, and the URL is a prefix")
	default:
		source.Unpack = v1alpha1.UnpackAuto
	}
	return source, errs
}

func splitPatterns(text string) (patterns []string) {
	for pattern := range strings.SplitSeq(strings.ReplaceAll(text, "\n", ","), ",") {
		if pattern = strings.TrimSpace(pattern); pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

func volumeNamed(pod *corev1.Pod, name string) *corev1.Volume {
	if i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name }); i >= 0 {
		return &pod.Spec.Volumes[i]
	}
	return nil
}

func targets(pod *corev1.Pod) string {
	const most = 10
	var names []string
	for i := 0; i < len(pod.Spec.Volumes) && len(names) < most; i++ {
		if volume := &pod.Spec.Volumes[i]; readOnlyKind(volume) == "" {
			names = append(names, volume.Name)
		}
	}
	if len(names) == 0 {
		return "it has none that can be written, so add an emptyDir or a claim"
	}
	return "it has: " + strings.Join(names, ", ")
}

// unfillable says why an import cannot write a volume, if it cannot.
func unfillable(pod *corev1.Pod, volume *corev1.Volume) string {
	if kind := readOnlyKind(volume); kind != "" {
		return fmt.Sprintf("cannot be written, as the volume is %s; name an emptyDir or a writable claim", kind)
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if slices.ContainsFunc(c.VolumeDevices, func(d corev1.VolumeDevice) bool { return d.Name == volume.Name }) {
			return "is a block device; fill its claim with an Import instead"
		}
	}
	return ""
}

func readOnlyKind(v *corev1.Volume) string {
	switch {
	case v.ConfigMap != nil:
		return "a configMap"
	case v.Secret != nil:
		return "a secret"
	case v.DownwardAPI != nil:
		return "a downwardAPI"
	case v.Projected != nil:
		return "projected"
	case v.Image != nil:
		return "an image"
	case v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ReadOnly, v.CSI != nil && v.CSI.ReadOnly != nil && *v.CSI.ReadOnly,
		v.NFS != nil && v.NFS.ReadOnly, v.ISCSI != nil && v.ISCSI.ReadOnly, v.FC != nil && v.FC.ReadOnly:
		return "readOnly"
	}
	return ""
}

// obstacles finds what leaves no place for the init container.
func obstacles(pod *corev1.Pod) (errs field.ErrorList) {
	if os := pod.Spec.OS; os != nil && os.Name != corev1.Linux {
		errs = append(errs, field.Forbidden(field.NewPath("spec", "os", "name"), "an injected import runs only on Linux"))
	}
	injected := InjectedAt(pod)
	taken := func(list string, i int, name string) {
		errs = append(errs, field.Invalid(field.NewPath("spec", list).Index(i).Child("name"), name, "is needed for the injected import; choose another name"))
	}
	for i := range pod.Spec.InitContainers {
		if name := pod.Spec.InitContainers[i].Name; name == profile.ImportContainer && i != injected {
			taken("initContainers", i, name)
		}
	}
	for i := range pod.Spec.Containers {
		if name := pod.Spec.Containers[i].Name; name == profile.ImportContainer {
			taken("containers", i, name)
		}
	}
	for i := range pod.Spec.Volumes {
		if name := pod.Spec.Volumes[i].Name; isOwnVolume(name) && (injected < 0 || name == pod.Annotations[v1alpha1.AnnotationImportInto]) {
			taken("volumes", i, name)
		}
	}
	return errs
}
