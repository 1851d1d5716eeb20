package attempts

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// ReasonUnknownVersion is that of an object which is left alone because of an error from CheckVersion.
const ReasonUnknownVersion = "UnknownRecordVersion"

// CheckVersion refuses the record under an annotation's key if it names a version
// other than known. Another release wrote it, so it must be neither acted on nor
// replaced. A text that names no version is no record of any release.
func CheckVersion(annotations map[string]string, key string, known int) error {
	var head struct {
		Version json.RawMessage `json:"version"`
	}
	if json.Unmarshal([]byte(annotations[key]), &head) != nil || head.Version == nil || string(head.Version) == strconv.Itoa(known) {
		return nil
	}
	return fmt.Errorf("the annotation %s has version %.20s, and this release reads version %d; run the release that wrote it, or remove the annotation to forget what it records",
		key, string(head.Version), known)
}
