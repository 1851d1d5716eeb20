package webhook

import (
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"
)

// decodeObject reads an object whose kind is known. A scheme's decoder would
// parse it twice, the first time to learn the kind.
func decodeObject(object runtime.RawExtension, into any) error {
	return kjson.UnmarshalCaseSensitivePreserveInts(object.Raw, into)
}
