package moverapi

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of ImportSpec.Include, and of Exclude. The CRDs have them too.
const (
	MaxPatterns      = 64
	MaxPatternLength = 256
)

// Selection says which files of a source to import. The zero value selects all.
//
// Patterns mean what they do to `hf download`, which matches the whole path
// with Python's fnmatch: "*" and "?" also match a slash, "[!a-z]" is a negated
// set, a backslash is no escape, and a trailing slash stands for all below it.
type Selection struct {
	include, exclude *regexp.Regexp
	// includeStarts are what each include has before its first wildcard, and
	// excludeStarts the same of each exclude that has nothing but a last "*".
	includeStarts, excludeStarts []string
}

// NewSelection selects the paths that match any of include, if there are some, and none of exclude.
func NewSelection(include, exclude []string) (s Selection, err error) {
	if s.include, err = compilePatterns(include); err != nil {
		return s, fmt.Errorf("include: %w", err)
	}
	if s.exclude, err = compilePatterns(exclude); err != nil {
		return s, fmt.Errorf("exclude: %w", err)
	}
	for _, pattern := range include {
		start, _ := cutAtWildcard(pattern)
		s.includeStarts = append(s.includeStarts, start)
	}
	for _, pattern := range exclude {
		if start, rest := cutAtWildcard(pattern); rest != "" && strings.Trim(rest, "*") == "" {
			s.excludeStarts = append(s.excludeStarts, start)
		}
	}
	return s, nil
}

// Selects takes a path that is relative to what the URL names.
func (s Selection) Selects(path string) bool {
	return (s.include == nil || s.include.MatchString(path)) && (s.exclude == nil || !s.exclude.MatchString(path))
}

// MaySelectUnder is false only if no path in a directory can be selected.
func (s Selection) MaySelectUnder(dir string) bool {
	covers := func(start string) bool { return strings.HasPrefix(dir+"/", start) }
	reaches := func(start string) bool { return covers(start) || strings.HasPrefix(start, dir+"/") }
	return (s.include == nil || slices.ContainsFunc(s.includeStarts, reaches)) && !slices.ContainsFunc(s.excludeStarts, covers)
}

func cutAtWildcard(given string) (start, rest string) {
	pattern := normalizePattern(given)
	i := strings.IndexAny(pattern+"*", "*?[")
	return pattern[:i], pattern[i:]
}

func normalizePattern(given string) string {
	pattern := strings.TrimSpace(given)
	if strings.HasSuffix(pattern, "/") {
		pattern += "*"
	}
	// No path starts with either, so they can only mean the top.
	return strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
}

// patternToken is a set, in which a first "]" is a member, or any one character.
var patternToken = regexp.MustCompile(`(?s)\[(?:!.|[^!])[^\]]*\]|.`)

func compilePatterns(patterns []string) (*regexp.Regexp, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	if len(patterns) > MaxPatterns {
		return nil, fmt.Errorf("give at most %d patterns", MaxPatterns)
	}
	var alternatives []string
	for _, given := range patterns {
		pattern := strings.TrimSpace(given)
		if pattern == "" || !utf8.ValidString(pattern) || utf8.RuneCountInString(pattern) > MaxPatternLength || strings.ContainsFunc(pattern, unicode.IsControl) {
			return nil, fmt.Errorf("the pattern %.60q must be one line of 1 to %d characters", given, MaxPatternLength)
		}
		expression := patternToken.ReplaceAllStringFunc(normalizePattern(pattern), translateToken)
		if _, err := regexp.Compile(expression); err != nil {
			return nil, fmt.Errorf("the pattern %.60q has a range that runs backwards", given)
		}
		alternatives = append(alternatives, expression)
	}
	return regexp.Compile(`(?s)^(?:` + strings.Join(alternatives, "|") + `)$`)
}

func translateToken(token string) string {
	switch {
	case token == "*":
		return ".*"
	case token == "?":
		return "."
	case token == "[" || token[0] != '[':
		return regexp.QuoteMeta(token)
	}
	members, negated := strings.CutPrefix(token[1:len(token)-1], "!")
	if negated {
		return "[^" + regexp.QuoteMeta(members) + "]"
	}
	return "[" + regexp.QuoteMeta(members) + "]"
}
