package status

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
)

// scope says which objects to show.
type scope struct {
	// namespace is empty for all.
	namespace, selector string
	// wanted is empty for everything.
	wanted []transferName
}

// A transferName with no kind stands for any kind, and one with no name for any name.
type transferName struct {
	kind transfer.Kind
	name string
}

// parseTransferNames lets kinds that stand alone narrow the names that do, as in "import debian".
func parseTransferNames(args []string) (wanted []transferName, err error) {
	var kinds []transfer.Kind
	var names []string
	for _, arg := range args {
		word, name, hasName := strings.Cut(arg, "/")
		named, unknown := parseTransferKinds(word)
		if !hasName && unknown && !strings.Contains(word, ",") {
			name = word
		} else if unknown {
			return nil, fmt.Errorf("unknown kind in %q; the kinds are import, dataset and sync", arg)
		}
		switch {
		case (unknown || name != "") && len(validation.IsDNS1123Subdomain(name)) > 0:
			return nil, fmt.Errorf("invalid name %q", name)
		case unknown:
			names = append(names, name)
		case !hasName:
			kinds = append(kinds, named...)
		default:
			for _, kind := range named {
				wanted = append(wanted, transferName{kind, name})
			}
		}
	}
	switch {
	case len(names) == 0:
		names = []string{""}
	case len(kinds) == 0:
		kinds = []transfer.Kind{""}
	}
	for _, kind := range kinds {
		for _, name := range names {
			wanted = append(wanted, transferName{kind, name})
		}
	}
	return wanted, nil
}

func parseTransferKinds(list string) (kinds []transfer.Kind, unknown bool) {
	for word := range strings.SplitSeq(strings.ToLower(list), ",") {
		word = strings.TrimSuffix(word, "."+v1alpha1.GroupVersion.Group)
		at := slices.IndexFunc(transfer.Kinds, func(k transfer.Kind) bool { return word == k.Singular() || word == k.Resource() })
		if at < 0 {
			return nil, true
		}
		kinds = append(kinds, transfer.Kinds[at])
	}
	return kinds, false
}

func (n transferName) matches(t *transfer.Status) bool {
	return (n.kind == "" || n.kind == t.Kind) && (n.name == "" || n.name == t.Name)
}

func (s scope) kinds() []transfer.Kind {
	return slices.DeleteFunc(slices.Clone(transfer.Kinds), func(kind transfer.Kind) bool {
		return len(s.wanted) > 0 && !slices.ContainsFunc(s.wanted, func(n transferName) bool { return n.kind == "" || n.kind == kind })
	})
}

func (s scope) has(t *transfer.Status) bool {
	return len(s.wanted) == 0 || slices.ContainsFunc(s.wanted, func(n transferName) bool { return n.matches(t) })
}

// names reports whether an object was asked for by its name.
func (s scope) names(t *transfer.Status) bool {
	return slices.ContainsFunc(s.wanted, func(n transferName) bool { return n.name != "" && n.matches(t) })
}

func (s scope) place() string {
	if s.namespace == "" {
		return "any namespace"
	}
	return "namespace " + s.namespace
}

// missing has an error for each name that was asked for in vain.
func (s scope) missing(found []*transfer.Status) error {
	var errs []error
	for _, n := range s.wanted {
		if n.name != "" && !slices.ContainsFunc(found, n.matches) {
			kind := "Import, Dataset or Sync"
			if n.kind != "" {
				kind = string(n.kind)
			}
			errs = append(errs, fmt.Errorf("no %s %q in %s", kind, n.name, s.place()))
		}
	}
	return errors.Join(errs...)
}
