package mutate

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Patch returns the JSON patch that does to sent, a pod as the API server sent it,
// what was done to before, the same pod as we decoded it, to get after.
//
// A newer API server sends fields that our types lack, and they must stay where
// they are. controller-runtime's patches compare lists by position, so they would
// hand such a field of an init container to the one that is inserted before it.
func Patch(sent []byte, before, after *corev1.Pod) ([]jsonpatch.Operation, error) {
	var whole map[string]any
	sentErr := utiljson.Unmarshal(sent, &whole)
	from, fromErr := runtime.DefaultUnstructuredConverter.ToUnstructured(before)
	to, toErr := runtime.DefaultUnstructuredConverter.ToUnstructured(after)
	if err := errors.Join(sentErr, fromErr, toErr); err != nil {
		return nil, err
	}
	return diff("", whole, from, to), nil
}

// diff takes three versions of the JSON value at path. An absent one is nil.
func diff(path string, sent, before, after any) []jsonpatch.Operation {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	switch sent := sent.(type) {
	case map[string]any:
		from, _ := before.(map[string]any)
		to, _ := after.(map[string]any)
		return diffObject(path, sent, from, to)
	case []any:
		from, _ := before.([]any)
		to, _ := after.([]any)
		return diffList(path, sent, from, to)
	}
	// This also replaces a member that is there.
	return []jsonpatch.Operation{jsonpatch.NewOperation("add", path, after)}
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func diffObject(path string, sent, before, after map[string]any) (patch []jsonpatch.Operation) {
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if _, stays := after[key]; !stays {
			patch = append(patch, jsonpatch.NewOperation("remove", path+"/"+pointerEscaper.Replace(key), nil))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(after)) {
		patch = append(patch, diff(path+"/"+pointerEscaper.Replace(key), sent[key], before[key], after[key])...)
	}
	return patch
}

// diffList writes a list anew if items have come, gone or moved, with each that
// stays just as it was sent. Then it patches those.
func diffList(path string, sent, before, after []any) (patch []jsonpatch.Operation) {
	unmatched := map[string][]int{}
	for i, item := range before {
		id := identity(path, item)
		unmatched[id] = append(unmatched[id], i)
	}
	items, reordered := slices.Clone(after), len(before) != len(after)
	for at, item := range after {
		id := identity(path, item)
		if len(unmatched[id]) == 0 {
			reordered = true
			continue
		}
		was := unmatched[id][0]
		unmatched[id], items[at], reordered = unmatched[id][1:], sent[was], reordered || was != at
		patch = append(patch, diff(path+"/"+strconv.Itoa(at), sent[was], before[was], item)...)
	}
	if reordered {
		return slices.Insert(patch, 0, jsonpatch.NewOperation("add", path, items))
	}
	return patch
}

// identity is equal for two versions of one item. That goes by name, except for
// items that have none, and for variables, whose names may repeat.
func identity(list string, item any) string {
	object, _ := item.(map[string]any)
	if name, named := object["name"].(string); named && !strings.HasSuffix(list, "/env") {
		return name
	}
	return fmt.Sprintf("%#v", item)
}
