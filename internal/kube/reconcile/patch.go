package reconcile

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// MetadataPatch is a merge patch, in which a nil value removes its key. It needs no
// copy of the object to compare with, so it also suits those that a cache has cut down.
type MetadataPatch struct {
	// UID and ResourceVersion are preconditions, if they are set.
	UID             types.UID          `json:"uid,omitempty"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
	Finalizers      *[]string          `json:"finalizers,omitempty"`
}

// Type implements client.Patch.
func (MetadataPatch) Type() types.PatchType { return types.MergePatchType }

// Data implements client.Patch.
func (p MetadataPatch) Data(client.Object) ([]byte, error) {
	return json.Marshal(map[string]MetadataPatch{"metadata": p})
}
