// Package record is the one codec for the JSON records that KubeStow keeps in
// annotations and ConfigMaps, where another release may find them.
//
// To add a record, declare its struct, with no version field, and a Codec for it:
//
//	var Codec = record.Codec[Promotion]{Version: 1}
//
// A new optional field needs no new version, as unknown fields are ignored.
package record

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// ReasonUnknownVersion is that of an object which is left alone because of an error from Read.
const ReasonUnknownVersion = "UnknownRecordVersion"

// State is what Read found under a key.
type State int

const (
	// Absent means that there is no such key.
	Absent State = iota
	// Valid means that the record was read.
	Valid
	// Damaged means that the text is no record of any release, so it may be replaced.
	Damaged
	// UnknownVersion means that another release wrote the record, so it must be
	// neither acted on nor replaced.
	UnknownVersion
)

// Codec reads and writes one kind of record. T is a struct.
type Codec[T any] struct {
	// Version is the one that this release reads and writes.
	Version int
	// ReleasedUnversioned is for a record that was released with no version field.
	// Its version 1 is read and written without one. For any other kind of record,
	// a text that names no version is damaged.
	ReleasedUnversioned bool
}

// Read returns the record under a key, which is zero unless the state is Valid.
// The error is set for UnknownVersion and for nothing else, and is fit for a user.
func (c Codec[T]) Read(annotations map[string]string, key string) (T, State, error) {
	var none, value T
	text, present := annotations[key]
	if !present {
		return none, Absent, nil
	}
	// The version comes first, as the fields of another may have any type.
	var head struct {
		Version json.RawMessage `json:"version"`
	}
	if json.Unmarshal([]byte(text), &head) != nil || head.Version == nil && !c.ReleasedUnversioned {
		return none, Damaged, nil
	}
	version := "1"
	if head.Version != nil {
		version = string(head.Version)
	}
	if version != strconv.Itoa(c.Version) {
		return none, UnknownVersion, fmt.Errorf("the annotation %s has version %.20s, and this release reads version %d; "+
			"run the release that wrote it, or remove the annotation to forget what it records", key, version, c.Version)
	}
	if json.Unmarshal([]byte(text), &value) != nil {
		return none, Damaged, nil
	}
	return value, Valid, nil
}

// Encode gives the text to store. It panics if T is not a JSON object, which no input can cause.
func (c Codec[T]) Encode(value T) string {
	text, err := json.Marshal(value)
	if err != nil || text[0] != '{' {
		panic(fmt.Sprintf("%T does not encode as a JSON object: %v", value, err))
	}
	if c.ReleasedUnversioned && c.Version == 1 {
		return string(text)
	}
	fields := string(text[1:])
	if fields != "}" {
		fields = "," + fields
	}
	return `{"version":` + strconv.Itoa(c.Version) + fields
}
