package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"
)

// decode also returns the paths of the fields that the type lacks.
func decode(value any, k *kind) (Object, []string, error) {
	if err := refuseHugeQuantity(value, "", false); err != nil {
		return nil, nil, err
	}
	object, unknown, err := unmarshal(value, k)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return nil, nil, explainType(mismatch)
	} else if err != nil {
		return nil, nil, locate(value, "", err, func(part any) error {
			_, _, err := unmarshal(part, k)
			return err
		})
	}
	object.GetObjectKind().SetGroupVersionKind((&metav1.TypeMeta{APIVersion: k.apiVersion, Kind: k.name}).GroupVersionKind())
	Trim(object)
	return object, fieldPaths(unknown), nil
}

func unmarshal(value any, k *kind) (object Object, unknown []error, err error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, nil, err
	}
	object = k.empty.DeepCopyObject().(Object)
	unknown, err = kjson.UnmarshalStrict(data, object, kjson.DisallowUnknownFields)
	return object, unknown, err
}

// locate finds the field behind the error of a type that parses itself, such as a
// quantity, of which the decoder gives no path. try decodes the object with a part
// in place of value, and nothing else.
func locate(value any, path string, err error, try func(part any) error) error {
	switch v := value.(type) {
	case map[string]any:
		if try(map[string]any{}) != nil {
			break
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			alone := func(part any) error { return try(map[string]any{key: part}) }
			if err := alone(v[key]); err != nil {
				return locate(v[key], join(path, key), err, alone)
			}
		}
	case []any:
		if try([]any{}) != nil {
			break
		}
		alone := func(part any) error { return try([]any{part}) }
		for i := range v {
			if err := alone(v[i]); err != nil {
				return locate(v[i], index(path, i), err, alone)
			}
		}
	}
	return explainValue(path, value, err)
}

func explainValue(path string, value any, err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return explainType(mismatch)
	}
	var want string
	switch _, isTime := errors.AsType[*time.ParseError](err); {
	case errors.Is(err, resource.ErrFormatWrong), errors.Is(err, resource.ErrSuffix), errors.Is(err, resource.ErrNumeric):
		want = "a quantity; write one such as 10Gi, 10G or 500m, with no space and no B"
	case isTime:
		want = "a time; write one such as 2026-01-31T12:00:00Z"
	case strings.HasPrefix(err.Error(), "time: "):
		want = "a duration; write one such as 10s or 1h30m"
	default:
		return fmt.Errorf("%s: %w", path, err)
	}
	// It was marshalled on the way to this error.
	text, _ := json.Marshal(value)
	return fmt.Errorf("%s: %.80s is not %s", path, text, want)
}

// embeddedStruct is a step of a path that is in the Go type, and not in the manifest.
var embeddedStruct = regexp.MustCompile(`\b[A-Z]\w*\.`)

func explainType(mismatch *json.UnmarshalTypeError) error {
	want := "a number"
	switch mismatch.Type.Kind() {
	case reflect.String:
		want = "a string, in quotes"
	case reflect.Bool:
		want = "true or false, without quotes"
	case reflect.Slice:
		want = "a list"
	case reflect.Map, reflect.Struct:
		want = "a mapping"
	}
	return fmt.Errorf("%s: found %s, want %s", embeddedStruct.ReplaceAllString(mismatch.Field, ""), mismatch.Value, want)
}

var (
	quantityKeys = []string{"resources", "capacity", "overhead", "allocatedResources", "sizeLimit", "divisor", "size", "bandwidthLimit", "maxDiskPerPod", "maxDatasetStorage"}
	hugeNumber   = regexp.MustCompile(`^\s*[-+]?([0-9.]*[eE][-+]?[0-9]{4}|[0-9.]{100})`)
)

// refuseHugeQuantity finds a quantity such as 1e-999999999, which would take hours to parse.
func refuseHugeQuantity(value any, path string, inQuantity bool) error {
	switch v := value.(type) {
	case string:
		if inQuantity && hugeNumber.MatchString(v) {
			return fmt.Errorf("%s: the quantity %.40q is out of range", path, v)
		}
	case []any:
		for i, child := range v {
			if err := refuseHugeQuantity(child, index(path, i), inQuantity); err != nil {
				return err
			}
		}
	case map[string]any:
		for key, child := range v {
			if err := refuseHugeQuantity(child, join(path, key), inQuantity || slices.Contains(quantityKeys, key)); err != nil {
				return err
			}
		}
	}
	return nil
}
