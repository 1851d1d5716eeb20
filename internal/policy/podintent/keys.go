package podintent

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
)

// place is where a key belongs.
type place string

const (
	label          place = "label"
	annotation     place = "annotation"
	namespaceLabel place = "namespace label"
)

// maxUnknownKeys bounds the work and the message for one map.
const maxUnknownKeys = 10

type knownKey struct {
	key   string
	place place
	// example is empty for keys that only KubeStow writes, which are never suggested.
	example string
}

var knownKeys = []knownKey{
	{v1alpha1.AnnotationDisk, annotation, "10Gi"},
	{v1alpha1.LabelReplicaGroup, label, "postgres"},
	{v1alpha1.AnnotationSpread, annotation, "Preferred"},
	{v1alpha1.AnnotationSpreadBy, annotation, "topology.kubernetes.io/zone"},
	{v1alpha1.AnnotationMaxPerDomain, annotation, "'2'"},
	{v1alpha1.LabelRole, label, string(v1alpha1.RoleMover)},
	{v1alpha1.AnnotationImportFrom, annotation, "https://images.example/model.tar"},
	{v1alpha1.AnnotationImportInto, annotation, "data"},
	{v1alpha1.AnnotationImportChecksum, annotation, "sha256:..."},
	{v1alpha1.AnnotationImportInclude, annotation, "'*.safetensors,*.json'"},
	{v1alpha1.AnnotationImportExclude, annotation, "original/"},
	{v1alpha1.AnnotationImportSecret, annotation, "credentials"},
	{v1alpha1.AnnotationImportUnpack, annotation, "Auto"},
	{v1alpha1.AnnotationImportConfirm, annotation, "v2"},
	{v1alpha1.LabelFailover, label, "'true'"},
	{v1alpha1.AnnotationSharedVolumes, annotation, "uploads,cache"},
	{v1alpha1.LabelProfile, namespaceLabel, v1alpha1.DefaultProfileName},
	{v1alpha1.LabelSidecars, namespaceLabel, "enabled"},
	{v1alpha1.AnnotationApplied, annotation, ""},
	{v1alpha1.AnnotationInjectedSidecars, annotation, ""},
	{v1alpha1.AnnotationFencing, annotation, ""},
}

// IsOurKey reports whether a label or annotation key has KubeStow's prefix. The
// API server allows capitals in annotation keys, so case is ignored.
func IsOurKey(key string) bool {
	n := len(v1alpha1.KeyPrefix)
	return len(key) >= n && strings.EqualFold(key[:n], v1alpha1.KeyPrefix)
}

// unknownKeys refuses the keys with our prefix that mean nothing where they are.
func unknownKeys(values map[string]string, found place, path *field.Path) field.ErrorList {
	var unknown []string
	for key := range values {
		if IsOurKey(key) && !slices.ContainsFunc(knownKeys, func(k knownKey) bool { return k.key == key && k.place == found }) {
			unknown = append(unknown, key)
		}
	}
	slices.Sort(unknown)

	var errs field.ErrorList
	for _, key := range unknown[:min(len(unknown), maxUnknownKeys)] {
		key = shorten(key)
		nearest := nearestKey(key)
		example := nearest.key + ": " + nearest.example
		detail := fmt.Sprintf("unknown %s; did you mean the %s %q?", found, nearest.place, example)
		if nearest.key == key {
			detail = fmt.Sprintf("has no effect as a pod %s; write it as the %s %q", found, nearest.place, example)
		}
		errs = append(errs, field.Forbidden(path.Child(string(found)+"s").Key(key), detail))
	}
	return errs
}

func nearestKey(key string) knownKey {
	name := strings.ToLower(key[len(v1alpha1.KeyPrefix):])
	var nearest knownKey
	least := math.MaxInt
	for _, known := range knownKeys {
		if known.example == "" {
			continue
		}
		candidate := known.key[len(v1alpha1.KeyPrefix):]
		distance := editDistance(name, candidate)
		// "group" is nearer to "replica-group" than its eight missing letters say.
		if len(name) >= 3 && (strings.Contains(candidate, name) || strings.Contains(name, candidate)) {
			distance = min(distance, 2)
		}
		if distance < least {
			nearest, least = known, distance
		}
	}
	return nearest
}

// editDistance is the Levenshtein distance.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
