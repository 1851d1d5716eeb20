package manifest

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// completePodSpec gives a volume with no source the emptyDir that the API server
// would. One whose source is only unknown to us gets none, as it could be anything.
func completePodSpec(workload Object, written any, path string) error {
	if at(written, path) == nil {
		return fmt.Errorf("it has no %s", path)
	}
	volumes := PodTemplate(workload).Spec.Volumes
	list, _ := at(written, path+".volumes").([]any)
	for i := range list {
		if volumes[i].Name == "" {
			return fmt.Errorf("%s has no name", index(path+".volumes", i))
		}
		if !hasSource(list[i]) {
			volumes[i].EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
	}
	return nil
}

func hasSource(volume any) bool {
	fields, _ := volume.(map[string]any)
	for key, value := range fields {
		if key != "name" && value != nil {
			return true
		}
	}
	return false
}
