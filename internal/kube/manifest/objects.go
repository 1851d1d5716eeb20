package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// An item is a document, or one element of a list in it.
type item struct {
	file string
	document
	// path leads from the document to the element.
	path string
}

func (it item) String() string {
	place := fmt.Sprintf("%s: document %d", it.file, it.number)
	if it.path != "" {
		place += ", " + it.path
	}
	return place
}

// repeats returns the item's repeated keys, by their paths in it.
func (it item) repeats() []string {
	var paths []string
	for _, path := range it.repeated {
		if rest, inside := strings.CutPrefix(path, join(it.path, "")); inside {
			paths = append(paths, rest)
		}
	}
	return paths
}

// at follows a dotted path, and returns nil where there is nothing.
func at(value any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

func textAt(value any, path string) string {
	text, _ := at(value, path).(string)
	return text
}

// containsObject is true for a damaged object too. Chart.yaml has only an
// apiVersion, and some charts' values.yaml only a kind.
func containsObject(value any) bool {
	if list, isList := value.([]any); isList {
		return slices.ContainsFunc(list, containsObject)
	}
	has := func(key string) bool { return at(value, key) != nil }
	kind := textAt(value, "kind")
	switch {
	case has("apiVersion"):
		return has("kind") || has("metadata") || has("items")
	case has("kind"):
		return kindLike(kind) != nil && has("metadata") || strings.HasSuffix(kind, "List") && has("items")
	}
	return has("metadata") && has("spec")
}

// isHelmChatter recognises what Helm prints before the manifests of a chart from a registry.
func isHelmChatter(value any) bool {
	fields, _ := value.(map[string]any)
	return len(fields) == 2 && fields["Pulled"] != nil && fields["Digest"] != nil
}

var kindName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// add takes the objects in an item. The elements of a typed list have its type, and need not say so.
func (r *reader) add(it item, implied metav1.TypeMeta) error {
	if list, isList := it.value.([]any); isList {
		return r.addAll(it, it.path, list, implied)
	}
	if it.value == nil || isHelmChatter(it.value) {
		return nil
	}
	apiVersion, name := cmp.Or(textAt(it.value, "apiVersion"), implied.APIVersion), cmp.Or(textAt(it.value, "kind"), implied.Kind)
	switch {
	case name == "":
		return fmt.Errorf("%s: not a Kubernetes object: it has no kind", it)
	case apiVersion == "":
		return fmt.Errorf("%s: not a Kubernetes object: it has no apiVersion", it)
	case !kindName.MatchString(name):
		return fmt.Errorf("%s: %.80q cannot be a kind; it has letters and digits only", it, name)
	case slices.Contains(it.repeats(), "kind"):
		return fmt.Errorf("%s: kind is given twice; is a --- missing between two objects?", it)
	}
	if element, isList := strings.CutSuffix(name, "List"); isList {
		if list, ok := at(it.value, "items").([]any); ok && (element == "" || !isForeign(apiVersion)) {
			implied = metav1.TypeMeta{}
			if element != "" {
				implied = metav1.TypeMeta{APIVersion: apiVersion, Kind: element}
			}
			return r.addAll(it, join(it.path, "items"), list, implied)
		}
		if at(it.value, "items") != nil && !isForeign(apiVersion) {
			return fmt.Errorf("%s: the items of a %s must be a list", it, name)
		}
	}

	k := kindLike(name)
	subject := fmt.Sprintf("%s: %s %q", it, name, cmp.Or(textAt(it.value, "metadata.name"), textAt(it.value, "metadata.generateName")))
	switch {
	case k != nil && k.apiVersion == apiVersion && k.name == name:
		if err := r.addObject(it, k, subject); err != nil {
			return fmt.Errorf("%s: %w", subject, err)
		}
	case k != nil && !isForeign(apiVersion):
		return fmt.Errorf("%s: no cluster serves %s in %q; write apiVersion: %s and kind: %s", subject, name, apiVersion, k.apiVersion, k.name)
	case apiVersion == v1alpha1.GroupVersion.String() && at(it.value, "spec.fencing") != nil:
		return fmt.Errorf("%s: only a Profile has spec.fencing; write kind: Profile", subject)
	case makesPods(it.value) && !isForeign(apiVersion):
		return fmt.Errorf("%s: no cluster serves %s in %q; check the spelling", subject, name, apiVersion)
	case k != nil || makesPods(it.value):
		r.note("%s is not checked: this kind of %s is not known", subject, apiVersion)
	}
	return nil
}

func makesPods(value any) bool {
	return slices.ContainsFunc(kinds, func(k kind) bool { return k.podSpec != "" && at(value, k.podSpec+".containers") != nil })
}

func (r *reader) addAll(parent item, path string, list []any, implied metav1.TypeMeta) error {
	for i, value := range list {
		element := parent
		element.value, element.path = value, index(path, i)
		if err := r.add(element, implied); err != nil {
			return err
		}
	}
	return nil
}

type identity struct{ kind, namespace, name string }

type sighting struct {
	place  string
	object Object
}

func (r *reader) addObject(it item, k *kind, subject string) error {
	object, unknown, err := decode(it.value, k)
	if err != nil {
		return err
	}
	if object.GetName() == "" && object.GetGenerateName() == "" {
		return errors.New("it has no metadata.name")
	}
	if k.clusterScoped {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(r.Namespace)
	}

	if p, isProfile := object.(*v1alpha1.Profile); isProfile {
		err = validateProfile(p, it, unknown)
	} else if len(unknown) > 0 {
		// They may be those of a newer Kubernetes.
		r.note("%s has unknown fields: %s", subject, strings.Join(unknown, ", "))
	}
	if k.podSpec != "" {
		err = completePodSpec(object, it.value, k.podSpec)
	}
	if err != nil {
		return err
	}

	id := identity{k.name, object.GetNamespace(), object.GetName()}
	if first, again := r.seen[id]; again && id.name != "" {
		if reflect.DeepEqual(first.object, object) {
			return nil
		}
		return fmt.Errorf("it is also in %s, and differs; give only one, or pipe the output of kubectl kustomize to -f -", first.place)
	}
	r.seen[id] = sighting{it.String(), object}
	r.Objects = append(r.Objects, object)
	return nil
}
