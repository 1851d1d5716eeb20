package webhook

import (
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	kjson "sigs.k8s.io/json"
)

// decodeObject reads an object whose kind is known. A scheme's decoder would
// parse it twice, the first time to learn the kind.
func decodeObject(object runtime.RawExtension, into any) error {
	return kjson.UnmarshalCaseSensitivePreserveInts(object.Raw, into)
}

// unreadable counts and answers a request whose object could not be decoded.
func (c admissionCounter) unreadable(webhook string, err error) admission.Response {
	c.count(webhook, resultError, "Unreadable")
	return admission.Errored(http.StatusBadRequest, err)
}
