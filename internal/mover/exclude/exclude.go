// Package exclude matches paths against rsync's exclude patterns, so that the
// movers list and delete exactly what rsync copies.
package exclude

import (
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Set is a list of patterns that moverapi.ValidateExcludes accepts.
type Set struct {
	texts []string
	rules []rule
}

// DisplacedState starts the name that a receiver gives to another user's state, which it cannot open.
const DisplacedState = moverapi.StateDir + ".uid-"

// New adds the patterns to those that always apply.
func New(patterns ...[]string) *Set {
	s := &Set{texts: append([]string{"/" + moverapi.StateDir, "/" + DisplacedState + "*", "/lost+found"}, slices.Concat(patterns...)...)}
	for _, text := range s.texts {
		s.rules = append(s.rules, compile(text))
	}
	return s
}

// Patterns are for rsync.
func (s *Set) Patterns() []string { return s.texts }

// Match reports whether a relative path is excluded. It does not look at the
// path's parents: nobody enters an excluded directory.
func (s *Set) Match(path string, isDir bool) bool {
	for i := range s.rules {
		if s.rules[i].match(path, isDir) {
			return true
		}
	}
	return false
}

type rule struct {
	dirOnly, anchored bool
	// literal is the pattern if it has no wildcard, and otherwise steps are.
	literal string
	steps   []step
	// start is what comes before the first wildcard. It rules most paths out sooner than the steps.
	start string
	// spans means that it has "**", and leading that it starts so.
	spans, leading bool
	slashes        int
}

// step takes one byte of a set, or any number of them. Names need not be UTF-8,
// and rsync too matches bytes.
type step struct {
	accepts [256]bool
	repeats bool
}

func compile(text string) rule {
	var r rule
	text, r.dirOnly = strings.CutSuffix(text, "/")
	text, r.anchored = strings.CutPrefix(text, "/")
	r.slashes = strings.Count(text, "/")
	if !strings.ContainsAny(text, "*?[") {
		r.literal = text
		return r
	}
	r.start = text[:strings.IndexAny(text, `*?[\`)]
	r.spans, r.leading = strings.Contains(text, "**"), !r.anchored && strings.HasPrefix(text, "**")
	for text != "" {
		var s step
		s, text = nextStep(text)
		r.steps = append(r.steps, s)
	}
	return r
}

func nextStep(text string) (s step, rest string) {
	switch c := text[0]; c {
	case '*', '?':
		for i := range s.accepts {
			s.accepts[i] = true
		}
		s.repeats = c == '*'
		if strings.HasPrefix(text, "**") {
			return s, text[2:]
		}
		s.accepts['/'] = false
	case '[':
		return class(text[1:])
	case '\\':
		if len(text) > 1 {
			s.accepts[text[1]] = true
			return s, text[2:]
		}
	default:
		s.accepts[c] = true
	}
	return s, text[1:]
}

// class reads what follows "[". One that is never closed matches nothing.
func class(text string) (s step, rest string) {
	negated := text != "" && (text[0] == '!' || text[0] == '^')
	if negated {
		text = text[1:]
	}
	previous := -1
	for i := 0; i < len(text); i++ {
		if text[i] == ']' && i > 0 {
			for c := range s.accepts {
				s.accepts[c] = s.accepts[c] != negated && c != '/'
			}
			return s, text[i+1:]
		}
		isRange := text[i] == '-' && previous >= 0 && i+1 < len(text) && text[i+1] != ']'
		if isRange {
			i++
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		if !isRange {
			previous = int(text[i])
			s.accepts[previous] = true
			continue
		}
		for c := previous; c <= int(text[i]); c++ {
			s.accepts[c] = true
		}
		previous = -1
	}
	return step{}, ""
}

func (r *rule) match(path string, isDir bool) bool {
	if r.dirOnly && !isDir {
		return false
	}
	if !r.anchored && !r.spans {
		path = lastElements(path, r.slashes+1)
	}
	if r.steps == nil {
		return path == r.literal
	}
	if r.anchored && !strings.HasPrefix(path, r.start) {
		return false
	}
	if r.leading {
		path = "/" + path
	}
	return r.run(path, r.spans && !r.anchored && !r.leading)
}

func lastElements(path string, n int) string {
	for i := len(path) - 1; i >= 0; i-- {
		if path[i] == '/' {
			if n--; n == 0 {
				return path[i+1:]
			}
		}
	}
	return path
}

// run follows every way through the steps at once, so no pattern takes long.
// With anywhere, a match may also start after each slash.
func (r *rule) run(path string, anywhere bool) bool {
	var buffer [moverapi.MaxExcludeBytes + 1]bool
	reached := buffer[:len(r.steps)+1]
	reached[0] = true
	for at := 0; ; at++ {
		for i := range r.steps {
			reached[i+1] = reached[i+1] || reached[i] && r.steps[i].repeats
		}
		if at == len(path) {
			return reached[len(r.steps)]
		}
		reached[len(r.steps)] = false
		for i := len(r.steps) - 1; i >= 0; i-- {
			takes := reached[i] && r.steps[i].accepts[path[at]]
			reached[i] = takes && r.steps[i].repeats
			reached[i+1] = reached[i+1] || takes
		}
		reached[0] = reached[0] || anywhere && path[at] == '/'
	}
}
