package main

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kubestow.io/kubestow/api/v1alpha1"
)

var (
	apiPackage = reflect.TypeFor[v1alpha1.Profile]().PkgPath()
	// scalars are structs in Go, but single values in YAML.
	scalars = map[reflect.Type]string{
		reflect.TypeFor[resource.Quantity]():  "quantity",
		reflect.TypeFor[metav1.Duration]():    "duration",
		reflect.TypeFor[metav1.Time]():        "time",
		reflect.TypeFor[intstr.IntOrString](): "integer or string",
	}
)

type field struct {
	name, goName string
	// goType is never a pointer.
	goType reflect.Type
}

// fieldsOf lists a struct's fields as YAML has them, less those that every object has.
func fieldsOf(t reflect.Type) []field {
	var fields []field
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous && f.Type.PkgPath() == apiPackage:
			fields = append(fields, fieldsOf(f.Type)...)
		case f.Anonymous:
		case f.Type.Kind() == reflect.Pointer:
			fields = append(fields, field{name, f.Name, f.Type.Elem()})
		default:
			fields = append(fields, field{name, f.Name, f.Type})
		}
	}
	return fields
}

// element gives what a list or a map contains, and anything else as it is.
func element(t reflect.Type, s schema) (reflect.Type, schema) {
	switch t.Kind() {
	case reflect.Slice:
		return t.Elem(), *s.Items.Schema
	case reflect.Map:
		return t.Elem(), *s.AdditionalProperties.Schema
	}
	return t, s
}

func hasSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == apiPackage && t.NumField() > 0
}

func link(t reflect.Type) string {
	return fmt.Sprintf("[%s](#%s)", t.Name(), strings.ToLower(t.Name()))
}

func typeName(t reflect.Type, s schema) string {
	switch {
	case t.Kind() == reflect.Slice:
		return "list of " + typeName(element(t, s))
	case t.Kind() == reflect.Map:
		return "map of " + typeName(element(t, s))
	case hasSection(t):
		return link(t)
	case t.Kind() != reflect.Struct:
		return s.Type
	case t.NumField() == 0:
		return "`{}`"
	}
	return cmp.Or(scalars[t], t.Name())
}

// rulesOf puts a schema's constraints into words. Of CEL it gives only the
// message, and it leaves out patterns, which are those of Kubernetes' names.
func rulesOf(t reflect.Type, s schema) []string {
	var rules []string
	if s.Default != nil && s.Type != "object" {
		rules = append(rules, "default "+literal(s.Default.Raw))
	}
	var choices []string
	for _, choice := range s.Enum {
		if string(choice.Raw) != `""` {
			choices = append(choices, literal(choice.Raw))
		}
	}
	if len(choices) > 0 {
		rules = append(rules, "one of "+strings.Join(choices, ", "))
	}
	rules = appendRange(rules, s.Minimum, s.Maximum, "")
	rules = appendRange(rules, s.MinItems, s.MaxItems, " item")
	rules = appendRange(rules, s.MinProperties, s.MaxProperties, " key")
	// The length of a size or a duration is bounded only for the sake of CEL's cost.
	if scalars[t] == "" {
		rules = appendRange(rules, s.MinLength, s.MaxLength, " character")
	}
	for _, rule := range s.XValidations {
		rules = append(rules, prose(cmp.Or(rule.Message, rule.Rule)))
	}
	if inner, innerSchema := element(t, s); inner != t && inner.Kind() != reflect.Struct {
		if each := rulesOf(inner, innerSchema); len(each) > 0 {
			rules = append(rules, "each value: "+strings.Join(each, "; "))
		}
	}
	return rules
}

func literal(raw []byte) string { return "`" + strings.Trim(string(raw), `"`) + "`" }

func appendRange[N int64 | float64](rules []string, least, most *N, unit string) []string {
	number := func(n *N) string { return strconv.FormatFloat(float64(*n), 'f', -1, 64) }
	if last := cmp.Or(most, least); last != nil && *last != 1 && unit != "" {
		unit += "s"
	}
	switch {
	case least != nil && most != nil:
		return append(rules, number(least)+" to "+number(most)+unit)
	case least != nil:
		return append(rules, "at least "+number(least)+unit)
	case most != nil:
		return append(rules, "at most "+number(most)+unit)
	}
	return rules
}
