package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"

	"go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kjson "sigs.k8s.io/json"
)

// A document is one YAML document or JSON value, in JSON's types.
type document struct {
	// number counts from 1, and counts empty documents too.
	number int
	value  any
	// repeated has the paths of the keys that were given twice. The last one won.
	repeated []string
}

var jsonStart = regexp.MustCompile(`^\s*(\[\s*)*\{\s*"`)

// hints name the usual causes of the YAML parser's errors, which do not.
var hints = []struct {
	sign *regexp.Regexp
	text string
}{
	{regexp.MustCompile(`\{\{-?\s*(\.[A-Z]|(if|include|range|with|define|template|toYaml)\s|/\*)`), "if this is a Helm template, pipe the output of helm template to -f -"},
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)^ *\t`), "YAML cannot be indented with tabs"},
	{regexp.MustCompile("\u00a0"), "the file has a no-break space, which YAML does not take for a space"},
	{regexp.MustCompile(`(?m)^\s*//`), "neither JSON nor YAML has // comments"},
}

// parse returns the documents that are not empty.
func parse(data []byte) ([]document, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("not text in UTF-8, or in UTF-16 with a byte order mark")
	}
	// Files that were joined with cat keep their marks.
	text = bytes.ReplaceAll(text, []byte("\n\uFEFF"), []byte("\n"))

	if jsonStart.Match(text) {
		documents, jsonErr := parseJSON(text)
		if jsonErr == nil {
			return documents, nil
		}
		// YAML in flow style starts the same way, and so does JSON with --- between values.
		if documents, err = parseYAML(text); err != nil {
			return nil, jsonErr
		}
		return documents, nil
	}
	documents, err := parseYAML(text)
	for _, hint := range hints {
		if err != nil && hint.sign.Match(text) {
			return nil, fmt.Errorf("%w; %s", err, hint.text)
		}
	}
	return documents, err
}

func parseJSON(text []byte) ([]document, error) {
	var documents []document
	decoder := json.NewDecoder(bytes.NewReader(text))
	for number := 1; ; number++ {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n")), err)
		}
		d := document{number: number}
		var repeats []error
		if err == nil {
			repeats, err = kjson.UnmarshalStrict(raw, &d.value, kjson.DisallowDuplicateFields)
		}
		if err == nil {
			// JSON has no aliases, so only its depth needs a bound.
			d.value, err = new(budget(math.MaxInt)).convert(d.value, 0)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: invalid JSON: %w", number, err)
		}
		if d.repeated = fieldPaths(repeats); d.value != nil {
			documents = append(documents, d)
		}
	}
}

func fieldPaths(errs []error) []string {
	var paths []string
	for _, err := range errs {
		if field, ok := errors.AsType[kjson.FieldError](err); ok {
			paths = append(paths, field.FieldPath())
		}
	}
	return paths
}

// parseYAML uses the parser that kubectl does, so that "yes" and 0644 mean the same here.
func parseYAML(text []byte) ([]document, error) {
	var documents []document
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	room := budget(maxFileBytes)
	for number := 1; ; number++ {
		var parsed yamlDocument
		err := decoder.Decode(&parsed)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		d := document{number: number}
		if err == nil {
			d.value, err = room.convert(parsed.value, 0)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
		if d.value != nil {
			d.repeated = repeatedKeys(parsed.ordered, "")
			documents = append(documents, d)
		}
	}
}

// yamlDocument is decoded twice: a map obeys merge keys, and a MapSlice keeps repeated ones.
// The parser's strict mode would take a key that overrides a merged one for a repeat.
type yamlDocument struct{ value, ordered any }

func (d *yamlDocument) UnmarshalYAML(unmarshal func(any) error) error {
	if err := unmarshal(&d.value); err != nil {
		return err
	}
	var mapping yaml.MapSlice
	var sequence []yaml.MapSlice
	if _, isMap := d.value.(map[any]any); isMap && unmarshal(&mapping) == nil {
		d.ordered = mapping
	} else if unmarshal(&sequence) == nil {
		items := make([]any, len(sequence))
		for i := range sequence {
			items[i] = sequence[i]
		}
		d.ordered = items
	}
	return nil
}

const maxRepeats = 100

func repeatedKeys(value any, path string) []string {
	var paths []string
	switch v := value.(type) {
	case yaml.MapSlice:
		seen := make(map[string]bool, len(v))
		for _, entry := range v {
			key := fmt.Sprint(entry.Key)
			if seen[key] && len(paths) < maxRepeats {
				paths = append(paths, join(path, key))
			}
			seen[key] = true
			paths = append(paths, repeatedKeys(entry.Value, join(path, key))...)
		}
	case []any:
		for i, child := range v {
			paths = append(paths, repeatedKeys(child, index(path, i))...)
		}
	}
	return paths
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// A budget is the bytes that a file may still expand to. The parser limits the
// number of aliases, but not the size of what they stand for.
type budget int

func (b *budget) convert(value any, depth int) (_ any, err error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("nested more than %d levels deep", maxDepth)
	}
	if *b--; *b < 0 {
		return nil, fmt.Errorf("its aliases make the file larger than %d MiB", maxFileBytes>>20)
	}
	switch v := value.(type) {
	case string:
		*b -= budget(len(v))
	case []any:
		for i := range v {
			if v[i], err = b.convert(v[i], depth+1); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key, child := range v {
			if v[key], err = b.convert(child, depth+1); err != nil {
				return nil, err
			}
		}
	case map[any]any:
		fields := make(map[string]any, len(v))
		for key, child := range v {
			name := fmt.Sprint(key)
			*b -= budget(len(name))
			if fields[name], err = b.convert(child, depth+1); err != nil {
				return nil, err
			}
		}
		return fields, nil
	}
	return value, nil
}
