// Package config reads and checks the agent's configuration file.
package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	goyaml "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

const (
	apiVersion = "config.kubestow.io/v1alpha1"
	kind       = "AgentConfiguration"

	maxFileBytes = 1 << 20
	maxPools     = 32 // as many as a NodeDisk takes
)

// Pool is a named path whose space the agent reports.
type Pool struct {
	Name string
	// Path is absolute and clean, as seen from the node.
	Path string
	// Capacity is the cap in bytes, or zero for the whole filesystem.
	Capacity int64
	// MinFree and MinFreeInodes are nil where the default applies.
	MinFree, MinFreeInodes *Margin
	StorageClasses         []string
}

// Capped reports whether the pool may use only a part of its filesystem.
func (p Pool) Capped() bool { return p.Capacity > 0 }

// Find returns the pool of a name.
func Find(pools []Pool, name string) (Pool, bool) {
	if i := slices.IndexFunc(pools, func(p Pool) bool { return p.Name == name }); i >= 0 {
		return pools[i], true
	}
	return Pool{}, false
}

// Below returns p relative to dir, if p is strictly inside it.
func Below(dir, p string) (string, bool) {
	rest, ok := strings.CutPrefix(p, strings.TrimSuffix(dir, "/")+"/")
	return rest, ok && rest != ""
}

// Load reads the pools from a configuration file.
func Load(file string) ([]Pool, error) {
	f, err := os.Open(file) //nolint:gosec // The admin names the file.
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than 1Mi", file)
	}
	pools, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return pools, nil
}

// Parse returns the pools of a configuration, or every fault in it.
func Parse(data []byte) ([]Pool, error) {
	raw, err := yaml.YAMLToJSONStrict(data)
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, syntaxHint(data))
	}
	if err := checkOneDocument(data); err != nil {
		return nil, err
	}
	var c checker
	top := c.object("", raw, topExamples)
	if top == nil {
		return nil, errors.Join(c.faults...)
	}
	for _, fixed := range [][2]string{{"apiVersion", apiVersion}, {"kind", kind}} {
		if got, ok := top.required(fixed[0]); ok && got != fixed[1] {
			top.refuse(fixed[0], "%q is not supported", got)
		}
	}
	var items []json.RawMessage
	if err := json.Unmarshal(top.values["pools"], &items); err != nil || len(items) == 0 || len(items) > maxPools {
		top.refuse("pools", "must be a list of 1 to %d pools", maxPools)
		return nil, errors.Join(c.faults...)
	}
	var pools []Pool
	for i, item := range items {
		if o := c.object(fmt.Sprintf("pools[%d]", i), item, poolExamples); o != nil {
			pools = append(pools, parsePool(o, pools))
		}
	}
	if len(c.faults) > 0 {
		return nil, errors.Join(c.faults...)
	}
	return pools, nil
}

// syntaxHint names what pasting tends to bring in, and the YAML parser's message does not.
func syntaxHint(data []byte) string {
	switch text := "\n" + string(data); {
	case strings.Contains(text, "\n```"):
		return "; remove the Markdown fence (```)"
	case strings.Contains(text, "\u00a0"):
		return "; the file has no-break spaces (U+00A0), which must be plain ones"
	case strings.Contains(text, "\t"):
		return "; the file has tabs, and YAML indents with spaces"
	}
	return ""
}

// checkOneDocument refuses further documents, whose pools would go unmeasured.
func checkOneDocument(data []byte) error {
	decoder := goyaml.NewDecoder(bytes.NewReader(data))
	for first := true; ; first = false {
		var document any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !first && document != nil:
			return errors.New("the file has more than one YAML document; list all pools in the first")
		}
	}
}

// These give every field that exists, with a valid value for messages.
var (
	topExamples = map[string]string{
		"apiVersion": apiVersion,
		"kind":       kind,
		"pools":      "[{name: node, path: /var/lib/kubelet}]",
	}
	poolExamples = map[string]string{
		"name":           "data",
		"path":           "/var/lib/kubestow/data",
		"capacity":       "100Gi",
		"minFree":        "5%",
		"minFreeInodes":  "10%",
		"storageClasses": "[local-path]",
	}
)

func parsePool(o *object, earlier []Pool) Pool {
	var p Pool
	var ok bool
	if p.Name, ok = o.required("name"); ok {
		if len(validation.IsDNS1123Label(p.Name)) > 0 {
			o.refuse("name", "%q must be at most 63 lower-case letters, digits and inner hyphens", p.Name)
		} else if slices.ContainsFunc(earlier, func(q Pool) bool { return q.Name == p.Name }) {
			o.refuse("name", "%q is used twice", p.Name)
		}
	}
	if text, ok := o.required("path"); ok {
		p.Path = path.Clean(text)
		if !path.IsAbs(text) {
			o.refuse("path", "%q is not an absolute path", text)
		} else if i := slices.IndexFunc(earlier, func(q Pool) bool { return q.Path == p.Path }); i >= 0 {
			o.refuse("path", "%q is already pool %q", text, earlier[i].Name)
		}
	}
	if text, ok := o.scalar("capacity"); ok {
		var err error
		if p.Capacity, err = ParseAmount(text); err != nil {
			o.refuse("capacity", "%v", err)
		} else if p.Capacity == 0 {
			o.refuse("capacity", "must be above zero, or left out for no cap")
		}
	}
	p.MinFree, p.MinFreeInodes = o.margin("minFree"), o.margin("minFreeInodes")
	if p.Capped() && p.MinFree != nil && p.MinFree.Of(p.Capacity) >= p.Capacity {
		o.refuse("minFree", "leaves nothing of the pool's capacity")
	}
	if raw, ok := o.values["storageClasses"]; ok && json.Unmarshal(raw, &p.StorageClasses) != nil {
		o.refuse("storageClasses", "must be a list of names")
		return p
	}
	for _, class := range p.StorageClasses {
		if len(validation.IsDNS1123Subdomain(class)) > 0 {
			o.refuse("storageClasses", "%q is not the name of a storage class", class)
		} else if i := slices.IndexFunc(earlier, func(q Pool) bool { return slices.Contains(q.StorageClasses, class) }); i >= 0 {
			o.refuse("storageClasses", "%q already provisions from pool %q", class, earlier[i].Name)
		}
	}
	return p
}

// checker collects faults, so that one run shows them all.
type checker struct{ faults []error }

// object is one mapping of the file. It is read field by field because a
// struct decoder ignores letter case and stops at the first fault.
type object struct {
	*checker
	prefix   string
	values   map[string]json.RawMessage
	examples map[string]string
}

func (c *checker) object(at string, raw json.RawMessage, examples map[string]string) *object {
	o := &object{checker: c, examples: examples}
	where := "the file"
	if at != "" {
		o.prefix, where = at+".", at
	}
	var valid []string
	for _, name := range slices.Sorted(maps.Keys(examples)) {
		valid = append(valid, name+": "+examples[name])
	}
	example := "{" + strings.Join(valid, ", ") + "}"
	if json.Unmarshal(raw, &o.values) != nil || o.values == nil {
		c.faults = append(c.faults, fmt.Errorf("%s must be a mapping; for example, %s", where, example))
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(o.values)) {
		if _, known := examples[name]; !known {
			c.faults = append(c.faults, fmt.Errorf("%s%s: unknown field; the fields are %s", o.prefix, name, example))
		}
	}
	return o
}

func (o *object) refuse(field, format string, args ...any) {
	o.faults = append(o.faults, fmt.Errorf("%s%s: %s; for example, %s: %s",
		o.prefix, field, fmt.Sprintf(format, args...), field, o.examples[field]))
}

func (o *object) has(field string) bool {
	raw, ok := o.values[field]
	return ok && string(raw) != "null"
}

// scalar returns a string or a number as text.
func (o *object) scalar(field string) (string, bool) {
	if !o.has(field) {
		return "", false
	}
	var text string
	if json.Unmarshal(o.values[field], &text) == nil {
		return strings.TrimSpace(text), true
	}
	var number json.Number
	if json.Unmarshal(o.values[field], &number) == nil {
		return number.String(), true
	}
	o.refuse(field, "must be a string or a number")
	return "", false
}

func (o *object) required(field string) (string, bool) {
	if !o.has(field) {
		o.refuse(field, "is required")
	}
	return o.scalar(field)
}

func (o *object) margin(field string) *Margin {
	text, ok := o.scalar(field)
	if !ok {
		return nil
	}
	m, err := parseMargin(text)
	if err != nil {
		o.refuse(field, "%v", err)
		return nil
	}
	return &m
}
