package podintent

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ImageKey is equal for the ways in which a pod and a node write one image's name.
// It is a part of the name, so it allocates nothing.
func ImageKey(name string) string {
	if _, digest, pinned := strings.Cut(name, "@"); pinned {
		return digest
	}
	name = strings.TrimPrefix(strings.TrimPrefix(name, "index.docker.io/"), "docker.io/")
	return strings.TrimSuffix(strings.TrimPrefix(name, "library/"), ":latest")
}

// AppendImages adds the keys of the images that a pod needs in order to start, each once.
func AppendImages(keys []string, spec *corev1.PodSpec) []string {
	for i := range spec.InitContainers {
		keys = appendImage(keys, spec.InitContainers[i].Image)
	}
	for i := range spec.Containers {
		keys = appendImage(keys, spec.Containers[i].Image)
	}
	for i := range spec.Volumes {
		if image := spec.Volumes[i].Image; image != nil {
			keys = appendImage(keys, image.Reference)
		}
	}
	return keys
}

func appendImage(keys []string, name string) []string {
	if key := ImageKey(name); !slices.Contains(keys, key) {
		return append(keys, key)
	}
	return keys
}
